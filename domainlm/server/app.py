"""The ASGI app: the page, the two APIs and the health check."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from domainlm.errors import Failure, InputError
from domainlm.retrieval.index import Index
from domainlm.server import api, chat
from domainlm.server.desk import Desk
from domainlm.server.guard import TOKEN_VARIABLE, Guard, find_token, requires
from domainlm.server.jobs import Jobs
from domainlm.server.responses import Refusal, handle
from domainlm.types import Model
from domainlm.verification.verifying import Verifier

MAX_BODY = 1_000_000  # Bytes.


def create_app(
    index: str | Path | Index | None = None,
    model: str | Path | Model | None = None,
    *,
    strategy: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    verifier: Verifier | None = None,
    token: str | None = None,
    allowed_hosts: Sequence[str] = (),
) -> FastAPI:
    """An app for any ASGI server, with its models loaded. The arguments up to `verifier` are those of `ask`.

    `token` is by default DOMAINLM_TOKEN. `allowed_hosts` are the names that it goes by, beside its own address.
    """
    token = find_token(token)
    if allowed_hosts and not token:
        raise InputError(f"--allow-host lets other machines read the documents. Set a secret in {TOKEN_VARIABLE}.")
    app = FastAPI(
        title="domainlm",
        version=version("domainlm"),
        # FastAPI's pages load scripts from elsewhere, and its telemetry would record what clients send.
        docs_url=None,
        redoc_url=None,
        telemetry={"exclude": lambda scope: True, "auto_configure": False},
        max_body_size=MAX_BODY,
        exception_handlers=dict.fromkeys((Failure, HTTPException, RequestValidationError), handle),
    )
    app.state.desk, app.state.jobs = Desk(index, model, strategy, overrides, verifier), Jobs()
    app.add_middleware(Guard, names=allowed_hosts, has_token=bool(token))
    for router in (api.router, chat.router):
        app.include_router(
            router,
            dependencies=[Depends(requires(token))] if token else [],
            responses={"default": {"model": Refusal, "description": "Why there is no result"}},
        )

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        """Needs no token, and waits for no model. `requests` counts those that are waiting or running."""
        return {"status": "ok", "requests": len(app.state.jobs)}

    app.frontend("/", directory=Path(__file__).with_name("page"), fallback=None)
    return app
