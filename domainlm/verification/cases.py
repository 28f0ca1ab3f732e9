"""What is to be verified, from a file or from rows."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from domainlm.errors import InputError
from domainlm.readers import Unreadable
from domainlm.readers.entries import Entry, stream_entries
from domainlm.readers.tables.columns import as_text, named

MAX_CHARACTERS = {"source": 20_000_000, "answer": 100_000, "question": 10_000}


class Case(NamedTuple):
    source: str
    answer: str
    question: str | None = None

    def within_limits(self, place: str) -> "Case":
        for (field, limit), text in zip(MAX_CHARACTERS.items(), self, strict=True):
            if text and len(text) > limit:
                raise Unreadable(
                    place, f"the {field} has {len(text):,} characters, over the limit of {limit:,}. Split it"
                )
        return self


def read_cases(rows: str | Path | Iterable[Mapping[str, Any]]) -> Iterator[Case | InputError]:
    """For each row, its case or what is wrong with it."""
    return map(_case, stream_entries(Path(rows) if isinstance(rows, str) else rows))


def _case(entry: Entry) -> Case | InputError:
    if entry.fault:
        return Unreadable(entry.place, entry.fault)
    try:
        return Case(*(_text(entry.place, entry.fields, name) for name in Case._fields)).within_limits(entry.place)
    except Unreadable as error:
        return error


def _text(place: str, fields: Mapping[str, Any], name: str) -> str:
    column, required = named(fields, name), name not in Case._field_defaults
    if column is None and required:
        remedy = "Give a table with the columns source and answer"
        raise Unreadable(place, f"no '{name}' among the fields ({', '.join(fields):.200}). {remedy}")
    value = fields.get(column or name)
    text = str(value) if type(value) in (int, float) else as_text("" if value is None else value)
    if text is None:
        raise Unreadable(place, f"'{name}' is not text. Give a string, or a list of strings")
    if required and not text.strip():
        raise Unreadable(place, f"'{name}' is empty. Fill it in, or remove the row")
    return text
