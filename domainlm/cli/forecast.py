from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import domainlm
from domainlm.cli.options import Json
from domainlm.cli.output import print_fields, print_json, print_table, short_path

if TYPE_CHECKING:
    from domainlm.forecasting.results import Forecast


def forecast(
    runs: Annotated[list[Path], Argument(metavar="RUN", help="Runs on the same data, of three or more sizes.")],
    tokens: Annotated[str | None, Option(metavar="N", help="The tokens of the run to predict, such as 50M.")] = None,
    parameters: Annotated[str | None, Option(metavar="N", help="The size of its model, such as 8B.")] = None,
    out: Annotated[Path, Option(metavar="PATH", help="The report's file, or its folder.")] = Path("forecast.html"),
    json: Json = False,
) -> None:
    """Predict the held-out loss of a larger run from smaller ones.

    Fits a power law to runs of different token budgets or model sizes. By default, predicts four times the largest.
    """
    (print_json if json else _print_forecast)(domainlm.forecast(runs, tokens=tokens, parameters=parameters, out=out))


def _print_forecast(result: "Forecast") -> None:
    target = result.prediction
    rows = [
        [short_path(point.run), f"{point.tokens:,}", f"{point.loss:.4f}", f"{fitted:.4f}"]
        for point, fitted in zip(result.runs, result.fitted, strict=True)
    ]
    print_table(["Run", "tokens", "bits per byte", "fitted"], rows)
    size = f" and {target.parameters:,} parameters" if target.parameters else ""
    print()
    print_fields(
        {
            "Fit": str(result.fit),
            "Forecast": f"{target.loss:.4f} at {target.tokens:,} tokens{size}",
            "Interval": f"{target.low:.4f} to {target.high:.4f} ({target.level:.0%})",
            "Report": short_path(result.out),
        }
    )
