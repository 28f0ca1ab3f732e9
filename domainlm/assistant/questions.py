"""The questions in a file, for `search` and `ask`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from domainlm.errors import Failure, InputError
from domainlm.prompting.rows import columns_of, find_column, read_entries, report
from domainlm.readers.entries import Entry
from domainlm.readers.tables.columns import named
from domainlm.retrieval.query import check_question


@dataclass(frozen=True)
class Asked:
    question: str
    error: Failure | None = None
    """Why this row cannot be asked."""


def read_questions(path: Path, column: str | None = None) -> list[Asked]:
    """One for each row, in order. Bad rows are named, and at least one is good."""
    entries = read_entries(path)
    # No other column is guessed at, since a search for a row's id would give results too.
    usual = (named(columns_of(entries), name) for name in ("question", "query", "text"))
    field = find_column(entries, path, column or next(filter(None, usual), "question"))
    asked = list(_each(entries, field))
    if all(row.error for row in asked):
        raise asked[0].error  # type: ignore[misc]
    report([row.error for row in asked], ())
    return asked


def _each(entries: list[Entry], field: str) -> Iterator[Asked]:
    for entry in entries:
        try:
            check_question(question := entry.text(field))
            yield Asked(question)
        except InputError as error:
            yield Asked("", entry.blame(InputError(str(error).rstrip("."))))
