"""Text as terms: what each word or phrase means, so that two wordings of one thing compare equal."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from domainlm.verification.lexicon import KINDS, USUAL_FORMS, american, stem
from domainlm.verification.quantities import Label, Quantity, find_quantities
from domainlm.verification.words import WORD, folded, without_citations

CONTENT = ("word", "figure", "date")

_STOP = re.compile(r"[;:!?。]|\s\.\s|\.\W*\s[^\Wa-z]")
_AFTER = re.compile(r"\s+(?:after|following|from)\b")
_TIME_UNITS = ("minute", "hour", "day", "business day", "month")
_BREATH = re.compile(r"[,()—|]|\s[-–]+\s")


class Pause(IntEnum):
    NONE = 0
    COMMA = 1
    STOP = 2


@dataclass(frozen=True, slots=True)
class Term:
    key: str
    """Its usual form: "must" for "shall", and "30 day" for "thirty (30) days"."""
    kind: str
    """One of `CONTENT`, or a kind from the lexicon."""
    start: int
    end: int
    pause: Pause
    """The punctuation before it."""
    capital: bool = False
    quantity: Quantity | None = None

    @property
    def stem(self) -> str:
        return stem(self.key) if self.kind == "word" else self.key

    @property
    def is_content(self) -> bool:
        return self.kind in CONTENT

    @property
    def unit(self) -> str:
        return self.quantity.unit if self.quantity else ""


def of_kind(terms: Iterable[Term], *kinds: str) -> list[Term]:
    return [term for term in terms if term.kind in kinds]


def stems_of(terms: Iterable[Term]) -> set[str]:
    """The stems of the terms that carry content."""
    return {term.stem for term in terms if term.is_content}


class Wording:
    def __init__(self, text: str) -> None:
        self.text = " ".join(without_citations(text).split())
        self.terms = list(_terms(self.text))
        self.stems = [term.stem for term in self.terms]

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def content(self) -> set[str]:
        return stems_of(self.terms)

    def has(self, *kinds: str) -> bool:
        return bool(of_kind(self.terms, *kinds))

    def clause_start(self, at: int, pause: Pause) -> int:
        """The first term after the last such pause before the term `at`."""
        return next((index for index in range(at, 0, -1) if self.terms[index].pause >= pause), 0)

    def clause_end(self, at: int, pause: Pause) -> int:
        return next((index for index in range(at + 1, len(self)) if self.terms[index].pause >= pause), len(self))

    def written(self, terms: Sequence[Term]) -> str:
        """The text from the first of these terms to the last."""
        return self.text[terms[0].start : terms[-1].end] if terms else ""


def _terms(text: str) -> Iterator[Term]:
    shouted, said_to = text.isupper(), 0
    for key, kind, start, end, quantity in _meanings(text):
        between = text[said_to : start + 1]  # The point in "Inc. shall" is no stop.
        pause = Pause.STOP if _STOP.search(between) or not said_to else Pause(bool(_BREATH.search(between)))
        capital = kind == "word" and text[start].isupper() and not shouted
        yield Term(key, kind, start, end, pause if start >= said_to else Pause.NONE, capital, quantity)
        said_to = end


_Meaning = tuple[str, str, int, int, Quantity | None]


def _meanings(text: str) -> Iterator[_Meaning]:
    position = 0
    for item in find_quantities(text):
        words = list(_words(text, position, item.start))
        if words and words[-1][0] == "no-later-than" and _is_period_after(text, item):
            words[-1] = ("within", *words[-1][1:])
        yield from words
        if isinstance(item, Label):
            yield from ((part, "date" if item.is_date else "figure", item.start, item.end, None) for part in item.parts)
        else:
            yield str(item), "figure", item.start, item.end, item
        position = item.end
    yield from _words(text, position, len(text))


def _words(text: str, start: int, end: int) -> Iterator[_Meaning]:
    found = list(WORD.finditer(text, start, end))
    words = [folded(word[0]) for word in found]
    at = 0
    while at < len(words):
        word, first = words[at], found[at].start()
        length, usual = USUAL_FORMS.at(words, at) or (1, word)
        if word == "a" and length == 1 and _is_letter(text, first):
            usual = word
        elif word == "s" and text[first - 1 : first] in ("'", "’"):
            usual = ""
        elif usual.endswith("n't"):
            usual = f"{word[:-3]} not".removeprefix("do ").removeprefix("does ")
        for key in usual.split():
            kind = KINDS.get(key) or ("figure" if key.lstrip("-.$")[:1].isdigit() else "word")
            if key == "no" and re.match(r"\.\s*\d", text[first + 2 : first + 6]):
                key, kind = "number", "word"
            yield american(key) if kind == "word" else key, kind, first, found[at + length - 1].end(), None
        at += length


def _is_period_after(text: str, item: Quantity | Label) -> bool:
    """No later than 30 days after a sale is within 30 days of it. No later than 30 days before one is not."""
    return isinstance(item, Quantity) and item.unit in _TIME_UNITS and bool(_AFTER.match(text, item.end))


def _is_letter(text: str, at: int) -> bool:
    """Whether an "a" is that of "Exhibit A" or of "4(a)", and no article."""
    before = text[max(0, at - 3) : at].rstrip()
    return text[at + 1 : at + 2] == ")" or (text[at] == "A" and before[-1:].islower())
