from pathlib import Path
from typing import Annotated

from typer import Option

import domainlm
from domainlm.cli.options import Json, Overrides, Overwrite, Sources, TextColumn, settings_from
from domainlm.cli.output import print_fields, print_json, print_table, short_path
from domainlm.progress import counted


def corpus(
    sources: Sources,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the corpus.")],
    domain: Annotated[
        str | None, Option(metavar="NAME", help="The rules: finance, legal, medical, or a corpus YAML.")
    ] = None,
    against: Annotated[
        list[str] | None, Option(metavar="FILE", help="Remove documents that overlap this benchmark. May repeat.")
    ] = None,
    column: TextColumn = None,
    workers: Annotated[int | None, Option(metavar="N", min=1, help="Processes; by default, one a core.")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Turn documents into a clean, deduplicated and redacted corpus."""
    built = domainlm.build_corpus(
        sources,
        out,
        domain=domain,
        against=against or (),
        column=column,
        overrides=settings_from(overrides),
        overwrite=overwrite,
        workers=workers,
        cluster=cluster,
    )
    if json:
        print_json(built)
        return
    removed = {f"  {reason}": -count for reason, count in built.removed.items()}
    counts = {"read": built.read, **removed, "kept": built.kept}
    print_table(["", "documents"], [[name, f"{count:,}"] for name, count in counts.items()])
    print()
    print_fields(
        {
            "Not read": counted(len(built.failed), "file or row", "files or rows") if built.failed else None,
            "Redacted": ", ".join(f"{count:,} {kind}" for kind, count in built.redacted.items()),
            "Comprehension": str(built.comprehension or ""),
            "Report": short_path(out / "report.html"),
        }
    )
