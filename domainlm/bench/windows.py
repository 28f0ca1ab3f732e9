"""Bits per byte. Windows are cut by characters, so that models with different tokenizers meet the same items."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

from domainlm.bench.grading import Mark, Sheet
from domainlm.bench.items import Item
from domainlm.bench.specs import Method
from domainlm.corpus import prepare
from domainlm.errors import Failure, InputError
from domainlm.models.chat import well_formed
from domainlm.progress import warn_of
from domainlm.prompting.tasks import run_tasks
from domainlm.readers import Unreadable
from domainlm.retrieval.sources import read_source
from domainlm.types import Document, Model, Options, Scores

STRETCHES = 20
CONTEXT_SHARE = 3  # A window comes after a third as much text again, which is given and not scored.


def read_windows(source: str, task: Method, limit: int | None) -> tuple[list[Item], list[str]]:
    """The windows, and any note. A limit takes each document's first window, then each one's second, and so on."""
    unread: list[Unreadable] = []

    def documents() -> Iterator[Document]:
        for found in read_source(source, task.column, None, prepare):
            if isinstance(found, Unreadable):
                unread.append(found)
            elif found.text.strip():
                yield found

    windows = [list(islice(_windows(one, n, task.window), limit)) for n, one in enumerate(islice(documents(), limit))]
    if not windows:
        raise unread[0] if unread else InputError(f"{source}: it holds no text. Check the path.")
    warn_of(unread, "files or rows were left out")
    items = list(islice((item for turn in zip_longest(*windows) for item in turn if item), limit))
    if len(windows) > 1:
        return items, []
    stretches = [replace(item, cluster=str(n * STRETCHES // len(items))) for n, item in enumerate(items)]
    return stretches, ["one document is compared stretch by stretch, so a verdict speaks for that text alone"]


def score_windows(model: Model, items: Sequence[Item], label: str) -> Sheet:
    marks = []
    for item, nats in zip(
        items, run_tasks(model.score, [_nats(i.context, i.question) for i in items], label), strict=True
    ):
        if isinstance(nats, Failure):
            raise nats
        marks.append(Mark(None, nats / math.log(2) / len(item.question.encode())))
    return Sheet(marks, "likelihood")


def _windows(document: Document, number: int, size: int) -> Iterator[Item]:
    text, start = well_formed(document.text), 0
    while start < len(text):
        end = _boundary(text, start, start + size)
        opening = _boundary(text, 0, start - size // CONTEXT_SHARE) if start > size // CONTEXT_SHARE else 0
        yield Item(f"{document.id}:{start}", str(number), text[start:end], text[opening:start])
        start = end


def _boundary(text: str, start: int, end: int) -> int:
    """The last place up to `end`, and near it, where a word ends. No token straddles that."""
    if end >= len(text):
        return len(text)
    nearby = range(end, max(start, end - 100), -1)
    return next((place for place in nearby if text[place] == " " and not text[place - 1].isspace()), end)


def _nats(before: str, text: str) -> Generator[Options, Scores, float]:
    """A window that is too long for a model is scored in halves, so that every byte counts once."""
    scores = yield Options(before, [text])
    if not scores.error:
        return -scores.log_probabilities[0]
    if len(text) == 1 and not before:
        raise Failure(f"The model cannot score any text: {scores.error}.")
    middle, kept = _boundary(text, len(text) // 4, (len(text) + 1) // 2), len(text) // 2 // CONTEXT_SHARE
    total = yield from _nats(before[len(before) - kept :] if kept < len(before) else before, text[:middle])
    return total + ((yield from _nats(text[max(0, middle - kept) : middle], text[middle:])) if text[middle:] else 0)
