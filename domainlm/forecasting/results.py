"""What a forecast says."""

from dataclasses import dataclass

from domainlm.forecasting.law import LEVEL, Law
from domainlm.forecasting.runs import Point


@dataclass(frozen=True)
class Prediction:
    tokens: int
    parameters: int | None
    loss: float
    """Bits per byte on the runs' held-out domain text."""
    low: float
    high: float
    level: float = LEVEL


@dataclass(frozen=True)
class Forecast:
    out: str
    fit: Law
    prediction: Prediction
    runs: list[Point]
    fitted: list[float]
    """What the fit gives for each run."""
