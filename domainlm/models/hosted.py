"""A model behind an API, through LangChain. Each provider's own client retries, and waits as Retry-After says."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from typing import Any

from httpx2 import HTTPError
from langchain.chat_models import BaseChatModel, init_chat_model
from langchain_core import exceptions as faults
from langchain_core.messages import AIMessage
from langsmith import tracing_context
from openai import OpenAIError

from domainlm import files
from domainlm.errors import Failure, InputError, first_line
from domainlm.models.chat import as_hosted_messages, split_cue, well_formed
from domainlm.models.options import ModelOptions
from domainlm.models.ordering import in_order
from domainlm.models.providers import URL_KEY, Provider, without_secrets
from domainlm.models.stops import StopStrings
from domainlm.types import Options, Pick, Reply, Request, Scores, Token

FAILURES_IN_A_ROW = 16  # Each has used up its retries, so after so many it is the service that is down.

# The built-in kinds are what LangChain raises on a body that is not a chat completion.
_FAULTS = (faults.ModelError, OpenAIError, HTTPError, OSError, ValueError, LookupError, TypeError, AttributeError)
_OVERFLOW = re.compile(r"context[ _](length|size|window)|maximum model length|prompt is too long", re.IGNORECASE)


class HostedModel:
    can_score = False

    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name, self.provider, self.options = name, Provider.parse(name), options
        self._has_answered = False
        try:
            self._client(Request(""))
        except (ImportError, ValueError, OpenAIError) as error:
            raise InputError(f"{name}: {self._quote(error)}.") from None

    def fingerprint(self) -> str:
        return files.fingerprint(self.name)

    def score(
        self, requests: Sequence[Options], finished: Callable[[int, Scores], object] | None = None
    ) -> list[Scores]:
        raise InputError(f"{self.name}: a hosted model cannot score a given text. Use a local model.")

    def generate(
        self, requests: Sequence[Request], finished: Callable[[int, Reply], object] | None = None
    ) -> list[Reply]:
        # Unlike an executor's, this pool's threads do not hold up the exit after an interrupt.
        with ThreadPool(max(1, min(self.options.concurrency, len(requests)))) as pool:
            replies = pool.imap_unordered(lambda n: (n, self._reply(requests[n])), range(len(requests)))
            return in_order(self._while_served(replies), finished)

    def stream(self, request: Request) -> Iterator[Reply]:
        stops, end = StopStrings(request.stop), Reply(finish="stop")
        try:
            chunks: Any = self._client(request).stream(as_hosted_messages(request))
            pieces = 0
            with closing(chunks):
                while not stops.stopped and (chunk := _untraced(next, chunks, None)) is not None:
                    pieces += bool(chunk.text)
                    self._has_answered = True
                    whole = _as_reply(chunk)
                    end = replace(end, finish=whole.finish or end.finish)
                    if whole.tokens or whole.prompt_tokens:
                        end = replace(end, tokens=whole.tokens, prompt_tokens=whole.prompt_tokens or end.prompt_tokens)
                    yield Reply(stops.feed(whole.text), picks=whole.picks)
        except _FAULTS as error:
            yield self._failed(error)
        else:
            yield replace(end, text=stops.feed("", last=True), tokens=end.tokens or pieces)

    def _reply(self, request: Request) -> Reply:
        try:
            reply = _as_reply(_untraced(self._client(request).invoke, as_hosted_messages(request)))
        except _FAULTS as error:
            return self._failed(error)
        self._has_answered = True
        stops = StopStrings(request.stop)
        # The model was only shown how its reply begins, so it may say that again.
        text = stops.feed(reply.text.removeprefix(split_cue(request.prompt)[1]), last=True)
        return replace(reply, text=text, finish="stop" if stops.stopped else reply.finish or "stop")

    def _client(self, request: Request) -> BaseChatModel:
        limits: dict[str, Any] = {"timeout": self.options.timeout, "max_retries": self.options.retries}
        arguments = self.provider.arguments(request) | limits
        client: BaseChatModel = init_chat_model(self.provider.model, model_provider=self.provider.name, **arguments)
        return client

    def _failed(self, error: Exception) -> Reply:
        """The reply for a fault of one request. A fault that all would meet is raised."""
        cause = self._quote(error)
        match error:
            case faults.ModelAuthenticationError() | faults.ModelPermissionDeniedError():
                key = URL_KEY if self.provider.url else "the provider's key in the environment"
                raise InputError(f"{self.name}: access was refused ({cause}). Check {key}.") from None
            case faults.ModelNotFoundError():
                raise InputError(f"{self.name}: not found ({cause}). Check the name, and any URL's /v1.") from None
            case faults.ModelTimeoutError():
                cause = f"no reply within {self.options.timeout:g} seconds; --set timeout=SECONDS allows more"
            case faults.ModelConnectionError() if not self._has_answered:
                raise Failure(f"{self.name}: cannot be reached ({cause}). Check that it is running.") from None
            case _ if isinstance(error, faults.ContextOverflowError) or _OVERFLOW.search(str(error)):
                return Reply(finish="context", error=f"the prompt is too long for the model's context ({cause})")
        return Reply(finish="failed", error=f"the request failed: {cause}")

    def _while_served(self, replies: Iterator[tuple[int, Reply]]) -> Iterator[tuple[int, Reply]]:
        failures = 0
        for index, reply in replies:
            failures = failures + 1 if reply.finish == "failed" else 0
            if failures == FAILURES_IN_A_ROW:
                raise Failure(f"{self.name}: {failures} times in a row, {reply.error}. Run the same command to go on.")
            yield index, reply

    @staticmethod
    def _quote(error: Exception) -> str:
        return first_line(Failure(without_secrets(str(error))))[:300]


def _untraced(call: Callable[..., Any], *arguments: Any) -> Any:
    """With LANGSMITH_TRACING set for some other program, LangChain would upload every prompt."""
    with tracing_context(enabled=False):
        return call(*arguments)


def _as_reply(message: AIMessage) -> Reply:
    def token(entry: dict[str, Any]) -> Token:
        return Token(entry["token"], math.exp(entry["logprob"]))

    metadata = message.response_metadata
    steps = (metadata.get("logprobs") or {}).get("content") or []
    picks = tuple(Pick(token(step), tuple(map(token, step["top_logprobs"]))) for step in steps)
    reason = str(metadata.get("finish_reason") or metadata.get("stop_reason")).lower()
    if reason in ("content_filter", "refusal") or message.additional_kwargs.get("refusal"):
        raise faults.ModelRefusalError("the provider withheld the reply")
    usage = message.usage_metadata
    return Reply(
        well_formed(message.text),
        usage["output_tokens"] if usage else 0,
        "length" if reason in ("length", "max_tokens") else None,
        picks=picks,
        prompt_tokens=usage["input_tokens"] if usage else 0,
    )
