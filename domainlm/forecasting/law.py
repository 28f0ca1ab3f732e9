"""A power law of held-out loss, and all the other laws that the same few runs would allow.

    loss = floor + data_term × (1 + tokens / onset)^-data_exponent + size_term × (parameters / size)^-size_exponent

A pretrained model starts at a finite loss, and only past `onset` tokens does its curve become a straight power law.
A handful of runs cannot pin these constants, so one best fit would be far too sure. We draw laws from their posterior.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

LEVEL = 0.95
PROPOSALS, DRAWS = 40_000, 4000
# Each prior is even in the logarithm. The onset's range is in multiples of the least and of the most tokens.
EXPONENTS, ONSETS = (0.05, 1.0), (0.001, 10)
# Runs scatter about the law by about this share of their loss. That belief counts for so many runs.
SCATTER, SCATTER_RUNS = 0.002, 3
LEAST_TERM = 0.01
# No law is exact. Past the runs, the true fall may differ from the law's by about this share. And now and then it
# stops anywhere on the way, as when an adapter is full, of which smaller runs give no sign.
DRIFT, STALLS = 0.2, 0.15


@dataclass(frozen=True)
class Law:
    floor: float
    data_term: float
    onset: float
    data_exponent: float
    size_term: float
    size: float
    size_exponent: float

    def __str__(self) -> str:
        data = f" + {self.data_term:.4f} × (1 + tokens / {self.onset:,.0f})^-{self.data_exponent:.3f}"
        size = f" + {self.size_term:.4f} × (parameters / {self.size:,.0f})^-{self.size_exponent:.3f}"
        return f"{self.floor:.4f}{data if self.data_term else ''}{size if self.size_term else ''}"


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


class NoFit(Exception):
    """No falling power law comes near the losses."""


class Posterior:
    def __init__(self, tokens: ArrayLike, parameters: ArrayLike, losses: ArrayLike) -> None:
        """A model that has not been trained is a point too, at zero tokens."""
        self._tokens, self._sizes = np.asarray(tokens, float), np.asarray(parameters, float)
        losses, random = np.asarray(losses, float), np.random.default_rng(0)
        unit, trained = losses.mean(), self._tokens[self._tokens > 0]

        def log_uniform(low: float, high: float) -> Floats:
            return np.exp(random.uniform(np.log(low), np.log(high), PROPOSALS))

        onset = log_uniform(ONSETS[0] * trained.min(), ONSETS[1] * trained.max())
        self._shapes = np.stack([onset, log_uniform(*EXPONENTS), log_uniform(*EXPONENTS)], axis=1)
        varies = np.array([True, np.ptp(self._tokens) > 0, np.ptp(self._sizes) > 0])

        # Given its shape, a law is linear in its three terms, so those and the scatter have a closed form.
        q, r = np.linalg.qr(self._columns(self._tokens, self._sizes)[..., varies])  # [proposals, points, terms]
        projected = losses @ q
        squares = SCATTER_RUNS * (SCATTER * unit) ** 2 + losses @ losses - (projected**2).sum(axis=1)
        freedom = SCATTER_RUNS + len(losses) - varies.sum()
        scatter = np.sqrt(squares / random.chisquare(freedom, PROPOSALS))
        terms = np.zeros((PROPOSALS, 3))
        noisy = projected + scatter[:, None] * random.standard_normal(projected.shape)
        terms[:, varies] = np.linalg.solve(r, noisy[..., None])[..., 0]

        likelihood = (squares.min() / squares) ** (freedom / 2) / np.abs(np.linalg.det(r))
        prior = (terms >= 0).all(axis=1) / (np.abs(terms[:, 1:]) + LEAST_TERM * unit).prod(axis=1)
        if not (weights := likelihood * prior).any():
            raise NoFit
        kept = random.choice(PROPOSALS, DRAWS, p=weights / weights.sum())
        self._shapes, self._terms = self._shapes[kept], terms[kept]
        self._luck = scatter[kept] * random.standard_normal(DRAWS)
        stalls = random.random(DRAWS) < STALLS
        self._drift = np.where(stalls, random.random(DRAWS), random.normal(1, DRIFT, DRAWS))

    def predict(self, tokens: float, parameters: float) -> Interval:
        """The loss of one more run."""
        inside = np.minimum(tokens, self._tokens.max()), np.clip(parameters, self._sizes.min(), self._sizes.max())
        there, edge = self._losses([tokens, inside[0]], [parameters, inside[1]]).T
        runs = edge + (there - edge) * self._drift + self._luck
        low, high = np.quantile(runs, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        return Interval(float(np.median(there)), max(float(low), 0), float(high))

    def typical(self, tokens: float, parameters: float) -> Law:
        """The law that keeps nearest to the median of them all, at the runs and at this target."""
        losses = self._losses([*self._tokens, tokens], [*self._sizes, parameters])
        best = np.abs(losses - np.median(losses, axis=0)).max(axis=1).argmin()
        (floor, data, size), (onset, data_exponent, size_exponent) = self._terms[best], self._shapes[best]
        values = floor, data, onset, data_exponent * (data > 0), size, self._sizes.max(), size_exponent * (size > 0)
        return Law(*map(float, values))

    def _columns(self, tokens: Floats, parameters: Floats) -> Floats:
        onset, data_exponent, size_exponent = self._shapes.T[..., None]
        data, size = (1 + tokens / onset) ** -data_exponent, (parameters / self._sizes.max()) ** -size_exponent
        return np.stack([np.ones_like(data), data, size], axis=-1)

    def _losses(self, tokens: ArrayLike, parameters: ArrayLike) -> Floats:
        """[draws, points]"""
        losses: Floats = (self._columns(np.asarray(tokens), np.asarray(parameters)) @ self._terms[..., None])[..., 0]
        return losses
