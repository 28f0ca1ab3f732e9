"""A task's own prompt, as plain text with no chat template, so that a base model and its run meet the same tokens."""

import random
from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from domainlm.bench import sampling
from domainlm.bench.exams import Exam
from domainlm.bench.grading import Mark, Sheet, mark_choice, missed
from domainlm.bench.items import Item
from domainlm.bench.marking import mark_text
from domainlm.errors import Failure, InputError
from domainlm.prompting.prior import BLANKS, leaning
from domainlm.prompting.tasks import fit, run_tasks
from domainlm.prompting.templates import fill
from domainlm.types import Model, Options, Reply, Request, Scores


def examples_for(exam: Exam, shots: int) -> list[list[Item]]:
    """For each item, the first examples. One of its own cluster or content would give its answer away."""
    is_labelling = exam.task.kind == "label"

    def choose(pool: Sequence[Item]) -> list[Item]:
        chosen = sampling.first(pool, shots, is_labelling)
        # Shown labels in runs, a small model repeats the last one.
        return random.Random(0).sample(chosen, len(chosen)) if is_labelling else chosen

    def unrelated(pool: Sequence[Item], item: Item) -> list[Item]:
        return [one for one in pool if one.cluster != item.cluster and one.content != item.content]

    usual = choose(exam.pool)
    return [
        list(usual) if unrelated(usual, item) == usual else choose(unrelated(exam.pool, item)) for item in exam.items
    ]


def choose_by_likelihood(model: Model, exam: Exam, shots: int, label: str) -> Sheet:
    def options(item: Item, examples: Sequence[Item]) -> Options:
        return Options(_prompt(exam, item, examples), [f" {text}" for text in _answers(exam, item).values()])

    shown = examples_for(exam, shots)
    tasks: list[Generator[Options, Scores, Scores]] = [
        fit(partial(options, item), examples) for item, examples in zip(exam.items, shown, strict=True)
    ]
    outcomes = run_tasks(model.score, tasks, label)
    # The examples and the choices sway the prior, so each set of them has its own.
    frames = [(item.choices, tuple(examples)) for item, examples in zip(exam.items, shown, strict=True)]
    priors = dict.fromkeys(frames, np.zeros(()))
    if exam.task.likelihood == "prior":
        blanks = BLANKS if exam.task.kind == "label" else BLANKS[:1]
        asked = [options(Item("", "", blank, "", choices), seen) for choices, seen in priors for blank in blanks]
        scored = iter(model.score(asked))
        priors = {frame: leaning([next(scored) for _ in blanks]) for frame in priors}

    def mark(item: Item, scores: Scores | Failure, prior: np.ndarray) -> Mark:
        if isinstance(scores, Failure):
            return missed("too long")
        answers, values = _answers(exam, item), np.subtract(scores.log_probabilities, prior)
        if exam.task.likelihood == "per_byte":
            values /= [len(text.encode(errors="replace")) or 1 for text in answers.values()]
        return mark_choice(list(answers)[values.argmax()], item.answer)

    marks = [
        mark(item, scores, priors[frame]) for item, scores, frame in zip(exam.items, outcomes, frames, strict=True)
    ]
    return _sheet(marks, f"{exam.task.likelihood} likelihood", exam, shots, shown)


def complete(model: Model, exam: Exam, shots: int, label: str) -> Sheet:
    def request(item: Item, examples: Sequence[Item]) -> Request:
        return Request(_prompt(exam, item, examples), exam.task.max_tokens, stop=tuple(exam.task.stop))

    def mark(item: Item, reply: Reply | Failure) -> Mark:
        if isinstance(reply, Failure):
            return missed("too long" if isinstance(reply, InputError) else "failed")
        # Where a reply was cut off, 12 may be the start of 125.
        return mark_text(exam, item, reply.text if reply.finish == "stop" else reply.text.rpartition(" ")[0])

    shown = examples_for(exam, shots)
    tasks: list[Generator[Request, Reply, Reply]] = [
        fit(partial(request, item), examples) for item, examples in zip(exam.items, shown, strict=True)
    ]
    marks = list(map(mark, exam.items, run_tasks(model.generate, tasks, label)))
    return _sheet(marks, "completion", exam, shots, shown)


def _sheet(marks: list[Mark], method: str, exam: Exam, shots: int, shown: Sequence[Sequence[Item]]) -> Sheet:
    sheet = Sheet(marks, method, min(shots, len(exam.pool)))
    short = sum(len(examples) < sheet.shots and not mark.fault for mark, examples in zip(marks, shown, strict=True))
    return replace(sheet, figures={"shown fewer examples": short / len(marks)}) if short else sheet


def _answers(exam: Exam, item: Item) -> dict[str, str]:
    """For each prediction that can be made, how the prompt would go on."""
    if exam.task.kind == "label":
        return {label: label for label in exam.labels}
    return item.lettered if exam.task.choose_by == "text" else {letter: letter for letter in item.lettered}


def _prompt(exam: Exam, item: Item, examples: Sequence[Item]) -> str:
    def ask(one: Item) -> str:
        listing = [f"{key}. {text}" for key, text in one.lettered.items()] if exam.task.choose_by == "letter" else []
        values = {"context": one.context, "question": one.question, "choices": "\n".join(listing)}
        return fill(exam.task.prompt, values | {"labels": ", ".join(exam.labels)})

    answered = [f"{ask(one)} {_answers(exam, one).get(one.answer, one.answer)}" for one in examples]
    return "\n\n".join(filter(None, [exam.task.instruction, *answered, ask(item)]))
