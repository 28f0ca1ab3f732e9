"""A data set's file as flat records, one for each item, however it nests them."""

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

from domainlm import files
from domainlm.bench.specs import Layout
from domainlm.errors import InputError, first_line
from domainlm.prompting.rows import read_entries
from domainlm.prompting.templates import fill
from domainlm.readers import Unreadable
from domainlm.readers.entries import Entry
from domainlm.readers.markup.xml_tree import parse
from domainlm.readers.results import Refusal
from domainlm.readers.streams import read_text
from domainlm.readers.tables.columns import named


def read_records(path: Path, layout: Layout) -> Iterator[tuple[int, Entry]]:
    """Each record, with the number of the row that held it."""
    try:
        rows = _rows(path, layout)
    except Refusal as refusal:
        raise Unreadable(str(path), str(refusal)) from None
    for number, row in enumerate(rows, 1):
        try:
            records = [row] if row.fault else [Entry(row.place, one) for one in _unnest(row.fields, layout.each)]
        except InputError as error:
            records = [Entry(row.place, {}, str(error))]
        yield from ((number, record) for record in records if record.fault or _is_wanted(record.fields, layout))


def lookup(fields: Mapping[str, Any], names: Sequence[str]) -> Any:
    """The value of the first of these fields that there is, or of a template."""
    for name in names:
        if "{{" in name or "{%" in name:
            return fill(name, fields)
        value: Any = fields
        for key in [name] if name in fields else name.split("."):
            value = value.get(named(value, key) or key) if isinstance(value, Mapping) else None
        if value is not None:
            return value
    return None


def read_json(path: Path) -> Any:
    try:
        return json.loads(files.decode(path.read_bytes()))
    except (ValueError, RecursionError) as error:
        raise Unreadable(str(path), f"not valid JSON ({first_line(error)})") from None


def _rows(path: Path, layout: Layout) -> list[Entry]:
    if layout.columns:
        return _headless(path, layout.columns, layout.separator)
    if not layout.rows:
        return read_entries(path)
    if path.suffix.lower() == ".xml":
        with path.open("rb") as stream:
            elements = parse(stream).iter(layout.rows)
        rows = [one.attrib | {child.tag: "".join(child.itertext()) for child in one} for one in elements]
    else:
        rows = list(_unnest(read_json(path), [layout.rows], path))
    return [Entry(f"{path}:{number}", fields) for number, fields in enumerate(rows, 1)]


def _headless(path: Path, columns: Sequence[str], separator: str | None) -> list[Entry]:
    with path.open("rb") as stream:
        text = read_text(stream)
    if separator:
        table = [line.rsplit(separator, len(columns) - 1) for line in StringIO(text, newline=None)]
    else:
        tables = (_cells(text, mark) for mark in ",\t;|")
        table = max(tables, key=lambda rows: sum(len(cells) >= len(columns) for cells in rows))
    entries = []
    for number, cells in enumerate(table, 1):
        # Spreadsheets pad rows with empty cells.
        fits = len(cells) >= len(columns) and not any(map(str.strip, cells[len(columns) :]))
        if any(map(str.strip, cells)):
            fault = None if fits else f"expected the {len(columns)} columns {', '.join(columns)}, not {len(cells)}"
            entries.append(Entry(f"{path}:{number}", dict(zip(columns, cells, strict=False)), fault))
    return entries


def _cells(text: str, separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(StringIO(text, newline=""), delimiter=separator))
    except csv.Error:
        return []


def _unnest(fields: Any, steps: Sequence[str | Mapping[str, str]], path: Path | None = None) -> Iterator[Any]:
    """An entry has its own fields and its row's. That of an object has its `key` too, and a plain value is `value`."""
    if not steps:
        yield fields
        return
    step, *rest = steps
    names = [step] if isinstance(step, str) else list(step.values())
    lists = [lookup(fields, [name]) if isinstance(fields, Mapping) else None for name in names]
    for name, found in zip(names, lists, strict=True):
        if not isinstance(found, list | dict):
            raise Unreadable(str(path), f"it has no list '{name}'") if path else InputError(f"it has no list '{name}'")
    if isinstance(step, str):
        entries: Any = lists[0]
        pairs = entries.items() if isinstance(entries, dict) else enumerate(entries)
        inner = [{"key": key, **(one if isinstance(one, dict) else {"value": one})} for key, one in pairs]
    else:
        inner = [dict(zip(step, values, strict=True)) for values in zip(*lists, strict=False)]
    for one in inner:
        yield from _unnest({**fields, **one}, rest)


def _is_wanted(fields: Mapping[str, Any], layout: Layout) -> bool:
    def has(name: str, values: Sequence[str]) -> bool:
        return str(lookup(fields, [name])).strip().casefold() in map(str.casefold, values)

    return all(has(*rule) for rule in layout.keep.items()) and not any(has(*rule) for rule in layout.drop.items())
