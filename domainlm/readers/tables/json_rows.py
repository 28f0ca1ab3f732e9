"""JSON and JSON Lines, told apart by what they hold: either is often saved under the other's name."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from typing import Any

from domainlm.readers.limits import MAX_DEPTH
from domainlm.readers.results import BadRow, Refusal, Row
from domainlm.readers.streams import FENCE, Stream, join_lines, read_lines
from domainlm.readers.tables.columns import TEXT_NAMES, named, plain_name


class _Figure(float):
    """A number that prints as it was written: section 1.10 is not section 1.1."""

    def __init__(self, written: str) -> None:
        self.written = written

    def __str__(self) -> str:
        return self.written


# pandas writes NaN for a missing value, and tabs often go unescaped.
_DECODER = json.JSONDecoder(parse_float=_Figure, parse_constant=lambda _: None, strict=False)
_SPACE = re.compile(r"\s*")


def read_json(stream: Stream, named_lines: bool) -> Iterator[Row | BadRow]:
    """`named_lines` says whether the file's name promises a record on each line."""
    lines = _unfenced(read_lines(stream))
    blank, first = next(((count, line) for count, line in enumerate(lines) if line.strip()), (0, ""))
    following = [] if named_lines else list(islice(lines, 2))
    opening = first.strip()
    if named_lines:
        is_lines = opening != "{" and not opening.startswith("[")
    else:
        is_lines = opening.startswith("{") and opening.endswith("}") and any(line.startswith("{") for line in following)
    lines = chain(repeat("\n", blank), [first], following, lines)
    return _line_rows(lines) if is_lines else _document_rows(join_lines(lines))


def _unfenced(lines: Iterator[str]) -> Iterator[str]:
    """If the file opens with a fence, its fences become blank lines, so that the others keep their numbers."""
    for line in lines:
        if FENCE.fullmatch(line):
            yield from ("\n" if FENCE.fullmatch(later) else later for later in chain([line], lines))
            return
        yield line
        if line.strip():
            yield from lines


def _line_rows(lines: Iterable[str]) -> Iterator[Row | BadRow]:
    for number, line in enumerate(lines, 1):
        if line and not line.isspace():
            try:
                yield _row(number, _shallow(_DECODER.decode(line)))
            except (ValueError, RecursionError) as error:
                yield BadRow(number, _fault(error))


def _document_rows(text: str) -> Iterator[Row | BadRow]:
    """The records in one JSON value, or in several that follow each other, as `jq` prints them."""
    values, position = [], 0
    try:
        while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            value, position = _DECODER.raw_decode(text, position)
            values.append(_shallow(value))
    except (ValueError, RecursionError) as error:
        place = f"line {error.lineno}: " if isinstance(error, json.JSONDecodeError) else ""
        raise Refusal(place + _fault(error)) from None
    for number, record in enumerate(_records(values[0]) if len(values) == 1 else values, 1):
        yield _row(number, record)


def _records(value: Any) -> list[Any]:
    """The records in a list, in an object that wraps a list, or in an object that maps ids to them."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if any(plain_name(key) in {"text", *TEXT_NAMES} and isinstance(item, str) for key, item in value.items()):
        return [value]
    if len(value) > 1 and all(isinstance(item, dict) for item in value.values()):
        return [item if named(item, "id") else {"id": key, **item} for key, item in value.items()]
    sizes = {key: len(str(item)) for key, item in value.items()}
    for key, item in value.items():
        if isinstance(item, list) and item and isinstance(item[0], dict) and sizes[key] * 2 > sum(sizes.values()):
            return item
    return [value]


def _shallow(value: Any) -> Any:
    """What parses can still be too deep to be written out, or sent to another process."""
    level = [value]
    for _ in range(MAX_DEPTH):
        children = (
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        )
        if not (level := [child for items in children for child in items if isinstance(child, dict | list)]):
            return value
    raise RecursionError


def _row(number: int, value: Any) -> Row | BadRow:
    if isinstance(value, str):
        return Row(number, {"text": value})
    return Row(number, value) if isinstance(value, dict) else BadRow(number, "expected a JSON object")


def _fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON at column {error.colno} ({error.msg.removesuffix(' at')})"
    return (
        f"nested more than {MAX_DEPTH} deep, the limit"
        if isinstance(error, RecursionError)
        else "a number has too many digits"
    )
