"""`serve`: the app on a socket."""

import asyncio
import logging
import socket
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import uvicorn

from domainlm.errors import InputError
from domainlm.progress import log
from domainlm.retrieval.index import Index
from domainlm.server.app import create_app
from domainlm.server.guard import TOKEN_VARIABLE, find_token, is_loopback
from domainlm.types import Model

# Seconds after the server is told to stop: until answers under way are refused, and until connections are cut.
GRACE, PATIENCE = 2, 30


def serve(
    index: str | Path | Index | None = None,
    model: str | Path | Model | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    allowed_hosts: Sequence[str] = (),
    on_ready: Callable[[str], object] = print,
    **options: Any,
) -> None:
    """Serve until interrupted. `on_ready` is given the URL. The other arguments are those of `create_app`."""
    if not (is_loopback(host) or find_token(token)):
        raise InputError(f"--host {host} lets other machines read the documents. Set a secret in {TOKEN_VARIABLE}.")
    names = [*allowed_hosts, *[host] * (not is_loopback(host))]
    with _listen(host, port) as listener:
        app = create_app(index, model, token=token, allowed_hosts=names, **options)
        config = uvicorn.Config(
            app, log_config=None, access_log=False, ws="none", server_header=False, timeout_graceful_shutdown=PATIENCE
        )
        address, port, *_ = listener.getsockname()
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        on_ready(f"http://{f'[{address}]' if ':' in address else address}:{port}")
        level = log.level
        log.setLevel(max(level, logging.WARNING))  # Or each answer would draw a progress bar.
        try:
            _Server(config).run([listener])
        finally:
            log.setLevel(level)


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Left to itself, uvicorn waits for every long reply, or cuts it off with a traceback."""
        app: Any = self.config.app
        asyncio.get_running_loop().call_later(GRACE, app.state.jobs.stop)
        await super().shutdown(sockets)


def _listen(host: str, port: int) -> socket.socket:
    """Done before the models load, so that a port in use shows at once."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0].rstrip(".")
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from None
    # asyncio sets this only on sockets of its own making. Without it, each reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
