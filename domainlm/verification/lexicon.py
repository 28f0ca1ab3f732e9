"""The word lists of `lexicon.toml`, as tables to look things up in."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from importlib.resources import files
from itertools import permutations
from typing import Generic, TypeVar

import Stemmer

T = TypeVar("T")

_DATA = tomllib.loads(files(__package__).joinpath("lexicon.toml").read_text(encoding="utf-8"))


def _split(listing: str) -> list[str]:
    return [item.strip() for item in listing.split(",")]


def _inverted(table: str) -> dict[str, str]:
    return {item: name for name, listing in _DATA[table].items() for item in _split(listing)}


class Phrases(Generic[T]):
    def __init__(self, meanings: Mapping[str, T]) -> None:
        self._meanings = {tuple(phrase.split()): meaning for phrase, meaning in meanings.items()}
        self._longest = {phrase[0]: len(phrase) for phrase in sorted(self._meanings, key=len)}

    def at(self, words: Sequence[str], start: int) -> tuple[int, T] | None:
        """The length and meaning of the longest phrase that begins at `start`."""
        for end in range(min(start + self._longest.get(words[start], 0), len(words)), start, -1):
            if (phrase := tuple(words[start:end])) in self._meanings:
                return end - start, self._meanings[phrase]
        return None


def _measure(unit: str) -> tuple[Decimal, str]:
    size, _, base = unit.partition(" ")
    return (Decimal(size), base) if unit[0].isdigit() else (Decimal(1), unit)


KINDS = _inverted("kinds")
FORCE = _inverted("force")
USUAL_FORMS = Phrases(dict.fromkeys(_split(_DATA["ignored"]), "") | _inverted("same"))
_BASE_UNITS = {unit: unit for unit in _DATA["units"] if not unit[0].isdigit()}
MEASURES = {name: _measure(unit) for name, unit in (_inverted("units") | _BASE_UNITS).items()}
"""From a unit's name to its size in a base unit, and that unit."""
UNITS = Phrases(MEASURES)
_SPELLINGS = [(re.compile(pattern), spelling) for pattern, spelling in _DATA["spellings"].items()]
_IRREGULAR = _inverted("stems")


@lru_cache(100_000)
def stem(word: str) -> str:
    # A stemmer may not be shared between threads, and costs less to make than to lock.
    return word if word in KINDS else _IRREGULAR.get(word) or str(Stemmer.Stemmer("english", 0).stemWord(word))


@lru_cache(100_000)
def american(word: str) -> str:
    """Both sides are respelt alike, so it does no harm that "promise" becomes "promize"."""
    for british, spelling in _SPELLINGS:
        word = british.sub(spelling, word)
    return word


def _pairs(name: str) -> list[tuple[str, ...]]:
    return [pair for line in _DATA["contrasts"][name] for pair in permutations(_split(line), 2)]


FALLS, WHOLES, EARLIER = (frozenset(map(stem, _split(_DATA[name]))) for name in ("falls", "wholes", "earlier"))
_CONTRASTS = {(stem(one), stem(other)) for one, other in _pairs("lines")}
_PREFIXES, _SUFFIXES = _pairs("prefixes"), _pairs("suffixes")
_SHORTEST_ROOT = 4  # "To" is no opposite of "into".
_SERIAL = re.compile(r"\d+|^[a-z]$|^[ivx]+$")


def contrast(one: str, other: str) -> bool:
    """Whether two words are known to exclude each other, or are numbered differently, as CD4 and CD8 are."""
    roots = [(one[len(a) :], other[len(b) :]) for a, b in _PREFIXES if one.startswith(a) and other.startswith(b)]
    roots += [(one[: -len(a)], other[: -len(b)]) for a, b in _SUFFIXES if one.endswith(a) and other.endswith(b)]
    numbered = one != other and _SERIAL.sub("#", one) == _SERIAL.sub("#", other)
    return (
        numbered or (stem(one), stem(other)) in _CONTRASTS or any(a == b and len(a) >= _SHORTEST_ROOT for a, b in roots)
    )
