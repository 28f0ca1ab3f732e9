from typing import Annotated

from typer import Option

from domainlm.assistant.presenting import paragraphs
from domainlm.cli import search
from domainlm.cli.model_options import MODEL_HELP, InputFile, assignments
from domainlm.cli.options import Json, Overrides
from domainlm.cli.output import print_json
from domainlm.cli.search import show
from domainlm.passages import Answer

OptionalModel = Annotated[str | None, Option("--model", "-m", metavar="MODEL", help=MODEL_HELP)]
StrategyName = Annotated[str | None, Option(metavar="NAME", help="How the model reasons. See 'prompt'.")]


def ask(
    index: search.IndexFolder,
    question: search.Question = None,
    input: InputFile = None,
    column: search.Column = None,
    model: OptionalModel = None,
    strategy: StrategyName = None,
    documents: search.Documents = None,
    where: search.Where = None,
    rerank: search.Rerank = False,
    reranker: search.Reranker = None,
    embedder: search.Embedder = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Answer a question from an index, with citations.

    The answer is in quotations, or with --model, in sentences that have been checked against the documents.
    """
    from domainlm.assistant.asking import Assistant
    from domainlm.settings import parse_overrides

    asked, fields = search.questions(question, input, column), assignments("--where", where)
    opened = search.open_index(index, rerank, reranker, embedder)
    assistant = Assistant(opened, model, overrides=parse_overrides(overrides or ()))
    good = [row.question for row in asked if not row.error]
    answers = iter(assistant.ask_many(good, strategy=strategy, documents=documents or (), where=fields))
    for row in asked:
        answer = Answer(row.question, None, "", error=row.error) if row.error else next(answers)
        if json:
            print_json(answer)
            continue
        if input:
            show(f"=== {row.error or row.question}")
        _show(answer)
        print(end="\n" * bool(input))


def _show(answer: Answer) -> None:
    for number, (text, excerpt) in enumerate(paragraphs(answer)):
        print(end="\n" * bool(number))
        show(text)
        show(excerpt, 4)
