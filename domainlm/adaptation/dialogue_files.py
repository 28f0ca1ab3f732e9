"""A recipe's rows, read, checked and redacted once, and then taken from the cache."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from domainlm import cache, files
from domainlm.adaptation import dialogues
from domainlm.adaptation.dialogues import Dialogue
from domainlm.adaptation.recipe import Recipe
from domainlm.corpus import CorpusSettings, inputs, load_domain
from domainlm.corpus.redaction import redact
from domainlm.corpus.rules import Redaction, Source
from domainlm.errors import InputError
from domainlm.models.names import load_name_finder
from domainlm.progress import progress
from domainlm.readers import Row, Unreadable, mend, read_rows
from domainlm.readers.discovery import printable
from domainlm.readers.hub import read_hub_rows
from domainlm.readers.results import Refusal
from domainlm.types import Document, Message

VERSION = 2  # Raise it when the same rows would give other dialogues, so that no older entry is reused.
ROWS_AT_A_TIME = 256
_BETWEEN = "\0"  # Mended text has none.

Reader = Callable[[Mapping[str, Any]], Dialogue]


class Dialogues:
    """They come source by source, and are read from disk as they are asked for."""

    def __init__(self, folder: Path) -> None:
        summary = json.loads((folder / "summary.json").read_bytes())
        self.fingerprint: str = summary["fingerprint"]
        self.counts: list[int] = summary["counts"]
        self.faults: list[list[str]] = summary["faults"]
        self._path, self._offsets = folder / "dialogues.jsonl", np.fromfile(folder / "offsets.bin", "<i8")

    def __iter__(self) -> Iterator[Dialogue]:
        with self._path.open("rb") as lines:
            yield from map(_from_line, lines)

    def __getitem__(self, number: int) -> Dialogue:
        with self._path.open("rb") as lines:
            lines.seek(self._offsets[number])
            return _from_line(lines.readline())


def open_dialogues(recipe: Recipe) -> Dialogues:
    sources = [inputs.find(Source(path=item.source)) for item in recipe.data]
    rules = (load_domain(recipe.domain) if recipe.domain else CorpusSettings()).redaction
    is_grounded = recipe.objective == "policy" and recipe.policy.reward == "verify"
    read = dialogues.question if is_grounded else dialogues.READERS[recipe.objective]
    content = [(found.source.path, found.fingerprint()) for found in sources]
    key = files.fingerprint(VERSION, read.__name__, content, rules.model_dump())
    return Dialogues(cache.entry("corpora", key, lambda folder: _write(sources, read, rules, folder)))


def _write(sources: Sequence[inputs.Input], read: Reader, rules: Redaction, folder: Path) -> None:
    content, counts, faults = hashlib.sha256(), [], []
    offsets: list[int] = []
    with (folder / "dialogues.jsonl").open("wb") as lines, progress("Reading examples", None) as advance:
        for found in sources:
            items, before, failed = _read(found, read), len(offsets), []
            while batch := list(islice(items, ROWS_AT_A_TIME)):
                failed += [item for item in batch if isinstance(item, Unreadable)]
                for dialogue in _cleaned([item for item in batch if isinstance(item, Dialogue)], rules):
                    offsets.append(lines.tell())
                    lines.write(_to_line(dialogue))
                    content.update(_to_line(replace(dialogue, place="")))  # The files may move.
                advance(len(batch))
            if len(offsets) == before:
                raise (
                    failed[0]
                    if failed
                    else InputError(f"{found.source.path}: it has no rows. Give a file of examples.")
                )
            counts.append(len(offsets) - before)
            faults.append(list(map(str, failed)))
    load_name_finder.cache_clear()  # Training comes next, and has planned on that memory.
    np.array(offsets, "<i8").tofile(folder / "offsets.bin")
    summary = {"fingerprint": files.fingerprint(content.hexdigest(), counts), "counts": counts, "faults": faults}
    files.write_json(folder / "summary.json", summary)


def _read(found: inputs.Input, read: Reader) -> Iterator[Dialogue | Unreadable]:
    if found.corpus:
        raise InputError(f"{found.source.path}: a corpus is for the objective pretrain. Give a file of examples.")
    tables = [(printable(file.path), read_rows(file.path)) for file in found.files]
    for name, rows in tables or [(found.source.path, read_hub_rows(found.source.path))]:
        for row in rows:
            try:
                yield replace(read(row.fields), place=f"{name}:{row.number}") if isinstance(row, Row) else row
            except Refusal as refusal:
                yield Unreadable(f"{name}:{row.number}", str(refusal))  # type: ignore[union-attr]


def _cleaned(batch: Sequence[Dialogue], rules: Redaction) -> Iterator[Dialogue]:
    """A dialogue is redacted as one document, so that what is found in a prompt also goes from the reply."""
    texts = [[*(message.content for message in one.messages), *one.replies] for one in batch]
    documents = [
        Document("", _BETWEEN.join(map(mend, own)), "", one.fields) for one, own in zip(batch, texts, strict=True)
    ]
    for dialogue, (document, _) in zip(batch, redact(documents, rules), strict=True):
        parts = iter(document.text.split(_BETWEEN))
        messages = [Message(message.role, next(parts)) for message in dialogue.messages]
        yield Dialogue(messages, [next(parts) for _ in dialogue.replies], document.metadata, dialogue.place)


def _to_line(dialogue: Dialogue) -> bytes:
    return json.dumps(asdict(dialogue), default=str).encode() + b"\n"


def _from_line(line: bytes) -> Dialogue:
    row = json.loads(line)
    return Dialogue(**row | {"messages": [Message(**message) for message in row["messages"]]})
