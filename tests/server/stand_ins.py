"""A model whose pace a test sets, and ways to watch a server."""

import http.client
import json
import time
from threading import Event

from domainlm.types import Reply

INSURANCE = "How much insurance must Zorblat carry?"
TRUE = "Supplier shall carry insurance of $250,000 for each claim."


class Paced:
    """Gives `reply` once it `may_go`. Streamed, it never ends."""

    name, can_score = "paced", False

    def __init__(self, reply=TRUE, held=False):
        self.reply, self.calls = reply, 0
        self.may_go, self.closed = Event(), Event()
        if not held:
            self.may_go.set()

    def generate(self, requests, finished):
        self.calls += len(requests)
        assert self.may_go.wait(60)
        for place in range(len(requests)):
            finished(place, Reply(self.reply, 1, "stop"))

    def stream(self, request):
        self.calls += 1
        try:
            while True:
                yield Reply("more ", 1)
                time.sleep(0.005)
        finally:
            self.closed.set()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def open_requests(client):
    return client.get("/health").json()["requests"]


def send(client, path, body):
    """A connection on which a request has been sent. Closing it is how a client leaves."""
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port)
    connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
    return connection


def message(response, status):
    assert response.status_code == status, response.text
    return response.json()["error"]["message"]


def chat(model, text="Hello", **options):
    return {"model": model, "messages": [{"role": "user", "content": text}], **options}
