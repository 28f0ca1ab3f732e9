"""The files of a benchmark: every sample, and a report as HTML and as Markdown."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from domainlm import files
from domainlm.bench import plots, tables
from domainlm.bench.grading import Mark
from domainlm.bench.items import Item
from domainlm.bench.results import LOWER_IS_BETTER, Attempt, Benchmark
from domainlm.models.chat import well_formed
from domainlm.report import render

OUTPUTS = ("samples.jsonl", "report.html", "report.md")
MAX_SHOWN = 6  # Disagreements, for each comparison.


@dataclass(frozen=True)
class Disagreements:
    task: str
    names: tuple[str, str]
    wins: tuple[int, int]
    """How many items each did better on."""
    shown: list[tuple[Item, Mark, Mark]]


def write(
    folder: Path,
    name: str,
    benchmark: Benchmark,
    attempts: Sequence[Sequence[Attempt]],
    pairs: Sequence[tuple[Attempt, Attempt]],
) -> None:
    with files.replacing(folder / "samples.jsonl") as file:
        for attempt in chain.from_iterable(attempts):
            file.writelines(f"{json.dumps(sample)}\n".encode() for sample in _samples(attempt))
    shown = {
        "name": name,
        "benchmark": benchmark,
        "tables": tables.tables(benchmark),
        "notes": [*tables.details(benchmark), *benchmark.notes],
        "gaps": list(tables.gaps(benchmark.skipped)),
    }
    page = render(
        "bench.html",
        **shown,
        differences=[plots.differences(benchmark, one) for one in tables.by_pair(benchmark).values()],
        trade_offs=plots.trade_offs(benchmark),
        disagreements=[found for pair in pairs if (found := _disagreements(*pair))],
    )
    files.write(folder / "report.html", well_formed(page))
    files.write(folder / "report.md", well_formed(render("bench.md", **shown, text=_as_markdown)))


def _samples(attempt: Attempt) -> Iterator[dict[str, Any]]:
    contender = attempt.contender
    who = {"task": attempt.exam.name, "model": contender.model_name, "name": contender.name}
    for place, mark in enumerate(attempt.sheet.marks if attempt.sheet else ()):
        item, seen = attempt.exam.items[place], attempt.seen[place] if attempt.seen else None
        yield who | {"id": item.id, **asdict(mark), "answer": item.answer, "contaminated": seen}


def _disagreements(first: Attempt, second: Attempt) -> Disagreements | None:
    """The widest of each side's wins, in turn."""
    if not (first.sheet and second.sheet) or first.exam.metric == LOWER_IS_BETTER:
        return None
    rows = zip(first.exam.items, first.sheet.marks, second.sheet.marks, strict=True)
    widest = sorted(rows, key=lambda row: -abs(row[1].score - row[2].score))
    lost, won = ([row for row in widest if sign * (row[1].score - row[2].score) > 0] for sign in (1, -1))
    shown = list(islice(filter(None, chain.from_iterable(zip_longest(won, lost))), MAX_SHOWN))
    names = first.contender.name, second.contender.name
    return Disagreements(first.exam.name, names, (len(lost), len(won)), shown) if shown else None


def _as_markdown(text: str) -> str:
    """An underscore within a word is no markup, and most tasks' names have one."""
    return re.sub(r"([\\`*\[\]<>|&~]|\b_|_\b)", r"\\\1", " ".join(text.split()))
