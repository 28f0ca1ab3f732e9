from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import domainlm
from domainlm.cli.options import Json, Overrides, Overwrite
from domainlm.cli.output import print_json, print_table


def corpus(
    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE...", help="A file, folder, glob, corpus, corpus YAML or hf://datasets/OWNER/NAME."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the corpus.")],
    domain: Annotated[
        str | None, Option(metavar="NAME", help="The rules: finance, legal, medical, or a corpus YAML.")
    ] = None,
    against: Annotated[
        list[str] | None, Option(metavar="FILE", help="Remove documents that overlap this benchmark. May repeat.")
    ] = None,
    column: Annotated[str | None, Option(metavar="NAME", help="The column of a table that holds the text.")] = None,
    workers: Annotated[int | None, Option(metavar="N", min=1, help="Processes; by default, one a core.")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Turn documents into a clean, deduplicated and redacted corpus."""
    from domainlm.settings import parse_overrides

    built = domainlm.build_corpus(
        sources,
        out,
        domain=domain,
        against=against or (),
        column=column,
        overrides=parse_overrides(overrides or ()),
        overwrite=overwrite,
        workers=workers,
        cluster=cluster,
    )
    if json:
        print_json(built)
        return
    removed = {f"  {reason}": -count for reason, count in built.removed.items()}
    counts = {"read": built.read, **removed, "kept": built.kept, "failed": len(built.failed)}
    print_table(["", "documents"], [[name, f"{count:,}"] for name, count in counts.items()])
    if built.redacted:
        print("\nRedacted:", ", ".join(f"{count:,} {kind}" for kind, count in built.redacted.items()))
    if built.comprehension:
        print(f"\nReading comprehension: {built.comprehension}")
    print(f"\nReport: {out / 'report.html'}")
