"""`search`: an index, open for questions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from domainlm.errors import InputError
from domainlm.passages import Passage
from domainlm.retrieval.embedding import fingerprint
from domainlm.retrieval.filters import narrow
from domainlm.retrieval.postings import Rows, Weights
from domainlm.retrieval.query import Query, check_question, parse
from domainlm.retrieval.ranking import Ranking, rank, rerank
from domainlm.retrieval.storage import Stored, read_record
from domainlm.text.sentences import sentence_spans
from domainlm.types import Document

if TYPE_CHECKING:
    from domainlm.models.embedding import Embedder
    from domainlm.models.reranking import Reranker

TOP, MAX_TOP = 10, 1_000
LONGEST_SENTENCE = 3_000  # Characters.


@dataclass(frozen=True)
class Retrieval:
    """A search, with what it took to find the passages."""

    query: Query
    ranking: Ranking
    passages: list[Passage]


@dataclass(frozen=True)
class Window:
    """`text` is `document.text[start:end]`."""

    start: int
    end: int
    text: str
    pages: dict[int, int]
    """The pages that begin in it, each with its offset in the document."""
    has_more: bool
    """Whether the document goes on."""


class Index:
    """A `Retriever` over the index in a folder, as it was when it was opened. Threads may share one.

    `reranker` names a cross-encoder. `embedder` says where the index's own embedder is now, if it has moved.
    """

    def __init__(self, folder: str | Path, *, reranker: str | None = None, embedder: str | None = None) -> None:
        self.folder = Path(folder).expanduser()
        self.stored = Stored.open(self.folder)
        self._reranker_name, self._embedder_name = reranker, embedder
        record = self.stored.record
        try:
            self._embedder_source = record.locate_embedder(embedder)
        except InputError as error:
            raise InputError(
                f"{folder}: its embedder is out of reach: {error} If it has moved, give --embedder."
            ) from None
        if fingerprint(self._embedder_source) != record.embedder_fingerprint:
            raise InputError(
                f"{folder}: {embedder or record.embedder} is not the embedder that made this index, or has changed "
                "since. Give the original with --embedder, or index again with --overwrite."
            )

    @cached_property
    def embedder(self) -> "Embedder":
        from domainlm.models.embedding import Embedder

        return Embedder(self._embedder_source)

    @cached_property
    def reranker(self) -> "Reranker | None":
        if not self._reranker_name:
            return None
        from domainlm.models.reranking import Reranker

        return Reranker(self._reranker_name)

    def search(
        self, question: str, top: int = TOP, *, documents: Sequence[str] = (), where: Mapping[str, str] | None = None
    ) -> list[Passage]:
        """The best passages, best first.

        `documents` holds ids, patterns or parts of ids, and `where` the values that their metadata must have.
        """
        return self.retrieve(question, top, documents=documents, where=where).passages

    def retrieve(
        self, question: str, top: int = TOP, *, documents: Sequence[str] = (), where: Mapping[str, str] | None = None
    ) -> Retrieval:
        if not 1 <= top <= MAX_TOP:
            raise InputError(f"--top must be from 1 to {MAX_TOP:,}, not {top}.")
        check_question(question)
        catalogue = self.stored.catalogue
        allowed = narrow(catalogue, [documents] if isinstance(documents, str) else documents, where or {})
        query = parse(question, self.stored.names, self.embedder.embed)
        ranking = rank(query, self.stored, allowed, top)
        if reranker := self.reranker:

            def judge(rows: Rows) -> Weights:
                passages = map(catalogue.passage, rows.tolist())
                return reranker.score(query.subject, [" | ".join([*one.headings, one.text]) for one in passages])

            ranking = rerank(ranking, judge)
        best = zip(ranking.rows[:top].tolist(), ranking.scores[:top].tolist(), strict=True)
        return Retrieval(query, ranking, [catalogue.passage(row, round(score, 4)) for row, score in best])

    def document(self, id: str, source: str | None = None) -> Document:
        """A document as it was indexed. `source` tells apart two that have one id."""
        return self.stored.catalogue.entry(self._number(id, source)).document

    def documents(self) -> list[tuple[str, str]]:
        """Each document's id and source."""
        return [(id, source) for id, source, _ in self.stored.catalogue.listing]

    def excerpt(self, passage: Passage, start: int, end: int) -> Passage:
        """Another span of a passage's document, with its own page, headings and lead-ins."""
        return self.stored.catalogue.excerpt(self._number(passage.document, passage.source), start, end)

    def window(self, id: str, source: str | None, start: int, end: int) -> Window:
        """A stretch of a document, which takes no longer to read if the document is huge."""
        catalogue, number = self.stored.catalogue, self._number(id, source)
        text = catalogue.excerpt(number, start, end + 1).text
        has_more, text = len(text) > end - start, text[: end - start]
        starts = enumerate(catalogue.listing[number][2].get("pages") or (), 1)
        pages = {page: offset for page, offset in starts if start <= offset < start + len(text)}
        return Window(start, start + len(text), text, pages, has_more)

    def sentences(self, passage: Passage) -> list[Passage]:
        """The sentences of a passage. One that it cuts is given whole, since its other half may hold an "unless"."""
        first = max(0, passage.start - LONGEST_SENTENCE)
        around = self.excerpt(passage, first, passage.end + LONGEST_SENTENCE).text
        spans = [(first + start, first + end) for start, end in sentence_spans(around)]
        return [
            self.excerpt(passage, start, end) for start, end in spans if start < passage.end and end > passage.start
        ]

    def is_current(self) -> bool:
        """Whether the folder still holds what was opened."""
        return read_record(self.folder).generation == self.stored.record.generation

    def latest(self) -> "Index":
        """This index, or if its folder has been updated, the new one. Models that still apply are not loaded again."""
        if self.is_current():
            return self
        index = Index(self.folder, reranker=self._reranker_name, embedder=self._embedder_name)
        index.reranker = self.reranker
        if index.stored.record.embedder_fingerprint == self.stored.record.embedder_fingerprint:
            index.embedder = self.embedder
        return index

    def _number(self, id: str, source: str | None) -> int:
        if (number := self.stored.catalogue.number(id, source)) is None:
            raise InputError(f"{self.folder}: holds no document '{id}'. Check the id.")
        return number


def search(
    index: str | Path | Index,
    question: str,
    top: int = TOP,
    *,
    documents: Sequence[str] = (),
    where: Mapping[str, str] | None = None,
) -> list[Passage]:
    """The passages that best answer a question. For several questions, open an `Index` once."""
    return (index if isinstance(index, Index) else Index(index)).search(question, top, documents=documents, where=where)
