"""The documents, and what is known of their structure, in SQLite. Offsets count Unicode code points."""

import json
import sqlite3
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from domainlm import files
from domainlm.passages import Passage, Relation
from domainlm.retrieval.links import MAX_CHARACTERS, Link
from domainlm.retrieval.postings import Rows
from domainlm.text.labels import broader
from domainlm.text.outline import Outline
from domainlm.text.sentences import Span
from domainlm.types import Document

BLOCK = 2_000  # Characters. Text is kept in blocks, so that a passage of a huge document is as quick to read as any.
MAX_LEAD_INS = 3  # Of lists within lists.

SCHEMA = """
CREATE TABLE documents (number INTEGER PRIMARY KEY, id TEXT, source TEXT, origin TEXT, metadata TEXT, length INT);
CREATE TABLE blocks (document INT, start INT, text TEXT, PRIMARY KEY (document, start));
CREATE TABLE passages (number INTEGER PRIMARY KEY, document INT, start INT, stop INT, digest BLOB);
CREATE TABLE places (
    document INT, start INT, page INT, headings TEXT, lead_start INT, lead_stop INT, PRIMARY KEY (document, start)
) WITHOUT ROWID;
CREATE TABLE sections (
    key TEXT, document INT, start INT, stop INT, first INT, last INT, is_main INT, PRIMARY KEY (key, document)
) WITHOUT ROWID;
CREATE TABLE links (
    passage INT, place INT, relation TEXT, start INT, stop INT, key TEXT, PRIMARY KEY (passage, place)
) WITHOUT ROWID;
CREATE INDEX documents_by_id ON documents (id);
"""


@dataclass(frozen=True)
class Entry:
    """A document, and the source that it was found in."""

    document: Document
    origin: str


class Section(NamedTuple):
    document: int
    start: int
    end: int
    first: int
    last: int

    @property
    def passages(self) -> slice:
        return slice(self.first, self.last + 1)


class CatalogueWriter:
    def __init__(self) -> None:
        self.database = sqlite3.connect(":memory:")
        self.database.executescript(SCHEMA)
        self.documents = self.passages = 0

    def save(self, path: Path) -> None:
        self.database.commit()
        with closing(self.database):  # Through Python, so that a full disk is an OSError.
            files.write(path, self.database.serialize())

    def add(
        self, entry: Entry, outline: Outline, spans: Sequence[Span], digests: Sequence[bytes], links: list[list[Link]]
    ) -> None:
        document, number, first = entry.document, self.documents, self.passages
        text, metadata = document.text, json.dumps(document.metadata, default=str)
        self._insert("documents", [(number, document.id, document.source, entry.origin, metadata, len(text))])
        self._insert("blocks", [(number, start, text[start : start + BLOCK]) for start in range(0, len(text), BLOCK)])
        self._insert("passages", [(first + n, number, *span, digests[n]) for n, span in enumerate(spans)])
        self._insert("places", [(number, *place) for place in _places(outline, document.metadata.get("pages"))])
        self._insert("sections", list(_sections(outline, number, [start for start, _ in spans], first)))
        self._insert(
            "links",
            [
                (first + n, place, relation, *((None, None, target) if isinstance(target, str) else (*target, None)))
                for n, found in enumerate(links)
                for place, (relation, target) in enumerate(found)
            ],
        )
        self.documents, self.passages = number + 1, first + len(spans)

    def _insert(self, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
        if rows:
            self.database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def _sections(outline: Outline, document: int, starts: Sequence[int], first: int) -> Iterator[tuple[Any, ...]]:
    """`starts` are the offsets of the document's passages, and `first` is the number of the first."""
    # The section that a document opens with is what other documents cite it as.
    main = {key for key, (start, _) in outline.sections.items() if start == starts[0] and "(" not in key}
    for key, (start, end) in outline.sections.items():
        passages = (first + bisect_right(starts, offset) - 1 for offset in (start, end - 1))
        yield key, document, start, end, *passages, key.partition("(")[0] in main


def _places(outline: Outline, pages: Sequence[int] | None) -> Iterator[tuple[Any, ...]]:
    """Each offset at which the page, the headings or the lead-in change, with what they are from there on."""
    starts = [sentence.start for sentence in outline.sentences]

    def place(offset: int) -> tuple[Any, ...]:
        sentence = outline.sentences[max(bisect_right(starts, offset) - 1, 0)]
        return bisect_right(pages, offset) if pages else None, sentence.headings, sentence.lead_in or (None, None)

    for (page, headings, lead_in), offsets in groupby(sorted({0, *starts, *(pages or ())}), place):
        yield next(offsets), page, json.dumps(headings), *lead_in


class Catalogue:
    """Documents and passages go by their numbers here. Threads may share one."""

    ERRORS = (sqlite3.OperationalError,)

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True, check_same_thread=False)
        self._lock = Lock()
        self.owners: Rows = np.array(self._select("document FROM passages"), np.int32).ravel()
        """Each passage's document."""

    @cached_property
    def listing(self) -> list[tuple[str, str, dict[str, Any]]]:
        """Each document's id, source and metadata."""
        rows = self._select("id, source, metadata FROM documents")
        return [(id, source, json.loads(metadata)) for id, source, metadata in rows]

    def number(self, id: str, source: str | None = None) -> int | None:
        rows = self._select("number, source FROM documents WHERE id = ?", id)
        return next((number for number, own in rows if source in (None, own)), None)

    def entry(self, number: int) -> Entry:
        [(id, source, origin, metadata, length)] = self._select(
            "id, source, origin, metadata, length FROM documents WHERE number = ?", number
        )
        return Entry(Document(id, self._text(number, 0, length), source, json.loads(metadata)), origin)

    def digests(self) -> list[bytes]:
        """For each passage, a hash of the text that was embedded."""
        return [digest for (digest,) in self._select("digest FROM passages")]

    def sections(self, key: str) -> list[Section]:
        """The section cited as `key`, or else the part that would hold it, in each document that has either."""
        found: dict[int, Section] = {}
        for wider in broader(key):
            for row in self._select("document, start, stop, first, last FROM sections WHERE key = ?", wider):
                found.setdefault(row[0], Section(*row))
        return list(found.values())

    def passage(self, number: int, score: float = 0.0) -> Passage:
        [(document, start, stop)] = self._select("document, start, stop FROM passages WHERE number = ?", number)
        passage = self.excerpt(document, start, stop)
        related = list(passage.related)
        for relation, first, last, key in self._select(
            "relation, start, stop, key FROM links WHERE passage = ?", number
        ):
            target: tuple[int, int, int] | None = self._cited_elsewhere(key) if key else (document, first, last)
            if target:
                related.append(self._span(*target, relation)[0])
        unique = {(one.source, one.document, one.start): one for one in related}
        return replace(passage, score=score, related=tuple(unique.values()))

    def excerpt(self, document: int, start: int, stop: int) -> Passage:
        """Any span of a document, with its lead-ins, outermost first."""
        passage, lead_in = self._span(document, start, stop)
        lead_ins: list[Passage] = []
        while lead_in and len(lead_ins) < MAX_LEAD_INS:
            lead, lead_in = self._span(document, max(lead_in[0], lead_in[1] - MAX_CHARACTERS), lead_in[1], "lead-in")
            lead_ins.insert(0, lead)
        return replace(passage, related=tuple(lead_ins))

    def _span(
        self, document: int, start: int, stop: int, relation: Relation | None = None
    ) -> tuple[Passage, Span | None]:
        [(id, source, page, headings, *lead_in)] = self._select(
            """id, source, page, headings, lead_start, lead_stop FROM documents JOIN places ON document = number
            WHERE number = ? AND start <= ? ORDER BY start DESC LIMIT 1""",
            document,
            start,
        )
        text = self._text(document, start, stop)
        passage = Passage(
            id, source, start, start + len(text), text, 0.0, page, tuple(json.loads(headings)), relation=relation
        )
        return passage, (lead_in[0], lead_in[1]) if lead_in[1] else None

    def _cited_elsewhere(self, key: str) -> tuple[int, int, int] | None:
        """In a code that has a file for each section, the one file that is this section."""
        for wider in broader(key):
            rows = self._select("document, start, stop FROM sections WHERE key = ? AND is_main LIMIT 2", wider)
            if len(rows) == 1:
                document, start, stop = rows[0]
                return document, start, min(stop, start + MAX_CHARACTERS)
        return None

    def _text(self, document: int, start: int, stop: int) -> str:
        first = start - start % BLOCK
        blocks = self._select("text FROM blocks WHERE document = ? AND start >= ? AND start < ?", document, first, stop)
        return "".join(text for (text,) in blocks)[start - first : stop - first]

    def _select(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.execute(f"SELECT {query}", values).fetchall()
