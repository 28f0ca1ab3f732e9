"""From sources to tasks, each a megabyte or so of reading and cleaning."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from domainlm import files
from domainlm.corpus.rules import Source
from domainlm.errors import InputError
from domainlm.readers import File, Unreadable, read_file, read_hub
from domainlm.readers.corpora import Corpus
from domainlm.readers.sources import open_source
from domainlm.types import Document

T = TypeVar("T")
Item = File | Document | Unreadable

CHARACTERS_PER_TOKEN = 4
_HOLDS_MANY = {".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".xml", ".gz", ".zip"}
_LARGE_SHARE = 1 / 32
_OVERHEAD = 200  # What a document or a file costs beyond its text, in characters.


@dataclass(frozen=True)
class Input:
    """A source, and what was found there."""

    source: Source
    files: list[File]
    corpus: Corpus | None = None

    @property
    def size(self) -> int | None:
        """About how much there is to read, if that is known."""
        if self.source.tokens:
            return self.source.tokens * CHARACTERS_PER_TOKEN
        return self.corpus.characters if self.corpus else sum(map(weigh, self.files)) or None

    def fingerprint(self) -> str:
        if self.corpus:
            return self.corpus.fingerprint
        return files.fingerprint([(file.id, _fingerprint(file.path)) for file in self.files] or self.source.path)

    def read(self) -> Iterator[Document | Unreadable]:
        if self.corpus:
            return self.corpus.documents()
        if self.files:
            return read(self.files, self.source.column)
        return read_hub(self.source.path, self.source.column)

    def tasks(self, size: int) -> Iterator[list[Item]]:
        """Most files are left for a worker to read. A large table is read here, and its rows dealt out to all."""
        if self.source.tokens or not self.files:
            return group(_within_budget(self.read(), self.source.tokens), size, weigh)
        large = max(size, _LARGE_SHARE * (self.size or 0))

        def items(file: File) -> Iterable[Item]:
            is_dealt = file.path.suffix.lower() in _HOLDS_MANY and weigh(file) > large
            return read_file(file, self.source.column) if is_dealt else [file]

        return group((item for file in self.files for item in items(file)), size, weigh)


def find(source: Source, out: Path | None = None) -> Input:
    found = [] if source.path.startswith("hf://") else open_source(source.path, out)
    return Input(source, [], found) if isinstance(found, Corpus) else Input(source, found)


def find_table(path: str, purpose: str, out: Path | None) -> Input:
    found = find(Source(path=path), out)
    if not found.files:
        raise InputError(f"{path}: {purpose} must be a file of rows. Save it as JSON Lines or CSV.")
    return found


def read(items: Iterable[Item], column: str | None) -> Iterator[Document | Unreadable]:
    for item in items:
        yield from read_file(item, column) if isinstance(item, File) else [item]


def group(items: Iterable[T], size: int, weight: Callable[[T], int]) -> Iterator[list[T]]:
    """Runs of items, each of which is the shortest that weighs `size`."""
    run: list[T] = []
    total = 0
    for item in items:
        run.append(item)
        total += weight(item)
        if total >= size:
            yield run
            run, total = [], 0
    if run:
        yield run


def weigh(item: Item) -> int:
    if isinstance(item, Document):
        return _OVERHEAD + len(item.text) + len(str(item.metadata))
    return _OVERHEAD + (item.path.stat().st_size if isinstance(item, File) and _is_readable(item.path) else 0)


def _within_budget(items: Iterable[Document | Unreadable], tokens: int | None) -> Iterator[Document | Unreadable]:
    characters = 0
    for item in items:
        yield item
        characters += len(item.text) if isinstance(item, Document) else 0
        if tokens and characters >= tokens * CHARACTERS_PER_TOKEN:
            return


def _is_readable(path: Path) -> bool:
    """The readers will name the cause if it is not. Opening a pipe here would wait for ever."""
    return os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113 (Path's own raises if access is denied.)


def _fingerprint(path: Path) -> str | None:
    return files.fingerprint_file(path) if _is_readable(path) else None
