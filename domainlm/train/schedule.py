"""Which whole examples are held out, and which each step trains on."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from domainlm.train.conversations import Examples
from domainlm.train.mixture import apportion
from domainlm.train.packing import Example
from domainlm.train.settings import TrainSettings

Numbers = NDArray[np.int64]


def hold_out(digests: NDArray[np.uint64], sizes: Numbers, tokens: float) -> Numbers:
    """The examples to measure on: about `tokens`, and never all. Those that share a prompt stay together."""
    _, prompts = np.unique(digests, return_inverse=True)
    totals = np.bincount(prompts, sizes).cumsum()
    taken = min(max(int(totals.searchsorted(tokens, "right")), 1), len(totals) - 1)
    order = np.argsort(prompts, kind="stable")
    return order[prompts[order] < taken]


class Schedule:
    """Sources of examples, shuffled for each epoch and spread evenly through a run.

    A step takes as many as fit in its tokens, and at least one. `sizes` has the tokens that each example counts for.
    """

    def __init__(
        self,
        examples: Examples,
        sizes: Numbers,
        sources: Sequence[Numbers],
        weights: Sequence[float],
        settings: TrainSettings,
    ) -> None:
        if settings.max_steps:
            total = settings.max_steps * max(settings.tokens_per_step, int(sizes.max()))
        else:
            total = math.ceil(settings.epochs * sum(sizes[source].sum() for source in sources))
        quotas = apportion(total, weights)
        drawn = [_draw(source, sizes, quotas[n], (settings.seed, n)) for n, source in enumerate(sources)]
        places = np.concatenate([(np.arange(len(items)) + 0.5) / max(len(items), 1) for items in drawn])
        order = np.concatenate(drawn)[np.argsort(places, kind="stable")]

        ends, self._bounds = np.r_[0, sizes[order].cumsum()], [0]
        while (first := self._bounds[-1]) < len(order) and len(self._bounds) - 1 != settings.max_steps:
            fitting = int(ends.searchsorted(ends[first] + settings.tokens_per_step, "right")) - 1
            self._bounds.append(max(fitting, first + 1))
        self._examples, self.order = examples, order[: self._bounds[-1]]
        self.steps, self.tokens = len(self._bounds) - 1, int(ends[self._bounds[-1]])

    def examples(self, step: int) -> list[Example]:
        return [self._examples[item] for item in self.order[self._bounds[step - 1] : self._bounds[step]]]

    def distinct(self) -> list[Example]:
        return [self._examples[item] for item in np.unique(self.order)]


def _draw(source: Numbers, sizes: Numbers, tokens: int, seed: Sequence[int]) -> Numbers:
    """Epoch after epoch, until there are that many tokens."""
    epochs = range(tokens // int(sizes[source].sum()) + 1)
    items: Numbers = np.concatenate([np.random.default_rng([*seed, epoch]).permutation(source) for epoch in epochs])
    return items[: np.count_nonzero(sizes[items].cumsum() - sizes[items] < tokens)]
