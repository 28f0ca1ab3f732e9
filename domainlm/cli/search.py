import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import domainlm
from domainlm.assistant.presenting import place, preview
from domainlm.cli.model_options import InputFile, assignments, printable
from domainlm.cli.options import Json
from domainlm.cli.output import print_json
from domainlm.errors import InputError

if TYPE_CHECKING:
    from domainlm.assistant.questions import Asked

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

IndexFolder = Annotated[Path, Argument(metavar="INDEX", help="A folder that 'domainlm index' wrote.")]
Question = Annotated[str | None, Argument(metavar="[QUESTION]")]
Column = Annotated[str | None, Option(metavar="NAME", help="The column of questions, if it is not 'question'.")]
Documents = Annotated[
    list[str] | None, Option("--document", metavar="ID", help="Only this id, pattern or part of an id. May repeat.")
]
Where = Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="Only documents with this metadata. May repeat.")]
Rerank = Annotated[bool, Option("--rerank", help="Let a cross-encoder reorder the best passages.")]
Reranker = Annotated[str | None, Option(metavar="MODEL", help="Rerank with this cross-encoder.")]
Embedder = Annotated[str | None, Option(metavar="MODEL", help="Where the index's embedder is, if it has moved.")]


def search(
    index: IndexFolder,
    question: Question = None,
    input: InputFile = None,
    column: Column = None,
    top: Annotated[int, Option(metavar="K", help="How many passages to give.")] = 10,
    documents: Documents = None,
    where: Where = None,
    rerank: Rerank = False,
    reranker: Reranker = None,
    embedder: Embedder = None,
    json: Json = False,
) -> None:
    """Find the passages that best answer a question."""
    asked, fields = questions(question, input, column), assignments("--where", where)
    opened = open_index(index, rerank, reranker, embedder)
    for row in asked:
        passages = [] if row.error else opened.search(row.question, top, documents=documents or (), where=fields)
        if json:
            print_json({"question": row.question, "passages": passages, "error": row.error})
            continue
        if input:
            show(f"=== {row.error or row.question}\n")
        for number, passage in enumerate(passages, 1):
            show(f"[{number}] {place(passage)}")
            show(passage.text, 4)
            for related in passage.related:
                show(f"{related.relation}: {preview(related.text)}", 8)
            print()


def open_index(folder: Path, rerank: bool, reranker: str | None, embedder: str | None) -> "domainlm.Index":
    return domainlm.Index(folder, reranker=reranker or (RERANKER if rerank else None), embedder=embedder)


def questions(question: str | None, input: Path | None, column: str | None) -> list["Asked"]:
    from domainlm.assistant.questions import Asked, read_questions

    if input and question is None:
        return read_questions(input, column)
    if input or question is None:
        raise InputError("Give either a question or --input FILE. See --help.")
    return [Asked(question)]


def show(text: str, indent: int = 0) -> None:
    """Print a document's text wrapped, but for the rows of its tables."""
    width, margin = min(shutil.get_terminal_size().columns, 120), " " * indent
    for line in filter(str.strip, printable(text).splitlines()):
        line = " ".join(line.split())
        is_row = line.startswith("|")
        print(
            margin + line
            if is_row
            else textwrap.fill(
                line,
                width,
                initial_indent=margin,
                subsequent_indent=margin,
                break_on_hyphens=False,
                break_long_words=False,
            )
        )
