"""Writing each document where it belongs: `documents/`, or `removed/` with its reason."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import orjson
from xxhash import xxh3_128

from domainlm.corpus import boilerplate
from domainlm.corpus.batches import Batch
from domainlm.corpus.cleaning import digest
from domainlm.corpus.ledger import Ledger
from domainlm.corpus.words import Indices
from domainlm.corpus.workers import Workers
from domainlm.readers.corpora import from_line, to_line

SHARD_BYTES = 256_000_000

# `load_dataset(folder)` reads this. Left to guess, it would mix the two folders, and type a column by its first rows.
_CARD = """\
---
configs:
  - {config_name: documents, default: true, data_files: "documents/*.jsonl"}
  - {config_name: removed, data_files: "removed/*.jsonl"}
dataset_info:
  - config_name: documents
    features:
      - &id {name: id, dtype: string}
      - &text {name: text, dtype: string}
      - &source {name: source, dtype: string}
      - &metadata {name: metadata, dtype: string}
  - config_name: removed
    features:
      - *id
      - {name: reason, dtype: string}
      - {name: duplicate_of, dtype: string}
      - {name: detail, dtype: string}
      - *text
      - *source
      - *metadata
---

A corpus built by domainlm. report.html says what was removed, and why.
"""


def card(has_lessons: bool) -> str:
    config = '  - {config_name: comprehension, data_files: "comprehension/*.jsonl"}\n'
    return _CARD.replace("dataset_info:", config * has_lessons + "dataset_info:")


@dataclass(frozen=True)
class Written:
    fingerprint: str
    lengths: Indices
    """The characters in each kept document."""
    thinned_paragraphs: int


@dataclass(frozen=True)
class _Orders:
    """What is to happen to the rows of a batch. Most rows have no entry, and are copied as they are."""

    batch: Batch
    ids: dict[int, str]
    removals: dict[int, dict[str, str | None]]
    surplus: dict[int, list[int]]


def write(ledger: Ledger, surplus: Mapping[int, list[int]], folder: Path, workers: Workers) -> Written:
    documents, removed = Shards(folder / "documents"), Shards(folder / "removed")
    fingerprint, lengths, thinned = xxh3_128(), [], 0
    orders = (_orders(ledger, surplus, batch, numbers) for batch, numbers in ledger.shelf)
    for kept_lines, removed_lines, digests, characters, paragraphs in workers.map(_carry_out, orders):
        documents.add(kept_lines)
        removed.add(removed_lines)
        fingerprint.update(digests)
        lengths.append(characters)
        thinned += paragraphs
    documents.sync()
    removed.sync()
    return Written(fingerprint.hexdigest(), np.concatenate(lengths), thinned)


def _orders(ledger: Ledger, surplus: Mapping[int, list[int]], batch: Batch, numbers: range) -> _Orders:
    orders = _Orders(batch, {}, {}, {})
    for row, number in enumerate(numbers):
        if number in ledger.renamed:
            orders.ids[row] = ledger.ids[number]
        if number in surplus:
            orders.surplus[row] = surplus[number]
        if removal := ledger.removed.get(number):
            orders.removals[row] = {
                "id": ledger.ids[number],
                "reason": removal.reason,
                "duplicate_of": None if removal.original is None else ledger.ids[removal.original],
                "detail": removal.detail,
            }
    return orders


def _carry_out(orders: _Orders) -> tuple[bytes, bytes, bytes, Indices, int]:
    """The lines that stay and that go, the digests and lengths of those that stay, and the paragraphs thinned."""
    lines = orders.batch.lines()
    digests, lengths = orders.batch.column("digests"), orders.batch.column("characters").astype(np.int64)
    thinned = 0
    for row, id in orders.ids.items():
        lines[row] = to_line(replace(from_line(lines[row]), id=id))
    for row, surplus in orders.surplus.items():
        document, count = boilerplate.thin(from_line(lines[row]), surplus)
        lines[row], digests[row], lengths[row] = to_line(document), digest(document.text), len(document.text)
        thinned += count
    removed = [orjson.dumps(why | orjson.loads(lines[row])) + b"\n" for row, why in orders.removals.items()]
    kept = [row for row in range(len(lines)) if row not in orders.removals]
    kept_lines = b"".join(lines[row] for row in kept)
    return kept_lines, b"".join(removed), digests[kept].astype("<u8").tobytes(), lengths[kept], thinned


class Shards:
    """Numbered files in a new folder. None is empty, since `datasets` refuses an empty file."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder, self.number, self.size = folder, 0, 0

    def add(self, lines: bytes) -> None:
        if lines:
            if self.size >= SHARD_BYTES:
                self.number, self.size = self.number + 1, 0
            with (self.folder / f"{self.number:05}.jsonl").open("ab") as shard:
                self.size += shard.write(lines)

    def sync(self) -> None:
        """The manifest will say that the corpus is whole, and that must hold after a power cut too."""
        for path in self.folder.iterdir():
            with path.open("ab") as shard:
                os.fsync(shard.fileno())
