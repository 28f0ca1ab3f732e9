"""What the report draws: each difference with its interval, and domain gain against general loss."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from domainlm.bench.results import LOWER_IS_BETTER, Benchmark, Comparison
from domainlm.bench.tables import by_pair
from domainlm.report.charts import CrossChart, Range, RangeChart, cross_chart, range_chart

_UNITS = {False: "points of score", True: "% fewer bits per byte"}


def differences(benchmark: Benchmark, comparisons: Sequence[Comparison]) -> dict[str, RangeChart]:
    """A chart for each unit."""
    rows = defaultdict[str, dict[str, Range]](dict)
    for comparison, unit, gain in _gains(benchmark, comparisons):
        rows[unit][comparison.task + " (clean items)" * bool(comparison.clean)] = gain
    return {unit: range_chart(ranges) for unit, ranges in rows.items()}


def trade_offs(benchmark: Benchmark) -> dict[str, CrossChart]:
    """For each unit, each contender's mean gain on the domain's tasks, against its mean loss on the general ones."""
    roles = {task.task: task.role for task in benchmark.tasks}
    crosses = defaultdict[str, dict[str, tuple[Range, Range]]](dict)
    for (model, baseline), comparisons in by_pair(benchmark).items():
        gains = defaultdict(list)
        for comparison, unit, gain in _gains(benchmark, comparisons):
            gains[unit, roles[comparison.task]].append(gain)
        for unit in _UNITS.values():
            if gains[unit, "domain"] and gains[unit, "general"] and baseline == benchmark.comparisons[0].baseline:
                kept = _mean(gains[unit, "general"])
                crosses[unit][model] = Range(-kept.value, -kept.high, -kept.low), _mean(gains[unit, "domain"])
    return {unit: cross_chart(points) for unit, points in crosses.items()}


def _gains(benchmark: Benchmark, comparisons: Sequence[Comparison]) -> Iterator[tuple[Comparison, str, Range]]:
    """Each difference that has an interval, in a unit in which more is better."""
    results = {(result.task, result.name): result for result in benchmark.results}
    for comparison in comparisons:
        found, baseline = comparison.evidence, results[comparison.task, comparison.baseline]
        if found.low is not None and found.high is not None:
            is_text = baseline.metric == LOWER_IS_BETTER
            scale = -100 / (baseline.value or 1) if is_text else 100
            low, high = sorted([scale * found.low, scale * found.high])
            yield comparison, _UNITS[is_text], Range(scale * found.difference, low, high, comparison.verdict)


def _mean(gains: Sequence[Range]) -> Range:
    """The tasks have different items, so their margins add as squares."""
    value = fmean(gain.value for gain in gains)
    below, above = zip(*((gain.value - gain.low, gain.high - gain.value) for gain in gains), strict=True)
    return Range(value, value - math.hypot(*below) / len(gains), value + math.hypot(*above) / len(gains))
