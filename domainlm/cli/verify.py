from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import domainlm
from domainlm.cli.options import Json
from domainlm.cli.output import one_line, print_json, print_wrapped
from domainlm.errors import InputError

MARGIN = 16


def verify(
    file: Annotated[Path, Argument(metavar="FILE", help="A table with source, answer and, optionally, question.")],
    model: Annotated[
        str | None, Option("--model", "-m", metavar="MODEL", help="Another entailment (NLI) model.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="P", help="How sure the model must be that a claim follows. [default: 0.9]")
    ] = None,
    rules_only: Annotated[bool, Option("--rules-only", help="Load no model: claims that need one fail.")] = False,
    json: Json = False,
) -> None:
    """Check each answer against its source, claim by claim."""
    given: dict[str, Any] = {"model": model, "threshold": threshold}
    options = {name: value for name, value in given.items() if value is not None}
    if rules_only and options:
        raise InputError(f"--{next(iter(options))} is about a model, and --rules-only loads none. Leave one out.")
    if rules_only:
        options["model"] = None
    verdicts = domainlm.verify(file, **options)
    for number, verdict in enumerate(verdicts, 1):
        if json:
            print_json(verdict)
            continue
        print(f"{number}. {'not checked' if verdict.error else 'supported' if verdict.supported else 'NOT supported'}")
        for claim in verdict.claims:
            print_wrapped(one_line(claim.text), MARGIN, f"   {claim.status}")
            if not claim.supported:
                print_wrapped(f"why: {one_line(claim.reason)}", MARGIN)
            if claim.status != "quoted":
                for excerpt in claim.evidence:
                    print_wrapped(f"source {excerpt.start}-{excerpt.end}: {one_line(excerpt.text)}", MARGIN)
    if not json:
        print(f"\n{sum(verdict.supported for verdict in verdicts):,} of {len(verdicts):,} answers are supported.")
