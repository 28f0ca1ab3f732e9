"""`generate`: a model's reply to a text, with nothing added."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from domainlm.errors import Failure, InputError
from domainlm.models.journal import journal
from domainlm.models.opening import load_model
from domainlm.prompting.rows import columns_of, find_column, read_entries, report
from domainlm.prompting.tasks import failure_in, run_tasks
from domainlm.readers.entries import Entry
from domainlm.readers.tables.columns import named
from domainlm.types import Message, Model, Pick, Reply, Request


@dataclass(frozen=True)
class Generation:
    text: str | None
    tokens: int
    seconds: float
    """In a batch, an equal share of the whole time."""
    finish: str | None
    top_tokens: Sequence[Pick] = ()
    error: Failure | None = None


def generate(
    prompts: str | Iterable[str] | Path,
    model: str | Path | Model,
    *,
    column: str | None = None,
    system: str | None = None,
    raw: bool = False,
    stop: str | Iterable[str] = (),
    on_text: Callable[[str], object] | None = None,
    overrides: Mapping[str, Any] | None = None,
    **sampling: Any,
) -> list[Generation]:
    """The reply to a text, to each of several, or to the `prompt` in each row of the file at a `Path`.

    `raw` leaves out the chat template. `on_text` is given the reply to a single text as it comes. `sampling` sets
    the other fields of `Request`, and `overrides` those of `ModelOptions`.
    """
    try:
        settings = Request("", stop=(stop,) if isinstance(stop, str) else tuple(stop), **sampling)
    except ValueError as error:
        raise InputError(f"--{str(error).replace('_', '-')}.") from None
    if raw and system:
        raise InputError("--raw leaves out the chat template, so there is no place for --system. Choose one.")
    if isinstance(prompts, Path):
        entries = read_entries(prompts)
        field = find_column(entries, prompts, column or named(columns_of(entries), "prompt"))
    elif isinstance(prompts, str):
        if not prompts.strip():
            raise InputError("The prompt is empty. Give some text.")
        entries, field = [Entry("", {"prompt": prompts})], "prompt"
    else:
        entries, field = read_entries({"prompt": text} for text in prompts), "prompt"

    def request(entry: Entry) -> Request:
        text, opening = entry.text(field), [Message("system", system)] if system else []
        return replace(settings, prompt=text if raw else [*opening, Message("user", text)])

    def task(entry: Entry) -> Generator[Request, Reply, Reply | Failure]:
        reply = yield request(entry)
        return failure_in(reply) or reply

    loaded = load_model(model, **(overrides or {}))
    with journal(entries, settings, loaded.name) as record:
        asked = record.around(loaded)
        started = time.perf_counter()
        if on_text and isinstance(prompts, str):
            reply = Reply.join(_told(asked.stream(request(entries[0])), on_text))
            outcomes = [failure_in(reply) or reply]
        else:
            outcomes = run_tasks(asked.generate, [task(entry) for entry in entries], "Generating")
    seconds = (time.perf_counter() - started) / max(len(entries), 1)
    results = [
        Generation(None, 0, seconds, "failed", error=entry.blame(outcome))
        if isinstance(outcome, Failure)
        else Generation(outcome.text, outcome.tokens, seconds, outcome.finish, outcome.picks)
        for entry, outcome in zip(entries, outcomes, strict=True)
    ]
    report([result.error for result in results], (text for result in results for text in _warnings(result, settings)))
    return results


def _told(pieces: Iterable[Reply], on_text: Callable[[str], object]) -> Iterator[Reply]:
    for piece in pieces:
        on_text(piece.text)
        yield piece


def _warnings(result: Generation, settings: Request) -> Iterator[str]:
    if result.finish == "context":
        yield "the reply was cut off at the end of the model's context"
    if result.text and settings.top_tokens and not result.top_tokens:
        yield "this model does not give its tokens' probabilities"
