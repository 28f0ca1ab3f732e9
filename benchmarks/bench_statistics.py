"""By simulation: how often equal models are called different, and how often an interval holds the true difference.

    python benchmarks/bench_statistics.py [--trials N]

In each design, a model has good and bad clusters of its own, so the items of a cluster are far from independent.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np

from domainlm.bench.statistics import ALPHA, Difference, compare, holm

random = np.random.default_rng(0)


def answers(clusters: int, size: int = 1, lead: float = 0.0, rare: float = 0.0, apart: bool = False) -> Difference:
    """Clusters of 1 to `size` items. `rare` is the share of a label that weighs as much as all the other items."""
    owners = np.repeat(np.arange(clusters), random.integers(1, size + 1, clusters))
    skill = 0.45 + random.uniform(-0.45, 0.45, (2, clusters)) + [[0], [lead]]
    luck = random.random((2, len(owners)))
    luck[1] = np.where(random.random(len(owners)) < 0.5, *luck)  # A run and its base often make the same guess.
    first, second = (luck < skill[:, owners]).astype(float)
    is_rare = np.arange(len(owners)) < rare * len(owners)
    weights = 1 / np.bincount(is_rare)[is_rare.astype(int)]
    return compare(first, second, weights, np.arange(len(owners)) if apart else owners, "binary")


# Each has a mean of 0 and a deviation of 1. In the last two, one model is a little better on most, and worse on a few.
GAPS: dict[str, Callable[[int], np.ndarray]] = {
    "even": lambda count: random.normal(0, 1, count),
    "skewed": lambda count: random.exponential(1, count) - 1,
    "one in ten far off": lambda count: ((random.random(count) < 0.1) - 0.1) / 0.3,
}


def text(documents: int, shape: str, lead: float = 0.0) -> Difference:
    """Documents of 1 to 20 windows. The gap between the models has a deviation of 0.1 from one to the next."""
    owners = np.repeat(np.arange(documents), random.integers(1, 21, documents))
    gaps = 0.1 * GAPS[shape](documents)
    first = random.normal(1, 0.1, len(owners))
    second = first + lead + gaps[owners] + random.normal(0, 0.1 / 3, len(owners))
    return compare(first, second, random.integers(500, 3000, len(owners)), owners, "unbounded")


DESIGNS: dict[str, Callable[..., Difference]] = {
    **{f"{count:,} items": partial(answers, count) for count in (10, 30, 100, 1000)},
    "100 items, balanced over a label that 10 have": partial(answers, 100, rare=0.1),
    **{f"{count} conversations of 1 to 10 turns": partial(answers, count, 10) for count in (8, 30, 200)},
    **{f"{count} documents, {shape}": partial(text, count, shape) for shape in GAPS for count in (8, 12, 30, 100)},
}


def any_verdict(found: list[Difference]) -> bool:
    return any(p <= ALPHA and one.excludes_zero for one, p in zip(found, holm([one.p for one in found]), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=5000)
    trials, lead = range(parser.parse_args().trials), 0.1
    print("design | equal, called different | interval holds a lead of 0.1 | that lead found")
    nulls = []
    for name, design in DESIGNS.items():
        equal, unequal = [design() for _ in trials], [design(lead=lead) for _ in trials]
        wrong, found = (np.mean([any_verdict([one]) for one in runs]) for runs in (equal, unequal))
        print(f"{name} | {wrong:.1%} | {np.mean([one.low <= lead <= one.high for one in unequal]):.1%} | {found:.0%}")
        nulls += [] if "far off" in name else equal  # No test can allow for what its sample lacks.
    suites = [[nulls[n] for n in random.choice(len(nulls), 20)] for _ in trials]
    print(f"a suite of 20 such tasks, any of them | {np.mean([any_verdict(suite) for suite in suites]):.1%}")
    print(f"  with no correction | {np.mean([any(any_verdict([one]) for one in suite) for suite in suites]):.1%}")
    print(
        f"30 conversations, turns taken apart | {np.mean([answers(30, 10, apart=True).p <= ALPHA for _ in trials]):.1%}"
    )


if __name__ == "__main__":
    main()
