from domainlm.assistant.presenting import paragraphs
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
from domainlm.cli.model_options import InputFile, OptionalModel, StrategyName, assignments
from domainlm.cli.options import Json, Overrides, settings_from
from domainlm.cli.output import print_json, print_wrapped
from domainlm.passages import Answer


def ask(
    index: IndexFolder,
    question: Question = None,
    input: InputFile = None,
    column: Column = None,
    model: OptionalModel = None,
    strategy: StrategyName = None,
    documents: Documents = None,
    where: Where = None,
    rerank: Rerank = False,
    reranker: Reranker = None,
    embedder: Embedder = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Answer a question from an index, with citations.

    The answer is in quotations, or with --model, in sentences that have been checked against the documents.
    """
    from domainlm.assistant.asking import Assistant

    asked, fields = questions(question, input, column), assignments("--where", where)
    opened = open_index(index, rerank, reranker, embedder)
    assistant = Assistant(opened, model, overrides=settings_from(overrides))
    good = [row.question for row in asked if not row.error]
    answers = iter(assistant.ask_many(good, strategy=strategy, documents=documents or (), where=fields))
    for row in asked:
        answer = Answer(row.question, None, "", error=row.error) if row.error else next(answers)
        if json:
            print_json(answer)
            continue
        if input:
            print_wrapped(f"=== {row.error or row.question}")
        _show(answer)
        print(end="\n" * bool(input))


def _show(answer: Answer) -> None:
    for number, (text, excerpt) in enumerate(paragraphs(answer)):
        print(end="\n" * bool(number))
        print_wrapped(text)
        print_wrapped(excerpt, 4)
