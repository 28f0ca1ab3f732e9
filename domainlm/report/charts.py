"""The geometry of charts. templates/chart.html draws them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

Point = tuple[float, float]

WIDTH, HEIGHT = 800, 280
MAX_POINTS = 200
RANGE_WIDTH, RANGE_ROW = 520, 26
CROSS_SIDE = 300


@dataclass(frozen=True)
class Chart:
    """Positions are in the drawing's own units, with y pointing down."""

    lines: dict[str, list[Point]]
    x_ticks: dict[str, float]
    y_ticks: dict[str, float]
    width: int = WIDTH
    height: int = HEIGHT


@dataclass(frozen=True)
class Range:
    """A value with its interval."""

    value: float
    low: float
    high: float
    verdict: str = ""


@dataclass(frozen=True)
class Axis:
    """A scale that holds zero, from the first of its `ticks` to the last."""

    ticks: list[float]
    length: int

    @staticmethod
    def around(ranges: Iterable[Range], length: int, steps: int) -> "Axis":
        ends = [0.0, *(end for one in ranges for end in (one.low, one.high))]
        spread = max(ends) - min(ends)
        return Axis(_ticks(min(ends) - spread / 20, max(ends) + spread / 20, max(spread / steps, 0.01)), length)

    def at(self, value: float) -> float:
        return round(self.length * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 1)


@dataclass(frozen=True)
class RangeChart:
    """A row for each range."""

    ranges: Mapping[str, Range]
    x: Axis
    row: int = RANGE_ROW


@dataclass(frozen=True)
class CrossChart:
    """Points with an interval each way."""

    crosses: Mapping[str, tuple[Range, Range]]
    x: Axis
    y: Axis


def range_chart(ranges: Mapping[str, Range]) -> RangeChart:
    return RangeChart(ranges, Axis.around(ranges.values(), RANGE_WIDTH, steps=8))


def cross_chart(crosses: Mapping[str, tuple[Range, Range]]) -> CrossChart:
    """Both ways have one scale, so that a small loss does not look as large as a great gain."""
    axis = Axis.around((way for cross in crosses.values() for way in cross), CROSS_SIDE, steps=6)
    return CrossChart(crosses, axis, axis)


def line_chart(lines: Mapping[str, Sequence[Point]]) -> Chart:
    xs, ys = zip(*(point for line in lines.values() for point in line), strict=True)
    x_ticks, y_ticks = _ticks(min(xs), max(xs), least_step=1), _ticks(min(ys), max(ys), least_step=0.001)

    def across(x: float) -> float:
        return round(WIDTH * (x - x_ticks[0]) / (x_ticks[-1] - x_ticks[0]), 1)

    def down(y: float) -> float:
        return round(HEIGHT * (y_ticks[-1] - y) / (y_ticks[-1] - y_ticks[0]), 1)

    return Chart(
        {name: [(across(x), down(y)) for x, y in line] for name, line in lines.items()},
        {f"{x:,.0f}": across(x) for x in x_ticks},
        {f"{y:g}": down(y) for y in y_ticks},
    )


def thin(points: Sequence[Point], most: int = MAX_POINTS) -> list[Point]:
    """At most `most` points: the mean of each run of neighbours, at the run's end."""
    size = math.ceil(len(points) / most)
    runs = [points[start : start + size] for start in range(0, len(points), size)]
    return [(run[-1][0], fmean(y for _, y in run)) for run in runs]


def _ticks(low: float, high: float, least_step: float) -> list[float]:
    """A few round numbers that enclose the range."""
    rough = max((high - low) / 8, least_step)
    step = next(s for factor in (1, 2, 5, 10) if (s := factor * 10 ** math.floor(math.log10(rough))) >= rough)
    first = math.floor(low / step)
    return [n * step for n in range(first, max(math.ceil(high / step), first + 1) + 1)]
