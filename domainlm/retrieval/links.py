"""The definitions and sections that a passage relies on."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from domainlm.passages import Relation
from domainlm.retrieval.terms import spellings
from domainlm.text.labels import broader, citations
from domainlm.text.outline import Outline
from domainlm.text.sentences import Span

MAX_REFERENCES, MAX_DEFINITIONS = 2, 3  # For one passage.
MAX_CHARACTERS = 1_200  # Of a section or a definition. Its opening stands for a longer one.
MAX_TERM_WORDS = 6
PREAMBLE = 1_500  # Characters.

_QUOTED = r"""["“'‘](?P<term>\w[^"“”\n]{0,60}?)[,.]?["”'’]"""
_MEANS = r"(?:shall\s+)?(?:means?|includes?|refers?\s+to|is\s+defined|(?:has|have)\s+the\s+meaning)\b"
_IN_PASSING = re.compile(rf"\([^()\"“]{{0,60}}{_QUOTED}\s?\)")
# The first that finds a term wins, so a definition in full goes before one in passing.
_DEFINITIONS = [
    re.compile(rf"{_QUOTED}[^\"“.;]{{0,40}}?\s(?!has\b|shall have\b|have\b){_MEANS}"),
    re.compile(r"(?P<term>\b[A-Z][\w-]{1,30}(?: [A-Z][\w-]{1,30}){0,4}):?\s+(?:shall mean|means)\b"),
    _IN_PASSING,
    re.compile(rf"{_QUOTED}[^\"“.;]{{0,40}}?\s{_MEANS}"),
]


class Link(NamedTuple):
    relation: Relation
    target: Span | str
    """A span of the same document, or the key of a section that the document lacks."""


def find_links(text: str, outline: Outline, passages: Sequence[Span]) -> list[list[Link]]:
    definitions = _definitions(text, outline)
    openers = {term[0] for term in definitions}
    used = [list(dict.fromkeys(_used(spellings(text[start:end]), openers, definitions))) for start, end in passages]
    spread = Counter(term for terms in used for term in terms)
    # The short names that a preamble gives the parties are everywhere, and need no explaining.
    in_passing = {_singular(spellings(match["term"])) for match in _IN_PASSING.finditer(text, 0, PREAMBLE)}
    mere_names = {
        term
        for term in in_passing
        if spread[term] > max(3, len(passages) / 4) and term in definitions and definitions[term][0] < PREAMBLE
    }
    ends = [sentence.end for sentence in outline.sentences]

    def link(relation: Relation, target: Span | str) -> Link:
        if isinstance(target, str):
            return Link(relation, target)
        start, end = target
        whole_sentences = ends[max(bisect_right(ends, start + MAX_CHARACTERS) - 1, 0)]
        limit = whole_sentences if start < whole_sentences <= start + MAX_CHARACTERS else start + MAX_CHARACTERS
        return Link(relation, (start, min(end, limit)))

    def outside(links: Iterator[Link], start: int, end: int) -> list[Link]:
        unique = dict.fromkeys(links)
        return [one for one in unique if isinstance(one.target, str) or one.target[1] <= start or end <= one.target[0]]

    found = []
    for (start, end), terms in zip(passages, used, strict=True):
        cited = (citation.key for citation in citations(text[start:end]) if not citation.is_external)
        sections = (next((outline.sections[k] for k in broader(key) if k in outline.sections), key) for key in cited)
        # A term that every passage uses, such as "Agreement", explains least about this one.
        rarest = sorted((term for term in terms if term not in mere_names), key=spread.__getitem__)
        references = outside((link("reference", section) for section in sections), start, end)
        defined = outside((link("definition", definitions[term]) for term in rarest), start, end)
        found.append(references[:MAX_REFERENCES] + defined[:MAX_DEFINITIONS])
    return found


def _definitions(text: str, outline: Outline) -> dict[tuple[str, ...], Span]:
    """Each defined term's sentence, with the list that it leads in to."""
    sentences = outline.sentences
    starts = [sentence.start for sentence in sentences]
    list_ends = {sentence.lead_in: sentence.end for sentence in sentences if sentence.lead_in}
    found: dict[tuple[str, ...], Span] = {}
    for pattern in _DEFINITIONS:
        for match in pattern.finditer(text):
            sentence = sentences[bisect_right(starts, match.start("term")) - 1]
            term = _singular(spellings(match["term"]))
            if 0 < len(term) <= MAX_TERM_WORDS and term not in found:
                end = list_ends.get((sentence.start, sentence.end), sentence.end)
                found[term] = (max(sentence.start, match.start() - MAX_CHARACTERS // 2), end)
    return found


def _used(words: list[str], openers: set[str], defined: dict[tuple[str, ...], Span]) -> Iterator[tuple[str, ...]]:
    """The defined terms among `words`, the longest where several start at one word. Case tells "Term" from "term"."""
    singular, resume = _singular(words), 0
    for place, word in enumerate(singular):
        if place >= resume and word in openers:
            runs = (singular[place : place + size] for size in range(MAX_TERM_WORDS, 0, -1))
            if term := next((run for run in runs if run in defined), None):
                resume = place + len(term)
                yield term


def _singular(words: list[str]) -> tuple[str, ...]:
    return tuple(word.removesuffix("s").rstrip("'’") for word in words)
