"""An outline's sentences as claims are held against them: short enough to align, and read through their lead-ins."""

from collections.abc import Iterator
from dataclasses import dataclass

from domainlm.text.outline import Opens, outline
from domainlm.text.sentences import MARKER, Span

LONGEST_SENTENCE = 2_000  # Characters. Aligning is quadratic in them, so a longer one is read a clause at a time.
MAX_NESTING = 4


@dataclass(frozen=True, slots=True)
class Sentence:
    start: int
    end: int
    text: str
    parent: int | None
    """The index of its lead-in, or of its table's first row."""


def sentences_of(text: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    last_pieces: dict[int, int] = {}  # By the offset at which each sentence of the outline starts.
    for whole in outline(text).sentences:
        # Only an item's first sentence goes on from the lead-in.
        is_led = whole.opens not in (Opens.PARAGRAPH, Opens.NOTHING)
        parent = last_pieces[whole.lead_in[0]] if whole.lead_in and is_led else None
        if parent is not None and len(lineage(sentences, parent)) > MAX_NESTING:
            parent = sentences[parent].parent
        sentences += [Sentence(*span, text[slice(*span)], parent) for span in _pieces(text, whole.start, whole.end)]
        last_pieces[whole.start] = len(sentences) - 1
    return sentences


def lineage(sentences: list[Sentence], index: int) -> list[int]:
    """A sentence after its lead-ins, the outermost first."""
    parent = sentences[index].parent
    return [index] if parent is None else [*lineage(sentences, parent), index]


def read_through(lines: list[str]) -> str:
    """Lead-ins and their item as one sentence."""
    return " ".join(map(unmarked, [*(line.rstrip(":—–-* ") for line in lines[:-1]), lines[-1]]))


def unmarked(line: str) -> str:
    marker = MARKER.match(line)
    return line[marker.end() :].lstrip() if marker else line


def _pieces(text: str, start: int, end: int) -> Iterator[Span]:
    while end - start > LONGEST_SENTENCE:
        reach = start + LONGEST_SENTENCE
        cuts = (text.rfind(mark, start + LONGEST_SENTENCE // 4, reach) + 1 for mark in (";", ", ", " "))
        cut = next(filter(None, cuts), reach)
        yield start, cut
        start = cut
    yield start, end
