import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import domainlm
from domainlm.cli.model_options import (
    MODEL_HELP,
    ExamplesFile,
    fail_if_all_failed,
    refuse_if_all_bad,
    settings_from,
)
from domainlm.cli.options import Json, Overrides
from domainlm.cli.output import one_line, print_json

if TYPE_CHECKING:
    from domainlm.prompting.classification import Classification


def classify(
    file: Annotated[Path, Argument(metavar="FILE", help="A table, or a text file with a text on each line.")],
    labels: Annotated[str, Option(metavar="A,B", help="The labels, with commas between them.")],
    model: Annotated[list[str], Option("--model", "-m", metavar="MODEL", help=f"{MODEL_HELP} Several vote.")],
    instruction: Annotated[str | None, Option(metavar="TEXT", help="What to judge.")] = None,
    column: Annotated[str | None, Option(metavar="NAME", help="The column of texts, if it is not obvious.")] = None,
    examples: ExamplesFile = None,
    shots: Annotated[int | None, Option(metavar="K", min=0, help="How many examples to show. [default: 4]")] = None,
    runs: Annotated[int | None, Option(metavar="N", min=1, help="Ask each model N times, and vote.")] = None,
    vote: Annotated[Literal["soft", "hard"] | None, Option(help="Average probabilities, or count labels.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the table with its labels.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the --out file if it exists.")] = False,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Label each row of a table or text file, with no training."""
    keys = settings_from(overrides, {"examples.file": examples, "examples.count": shots, "runs": runs, "vote": vote})
    result = domainlm.classify(
        file, labels, *model, instruction=instruction, column=column, out=out, overwrite=overwrite, overrides=keys
    )
    errors = [row.error for row in result.rows]
    refuse_if_all_bad(errors)
    for row in result.rows:
        if json:
            print_json(row)
        elif not out:
            verdict = f"{row.label}\t{row.probabilities[row.label]:.2f}" if row.label else "(failed)\t"
            print(f"{verdict}\t{one_line(row.text or ''):.100}")
    print(_summary(result), file=sys.stdout if out and not json else sys.stderr)
    fail_if_all_failed(errors)


def _summary(result: "Classification") -> str:
    counts = ", ".join(f"{count:,} {label or 'failed'}" for label, count in result.counts.items())
    lines = [f"{len(result.rows):,} rows in {result.seconds:.1f} s: {counts}."]
    for model in result.models:
        consistency = "" if model.consistency is None else f"consistency across runs {model.consistency:.1%}, "
        lines.append(f"{model.model}: {consistency}retry rate {model.retry_rate:.1%}.")
    return "\n".join(lines)
