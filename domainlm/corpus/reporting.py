"""The page that shows what a build did."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

import numpy as np

from domainlm import report
from domainlm.corpus import contamination
from domainlm.corpus.boilerplate import Thinning
from domainlm.corpus.edits import excerpt
from domainlm.corpus.ledger import Ledger
from domainlm.corpus.words import Indices
from domainlm.readers.corpora import Corpus, Lessons
from domainlm.types import Document

EXAMPLES = 3
LESSONS_SEARCHED = 10_000
# In the order in which the steps run.
REASONS = {
    "empty": "No text",
    "garbled": "Unreadable characters",
    "encoded": "Encoded data",
    "too_short": "Too short",
    "symbols": "Mostly symbols",
    "repetitive": "Repetitive",
    "exact_duplicate": "Exact duplicates",
    "out_of_domain": "Out of domain",
    "low_quality": "Unlike the reference text",
    "near_duplicate": "Near-duplicates",
    contamination.REASON: "Overlap with a benchmark",
}

Marked = list[tuple[str, bool]]
"""Pieces of a text, each with whether it is to stand out."""


@dataclass(frozen=True)
class Example:
    detail: str
    sides: list[tuple[str, Marked]]
    """The id and text of the document that went, and of any that stays in its place."""


def render(
    corpus: Corpus,
    ledger: Ledger,
    lengths: Indices,
    thinning: Thinning,
    benchmarks: contamination.Benchmarks | None,
    settings: Mapping[str, Any],
) -> str:
    numbers = defaultdict(list)
    for number in sorted(ledger.removed):
        numbers[ledger.removed[number].reason].append(number)
    characters = ledger.shelf.column("characters")
    steps = [
        {
            "title": title,
            "reason": reason,
            "documents": len(found),
            "characters": int(characters[found].sum()),
            "examples": [_example(ledger, number, benchmarks) for number in _spread(found)],
        }
        for reason, title in REASONS.items()
        if (found := numbers[reason])
    ]
    return report.render(
        "corpus.html",
        corpus=corpus,
        characters_read=int(characters.sum()),
        steps=steps,
        lengths=_histogram(lengths),
        redactions=ledger.redaction_examples,
        boilerplate=[(excerpt(text), count) for text, count in thinning.commonest],
        settings=settings,
        lessons=_lesson_examples(corpus.comprehension) if corpus.comprehension else {},
    )


def _lesson_examples(lessons: Lessons) -> dict[str, Document]:
    """For each kind of task, an early lesson that has one."""
    examples: dict[str, Document] = {}
    for lesson in islice(lessons.documents(), LESSONS_SEARCHED):
        if new := {task["kind"] for task in lesson.metadata.get("tasks", ())} - examples.keys():
            examples[min(new)] = lesson
    return examples


def _spread(numbers: list[int]) -> list[int]:
    return numbers[:: max(len(numbers) // EXAMPLES, 1)][:EXAMPLES]


def _example(ledger: Ledger, number: int, benchmarks: contamination.Benchmarks | None) -> Example:
    removal, text = ledger.removed[number], ledger.shelf.document(number).text
    if removal.original is None:
        at = contamination.first_match(text, benchmarks) if benchmarks and removal.reason == contamination.REASON else 0
        return Example(removal.detail, [(ledger.ids[number], [(excerpt(text, at), False)])])
    original = ledger.shelf.document(removal.original).text
    at = next((n for n, (a, b) in enumerate(zip(text, original, strict=False)) if a != b), 0)
    left, right = _differences(excerpt(text, at), excerpt(original, at))
    return Example(removal.detail, [(ledger.ids[number], left), (ledger.ids[removal.original], right)])


def _differences(first: str, second: str) -> tuple[Marked, Marked]:
    a, b = (re.findall(r"\s+|\S+", text) for text in (first, second))
    changes = SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
    differs = [change != "equal" for change, *_ in changes]
    if sum(differs) > 1 and (first.endswith("…") or second.endswith("…")):
        differs[-1] = False  # An earlier change has only moved the place where the excerpts are cut.
    return (
        [("".join(a[start:end]), mark) for mark, (_, start, end, _, _) in zip(differs, changes, strict=True)],
        [("".join(b[start:end]), mark) for mark, (_, _, _, start, end) in zip(differs, changes, strict=True)],
    )


def _histogram(lengths: Indices) -> list[tuple[int, int, int]]:
    """The least and greatest length of each bin, and its count. Each bin is about three times as wide as the last."""
    edges = np.array([step * 10**power for power in range(11) for step in (1, 3)])
    counts = np.histogram(lengths, edges)[0]
    filled = np.flatnonzero(counts)
    bins = range(filled[0], filled[-1] + 1) if len(filled) else ()
    return [(int(edges[n]), int(edges[n + 1] - 1), int(counts[n])) for n in bins]
