import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import domainlm
from domainlm.cli.model_options import (
    MODEL_HELP,
    ExamplesFile,
    fail_if_all_failed,
    refuse_if_all_bad,
)
from domainlm.cli.options import Json, Overrides, TextColumn, settings_from
from domainlm.cli.output import one_line, print_fields, print_json, short_path

if TYPE_CHECKING:
    from domainlm.prompting.classification import Classification


def classify(
    file: Annotated[Path, Argument(metavar="FILE", help="A table, or a text file with a text on each line.")],
    labels: Annotated[str, Option(metavar="A,B", help="The labels, with commas between them.")],
    model: Annotated[list[str], Option("--model", "-m", metavar="MODEL", help=f"{MODEL_HELP} Several vote.")],
    instruction: Annotated[str | None, Option(metavar="TEXT", help="What to judge.")] = None,
    column: TextColumn = None,
    examples: ExamplesFile = None,
    shots: Annotated[int | None, Option(metavar="K", min=0, help="How many examples to show. [default: 4]")] = None,
    runs: Annotated[int | None, Option(metavar="N", min=1, help="Ask each model N times, and vote.")] = None,
    vote: Annotated[
        Literal["soft", "hard"] | None, Option(metavar="soft|hard", help="Average probabilities, or count labels.")
    ] = None,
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
    with redirect_stdout(sys.stdout if out and not json else sys.stderr):
        _print_summary(result, out if not all(errors) else None)
    fail_if_all_failed(errors)


def _print_summary(result: "Classification", out: Path | None) -> None:
    agreeing = (f"{one.consistency:.1%} for {one.model}" for one in result.models if one.consistency is not None)
    retried = (f"{one.retry_rate:.1%} for {one.model}" for one in result.models if one.retry_rate)
    print_fields(
        {
            "Rows": f"{len(result.rows):,} in {result.seconds:.1f} s",
            "Labels": ", ".join(f"{count:,} {label or 'failed'}" for label, count in result.counts.items()),
            "Consistency": ", ".join(agreeing),
            "Retry rate": ", ".join(retried),
            "Table": short_path(out) if out else None,
        }
    )
