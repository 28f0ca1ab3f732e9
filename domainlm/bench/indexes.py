"""What an index finds, and what the assistant answers from it."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from domainlm.assistant.asking import Assistant
from domainlm.bench.exams import Exam
from domainlm.bench.grading import Mark, Sheet
from domainlm.bench.items import Item
from domainlm.bench.marking import mark_grounded
from domainlm.errors import InputError
from domainlm.passages import Passage
from domainlm.progress import log, progress
from domainlm.retrieval.index import MAX_TOP, Index
from domainlm.types import Model

SHORT_PASSAGE = 100  # Characters. Enough passages are sought to fill the budget with ones so short.

# What becomes of a question whose answer is not in what the user is shown.
_OUTCOMES = {"answered": "unsupported", "quoted": "missed", "not_found": "refused"}


def retrieve(index: Index, exam: Exam, label: str) -> Sheet:
    """The share of each answer's characters that are among the first `budget` characters found."""
    ids = _document_ids(index, exam)
    marks, leads = [], 0
    with progress(label, len(exam.items)) as advance:
        for item in exam.items:
            found = index.search(item.question, min(MAX_TOP, exam.task.budget // SHORT_PASSAGE + 1))
            recall = _recall(item, ids, found, exam.task.budget)
            marks.append(Mark(found[0].document if found else None, recall, recall > 0))
            leads += marks[-1].prediction in [ids.get(span.document) for span in item.spans]
            advance()
    return Sheet(marks, "search", figures={"right document first": leads / len(marks)})


def ask(index: Index, model: Model | None, exam: Exam, strategy: str | None) -> Sheet:
    answers = Assistant(index, model).ask_many([item.question for item in exam.items], strategy=strategy)
    marks = [
        mark_grounded(item, answer.answer, _OUTCOMES[answer.status or "not_found"])
        for item, answer in zip(exam.items, answers, strict=True)
    ]
    return Sheet(marks, "ask", figures={"quoted": sum(one.status == "quoted" for one in answers) / len(answers)})


def _document_ids(index: Index, exam: Exam) -> dict[str, str]:
    """The index's id for each document that the answers name, which they may do from another folder."""
    known = {id: id for id, _ in index.documents()}
    endings: dict[str, set[str]] = {}
    for id, source in index.documents():
        parts = PurePosixPath(source).parts
        for start in range(len(parts)):
            endings.setdefault("/".join(parts[start:]), set()).add(id)
    known = {ending: ids.pop() for ending, ids in endings.items() if len(ids) == 1} | known
    named = list(dict.fromkeys(span.document for item in exam.items for span in item.spans))
    ids = {name: own for name in named if (own := known.get(name) or known.get(PurePosixPath(name).name))}
    if not ids:
        raise InputError(
            f"{index.folder}: holds none of the documents of {exam.name}, such as '{named[0]}'. Index them."
        )
    if len(ids) < len(named):
        log.warning(f"{index.folder}: lacks {len(named) - len(ids)} documents of {exam.name}, which count as missed.")
    return ids


def _recall(item: Item, ids: dict[str, str], found: Sequence[Passage], budget: int) -> float:
    seen = set[tuple[str, int]]()
    for passage in found:
        seen.update((passage.document, at) for at in range(passage.start, min(passage.end, passage.start + budget)))
        budget = max(0, budget - len(passage.text))
    spans = [(ids.get(span.document), span.start, span.end) for span in set(item.spans)]
    hits = sum(document == id and start <= at < end for document, at in seen for id, start, end in spans)
    return hits / sum(end - start for _, start, end in spans)
