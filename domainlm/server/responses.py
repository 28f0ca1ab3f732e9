"""What goes over the wire: JSON, server-sent events, and errors in the form that OpenAI's clients read."""

from collections.abc import AsyncIterator, Mapping
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from domainlm.errors import Failure, InputError


class Problem(BaseModel):
    message: str
    type: str
    code: int


class Refusal(BaseModel):
    error: Problem


def as_json(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(_encode(value), status, headers, "application/json")


def as_events(events: AsyncIterator[Any], last: bytes = b"") -> Response:
    """The status has been sent by the time that one fails, so a failure is the final event."""

    async def lines() -> AsyncIterator[bytes]:
        try:
            async for event in events:
                yield b"data: %b\n\n" % _encode(event)
            yield last
        except (Failure, HTTPException) as error:
            yield b"data: %b\n\n" % bytes(refusal_for(error).body)

    # The header keeps nginx from holding the events back.
    return StreamingResponse(lines(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return as_json({"error": {"message": message, "type": kind, "code": status}}, status, headers)


def refusal_for(error: Exception) -> Response:
    match error:
        case HTTPException():
            return refusal(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return refusal(400, _first_fault(error))
    return refusal(400 if isinstance(error, InputError) else 500, str(error))


async def handle(request: Request, error: Exception) -> Response:
    return refusal_for(error)


def _first_fault(error: RequestValidationError) -> str:
    """FastAPI's own reply would quote the whole input."""
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"][1:]))
    if fault["type"] == "json_invalid" or not place:
        return "The body must be a JSON object, sent with 'Content-Type: application/json'."
    return f"{place:.100}: {fault['msg'].removeprefix('Value error, ')}."


def _encode(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS)
