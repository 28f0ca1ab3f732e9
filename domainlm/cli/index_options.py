"""What the commands that read an index have in common."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import domainlm
from domainlm.errors import InputError

if TYPE_CHECKING:
    from domainlm.assistant.questions import Asked

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
INDEX_HELP = "A folder that 'domainlm index' wrote."

IndexFolder = Annotated[Path, Argument(metavar="INDEX", help=INDEX_HELP)]
Question = Annotated[str | None, Argument(metavar="QUESTION", help="Or give many with --input.")]
Column = Annotated[str | None, Option(metavar="NAME", help="The column of questions, if it is not 'question'.")]
Documents = Annotated[
    list[str] | None, Option("--document", metavar="ID", help="Only this id, pattern or part of an id. May repeat.")
]
Where = Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="Only documents with this metadata. May repeat.")]
Rerank = Annotated[bool, Option("--rerank", help="Let a cross-encoder reorder the best passages.")]
Reranker = Annotated[str | None, Option(metavar="MODEL", help="Rerank with this cross-encoder.")]
Embedder = Annotated[str | None, Option(metavar="MODEL", help="Where the index's embedder is, if it has moved.")]


def open_index(folder: Path, rerank: bool, reranker: str | None, embedder: str | None) -> "domainlm.Index":
    return domainlm.Index(folder, reranker=reranker or (RERANKER if rerank else None), embedder=embedder)


def questions(question: str | None, input: Path | None, column: str | None) -> list["Asked"]:
    from domainlm.assistant.questions import Asked, read_questions

    if input and question is None:
        return read_questions(input, column)
    if input or question is None:
        raise InputError("Give either a question or --input FILE, after the index. See --help.")
    return [Asked(question)]
