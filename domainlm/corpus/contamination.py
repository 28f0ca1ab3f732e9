"""Documents that share a run of 13 words with a benchmark, found as in the GPT-3 paper."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from domainlm.corpus import inputs, words
from domainlm.corpus.batches import Batch
from domainlm.corpus.ledger import Ledger, Removal
from domainlm.corpus.words import Hashes, Indices, Mask
from domainlm.corpus.workers import Workers
from domainlm.errors import InputError
from domainlm.progress import log
from domainlm.readers import File, Unreadable, mend, read_rows

GRAM = 13
REASON = "contaminated"
_GROUP_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Benchmarks:
    grams: Hashes
    """Distinct, and in order."""
    rows: Indices
    """The row that each came from."""
    names: list[str]


def load(files: Sequence[File]) -> Benchmarks:
    """A row's fields are read end to end, so a short question still counts together with its options."""
    names: list[str] = []
    grams, rows = [], []
    for file in files:
        counts: list[int] = []
        for group in inputs.group(_read(file), _GROUP_CHARACTERS, lambda row: len(row[1])):
            found = words.split([text for _, text in group])[0].grams(GRAM)
            grams.append(found.hashes)
            rows.append(found.owners() + len(names))
            names += [name for name, _ in group]
            counts += found.counts.tolist()
        if not any(counts):
            raise InputError(f"{file.path}: no row has {GRAM} words, so nothing could match. Give another benchmark.")
        if short := counts.count(0):
            log.warning(f"{file.path}: {short:,} of {len(counts):,} rows have under {GRAM} words, and are not sought.")
    distinct, first = np.unique(np.concatenate(grams), return_index=True)
    return Benchmarks(distinct, np.concatenate(rows)[first], names)


def find(ledger: Ledger, benchmarks: Benchmarks, common: int, work: Path, workers: Workers) -> dict[int, Removal]:
    np.save(path := work / "benchmarks.npy", benchmarks.grams)
    kept = ledger.kept()
    tasks = ((batch, numbers.start, kept[numbers.start : numbers.stop]) for batch, numbers in ledger.shelf)
    numbers, grams = np.concatenate(list(workers.map(partial(_match, path), tasks)), axis=1)
    is_rare = np.bincount(grams)[grams] <= common
    leaked, first, counts = np.unique(numbers[is_rare], return_index=True, return_counts=True)
    rows = benchmarks.rows[grams[is_rare][first]]
    return {
        number: Removal(REASON, f"it shares {count:,} of its {GRAM}-word runs with {benchmarks.names[row]}")
        for number, count, row in zip(leaked.tolist(), counts.tolist(), rows.tolist(), strict=True)
    }


def overlap(texts: Sequence[str], benchmarks: Benchmarks) -> set[int]:
    """The numbers of the texts that share any run with a benchmark."""
    found = words.split(texts)[0].grams(GRAM)
    return set(found.owners()[_look_up(found.hashes, benchmarks.grams)[0]].tolist())


def first_match(text: str, benchmarks: Benchmarks) -> int:
    """Where in `text` the first shared run begins."""
    hashes, starts, _ = words.locate(text)
    places, _ = _look_up(words.grams(hashes, GRAM), benchmarks.grams)
    return int(starts[places.min()]) if len(places) else 0


def _match(path: Path, task: tuple[Batch, int, Mask]) -> Indices:
    """Each distinct pair of a kept document and a benchmark's 13-gram that it holds, as [2, pairs]."""
    batch, first, kept = task
    found = batch.words().grams(GRAM)
    places, grams = _look_up(found.hashes, np.asarray(np.load(path, mmap_mode="r")))
    rows = found.owners()[places]
    return np.unique(np.stack([rows + first, grams])[:, kept[rows]], axis=1)


def _look_up(hashes: Hashes, ordered: Hashes) -> tuple[Indices, Indices]:
    """The places in `hashes` and in `ordered` of the values that both hold."""
    order = np.argsort(hashes)  # Searching in order stays in the processor's cache.
    nearest = np.searchsorted(ordered, hashes[order]).clip(max=len(ordered) - 1)
    is_hit = ordered[nearest] == hashes[order]
    return order[is_hit], nearest[is_hit]


def _read(file: File) -> Iterator[tuple[str, str]]:
    for n, row in enumerate(read_rows(file.path)):
        if isinstance(row, Unreadable):
            # Going on would leave a corpus that only seems clean.
            raise InputError(f"{row} Mend this benchmark file, or leave it out.")
        # In a table with no header, the first question may have been taken for the names of the columns.
        if n == 0 and len((header := " ".join(row.fields)).split()) >= GRAM:
            yield f"{file.id}:1", mend(header)
        yield f"{file.id}:{row.number}", mend("\n".join(_strings(row.fields)))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(item)
    elif value is not None:
        yield str(value)
