"""What a reader must know before trusting the figures."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from domainlm.bench.candidates import Candidate
from domainlm.bench.results import Attempt

FEWEST_CLUSTERS = 6  # If five all favour one model, that still happens by chance one time in sixteen.
LOPSIDED, MANY_ITEMS = 0.95, 20


def on_precision(models: Sequence[Candidate]) -> Iterator[str]:
    for model in models:
        if model.four_bit and model.source and model.source.adapter:
            is_matched = any(other.is_quantised_base_of(model) for other in models)
            advice = "" if is_matched else " Quantisation alone costs a little. --base-4bit adds its base in 4 bits."
            yield f"{model.name} runs in 4 bits.{advice}"


def on_tasks(attempts: Sequence[Sequence[Attempt]]) -> list[str]:
    """Each note once, after the names of the tasks that it is about."""
    names = defaultdict(list)
    for alike in attempts:
        for note in _on_task(alike):
            names[note].append(alike[0].exam.name)
    return [f"{', '.join(tasks)}: {note}." for note, tasks in names.items()]


def _on_task(attempts: Sequence[Attempt]) -> list[str]:
    exam = attempts[0].exam
    notes = list(exam.notes)
    clusters = len({item.cluster for item in exam.items})
    if clusters < FEWEST_CLUSTERS and sum(bool(attempt.sheet) for attempt in attempts) > 1:
        notes.append(f"a verdict needs {FEWEST_CLUSTERS} independent items or documents, not {clusters}")
    plain = [a.sheet.method for a in attempts if a.sheet and a.contender.strategy == attempts[0].contender.strategy]
    if exam.task.kind != "grounding" and len(set(plain)) > 1:
        notes.append("a hosted model writes its answers, and the others do not. --set score=false asks them all alike")
    if exam.shots == "auto" and exam.pool:
        picked = ", ".join(str(attempt.sheet.shots) for attempt in attempts if attempt.sheet)
        notes.append(f"the numbers of examples ({picked}) were picked on development rows, none of them in the test")
    for attempt in attempts:
        name = attempt.contender.name
        if exam.shots not in (None, 0, "auto") and exam.pool and attempt.sheet and not attempt.sheet.shots:
            notes.append(f"{name} shows no examples, whatever --shots says")
        if attempt.error:
            notes.append(f"{name} is left out, as {attempt.error}")
        if attempt.seen and (seen := sum(attempt.seen)):
            notes.append(f"{seen} of {len(exam.items)} items are in the training text of {name}")
        if attempt.sheet and exam.task.kind in ("choice", "label") and len(exam.items) >= MANY_ITEMS:
            [(commonest, count)] = Counter(mark.prediction for mark in attempt.sheet.marks).most_common(1)
            if commonest and count >= LOPSIDED * len(exam.items):
                notes.append(f"{name} answers '{commonest}' to {count} of {len(exam.items)} items")
    return notes
