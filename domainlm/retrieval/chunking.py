"""Where to cut a document into passages that follow its structure and fit the embedder.

Every cut has a price, which is low before a section and high inside a sentence, and so has a passage's distance from
the ideal length. The cheapest set of cuts is found by dynamic programming.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from domainlm.text.outline import Opens, Sentence

IDEAL = 600  # Characters.
LONGEST = 1_400
CONTEXT_SHARE = 1 / 4  # The most of the embedder's input that the title, headings and lead-in may take.
MAX_PIECES = 60  # In one passage. It bounds the work on a text of one-letter lines.

# A passage of no length, or of twice the ideal, costs 1. So a section is always cut off from the one before.
_PRICES = {
    Opens.SECTION: -1.0,
    Opens.CLAUSE: -0.2,
    Opens.PARAGRAPH: 0.1,
    Opens.ITEM: 0.3,
    Opens.ROW: 0.3,
    Opens.NOTHING: 0.6,
}
_AFTER_INTRODUCTION, _INSIDE_SENTENCE = 1.5, 1.0
_SEAMS = [re.compile(seam) for seam in (r"(?<=[;:])\s+", r"\s+(?=\(\w{1,4}\)\s)", r"(?<=,)\s+", r"\s+")]

Count = Callable[[Sequence[str]], list[int]]


@dataclass(frozen=True, slots=True)
class Chunk:
    start: int
    end: int
    indexed: str
    """Its text after its document's title, its headings and its lead-in."""


class _Piece(NamedTuple):
    """A sentence, or a part of one that is too long."""

    start: int
    end: int
    tokens: int
    price: float
    """Of a cut before it."""
    sentence: Sentence


def chunk(text: str, sentences: Sequence[Sentence], title: str, count: Count, max_tokens: int) -> list[Chunk]:
    """Passages in order, with only white space between them. Each one's `indexed` has at most `max_tokens`."""
    room = int(max_tokens * (1 - CONTEXT_SHARE))
    pieces = list(_pieces(text, sentences, count, room))
    chunks = []
    for first, last in _cheapest_runs(pieces, room):
        start, end = pieces[first].start, pieces[last].end
        body = _squeezed(text[start:end])
        indexed = (f"{context}\n{body}" for context in _contexts(text, pieces[first], title))
        chunks.append(Chunk(start, end, next((whole for whole in indexed if count([whole])[0] <= max_tokens), body)))
    return chunks


def _pieces(text: str, sentences: Sequence[Sentence], count: Count, room: int) -> Iterator[_Piece]:
    def split(piece: _Piece) -> Iterator[_Piece]:
        if (piece.tokens <= room and piece.end - piece.start <= LONGEST) or piece.end - piece.start == 1:
            yield piece
            return
        left_end, right_start = _seam(text, piece.start, piece.end)
        for start, end, price in ((piece.start, left_end, piece.price), (right_start, piece.end, _INSIDE_SENTENCE)):
            yield from split(_Piece(start, end, count([clipped(start, end)])[0], price, piece.sentence))

    def clipped(start: int, end: int) -> str:
        return _squeezed(text[start:end]) if end - start <= LONGEST else ""

    is_introduced = False
    counts = count([clipped(sentence.start, sentence.end) for sentence in sentences])
    for sentence, tokens in zip(sentences, counts, strict=True):
        price = _AFTER_INTRODUCTION if is_introduced else _PRICES[sentence.opens]
        yield from split(_Piece(sentence.start, sentence.end, tokens, price, sentence))
        is_introduced = sentence.introduces


def _seam(text: str, start: int, end: int) -> tuple[int, int]:
    """The gap at which to halve a span: the best kind of gap near its middle."""
    middle, reach = (start + end) // 2, min((end - start) // 3, LONGEST)
    for seam in _SEAMS:
        if gaps := [gap.span() for gap in seam.finditer(text, middle - reach, middle + reach)]:
            left, right = min(gaps, key=lambda gap: abs(gap[0] - middle))
            break
    else:
        left = right = middle
    return start + len(text[start:left].rstrip()), end - len(text[right:end].lstrip())


def _cheapest_runs(pieces: Sequence[_Piece], room: int) -> list[tuple[int, int]]:
    """The first and last piece of each passage."""
    costs, firsts = [0.0], []
    for last, final in enumerate(pieces):
        best, tokens = (math.inf, last), 0
        for first in range(last, max(last - MAX_PIECES, -1), -1):
            piece = pieces[first]
            tokens += piece.tokens
            length = final.end - piece.start
            if first < last and (tokens > room or length > LONGEST):
                break
            best = min(best, (costs[first] + piece.price + (length / IDEAL - 1) ** 2, first))
        costs.append(best[0])
        firsts.append(best[1])
    runs, last = [], len(pieces) - 1
    while last >= 0:
        runs.append((firsts[last], last))
        last = firsts[last] - 1
    return runs[::-1]


def _contexts(text: str, first: _Piece, title: str) -> Iterator[str]:
    """What to put before a passage: all of it, and then less and less, for where that does not fit."""
    sentence = first.sentence
    headings = [heading for heading in sentence.headings if len(heading) > 6 and heading.lower() not in title.lower()]
    if headings and headings[-1] in _squeezed(text[first.start : first.end]):
        headings.pop()
    lead_in = sentence.lead_in or (sentence.start, first.start)
    lead = _squeezed(text[lead_in[0] : min(lead_in[1], lead_in[0] + 160)])
    parts = [part for part in (title, *headings[-3:], lead) if part]
    for size in range(len(parts), 0, -1):
        yield " | ".join(parts[:size])


def _squeezed(text: str) -> str:
    """Without the rules of forms and tables of contents, which take a token for each character."""
    return " ".join(re.sub(r"([_.=*…-])\1{2,}", r"\1", text).split())
