"""From a few runs to the loss of a larger one."""

import re
from collections.abc import Sequence
from pathlib import Path

from domainlm.errors import InputError
from domainlm.forecasting import plot
from domainlm.forecasting.law import NoFit, Posterior
from domainlm.forecasting.results import Forecast, Prediction
from domainlm.forecasting.runs import Point, read_points
from domainlm.progress import log

PAGE = "forecast.html"
MIN_STEPS = 3
"""How many different budgets, or sizes, it takes to see a curve."""
DEFAULT_REACH, CHECKED_REACH = 4, 30
USEFUL_EPOCHS = 4
POOR_FIT = 0.01
_SCALES = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}


def forecast(
    runs: Sequence[str | Path],
    *,
    tokens: int | str | None = None,
    parameters: int | str | None = None,
    out: str | Path = PAGE,
) -> Forecast:
    """Predict the held-out loss of a run of so many `tokens`, on a model of so many `parameters`, and plot it.

    A count may be written as `50M` or `8B`. With neither, the run is four times the largest that is given.
    `out` is the page, or a folder for it.
    """
    asked = _count("--tokens", tokens), _count("--parameters", parameters)
    points = read_points([runs] if isinstance(runs, str | Path) else runs) if runs else []
    budget, size = _target(points, *asked)
    posterior = _fit(points)
    interval = posterior.predict(budget, size or 1)
    page = Path(out).expanduser().absolute()
    result = Forecast(
        out=str(page / PAGE if page.is_dir() or not (page.suffix or page.exists()) else page),
        fit=posterior.typical(budget, size or 1),
        prediction=Prediction(budget, size, interval.value, interval.low, interval.high),
        runs=points,
        fitted=[posterior.predict(point.tokens, point.parameters or 1).value for point in points],
    )
    plot.write(result, posterior, cautions := _cautions(result))
    for caution in cautions:
        log.warning(caution)
    return result


def _count(flag: str, given: int | str | None) -> int | None:
    if given is None:
        return None
    number = r"([1-9]\d{0,2}(?:,\d{3})+|\d{1,15}(?:\.\d+)?(?:e\+?\d\d?)?)"
    if match := re.fullmatch(rf"{number} ?([kmbt]?)", str(given).strip().lower().replace("_", "")):
        count = round(float(match[1].replace(",", "")) * _SCALES[match[2]])
        if 1 <= count <= 1e15:
            return count
    raise InputError(f"{flag} {given!s:.60}: expected a count, such as 500000, 50M or 8B.")


def _target(points: Sequence[Point], tokens: int | None, parameters: int | None) -> tuple[int, int | None]:
    budgets, sizes = {point.tokens for point in points}, {point.parameters or 0 for point in points}
    if max(len(budgets), len(sizes)) < MIN_STEPS:
        raise InputError(
            f"A forecast needs runs of {MIN_STEPS} or more token budgets or model sizes, and these have "
            f"{max(len(budgets), len(sizes))}. Train more, with --set train.max_steps=N and an --out for each."
        )
    for flag, wanted, seen, name in (
        ("--tokens", tokens, budgets, "token budgets"),
        ("--parameters", parameters, sizes, "model sizes"),
    ):
        # Nobody types a model's size to the last parameter.
        if wanted and len(seen) < MIN_STEPS and not any(abs(wanted - known) < 0.05 * known for known in seen):
            raise InputError(f"{flag}: needs runs of {MIN_STEPS} or more {name}, and these have {len(seen)}. Add some.")
    if not tokens and not parameters:
        if len(budgets) < MIN_STEPS:
            parameters = DEFAULT_REACH * max(sizes)
        else:
            tokens = DEFAULT_REACH * max(budgets)
    return tokens or max(budgets), parameters or max(sizes) or None


def _fit(points: Sequence[Point]) -> Posterior:
    rows = [(point.tokens, point.parameters or 1, point.loss) for point in points]
    if len({point.tokens for point in points}) > 1:
        rows += {point.parameters: (0, point.parameters or 1, point.base) for point in points}.values()
    smallest, largest = points[0], points[-1]
    try:
        if largest.loss >= smallest.loss:
            raise NoFit
        return Posterior(*zip(*rows, strict=True))
    except NoFit:
        raise InputError(
            f"No falling power law fits: {smallest.run} reached {smallest.loss:.4f} bits per byte, and {largest.run} "
            f"{largest.loss:.4f}. Train on more text, or check the learning rate."
        ) from None


def _cautions(result: Forecast) -> list[str]:
    """Where the interval may not hold."""
    target, longest = result.prediction, max(result.runs, key=lambda point: point.tokens)
    reach = max(target.tokens / longest.tokens, (target.parameters or 1) / (result.runs[-1].parameters or 1))
    epochs = longest.epochs * target.tokens / longest.tokens
    miss = max(abs(fitted / point.loss - 1) for fitted, point in zip(result.fitted, result.runs, strict=True))
    cautions = []
    if reach > CHECKED_REACH:
        cautions.append(f"This is {reach:,.0f} times the largest run. The interval is checked up to {CHECKED_REACH}.")
    if epochs > USEFUL_EPOCHS:
        cautions.append(
            f"That many tokens are {epochs:,.0f} epochs of this text. The forecast needs more text to hold."
        )
    if miss > POOR_FIT:
        cautions.append(f"The fit misses a run by {miss:.1%}, so these runs do not follow one power law.")
    return cautions
