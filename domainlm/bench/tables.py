"""A benchmark in words and cells, which the terminal, Markdown and HTML all show."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from domainlm.bench.results import LOWER_IS_BETTER, Benchmark, Comparison, Result, TaskSummary
from domainlm.bench.statistics import Difference

_METRICS = {"balanced_accuracy": "balanced", "bits_per_byte": "bits/byte", "f1": "F1", "rouge_l": "ROUGE-L"}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: list[list[str]]
    findings: Sequence[str] = ()


def by_pair(benchmark: Benchmark) -> dict[tuple[str, str], list[Comparison]]:
    """The comparisons of each contender with each baseline."""
    grouped = defaultdict(list)
    for comparison in benchmark.comparisons:
        grouped[comparison.model, comparison.baseline].append(comparison)
    return grouped


def tables(benchmark: Benchmark) -> list[Table]:
    """One for each pair, and one for the results that have nothing to be compared with."""
    tasks = {task.task: task for task in benchmark.tasks}
    results = {(result.task, result.name): result for result in benchmark.results}
    opening, found = ["Task", "metric", "n", "chance", "majority"], []
    for (model, baseline), comparisons in by_pair(benchmark).items():
        rows = []
        for one in comparisons:
            task = tasks[one.task]
            values = [_value(results[one.task, name].value, task.metric) for name in (baseline, model)]
            verdict = [f"{one.p_adjusted:.3f}" if one.p_adjusted >= 0.001 else "<0.001", one.verdict]
            rows.append([*_opening(task), *values, *_change(one, task.metric)])
            if one.contaminated:
                rows[-1] += ["", ""]
                change = _change(one.clean, task.metric) if one.clean else ["", ""]
                rows.append(["  its clean items", "", f"{one.evidence.n:,}", "", "", "", "", *change])
            rows[-1] += verdict
        header = [*opening, "baseline", "model", "change", "95% interval", "p", "verdict"]
        found.append(Table(f"{model} against {baseline}", header, rows, list(_findings(comparisons, tasks))))
    alone = defaultdict(list)
    for result in benchmark.results:
        if not result.error and all(comparison.task != result.task for comparison in benchmark.comparisons):
            bounds = " to ".join(_value(end, result.metric) for end in (result.low, result.high) if end is not None)
            alone[result.name].append([*_opening(tasks[result.task]), _value(result.value, result.metric), bounds])
    found += [Table(name, [*opening, "value", "95% interval"], rows) for name, rows in alone.items()]
    return list(map(_without_empty_columns, found))


def details(benchmark: Benchmark) -> Iterator[str]:
    """What became of the items, where there is more to say than a score."""
    for result in benchmark.results:
        parts = [f"{count:,} {fault}" for fault, count in result.faults.items()]
        parts = [f"{' and '.join(parts)}, counted as wrong"] * bool(parts)
        parts += [f"{name} {share:.0%}" for name, share in result.figures.items()]
        if result.clean_value is not None:
            parts.append(f"{_value(result.clean_value, result.metric)} on the items that it was not trained on")
        if _differs_in_shots(result, benchmark):
            parts.append(f"{result.shots}-shot")
        if parts:
            yield f"{result.task}, {result.name}: {'; '.join(parts)}."


def gaps(skipped: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """The skipped tasks, with one cause for all the subsets of each."""
    grouped = defaultdict(list)
    for name in skipped:
        grouped[name.partition("/")[0]].append(name)
    for task, names in grouped.items():
        subsets = ", ".join(name.partition("/")[2] for name in names)
        yield f"{task} ({subsets})" if subsets else task, skipped[names[0]]


def _without_empty_columns(table: Table) -> Table:
    used = list(map(any, zip(*table.rows, strict=True)))
    header, *rows = (list(compress(row, used)) for row in (table.header, *table.rows))
    return replace(table, header=header, rows=rows)


def _differs_in_shots(result: Result, benchmark: Benchmark) -> bool:
    return not result.error and any(
        other.shots != result.shots for other in benchmark.results if other.task == result.task and not other.error
    )


def _findings(comparisons: Sequence[Comparison], tasks: Mapping[str, TaskSummary]) -> Iterator[str]:
    for role, subject in (("domain", "Verdict"), ("general", "Check for forgetting")):
        names = defaultdict(list)
        for comparison in comparisons:
            if tasks[comparison.task].role == role:
                names[comparison.verdict].append(comparison.task)
        parts = [f"{verdict} on {', '.join(names[verdict])}" for verdict in ("better", "worse") if names[verdict]]
        if count := len(names["cannot tell"]):
            parts.append(f"cannot tell on {count} {'other ' * bool(parts)}task{'s' * (count > 1)} at this sample size")
        if parts:
            yield f"{subject}: {'; '.join(parts)}."


def _opening(task: TaskSummary) -> list[str]:
    name = f"{task.task} (general)" if task.role == "general" and "general" not in task.task else task.task
    baselines = [_value(value, task.metric) for value in (task.chance, task.majority)]
    return [name, _METRICS.get(task.metric, task.metric), f"{task.n:,}", *baselines]


def _value(value: float | None, metric: str) -> str:
    return "" if value is None else format(value, ".4f" if metric == LOWER_IS_BETTER else ".1%")


def _change(found: Comparison | Difference, metric: str) -> list[str]:
    """The difference and its interval: in bits per byte, or else in points."""

    def shown(value: float) -> str:
        return f"{value:+z.4f}" if metric == LOWER_IS_BETTER else f"{100 * value:+z.1f}"

    return [shown(found.difference), " to ".join(shown(end) for end in (found.low, found.high) if end is not None)]
