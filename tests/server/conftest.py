import socket
import threading
from contextlib import ExitStack

import httpx2
import pytest
import uvicorn

from domainlm.server.app import create_app
from domainlm.verification.verifying import Verifier
from tests.models.mock_server import server as server
from tests.retrieval.conftest import embedder as embedder
from tests.retrieval.conftest import index_of as index_of
from tests.retrieval.conftest import library as library


@pytest.fixture
def start(monkeypatch):
    """A function from the arguments of `create_app` to a client of that app, on a real socket."""
    monkeypatch.delenv("DOMAINLM_TOKEN", raising=False)

    def run(*arguments, **options):
        app = create_app(*arguments, verifier=Verifier(None), **options)
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        running = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=running.run, args=([listener],))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, running, "should_exit", True)
        client = stack.enter_context(httpx2.Client(base_url=url, timeout=60, trust_env=False))
        client.app = app
        return client

    with ExitStack() as stack:
        yield run
