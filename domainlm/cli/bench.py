from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

import domainlm
from domainlm.cli.model_options import MODEL_HELP
from domainlm.cli.options import Json, Overrides, Overwrite, settings_from
from domainlm.cli.output import print_fields, print_json, print_table, print_wrapped, printable, short_path
from domainlm.errors import InputError

if TYPE_CHECKING:
    from domainlm.bench.results import Benchmark

Many = list[str] | None


def bench(
    task: Annotated[
        str | None,
        Argument(metavar="TASK_OR_SUITE", help="A name, a YAML file or a table of questions. Without it, a list."),
    ] = None,
    model: Annotated[Many, Option("--model", "-m", metavar="MODEL", help=f"{MODEL_HELP} May repeat.")] = None,
    data: Annotated[str | None, Option(metavar="PATH", help="The task's files, in place of a download.")] = None,
    column: Annotated[str | None, Option(metavar="NAME", help="A table's column of text, or of questions.")] = None,
    subset: Annotated[Many, Option(metavar="NAME", help="A subject, or some of a suite's tasks. May repeat.")] = None,
    strategy: Annotated[Many, Option(metavar="NAME", help="A prompting strategy, or direct. May repeat.")] = None,
    index: Annotated[Many, Option(metavar="DIR", help="For retrieval and grounding. May repeat.")] = None,
    shots: Annotated[str | None, Option(metavar="K", help="How many examples to show, or auto.")] = None,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Take the first N items of each task.")] = None,
    base_4bit: Annotated[bool, Option("--base-4bit", help="Add a 4-bit run's base, in 4 bits too.")] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write the report and every sample here.")] = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Compare models on tasks: better, worse, or cannot tell.

    Each later model is compared with the first. Replies are cached, so the same command resumes a stopped run.
    """
    if task is None:
        if model or data or index:
            raise InputError("Name a task or a suite, such as finance. 'domainlm bench' alone lists them.")
        _print_catalogue(json)
        return
    if shots not in (None, "auto") and not (shots.isascii() and shots.isdigit() and len(shots) < 4):
        raise BadParameter(f"give a number under 1,000, or auto, not '{shots}'", param_hint="'--shots'")
    found = domainlm.benchmark(
        task,
        *model or (),
        data=data,
        subsets=[name.strip() for names in subset or () for name in names.split(",")],
        strategies=strategy or (),
        indexes=index or (),
        shots="auto" if shots == "auto" else None if shots is None else int(shots),
        limit=limit,
        base_4bit=base_4bit,
        out=out,
        overrides=settings_from(overrides, {"column": column}),
        overwrite=overwrite,
    )
    (print_json if json else _print_benchmark)(found)


def _print_catalogue(json: bool) -> None:
    from domainlm.bench.suites import catalogue

    descriptions = {name: found.description for name, found in catalogue().items()}
    if json:
        return print_json(descriptions)
    for name, description in descriptions.items():
        print_wrapped(description, 18, name)


def _print_benchmark(found: "Benchmark") -> None:
    from domainlm.bench.tables import details, tables

    for table in tables(found):
        print(printable(table.title))
        print_table(table.header, [[printable(cell) for cell in row] for row in table.rows])
        print(*map(printable, table.findings), "", sep="\n")
    for note in (*details(found), *found.notes):
        print(printable(note))
    skipped = dict.fromkeys(name.partition("/")[0] for name in found.skipped)
    print_fields({"Skipped": ", ".join(skipped), "Report": found.out and short_path(found.out, "report.html")})
