"""A finished corpus on disk."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import orjson

from domainlm import files
from domainlm.artifacts import read_manifest
from domainlm.errors import InputError
from domainlm.types import Document

KIND = "corpus"
LESSONS = "comprehension"
_SUMMARY = ".summary.json"  # Hidden, so that the folder can be given as a source.


@dataclass(frozen=True)
class Failed:
    source: str
    cause: str

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}."


@dataclass(frozen=True)
class Lessons:
    """A corpus as reading comprehension. It lies beside the documents, so that nothing else takes a task for text."""

    folder: Path
    fingerprint: str
    passages: int
    with_tasks: int
    """Of the passages."""
    tasks: dict[str, int]
    """By kind."""
    instructions: int
    characters: dict[str, int]
    """In `passages`, with their tasks, and in `instructions`."""

    def __str__(self) -> str:
        return (
            f"{sum(self.tasks.values()):,} tasks on {self.with_tasks:,} of {self.passages:,} passages, "
            f"and {self.instructions:,} general instructions"
        )

    def documents(self) -> Iterator[Document]:
        return _read(self.folder)

    def save(self) -> None:
        files.write_json(self.folder / _SUMMARY, _without(asdict(self), "folder") | {"sizes": _sizes(self.folder)})


@dataclass(frozen=True)
class Corpus:
    folder: Path
    fingerprint: str
    """Changes when the documents' text or order does, and only then."""
    read: int
    kept: int
    kept_by_source: list[int]
    """Documents come source by source, so these also say where each source ends."""
    removed: dict[str, int]
    """Documents, by reason."""
    failed: list[Failed]
    redacted: dict[str, int]
    """Placeholders in the text that was read, by kind."""
    characters: int
    """In the documents that were kept."""
    thinned_paragraphs: int
    empty_pages: int
    comprehension: Lessons | None = None

    def documents(self) -> Iterator[Document]:
        return _read(self.folder / "documents")


def open_corpus(folder: Path) -> Corpus | None:
    """The corpus in `folder`, or None if it holds none."""
    if not (manifest := read_manifest(folder, KIND)):
        return None
    if not manifest["complete"]:
        raise InputError(f"{folder}: this corpus was not finished. Run its corpus command again to finish it.")
    result = manifest["result"]
    _check_sizes(folder / "documents", result.pop("sizes"))
    failed = [Failed(**failed) for failed in result.pop("failed")]
    return Corpus(folder, **result, failed=failed, comprehension=open_lessons(folder / LESSONS))


def open_lessons(folder: Path) -> Lessons | None:
    if not (folder / _SUMMARY).exists():
        return None
    summary = json.loads((folder / _SUMMARY).read_bytes())
    _check_sizes(folder, summary.pop("sizes"))
    return Lessons(folder, **summary)


def describe(corpus: Corpus) -> dict[str, Any]:
    """What the manifest keeps, so that the corpus can be opened again."""
    return _without(asdict(corpus), "folder", "comprehension") | {"sizes": _sizes(corpus.folder / "documents")}


def _without(values: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}


def _check_sizes(folder: Path, sizes: list[int]) -> None:
    if _sizes(folder) != sizes:
        raise InputError(
            f"{folder.parent}: its documents have changed since it was built. "
            f"Build it again with --overwrite, or give {folder} as a source."
        )


def _read(folder: Path) -> Iterator[Document]:
    for shard in _shards(folder):
        with shard.open("rb") as lines:
            yield from map(from_line, lines)


def _shards(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.jsonl"))


def _sizes(folder: Path) -> list[int]:
    return [shard.stat().st_size for shard in _shards(folder)]


def to_line(document: Document) -> bytes:
    """Metadata is a string of JSON, because `datasets` needs every row to have the same fields and types."""
    metadata = json.dumps(document.metadata, default=str) if document.metadata else "{}"
    row = {"id": document.id, "text": document.text, "source": document.source, "metadata": metadata}
    return orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)


def from_line(line: bytes) -> Document:
    row = orjson.loads(line)
    return Document(row["id"], row["text"], row["source"], json.loads(row["metadata"]))
