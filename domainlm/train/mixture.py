"""How many tokens each source gives, and which of them each step trains on."""

import math
from collections.abc import Sequence

import numpy as np

from domainlm.train.packing import Example, Piece, Rows, overlaps
from domainlm.train.settings import TrainSettings
from domainlm.train.tokens import Spans

MAX_REPLAY_EPOCHS = 4  # Past this a model learns the replay text by heart, and no longer recalls general text by it.


def allot(
    sizes: Sequence[int], weights: Sequence[float], replay_size: int, replay_share: float, settings: TrainSettings
) -> tuple[list[int], int]:
    """The tokens to draw from each domain source, in proportion to `weights`, and from replay."""
    most_replay = MAX_REPLAY_EPOCHS * replay_size
    if settings.max_steps:
        total = settings.max_steps * settings.tokens_per_step
        replay = min(round(total * replay_share), most_replay)
        domain = total - replay
    else:
        domain = math.ceil(settings.epochs * sum(sizes))
        replay = min(round(domain * replay_share / (1 - replay_share)), most_replay)
    return apportion(domain, weights), replay


def apportion(total: int, weights: Sequence[float]) -> list[int]:
    """Whole numbers in proportion to `weights` that add up to `total`."""
    ends = np.cumsum(weights)
    return [int(part) for part in np.diff(np.rint(ends / ends[-1] * total), prepend=0)]


class Mixture:
    """The rows of several sources, spread evenly through a run."""

    def __init__(self, sources: Sequence[Spans], quotas: Sequence[int], settings: TrainSettings) -> None:
        length = settings.row_length
        self.tokens, self.tokens_per_step = sum(quotas), settings.tokens_per_step
        self.steps = math.ceil(self.tokens / self.tokens_per_step)
        self._rows = [Rows(spans, length, (settings.seed, number)) for number, spans in enumerate(sources)]

        counts = np.array([math.ceil(quota / length) for quota in quotas])
        source = np.repeat(np.arange(len(quotas)), counts)
        row = np.concatenate([np.arange(count) for count in counts])
        lengths = np.minimum(np.array(quotas)[source] - row * length, length)
        # A source's last row may be short. Those go last, so that no step before them has to split a row.
        order = np.lexsort(((row + 0.5) / counts[source], lengths < length))
        self._source, self._row, self._ends = source[order], row[order], lengths[order].cumsum()

    def examples(self, step: int) -> list[Example]:
        return [Example([piece]) for piece in self.step(step)]

    def step(self, number: int) -> list[Piece]:
        """The pieces of a step, counted from 1. Only the last step can be short."""
        stop = number * self.tokens_per_step
        return [
            piece
            for index, low, high in overlaps(self._ends, stop - self.tokens_per_step, stop)
            for piece in self._rows[self._source[index]].read(int(self._row[index]), low, high)
        ]
