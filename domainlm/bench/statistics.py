"""Paired comparisons of weighted means, in which the unit of evidence is a cluster of items."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, stdtr, stdtrit

ALPHA = 0.05
MAX_EXACT = 1000  # With more clusters that differ, the normal curve is as good.
LEVELS = 60  # Whole numbers of items, up to six to a cluster, fall on this grid exactly.
# By Edgeworth's expansion, a two-sided 95% t interval on n values of skewness g and excess kurtosis k is too short by
# the share (1.08 g² - 0.07 k) / n. This is that numerator for an exponential distribution, where g is 2 and k is 6.
UNSEEN_TAIL = 3.9

Values = NDArray[np.float64]
Scale = Literal["binary", "share", "unbounded"]
"""Each score is 0 or 1; or is anything between; or is any amount."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None
    high: float | None
    """The 95% interval. One cluster alone gives the whole scale, or none if that is unbounded."""


@dataclass(frozen=True)
class Difference:
    difference: float
    low: float | None
    high: float | None
    p: float
    n: int

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


def estimate(scores: ArrayLike, weights: ArrayLike, clusters: ArrayLike, scale: Scale) -> Estimate:
    return _estimate(*_totals(scores, weights, clusters), scale, outcomes=(0, 0, 1, 1))


def compare(first: ArrayLike, second: ArrayLike, weights: ArrayLike, clusters: ArrayLike, scale: Scale) -> Difference:
    """The second's mean less the first's, on the same items."""
    differences = np.subtract(second, first)
    sums, sizes = _totals(differences, weights, clusters)
    found, p = _estimate(sums, sizes, scale, outcomes=(-1, 1)), _sign_flip(sums)
    if scale != "binary" and len(sums) > 1:
        p = max(p, _Jackknife.of(sums, sizes).p())  # Signs are not even where the differences are skewed.
    low, high = found.low, found.high
    if low is not None and high is not None and p > ALPHA:
        low, high = min(low, 0.0), max(high, 0.0)  # What the exact test cannot rule out stays in the interval.
    return Difference(found.value, low, high, p, len(differences))


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values raised so that the chance of any false finding among them is at most the one given."""
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1)).clip(max=1)
    return [float(p) for p in raised[order.argsort()]]


def _totals(scores: ArrayLike, weights: ArrayLike, clusters: ArrayLike) -> tuple[Values, Values]:
    """Each cluster's sum of scores, and its weight, where an item weighs 1 on average."""
    shares = np.divide(weights, np.mean(np.asarray(weights)))
    owners = np.unique(np.asarray(clusters), return_inverse=True)[1]
    return np.bincount(owners, shares * scores).astype(float), np.bincount(owners, shares).astype(float)


@dataclass(frozen=True)
class _Jackknife:
    """A mean, and its error from leaving out one cluster at a time."""

    centre: float
    error: float
    skew: float
    freedom: int
    stretch: float

    @classmethod
    def of(cls, sums: Values, sizes: Values, padding: Sequence[int] = ()) -> Self:
        count = len(sums)
        sums, sizes = np.append(sums, padding), np.append(sizes, np.ones(len(padding)))
        centre = sums.sum() / sizes.sum()
        shifts = (sums.sum() - sums) / (sizes.sum() - sizes) - centre
        spread = np.sqrt(np.square(shifts).sum())
        skew = -np.power(shifts / (spread or 1), 3).sum()
        # A small sample may miss a long tail, and then looks narrow and even. Padding stands in for such a tail.
        stretch = 1 if padding else 1 + UNSEEN_TAIL / count
        return cls(centre, spread * np.sqrt(1 - 1 / len(sums)), skew, count - 1, stretch)

    def bound(self, side: int) -> float:
        """The low end of the t interval for a `side` of -1, and the high end for 1."""
        t = stdtrit(self.freedom, 1 - ALPHA / 2)
        return float(self.centre + side * self.error * (self.stretch * t + self._tail(side) * (t * t + 0.5)))

    def p(self) -> float:
        """The level at which the interval would just reach zero: `bound`, solved for t."""
        tail = self._tail(-1 if self.centre > 0 else 1)
        reach = max(abs(self.centre) / max(self.error, 1e-12) - tail / 2, 0)
        t = 2 * reach / (self.stretch + np.sqrt(self.stretch**2 + 4 * tail * reach))
        return float(2 * stdtr(self.freedom, -t))

    def _tail(self, side: int) -> float:
        """A sample has too few of a long tail's values. Johnson's correction lengthens that side, and not the other."""
        return max(0, side * self.skew) / 3


def _estimate(sums: Values, sizes: Values, scale: Scale, outcomes: Sequence[int]) -> Estimate:
    """Where two models agree on all of 20 items, the spread is zero and the doubt is not.

    So right-or-wrong scores get a few made-up `outcomes`, as in the intervals of Agresti and Coull, and of Bonett and
    Price.
    """
    value = float(sums.sum() / sizes.sum())
    if len(sums) == 1:
        return Estimate(value, None, None) if scale == "unbounded" else Estimate(value, min(outcomes), max(outcomes))
    low, high = map(_Jackknife.of(sums, sizes, outcomes if scale == "binary" else ()).bound, (-1, 1))
    if scale != "unbounded":
        low, high = max(low, min(outcomes)), min(high, max(outcomes))
    return Estimate(value, min(float(low), value), max(float(high), value))


def _sign_flip(sums: Values) -> float:
    """The chance of so large a total if each cluster's difference were as likely to have gone the other way.

    For single items that are right or wrong, this is McNemar's exact test.
    """
    sums = sums[np.abs(sums) > 1e-12]
    if not len(sums):
        return 1.0
    if len(sums) > MAX_EXACT:
        return float(2 * ndtr(-abs(sums.sum()) / np.sqrt(np.square(sums).sum())))
    # Rounding a size takes no account of its sign, so the test of the rounded sizes is exact too.
    steps = np.rint(np.abs(sums) * LEVELS / np.abs(sums).max()).astype(int).clip(min=1)
    steps //= np.gcd.reduce(steps)
    lesser = min(steps[sums > 0].sum(), steps[sums < 0].sum())
    chances = np.zeros(lesser + 1)  # That one side gets each total up to the lesser one.
    chances[0] = 1
    for step in steps:
        chances[step:] += chances[:-step].copy()
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))
