"""Who may ask: a token for other machines, and no page of another site, through a browser on this one."""

import hmac
import os
import re
from collections.abc import Callable, Coroutine, Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from domainlm.errors import InputError
from domainlm.server.responses import refusal

TOKEN_VARIABLE = "DOMAINLM_TOKEN"
HEADERS = {
    # With trusted types required and no policy to make them, no string can become markup.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def find_token(given: str | None) -> str | None:
    token = (given or os.environ.get(TOKEN_VARIABLE, "")).strip()
    if not re.fullmatch("[!-~]*", token):
        raise InputError(f"{TOKEN_VARIABLE} must fit in an HTTP header. Use ASCII, with no spaces.")
    return token or None


def requires(token: str) -> Callable[[Bearer], Coroutine[None, None, None]]:
    async def check(given: Bearer) -> None:
        if not (given and hmac.compare_digest(given.credentials.encode(), token.encode())):
            remedy = "This server needs its token. Send 'Authorization: Bearer TOKEN'."
            raise HTTPException(401, remedy, {"WWW-Authenticate": "Bearer"})

    return check


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


class Guard:
    """A foreign Host is how a site reads a local server by pointing its own name at it."""

    def __init__(self, app: ASGIApp, names: Iterable[str], has_token: bool) -> None:
        self.app, self.names, self.has_token = app, set(map(_name, names)), has_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        objection = self._objection(scope) if scope["type"] == "http" else None
        await (refusal(403, objection) if objection else self.app)(scope, receive, send_with_headers)

    def _objection(self, scope: Scope) -> str | None:
        headers, own = Headers(scope=scope), _address((scope.get("server") or [""])[0])
        host = headers.get("host", "").lower()
        # `serve` does not start so, but another ASGI server may.
        if own and not own.is_loopback and not self.has_token:
            return f"On this address the server needs a token. Set {TOKEN_VARIABLE}."
        name = _name(host)
        if not (is_loopback(name) or name in self.names or (own and _address(name) == own)):
            return "The server does not go by this Host. Name it with --allow-host."
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return "Requests from another site's page are refused."
        return None


def _name(host: str) -> str:
    return re.sub(r":\d+$", "", host.lower()).strip("[]")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
