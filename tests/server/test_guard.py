"""Who is let in, and the command that starts the server."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys

import httpx2
import pytest

from domainlm.server.app import create_app
from tests.server.stand_ins import Paced, chat, message


def test_a_foreign_host_or_origin_is_refused(start):
    client = start(model=Paced())
    port = client.base_url.port
    for name, value, status in [
        ("Host", f"localhost:{port}", 200),
        ("Host", f"[::1]:{port}", 200),
        ("Host", f"elsewhere.test:{port}", 403),
        ("Host", "localhost.elsewhere.test", 403),
        ("Origin", f"http://127.0.0.1:{port}", 200),
        ("Origin", f"http://127.0.0.1:{port + 1}", 403),
        ("Origin", "http://elsewhere.test", 403),
        ("Origin", "null", 403),
    ]:
        for path in ("/", "/api/about"):
            response = client.get(path, headers={name: value})
            assert response.status_code == status, value
            assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_a_token_guards_every_route_of_both_apis(start):
    client = start(model=Paced(), token="open-sesame", allowed_hosts=["Desk.test"])
    paths = client.get("/openapi.json").json()["paths"]
    guarded = [(method, path) for path, methods in paths.items() for method in methods if path != "/health"]
    assert len(guarded) > 6
    for method, path in guarded:
        for headers in ({}, {"Authorization": "Bearer open"}, {"Authorization": b"Bearer \xe9"}):
            assert "token" in message(client.request(method, path, json={}, headers=headers), 401)
    headers = {"Authorization": "Bearer open-sesame", "Host": "desk.test", "Origin": "https://desk.test"}
    assert client.get("/v1/models", headers=headers).status_code == 200
    assert client.get("/health").status_code == 200


@pytest.mark.parametrize(("token", "status"), [(None, 403), ("open-sesame", 200)])
def test_under_another_server_a_public_address_needs_a_token_too(token, status):
    """The app is called as such a server would call it. No socket is opened."""
    scope = {"type": "http", "method": "GET", "path": "/health", "query_string": b"", "server": ("192.0.2.1", 80)}
    app, sent = create_app(model=Paced(), token=token), asyncio.Queue()
    asyncio.run(app(scope | {"headers": [(b"host", b"192.0.2.1")]}, None, sent.put))
    assert sent.get_nowait()["status"] == status


def test_another_address_is_refused_before_any_socket_is_opened(cli, library, monkeypatch):
    monkeypatch.delenv("DOMAINLM_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *arguments, **options: pytest.fail("it listened"))
    for host in ("0.0.0.0", "::", "", "desk.test"):
        assert "DOMAINLM_TOKEN" in cli("serve", library.folder, "--host", host).refusal()


def test_wrong_arguments_get_one_line(cli, library, monkeypatch):
    monkeypatch.delenv("DOMAINLM_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in cli("serve", library.folder, "--port", taken.getsockname()[1]).refusal()
    assert "65535" in cli("serve", library.folder, "--port", 70_000).refusal()
    for arguments, says in [
        ([], "nothing to serve"),
        (["missing"], "no such index"),
        ([library.folder, "--strategy", "irac"], "Add --model"),
        ([library.folder, "--model", "./missing"], "missing"),
        ([library.folder, "--allow-host", "desk.test"], "DOMAINLM_TOKEN"),
    ]:
        assert says in cli("serve", *arguments, "--port", 0).refusal()


def test_the_command_serves_on_loopback_logs_nothing_and_stops_cleanly(server):
    command = [sys.executable, "-m", "domainlm", "serve", "--model", server.model, "--port", "0", "--json"]
    environment = os.environ | {"DOMAINLM_TOKEN": "open-sesame"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment
    ) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
                assert client.get("/v1/models").status_code == 401
                client.headers["Authorization"] = "Bearer open-sesame"
                reply = client.post("/v1/chat/completions", json=chat(server.model, "A private matter")).json()
            assert reply["choices"][0]["message"]["content"] == "Hello."
            process.send_signal(signal.SIGTERM)
            assert process.communicate(timeout=60) == ("", "")
        finally:
            process.kill()
