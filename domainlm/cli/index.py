from pathlib import Path
from typing import Annotated

from typer import Option

import domainlm
from domainlm.cli.options import Json, Overrides, Overwrite, Sources, TextColumn, settings_from
from domainlm.cli.output import print_fields, print_json, short_path


def index(
    sources: Sources,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the index, or the index to update.")],
    add: Annotated[bool, Option("--add", help="Bring these sources into the index, and keep its others.")] = False,
    column: TextColumn = None,
    embedder: Annotated[str | None, Option(metavar="MODEL", help="A sentence-transformers model.")] = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Index documents for search and ask.

    The same command takes in what has changed.
    """
    keys = settings_from(overrides, {"embedder": embedder})
    built = domainlm.build_index(sources, out, add=add, column=column, overrides=keys, overwrite=overwrite)
    if json:
        return print_json(built)
    fields = {"Documents": f"{built.documents:,}", "Passages": f"{built.passages:,}, {built.embedded:,} newly embedded"}
    if built.recall is not None:
        fields["Search"] = f"approximate at this size: it finds {built.recall:.1%} of the nearest passages"
    print_fields(fields | {"Index": short_path(out)})
