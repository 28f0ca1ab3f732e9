"""Every contender at every task, with one model in memory at a time."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from domainlm.bench.exams import Exam
from domainlm.bench.lineup import Lineup
from domainlm.bench.overlap import seen_in
from domainlm.bench.results import Attempt
from domainlm.bench.sitting import obstacle, sit
from domainlm.errors import InputError
from domainlm.models.journal import Journal
from domainlm.progress import counted, log
from domainlm.prompting.strategy import Strategy


def attempt_all(exams: Sequence[Exam], lineup: Lineup) -> tuple[list[list[Attempt]], list[str]]:
    """For each task, each contender's attempt; and any notes."""
    attempts = [[Attempt(exam, contender) for contender in lineup.at(exam)] for exam in exams]
    notes = []
    for model in [*lineup.models, None]:
        try:
            seen = _seen(model.run, exams) if model and model.run else {}
        except InputError as error:
            seen = {}
            notes.append(f"The test items were not checked against the training text. {error}")
        for alike in attempts:
            for place, attempt in enumerate(alike):
                if attempt.contender.model is model:
                    alike[place] = replace(_answer(attempt, lineup.known), seen=seen.get(attempt.exam.name))
        if model:
            model.unload()
    return attempts, notes


def _answer(attempt: Attempt, known: Mapping[str, Strategy]) -> Attempt:
    exam, contender, model = attempt.exam, attempt.contender, attempt.contender.model
    if error := obstacle(contender, exam, known):
        return replace(attempt, error=error)
    journal = model.journal(exam) if model else Journal(None)
    if model:
        model.requests, model.loading_seconds = 0, 0.0
    started = time.perf_counter()
    sheet = sit(contender, model and journal.around(model), exam, known)
    seconds = time.perf_counter() - started - (model.loading_seconds if model else 0)
    if journal.failure and all(mark.fault == "failed" for mark in sheet.marks):
        # That is no measure of the model, and would make it worse than any other.
        return replace(attempt, error="none of its requests was served", failure=journal.failure)
    cached = bool(model and not model.requests)
    took = "from the cache" if cached else f"in {seconds:.1f} s"
    log.info(f"{exam.name}, {contender.name}: {counted(len(exam.items), 'item')} {took}.")
    return replace(attempt, sheet=sheet, seconds=seconds, cached=cached, failure=journal.failure)


def _seen(run: Path, exams: Sequence[Exam]) -> dict[str, list[bool]]:
    """By task, whether each item is in the run's training text."""
    from domainlm.adaptation.provenance import trained_text

    flags = iter(seen_in(trained_text(run), [item for exam in exams for item in exam.items]))
    return {exam.name: [next(flags) for _ in exam.items] for exam in exams}
