"""The options that several commands share."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from typer import Argument, Option

Sources = Annotated[
    list[str],
    Argument(metavar="SOURCE", help="A file, folder, glob, corpus, corpus YAML or hf://datasets/OWNER/NAME."),
]
TextColumn = Annotated[str | None, Option(metavar="NAME", help="A table's column of text, if that is not obvious.")]
Json = Annotated[bool, Option("--json", help="Print only JSON.")]
Overrides = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a setting. May repeat.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier work in the output folder.")]


def settings_from(overrides: Iterable[str] | None, flags: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`--set`, and over it the settings that have flags of their own, where those were given."""
    from domainlm.settings import parse_overrides

    given = {key: value for key, value in (flags or {}).items() if value is not None}
    return parse_overrides(overrides or ()) | given
