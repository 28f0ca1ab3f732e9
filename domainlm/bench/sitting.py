"""One contender answers one task, by whichever method suits them both."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from domainlm.bench import direct, sampling, strategies
from domainlm.bench.exams import DEVELOPMENT_ROWS, Exam
from domainlm.bench.grading import Sheet
from domainlm.bench.lineup import DIRECT, Contender
from domainlm.bench.windows import score_windows
from domainlm.prompting.labelling import REPLY_TOKENS
from domainlm.prompting.notes import Conversation
from domainlm.prompting.strategy import Strategy
from domainlm.types import Model

SHOTS_TO_TRY = (0, 1, 3, 5, 8)


def obstacle(contender: Contender, exam: Exam, known: Mapping[str, Strategy]) -> str | None:
    """Why a contender cannot take this test, if it cannot."""
    if exam.task.kind == "text" and contender.model and not contender.model.can_score:
        return "a hosted model cannot score a given text"
    if contender.strategy == DIRECT:
        return None
    return next(filter(None, (strategies.misfit(known[contender.strategy], part) for part in exam.parts())), None)


def sit(contender: Contender, model: Model | None, exam: Exam, known: Mapping[str, Strategy]) -> Sheet:
    label = f"{exam.name}, {contender.name}"
    if model and exam.task.kind == "text":
        return score_windows(model, exam.items, label)
    if model and not contender.index:
        sheet = _joined(exam, [_answer(model, part, known.get(contender.strategy), label) for part in exam.parts()])
    else:
        # Only these tasks need the search stack, which takes seconds to import.
        from domainlm.bench import indexes
        from domainlm.retrieval.index import Index

        index = Index(str(contender.index))
        if exam.task.kind == "retrieval":
            return indexes.retrieve(index, exam, label)
        sheet = indexes.ask(index, model, exam, None if contender.strategy == DIRECT else contender.strategy)
    return replace(sheet, figures=_figures(exam, sheet) | sheet.figures)


def _answer(model: Model, exam: Exam, strategy: Strategy | None, label: str) -> Sheet:
    shots = exam.task.shots if exam.shots is None else exam.shots
    if strategy and (exam.shots is None or not strategies.own_shots(strategy)):
        shots = strategies.own_shots(strategy)

    def answer(paper: Exam, count: int) -> Sheet:
        if strategy:
            return strategies.follow(model, paper, strategy, count)
        if model.can_score and exam.task.score:
            method = direct.choose_by_likelihood if exam.task.kind in ("choice", "label") else direct.complete
            return method(model, paper, count, label)
        if exam.task.kind == "label":
            return strategies.vote_on_labels(model, paper, count)
        # A hosted model may reason before it answers.
        room = exam.task.max_tokens + (0 if model.can_score else REPLY_TOKENS)
        return strategies.follow(model, paper, Strategy(max_tokens=room), count)

    return answer(exam, _best_shots(exam, answer) if shots == "auto" else shots)


def _joined(exam: Exam, sheets: Sequence[Sheet]) -> Sheet:
    """One sheet from those of the exam's parts, of which the first has the items with choices."""
    if len(sheets) == 1:
        return sheets[0]
    chosen, written = (iter(sheet.marks) for sheet in sheets)
    marks = [next(chosen if item.choices else written) for item in exam.items]
    figures = {
        name: sum(part.figures.get(name, 0) * len(part.marks) for part in sheets) / len(marks)
        for sheet in sheets
        for name in sheet.figures
    }
    method = " and ".join(dict.fromkeys(sheet.method for sheet in sheets))
    return Sheet(marks, method, max(sheet.shots for sheet in sheets), figures)


def _best_shots(exam: Exam, answer: Callable[[Exam, int], Sheet]) -> int:
    """The number of examples that does best on development rows. A tie goes to the fewest."""
    rehearsal = replace(exam, items=sampling.first(exam.pool, DEVELOPMENT_ROWS, exam.task.kind == "label"))
    weights = rehearsal.weights(range(len(rehearsal.items)))
    counts = [count for count in SHOTS_TO_TRY if count < len(exam.pool)]
    return max(counts, key=lambda count: fmean([m.score for m in answer(rehearsal, count).marks], weights), default=0)


def _figures(exam: Exam, sheet: Sheet) -> dict[str, float]:
    match exam.task.kind:
        case "grounding":
            outcomes = [mark.prediction for mark in sheet.marks]
            names = ["correct", "unsupported", "refused", *(["missed"] if "missed" in outcomes else [])]
            return {name: outcomes.count(name) / len(outcomes) for name in names}
        case "note":
            pairs = zip(exam.items, sheet.marks, strict=True)
            checked = (Conversation(item.question, ()).check("", mark.prediction or "") for item, mark in pairs)
            flags = [bool(statement.flags) for statements in checked for statement in statements]
            return {"statements not in the dialogue": fmean(flags)} if flags else {}
        case "short":
            return {"exact": fmean(bool(mark.correct) for mark in sheet.marks)}
    return {}
