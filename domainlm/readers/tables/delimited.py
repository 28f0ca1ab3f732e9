"""CSV and TSV, with whichever separator they were saved with."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from domainlm.readers.limits import MAX_DOCUMENT_BYTES
from domainlm.readers.results import BadRow, Refusal, Row
from domainlm.readers.streams import FENCE, Stream, read_lines
from domainlm.readers.tables.columns import SAMPLE_ROWS, mean_words
from domainlm.readers.tables.headers import Line, is_usual_header, name_cells
from domainlm.readers.typography import FIGURE

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 2_000, 200_000
_NO_SEPARATOR = "\uffff"  # For a single column, whose commas are text.
_FREE_REREADS = 1_000_000


def read_delimited(stream: Stream, likely: str) -> Iterator[Row | BadRow]:
    """The rows of a table. `likely` is the separator that the file's name suggests."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_BYTES))  # The default is a short contract.
    lines = read_lines(stream)
    sample, size = [], 0
    while size < _SAMPLE_CHARACTERS and (line := next(lines, "")):
        sample.append(line)
        size += len(line)
    if sample and (hint := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', sample[0])):  # Excel's own way to say it.
        separator, sample[0] = hint[1], "\n"
    else:
        separator = _choose_separator(sample, likely)
    # A table that was typed by hand has a space after each comma, in its header too.
    first = next((line for line in sample if separator in line), "")
    is_spaced = '"' not in first and first.count(separator) == first.count(f"{separator} ") > 0
    return name_cells(_split(chain(sample, lines), separator, is_spaced))


def _choose_separator(lines: list[str], likely: str) -> str:
    def rows(separator: str) -> list[list[str]]:
        records = islice(_split(lines[:_SAMPLE_LINES], separator), SAMPLE_ROWS)
        return [record[1] for record in records if not isinstance(record, BadRow) and any(record[1])] or [[""]]

    tables = {separator: rows(separator) for separator in dict.fromkeys(likely + ",\t;|")}
    best = max(tables, key=lambda separator: _fit(tables[separator]))
    first = tables[best][0]
    is_heading = len(first) == 1 and (is_usual_header(first) or not any(_fit(tables[best])))
    return _NO_SEPARATOR if is_heading or _is_prose(tables[best]) else best


def _fit(rows: list[list[str]]) -> tuple[bool, float]:
    """Whether the rows have a familiar header, and the share of them that have one width. Under half counts as none."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
    has_header = any(len(row) == width and is_usual_header(row) for row in rows[:10])
    return has_header, count / len(rows) if count * 2 > len(rows) else 0


def _is_prose(rows: list[list[str]]) -> bool:
    """Whether these are sentences cut at their commas: a space follows each, and no header names the parts."""
    later = [cell for row in rows for cell in row[1:]]
    is_spaced = sum(cell.startswith(" ") and not FIGURE.fullmatch(cell) for cell in later) > 0.8 * len(later)
    return is_spaced and (len(rows[0]) == 1 or mean_words(rows[0]) > 2) and not _fit(rows)[0]


def _split(lines: Iterable[str], separator: str, is_spaced: bool = False) -> Iterator[Line | BadRow]:
    """Each record's cells. A stray quotation mark spoils one line at most, and not all the lines that follow."""
    fresh = iter(lines)
    again: deque[str] = deque()
    record: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(fresh, ""):
            record.append(line)
            yield line

    number, reread, width = 1, 0, 0
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=is_spaced, strict=True):
                if not FENCE.fullmatch(record[0]):  # Inside a quoted cell, it is not a record's first line.
                    yield number, cells
                    width = len(cells) or width
                number += len(record)
                record.clear()
            return
        except csv.Error:
            # Many exports, and most with tabs, quote nothing: their quotation marks are text.
            cells = record[0].rstrip("\r\n").split(separator)
            if len(cells) == width or not width:
                yield number, cells
            else:
                yield BadRow(number, "a quotation mark is not closed where its cell ends")
            again.extendleft(reversed(record[1:]))
            number, reread = number + 1, reread + len(record)
            record.clear()
            if reread > _FREE_REREADS + 10 * (number + len(again)):  # Or the time would grow with the square.
                raise Refusal(f"from line {number} on, its quotation marks do not pair up") from None
