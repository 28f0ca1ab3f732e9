"""`/v1`: OpenAI's chat protocol, for the assistant or for the model alone."""

import math
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import closing, nullcontext
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel, BeforeValidator, Field

from domainlm.assistant.presenting import as_text
from domainlm.errors import InputError, suggest
from domainlm.models.chat import well_formed
from domainlm.models.opening import is_hosted
from domainlm.models.sharing import SharedModel
from domainlm.passages import Answer
from domainlm.server.desk import Desk, TheDesk, blaming_the_model
from domainlm.server.jobs import OwnJob
from domainlm.server.responses import as_events, as_json
from domainlm.settings import OneOrMany
from domainlm.types import Message, Reply, Request, Token

ASSISTANT = "assistant"
TOKENS, MAX_TOKENS = 512, 4_096
STARTED = int(time.time())

Stops = Annotated[list[Annotated[str, Field(min_length=1, max_length=200)]], Field(max_length=16), OneOrMany]
TokenLimit = Annotated[int, Field(ge=1, le=MAX_TOKENS)]

router = APIRouter(prefix="/v1")


class Part(BaseModel):
    type: Literal["text"]
    text: str


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Turn(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[list[Part], BeforeValidator(_as_parts, json_schema_input_type=str | list[Part])]

    def as_message(self) -> Message:
        text = well_formed("\n".join(part.text for part in self.content))
        return Message("system" if self.role == "developer" else self.role, text)


class StreamOptions(BaseModel):
    include_usage: bool = False


class Chat(BaseModel, extra="allow"):
    model: str = Field(max_length=4_096)
    messages: list[Turn] = Field(min_length=1, max_length=1_000)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    max_tokens: TokenLimit | None = None
    max_completion_tokens: TokenLimit | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, gt=0, le=1)
    stop: Stops | None = None
    seed: int | None = None
    logprobs: bool | None = None
    top_logprobs: int | None = Field(default=None, ge=0, le=20)

    def refuse_what_is_not_served(self) -> None:
        if all(turn.role != "user" for turn in self.messages):
            raise InputError("messages: none has the role 'user', so there is nothing to answer.")
        neutral = {"n": 1, "response_format": {"type": "text"}}
        # To pass over one of these would give a reply that only seems to follow it.
        for name in ("tools", "functions", "logit_bias", "frequency_penalty", "presence_penalty", *neutral):
            if (value := getattr(self, name, None)) and value != neutral.get(name):
                raise InputError(f"{name}: this server does not support it. Leave it out.")

    def as_request(self) -> Request:
        return Request(
            [turn.as_message() for turn in self.messages],
            max_tokens=self.max_completion_tokens or self.max_tokens or TOKENS,
            temperature=self.temperature or 0.0,
            top_p=self.top_p or 1.0,
            stop=tuple(self.stop or ()),
            seed=secrets.randbits(31) if self.seed is None else self.seed,
            top_tokens=(self.top_logprobs or 1) if self.logprobs else 0,
        )


@router.get("/models")
async def models(desk: TheDesk) -> dict[str, Any]:
    """`assistant` answers from the index. The model's own name gives the model alone."""
    return {"object": "list", "data": [await model(name, desk) for name in _names(desk)]}


@router.get("/models/{name:path}")
async def model(name: str, desk: TheDesk) -> dict[str, Any]:
    if name not in _names(desk):
        raise HTTPException(404, f"No model is called '{name:.100}'. {suggest(name[:100], _names(desk))}")
    return {"id": name, "object": "model", "created": STARTED, "owned_by": "domainlm"}


@router.post("/chat/completions")
async def complete(chat: Chat, desk: TheDesk, job: OwnJob) -> Response:
    """A chat completion, or its chunks. The assistant's has a field `domainlm`, with what /api/ask gives."""
    await model(chat.model, desk)
    chat.refuse_what_is_not_served()
    if desk.model and not (chat.model == ASSISTANT and desk.has_index):
        write = partial(_write, desk.model.watched(lambda piece: job.check()), chat.as_request())
        if chat.stream:
            return Completion(chat).streamed(await job.news(partial(write, job.tell)))
        pieces: list[Reply] = []
        await job.result(partial(write, pieces.append))
        return Completion(chat).whole(Reply.join(pieces))
    if chat.messages[-1].role != "user":
        raise InputError("messages: the last is the question, so its role must be 'user'.")
    answer = await job.result(lambda: desk.ask(job, chat.messages[-1].as_message().content))
    completion, reply = Completion(chat, answer), Reply(as_text(answer), finish="stop")
    return completion.streamed(_only(reply)) if chat.stream else completion.whole(reply)


class Completion:
    def __init__(self, chat: Chat, answer: Answer | None = None) -> None:
        self._chat, self._extra = chat, {"domainlm": answer} if answer else {}
        self._head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": chat.model}

    def whole(self, reply: Reply) -> Response:
        choices = [self._choice(reply, message={"role": "assistant", "content": reply.text})]
        return as_json(self._head | {"object": "chat.completion", "choices": choices} | _usage(reply) | self._extra)

    def streamed(self, pieces: AsyncIterator[Reply]) -> Response:
        async def chunks() -> AsyncIterator[dict[str, Any]]:
            head, written = self._head | {"object": "chat.completion.chunk"}, []
            yield head | {"choices": [self._choice(Reply(), delta={"role": "assistant", "content": ""})]}
            async for piece in pieces:
                written.append(piece)
                yield head | {"choices": [self._choice(piece, delta={"content": piece.text})]} | self._extra
            if self._chat.stream_options and self._chat.stream_options.include_usage:
                yield head | {"choices": []} | _usage(Reply.join(written))

        return as_events(chunks(), b"data: [DONE]\n\n")

    def _choice(self, reply: Reply, **content: dict[str, str]) -> dict[str, Any]:
        count = self._chat.top_logprobs or 0
        picks = [_logprob(one.token) | {"top_logprobs": list(map(_logprob, one.top[:count]))} for one in reply.picks]
        finish = "length" if reply.finish == "context" else reply.finish
        return {"index": 0, **content, "logprobs": {"content": picks} if picks else None, "finish_reason": finish}


def _names(desk: Desk) -> list[str]:
    return [ASSISTANT] * desk.has_index + ([desk.model.name] if desk.model else [])


def _write(model: SharedModel, request: Request, take: Callable[[Reply], object]) -> None:
    # A local model's only wrong input is a conversation that its template refuses, and that is the client's.
    with blaming_the_model() if is_hosted(model.name) else nullcontext(), closing(model.stream(request)) as pieces:
        for piece in pieces:
            if piece.error:
                raise HTTPException(400 if piece.finish == "context" else 502, f"No reply: {piece.error}.")
            take(piece)


async def _only(reply: Reply) -> AsyncIterator[Reply]:
    yield reply


def _usage(reply: Reply) -> dict[str, Any]:
    given, written = reply.prompt_tokens, reply.tokens
    return {"usage": {"prompt_tokens": given, "completion_tokens": written, "total_tokens": given + written}}


def _logprob(token: Token) -> dict[str, Any]:
    # OpenAI gives -9999 for a token that is too unlikely to tell.
    logprob = math.log(token.probability) if token.probability else -9999.0
    return {"token": token.text, "logprob": logprob, "bytes": list(token.text.encode())}
