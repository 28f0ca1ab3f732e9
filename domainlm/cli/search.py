from typing import Annotated

from typer import Option

from domainlm.assistant.presenting import place, preview
from domainlm.cli.index_options import (
    Column,
    Documents,
    Embedder,
    IndexFolder,
    Question,
    Rerank,
    Reranker,
    Where,
    open_index,
    questions,
)
from domainlm.cli.model_options import InputFile, assignments
from domainlm.cli.options import Json
from domainlm.cli.output import print_json, print_wrapped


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
            print_wrapped(f"=== {row.error or row.question}\n")
        for number, passage in enumerate(passages, 1):
            print_wrapped(f"[{number}] {place(passage)}")
            print_wrapped(passage.text, 4)
            for related in passage.related:
                print_wrapped(f"{related.relation}: {preview(related.text)}", 8)
            print()
