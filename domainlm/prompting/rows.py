"""A whole batch of rows: its columns, and what to say of those that failed."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from domainlm.errors import Failure, InputError
from domainlm.progress import MAX_NAMED, log, warn_of
from domainlm.readers import Row, Unreadable, text_column
from domainlm.readers.entries import Entry, stream_entries


def read_entries(source: Path | Iterable[Mapping[str, Any]]) -> list[Entry]:
    """The rows of a file, of which at least one can be read; or the rows that are given."""
    entries = list(stream_entries(source))
    faulty = [entry for entry in entries if entry.fault]
    for entry in faulty:
        if entry.place == str(source) or len(faulty) == len(entries):
            raise Unreadable(entry.place, str(entry.fault))
    return entries


def columns_of(entries: Iterable[Entry]) -> list[str]:
    return list(dict.fromkeys(column for entry in entries for column in entry.fields))


def find_column(entries: Sequence[Entry], source: object, wanted: str | None) -> str:
    try:
        return text_column([Row(0, dict(entry.fields)) for entry in entries if not entry.fault], wanted)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def report(errors: Sequence[Failure | None], warnings: Iterable[str]) -> None:
    """Name the rows that failed, and say each warning once."""
    for warning, count in Counter(warnings).most_common(MAX_NAMED):
        log.warning(f"{warning}{f' ({count:,} of {len(errors):,} rows)' if len(errors) > 1 else ''}.")
    if len(errors) > 1:
        warn_of([error for error in errors if error], "rows failed")
