"""Marks summed up: a result for each contender, and a verdict on each against the first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from statistics import fmean
from typing import Literal

from domainlm.bench import statistics
from domainlm.bench.exams import Exam
from domainlm.bench.grading import Sheet
from domainlm.bench.lineup import Contender
from domainlm.bench.statistics import ALPHA, Difference, Scale
from domainlm.bench.suites import Role

Verdict = Literal["better", "worse", "cannot tell"]

LOWER_IS_BETTER = "bits_per_byte"


@dataclass(frozen=True)
class TaskSummary:
    task: str
    role: Role
    metric: str
    n: int
    clusters: int
    majority: float | None
    """What always giving the commonest answer would score."""
    chance: float | None
    origin: str
    credit: str
    licence: str


@dataclass(frozen=True)
class Result:
    task: str
    model: str
    strategy: str
    index: str | None
    name: str
    """The model, with its strategy and index where they tell it from others."""
    metric: str
    value: float | None = None
    """None only with an `error`."""
    low: float | None = None
    high: float | None = None
    n: int = 0
    seconds: float = 0.0
    cached: bool = False
    """Whether every reply came from the cache."""
    method: str = ""
    shots: int = 0
    faults: dict[str, int] = field(default_factory=dict)
    """The items that count as wrong for want of an answer, by cause."""
    figures: dict[str, float] = field(default_factory=dict)
    contaminated: int | None = None
    """For a run, how many of the items are in its training text."""
    clean_value: float | None = None
    """If some are, its value on the others."""
    error: str | None = None


@dataclass(frozen=True)
class Comparison:
    task: str
    model: str
    baseline: str
    difference: float
    low: float | None
    high: float | None
    p: float
    n: int
    clean: Difference | None
    """If either was trained on some items and not all: the same on the others. The verdict then rests on this."""
    contaminated: int
    p_adjusted: float = 1.0
    verdict: Verdict = "cannot tell"

    @property
    def evidence(self) -> Difference:
        if self.contaminated:
            return self.clean or Difference(self.difference, None, None, 1.0, 0)
        return Difference(self.difference, self.low, self.high, self.p, self.n)


@dataclass(frozen=True)
class Benchmark:
    results: list[Result]
    comparisons: list[Comparison]
    tasks: list[TaskSummary]
    skipped: dict[str, str]
    """Why each task that could not be read is missing, and how to supply it."""
    notes: list[str]
    out: str | None


@dataclass(frozen=True)
class Attempt:
    """One contender at one task."""

    exam: Exam
    contender: Contender
    sheet: Sheet | None = None
    error: str | None = None
    seconds: float = 0.0
    cached: bool = False
    failure: str | None = None
    """If any request was not served, why."""
    seen: Sequence[bool] | None = None
    """For a run, whether each item is in its training text."""


def summarise(exam: Exam) -> TaskSummary:
    task, items = exam.task, exam.items
    majority = chance = None
    if task.kind in ("choice", "label"):
        weights = exam.weights(range(len(items)))
        majority = max(fmean([i.answer == answer for i in items], weights) for answer in {i.answer for i in items})
        chance = fmean([1 / len(item.choices or exam.labels) for item in items], weights)
    counts = len(items), len({item.cluster for item in items})
    return TaskSummary(
        exam.name, exam.role, exam.metric, *counts, majority, chance, exam.origin, task.credit, task.licence
    )


def result_of(attempt: Attempt) -> Result:
    exam, contender, sheet = attempt.exam, attempt.contender, attempt.sheet
    result = Result(exam.name, contender.model_name, contender.strategy, contender.index, contender.name, exam.metric)
    if not sheet:
        return replace(result, error=attempt.error)
    everything, clean = range(len(exam.items)), _clean(attempt)
    return replace(
        result,
        **asdict(statistics.estimate(_scores(attempt, everything), *_design(exam, everything))),
        n=len(everything),
        seconds=attempt.seconds,
        cached=attempt.cached,
        method=sheet.method,
        shots=sheet.shots,
        faults=dict(Counter(mark.fault for mark in sheet.marks if mark.fault)),
        figures=sheet.figures,
        contaminated=None if attempt.seen is None else sum(attempt.seen),
        clean_value=fmean(_scores(attempt, clean), exam.weights(clean)) if 0 < len(clean) < len(everything) else None,
    )


def pairs(attempts: Sequence[Attempt]) -> Iterator[tuple[Attempt, Attempt]]:
    """Within one task, each later contender with the first; and a run in 4 bits with its base in 4 bits too."""
    taken = [attempt for attempt in attempts if attempt.sheet]
    yield from ((taken[0], later) for later in taken[1:])
    for base in taken[1:]:
        for run in taken[1:]:
            first, second = base.contender, run.contender
            is_like = (first.strategy, first.index) == (second.strategy, second.index)
            if is_like and first.model and second.model and first.model.is_quantised_base_of(second.model):
                yield base, run


def judge(compared: Sequence[tuple[Attempt, Attempt]]) -> list[Comparison]:
    """The verdicts allow for how many comparisons there are."""
    comparisons = [_compare(*pair) for pair in compared]
    adjusted = statistics.holm([comparison.evidence.p for comparison in comparisons])
    judged = []
    for (first, _), comparison, p in zip(compared, comparisons, adjusted, strict=True):
        judged.append(replace(comparison, p_adjusted=p))
        if p <= ALPHA and comparison.evidence.excludes_zero:
            is_better = (comparison.evidence.difference < 0) == (first.exam.metric == LOWER_IS_BETTER)
            judged[-1] = replace(judged[-1], verdict="better" if is_better else "worse")
    return judged


def _compare(first: Attempt, second: Attempt) -> Comparison:
    def on(places: Sequence[int]) -> Difference:
        return statistics.compare(_scores(first, places), _scores(second, places), *_design(first.exam, places))

    count, clean = len(first.exam.items), _clean(first, second)
    return Comparison(
        first.exam.name,
        second.contender.name,
        first.contender.name,
        **asdict(on(range(count))),
        clean=on(clean) if 0 < len(clean) < count else None,
        contaminated=count - len(clean),
    )


def _clean(*attempts: Attempt) -> list[int]:
    places = range(len(attempts[0].exam.items))
    return [place for place in places if not any(attempt.seen and attempt.seen[place] for attempt in attempts)]


def _scores(attempt: Attempt, places: Sequence[int]) -> list[float]:
    return [attempt.sheet.marks[place].score for place in places] if attempt.sheet else []


def _design(exam: Exam, places: Sequence[int]) -> tuple[list[float], list[int], Scale]:
    """The items' weights and clusters, and the scale of their scores."""
    numbers: dict[str, int] = {}
    clusters = [numbers.setdefault(exam.items[place].cluster, len(numbers)) for place in places]
    wider: Scale = "unbounded" if exam.metric == LOWER_IS_BETTER else "share"
    return exam.weights(places), clusters, "binary" if exam.metric.endswith("accuracy") else wider
