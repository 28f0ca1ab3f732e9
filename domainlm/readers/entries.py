"""The rows of a batch, each of which knows its place, so that a failure can name it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from domainlm.errors import Failure, InputError
from domainlm.readers.reading import read_rows
from domainlm.readers.results import Row, Unreadable
from domainlm.readers.tables.columns import named


@dataclass(frozen=True)
class Entry:
    place: str
    fields: Mapping[str, Any]
    fault: str | None = None
    """Why the row could not be read."""

    def get(self, column: str) -> Any:
        """A field, by its name in any letter case. A blank one is None."""
        if self.fault:
            raise InputError(self.fault)
        value = self.fields.get(named(self.fields, column) or column)
        return None if isinstance(value, str) and not value.strip() else value

    def text(self, column: str) -> str:
        value = self.get(column)
        if value is None or isinstance(value, dict | list):
            raise InputError(f"'{column}' is {'empty' if value is None else 'not text'}")
        return str(value)

    def blame(self, failure: Failure) -> Failure:
        """A task's failure, as a sentence that names this row."""
        kind = InputError if isinstance(failure, InputError) else Failure
        return kind(f"{self.place}: {failure}." if self.place else f"{str(failure)[0].upper()}{str(failure)[1:]}.")


def stream_entries(source: Path | Iterable[Mapping[str, Any]]) -> Iterator[Entry]:
    """The rows of a file that has some, or the rows that are given. A fault of the whole file has it as its place."""
    if not isinstance(source, Path):
        yield from (Entry(f"row {number}", fields) for number, fields in enumerate(source, 1))
        return
    if not source.exists():
        raise InputError(f"{source}: no such file. Check the path.")
    row = None
    for row in read_rows(source):
        yield Entry(f"{source}:{row.number}", row.fields) if isinstance(row, Row) else Entry(row.source, {}, row.cause)
    if row is None:
        raise Unreadable(str(source), "it has no rows. Check the file")
