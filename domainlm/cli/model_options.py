"""What the commands that run a model have in common."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from domainlm.errors import Failure, InputError

MODEL_HELP = "A hub name, a model folder, a run, provider:name, or openai:name@URL."

ModelName = Annotated[str, Option("--model", "-m", metavar="MODEL", help=MODEL_HELP)]
OptionalModel = Annotated[str | None, Option("--model", "-m", metavar="MODEL", help=MODEL_HELP)]
StrategyName = Annotated[
    str | None, Option(metavar="NAME", help="How the model reasons. 'domainlm prompt' lists them.")
]
InputFile = Annotated[
    Path | None, Option("--input", metavar="FILE", help="A table or text file: a result for each row.")
]
ExamplesFile = Annotated[Path | None, Option("--examples", metavar="FILE", help="A table of answered examples.")]


def assignments(option: str, pairs: Iterable[str] | None) -> dict[str, str]:
    """The NAME=VALUE pairs of an option that may repeat. The values stay text."""
    found: dict[str, str] = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals or name in found:
            raise InputError(f"{option} {pair:.60}: {'given twice' if equals else 'expected NAME=VALUE'}.")
        found[name] = value
    return found


def refuse_if_all_bad(errors: Sequence[Failure | None]) -> None:
    """Input of which no row could be used is wrong input, and has no results to print."""
    if errors and all(isinstance(error, InputError) for error in errors):
        fail_if_all_failed(errors)


def fail_if_all_failed(errors: Sequence[Failure | None]) -> None:
    if errors and all(errors):
        raise errors[0]  # type: ignore[misc]
