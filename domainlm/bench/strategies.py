"""Answers that a model writes in a conversation: by a prompting strategy, or as a label in JSON."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from string import ascii_uppercase
from typing import Any

from domainlm.bench.direct import examples_for
from domainlm.bench.exams import Exam
from domainlm.bench.grading import Fault, Mark, Sheet, mark_choice, missed
from domainlm.bench.items import Item
from domainlm.bench.marking import mark_text
from domainlm.errors import Failure, InputError
from domainlm.prompting import labelling
from domainlm.prompting.batch import Batch
from domainlm.prompting.classification import RUN_TEMPERATURE
from domainlm.prompting.results import Result
from domainlm.prompting.strategy import Examples, Strategy
from domainlm.prompting.tally import conduct, tally
from domainlm.readers.entries import Entry
from domainlm.types import Model


def own_shots(strategy: Strategy) -> int:
    """How many examples a strategy shows when left to itself."""
    return strategy.examples.count if strategy.examples.model_fields_set else 0


def takes_examples(strategy: Strategy) -> bool:
    """Whether it shows the task's examples in place of its own. They would lack a program."""
    return not strategy.examples.file and strategy.answer != "program"


def misfit(strategy: Strategy, exam: Exam) -> str | None:
    """Why a strategy cannot answer this task, if it cannot."""
    given = _row(exam, exam.items[0])
    if lacking := [name for name in strategy.required if name not in given]:
        return f"the strategy needs '{lacking[0]}', which this task does not give"
    if "choices" in given and ("choices" not in strategy.variables or len(given["choices"]) > len(ascii_uppercase)):
        return "the strategy has no place for this task's choices"
    return None


def follow(model: Model, exam: Exam, strategy: Strategy, shots: int) -> Sheet:
    strategy = _for_exam(strategy, exam, shots)
    results = Batch(strategy, [Entry(item.id, _row(exam, item)) for item in exam.items], {}, {}).run(model)
    figures = {}
    if strategy.vote.samples > 1:
        figures["consistency"] = fmean([*result.votes.values()] == [strategy.vote.samples] for result in results)
    marks = [_mark(exam, item, result) for item, result in zip(exam.items, results, strict=True)]
    available = shots if strategy.examples.file else len(strategy.examples.rows)
    return Sheet(marks, "generation", min(shots, available), figures)


def vote_on_labels(model: Model, exam: Exam, shots: int) -> Sheet:
    """Each run shows the labels in another order, and asks again after an invalid reply."""

    def text(item: Item) -> str:
        return f"{item.context}\n\n{item.question}".strip()

    asked = [
        labelling.Item(text(item), [labelling.Example(text(one), one.answer) for one in examples])
        for item, examples in zip(exam.items, examples_for(exam, shots), strict=True)
    ]
    temperature = RUN_TEMPERATURE if exam.task.runs > 1 else 0.0
    questions = [labelling.Question(exam.labels, exam.task.instruction, n, temperature) for n in range(exam.task.runs)]
    runs = [labelling.ask_labels(model, question, asked) for question in questions]

    def mark(item: Item, *ballots: labelling.Ballot) -> Mark:
        if winner := tally(ballots, "hard"):
            return mark_choice(winner[0], item.answer)
        return missed("unreadable" if ballots[0].attempts > 1 else _fault(ballots[0].error))

    steadiness = conduct(model.name, runs)
    figures = {"retry rate": steadiness.retry_rate}
    if steadiness.consistency is not None:
        alone = [mark(item, ballot).score for run in runs for item, ballot in zip(exam.items, run, strict=True)]
        figures |= {"consistency": steadiness.consistency, "right without the vote": fmean(alone)}
    method = f"vote of {len(runs)} labels" if len(runs) > 1 else "generated label"
    return Sheet(list(map(mark, exam.items, *runs)), method, min(shots, len(exam.pool)), figures)


def _for_exam(strategy: Strategy, exam: Exam, shots: int) -> Strategy:
    """The strategy with the task's instruction and examples."""
    examples: Mapping[str, Any] = dict(strategy.examples) | {"count": shots}
    if exam.pool and takes_examples(strategy):
        examples = {
            **examples,
            "rows": [_row(exam, one) | {"answer": one.answer} for one in exam.pool] if shots else [],
        }
    changes: dict[str, Any] = {"examples": Examples(**examples)}
    if exam.task.instruction:
        changes["system"] = f"{strategy.system}\n\n{{{{ task_instruction }}}}"
        changes["defaults"] = strategy.defaults | {"task_instruction": exam.task.instruction}
    return Strategy(**{name: getattr(strategy, name) for name in Strategy.model_fields} | changes)


def _row(exam: Exam, item: Item) -> dict[str, Any]:
    row: dict[str, Any] = {"question": item.question, "context": item.context}
    if exam.task.kind == "note":
        row["dialogue"] = item.question
    if exam.task.kind in ("choice", "label"):
        row["choices"] = item.lettered or exam.labels
    return row


def _mark(exam: Exam, item: Item, result: Result) -> Mark:
    reply = "\n".join(step.text for step in result.steps)
    if result.error:
        return missed("unreadable" if result.steps else _fault(result.error), reply)
    if exam.task.kind in ("choice", "label"):
        return replace(mark_choice(str(result.answer), item.answer), reply=reply)
    if isinstance(result.answer, float):
        text = f"{result.answer:.12g} {result.scale or ''}"
    else:
        text = " ".join(statement.text for statement in result.statements) or str(result.answer)
    mark = mark_text(exam, item, text)
    return replace(mark, reply=reply) if reply != mark.prediction else mark


def _fault(error: Failure | None) -> Fault:
    return "too long" if isinstance(error, InputError) and "context" in str(error) else "failed"
