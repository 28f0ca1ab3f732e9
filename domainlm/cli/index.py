from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import domainlm
from domainlm.cli.model_options import settings_from
from domainlm.cli.options import Json, Overrides, Overwrite
from domainlm.cli.output import print_json


def index(
    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE...", help="A file, folder, glob, corpus, corpus YAML or hf://datasets/OWNER/NAME."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the index, or the index to update.")],
    add: Annotated[bool, Option("--add", help="Bring these sources into the index, and keep its others.")] = False,
    column: Annotated[str | None, Option(metavar="NAME", help="The column of a table that holds the text.")] = None,
    embedder: Annotated[str | None, Option(metavar="MODEL", help="A sentence-transformers model.")] = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Index documents for search and ask. Run it again to take in what changed."""
    keys = settings_from(overrides, {"embedder": embedder})
    built = domainlm.build_index(sources, out, add=add, column=column, overrides=keys, overwrite=overwrite)
    if json:
        return print_json(built)
    print(f"{out}: {built.documents:,} documents in {built.passages:,} passages, {built.embedded:,} newly embedded.")
    if built.recall is not None:
        print(
            f"At this size the search by meaning is approximate. It finds {built.recall:.1%} of the nearest passages."
        )
