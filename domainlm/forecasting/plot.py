"""A forecast as a page: the runs, the fitted curve with its band, and the prediction."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from domainlm import files
from domainlm.errors import InputError
from domainlm.forecasting.law import Posterior
from domainlm.forecasting.results import Forecast
from domainlm.report import render
from domainlm.report.charts import line_chart

CURVE_POINTS = 48
_MARK, _HEAD_BYTES = b"<title>Forecast of held-out loss</title>", 1024


def write(result: Forecast, posterior: Posterior, cautions: Sequence[str]) -> None:
    out = Path(result.out)
    if out.exists() and not _is_forecast(out):
        raise InputError(
            f"{out}: this is no forecast of domainlm's, and will not be written over. Choose another --out."
        )
    target = result.prediction
    # The axis is the one along which the prediction goes farther past the runs.
    reach = {
        axis: (getattr(target, axis) or 0) / max(getattr(point, axis) or 1 for point in result.runs)
        for axis in ("tokens", "parameters")
        if len({getattr(point, axis) for point in result.runs}) > 1
    }
    axis = max(reach, key=reach.__getitem__)
    runs = [(math.log10(getattr(point, axis)), point.loss) for point in result.runs]
    at, held = math.log10(getattr(target, axis)), {"tokens": target.tokens, "parameters": target.parameters or 1}
    places = [at, *(x for x, _ in runs)]
    curve = {x: posterior.predict(**held | {axis: 10**x}) for x in np.linspace(min(places), max(places), CURVE_POINTS)}

    chart = line_chart(
        {
            "Fit": [(x, loss.value) for x, loss in curve.items()],
            "band": [(x, loss.low) for x, loss in curve.items()] + [(x, curve[x].high) for x in reversed(curve)],
            "runs": runs,
            "target": [(at, loss) for loss in (target.low, target.loss, target.high)],
        }
    )
    powers = {f"{10 ** int(power):,}": x for power, x in chart.x_ticks.items()}
    axes = replace(chart, lines={"Fit": chart.lines["Fit"]}, x_ticks=powers)
    out.parent.mkdir(parents=True, exist_ok=True)
    files.write(
        out, render("forecast.html", forecast=result, cautions=cautions, chart=axes, marks=chart.lines, axis=axis)
    )


def _is_forecast(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK in file.read(_HEAD_BYTES)
