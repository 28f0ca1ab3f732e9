"""An open file as bytes, text or lines, within the size limit."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator
from io import BufferedReader, StringIO
from typing import AnyStr

from domainlm.files import decode
from domainlm.progress import size
from domainlm.readers.limits import MAX_DOCUMENT_BYTES
from domainlm.readers.results import Refusal

Stream = BufferedReader

FENCE = re.compile(r"\s*(?:```+|~~~+)\w*\s*")
"""A line of Markdown that comes along with a table that is copied from a chat or a page."""

BLOCK_BYTES = 1 << 18
_UTF16 = (BOM_UTF16_LE, BOM_UTF16_BE)


def is_binary(head: bytes) -> bool:
    """Text has no zero bytes, bar a stray one from a database."""
    return not head.startswith(_UTF16) and head.count(0) > max(1, len(head) // 500)


def read_bytes(stream: Stream) -> bytes:
    return b"".join(_within_limit(iter(lambda: stream.read(BLOCK_BYTES), b"")))


def join_lines(lines: Iterable[str]) -> str:
    whole = StringIO()
    whole.writelines(_within_limit(lines))
    return whole.getvalue()


def read_text(stream: Stream) -> str:
    return decode(read_bytes(stream))


def read_lines(stream: Stream) -> Iterator[str]:
    """Lines with their ends. Each is decoded alone, so one stray byte cannot garble the others."""
    if stream.peek().startswith(_UTF16):  # Its line ends are not single bytes.
        yield from StringIO(read_text(stream), newline="")
        return
    while line := stream.readline(MAX_DOCUMENT_BYTES + 1):
        if len(line) > MAX_DOCUMENT_BYTES:
            raise Refusal(f"a line is longer than {size(MAX_DOCUMENT_BYTES)}, the limit for one row")
        yield from map(decode, line.splitlines(keepends=True) if b"\r" in line else [line])


def _within_limit(pieces: Iterable[AnyStr]) -> Iterator[AnyStr]:
    total = 0
    for piece in pieces:
        total += len(piece)
        if total > MAX_DOCUMENT_BYTES:
            raise Refusal(f"larger than {size(MAX_DOCUMENT_BYTES)}, the limit for a file that is read whole. Split it")
        yield piece
