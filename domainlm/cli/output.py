"""Results on stdout, for programs and for people."""

import json
import re
import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

from domainlm import assets

WIDEST = 120  # Columns.


def print_json(value: Any) -> None:
    """One line of JSON."""
    print(json.dumps(value, default=_plain), flush=True)


def _plain(value: Any) -> Any:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Names on the left, figures on the right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for name, *figures in (header, *rows):
        print("  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]).rstrip())


def print_fields(fields: Mapping[str, str | None]) -> None:
    """How every command ends: what it found and where it wrote, a line for each that has a value."""
    shown = {name: value for name, value in fields.items() if value}
    for name, value in shown.items():
        print(f"{name:{max(map(len, shown))}}  {printable(value)}")


def print_wrapped(text: str, indent: int = 0, label: str = "") -> None:
    """Prose or a document's text, with any `label` in its margin. The rows of its tables stay whole."""
    width = min(shutil.get_terminal_size((0, 0)).columns, WIDEST) or sys.maxsize  # In a pipe, lines stay whole too.
    first, rest = label.ljust(indent), " " * indent
    wrapper = textwrap.TextWrapper(width, first, rest, break_on_hyphens=False, break_long_words=False)
    for line in filter(None, map(one_line, printable(text).splitlines())):
        print(first + line if line.startswith("|") else wrapper.fill(line))


def printable(text: str) -> str:
    """A model's or a document's text without what a terminal would obey, or could not encode."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "", text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def as_typed(message: str, arguments: Sequence[str]) -> str:
    """A message whose paths start at the working folder, unless the user spelt that folder out."""
    here = f"{Path.cwd()}/"
    if any(here in argument for argument in arguments):
        return message
    return re.sub(rf"(?<![^ '(]){re.escape(here)}(?=\S)", "", message)


def short_path(*parts: str | Path) -> str:
    """A path as the user would type it here."""
    return assets.short("/".join(map(str, parts))).removeprefix(f"{Path.cwd()}/")
