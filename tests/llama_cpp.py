"""llama.cpp's server, on loopback."""

import re
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Thread

import httpx2
import pytest

needed = pytest.mark.skipif(not shutil.which("llama-server"), reason="llama.cpp is not installed")


@dataclass
class Server:
    url: str
    client: httpx2.Client

    def post(self, path, **body):
        return self.client.post(f"{self.url}/{path}", json=body).raise_for_status().json()

    def tokens(self, text):
        return self.post("tokenize", content=text, add_special=True)["tokens"]

    def log_probabilities(self, tokens, top):
        """Of the likeliest tokens to follow `tokens`. The server fails on a reply that is not text, so it gets one."""
        reply = self.post("completion", prompt=tokens, n_predict=1, n_probs=top, grammar='root ::= "a"')
        return {entry["id"]: entry["logprob"] for entry in reply["completion_probabilities"][0]["top_logprobs"]}


@contextmanager
def serve(model):
    command = ["llama-server", "-m", model, "--host", "127.0.0.1", "--port", "0", "-t", "1", "-c", "512"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    with subprocess.Popen(command, **pipes) as process, httpx2.Client(timeout=300, trust_env=False) as client:
        try:
            log = ""
            while not (found := re.search(r"listening on (http\S+)", log)):
                line = process.stdout.readline()
                assert line, log
                log += line
            Thread(target=process.stdout.read, daemon=True).start()  # A full pipe would stop the server.
            yield Server(found[1], client)
        finally:
            process.kill()
