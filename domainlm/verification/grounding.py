"""Choosing the few sentences of a source that a claim should be held against."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from domainlm.text.numbers import stated_scale
from domainlm.text.sentences import is_row
from domainlm.verification.alignment import SMALL, Alignment
from domainlm.verification.sentences import lineage, read_through, unmarked
from domainlm.verification.source import Source
from domainlm.verification.tables import read_row
from domainlm.verification.terms import Pause, Term, Wording, stems_of

CANDIDATES = 6
MAX_SENTENCES = 3
SUBJECT_REACH = 8  # Sentences.
SUBJECT_TERMS = 4  # A name later in its sentence is seldom what the next ones are about.
CONJUNCTIONS = ("and", "or", "but", "while", "whereas", "although", "because", "which", "who", "whose", "so")
CAPTION = 400  # Characters above a table in which its scale is looked for.


@dataclass(frozen=True)
class Ground:
    sentences: tuple[int, ...]
    alignment: Alignment
    pieced: bool = False
    """Whether the passage was put together from sentences that say different things."""

    @property
    def fit(self) -> tuple[float, int, int]:
        found = self.alignment
        figures = [n for n in found.anchors if found.claim.terms[n].quantity]
        # Content counts for most, a figure more still, and a term in its right place a little extra.
        matched = len(found.pairs | found.anchors) + len(found.anchors) + 2 * len(figures) + len(found.pairs) / 2
        return matched, -len(found.changes), -len(found.passage)


def quoting(source: Source, claim: Wording) -> Iterator[Ground]:
    """The places that have the claim's very words."""
    return (_stretch(source, claim, run) for run in islice(source.occurrences(claim.text), 3 * CANDIDATES))


def nearest(source: Source, claim: Wording) -> Ground | None:
    """The sentence most like the claim, and others only where the claim says more than it does."""
    grounds = (ground for index in source.nearest(claim.text, CANDIDATES) for ground in readings(source, claim, index))
    best = max(grounds, key=lambda ground: ground.fit, default=None)
    best = best and _run_on(source, best)
    for _ in range(MAX_SENTENCES - 1):
        if not best or not (wider := _widened(source, best)):
            break
        best = wider
    return best


def readings(source: Source, claim: Wording, index: int) -> Iterator[Ground]:
    """A sentence alone, and with its lead-ins or under its table's header."""
    sentence, family = source.sentences[index], lineage(source.sentences, index)
    top = source.sentences[family[0]]
    if is_row(sentence.text) and len(family) > 1 and not is_row(claim.text):
        scale = stated_scale(source.text[max(0, top.start - CAPTION) : top.end])
        # The bare row is no reading here, as it would let a figure stand for any column.
        if cells := read_row(top.text, sentence.text, claim, scale):
            yield Ground(tuple(family), Alignment(claim, Wording(cells)), pieced=True)
            return
    yield Ground((index,), Alignment(claim, Wording(sentence.text)))
    if len(family) > 1 and not is_row(sentence.text):
        whole = read_through([source.sentences[member].text for member in family])
        yield Ground(tuple(family), Alignment(claim, Wording(whole)))


def _run_on(source: Source, ground: Ground) -> Ground:
    """With the sentence before or after it, where the claim just carries on into that."""
    found, at = ground.alignment, ground.sentences[0]
    if len(ground.sentences) == 1 and any(not change.old for change in found.changes):
        for first in range(max(at - 1, 0), min(at + 1, len(source.sentences) - 1)):
            longer = _stretch(source, found.claim, range(first, first + 2))
            if longer.alignment.distance < found.distance and not longer.alignment.rearranged:
                return longer
    return ground


def _stretch(source: Source, claim: Wording, run: range) -> Ground:
    text = source.text[source.sentences[run[0]].start : source.sentences[run[-1]].end]
    return Ground(tuple(run), Alignment(claim, Wording(text)))


def _widened(source: Source, ground: Ground) -> Ground | None:
    """With one more sentence, if that has what the claim adds."""
    claim, missing = ground.alignment.claim, _missing(ground.alignment)
    if not missing:
        return None
    needed = _needed(source, ground, missing)
    gains = {
        reading: gain
        for index in sorted(needed.keys() - set(ground.sentences), key=lambda index: abs(index - ground.sentences[-1]))
        for reading in readings(source, claim, index)
        if (gain := len(reading.alignment.passage.content & stems_of(missing))) >= needed[index]
    }
    if not gains:
        return None
    parts = sorted([ground, max(gains, key=gains.__getitem__)], key=lambda part: part.sentences[-1])
    text = " ".join(part.alignment.passage.text for part in parts)
    sentences = sorted({index for part in parts for index in part.sentences})
    return Ground(tuple(sentences), Alignment(claim, Wording(text)), pieced=True)


def _needed(source: Source, ground: Ground, missing: list[Term]) -> dict[int, int]:
    """The sentences that may be added, and how many of the missing words each must have: any may have one by chance."""
    found, at = ground.alignment, ground.sentences[-1]
    others = source.nearest(" ".join(found.claim.written([term]) for term in missing), CANDIDATES)
    needed: dict[int, int] = {}
    if _is_own_clause(found, missing):
        parent = source.sentences[at].parent
        # An item of a list may be a single word.
        siblings = {index for index in others if parent is not None and source.sentences[index].parent == parent}
        needed = dict.fromkeys(others, 2) | dict.fromkeys(siblings, 1)
    # A sentence often leaves its subject to an earlier one, or to a heading.
    has_subject = any(term.capital and term.pause < Pause.STOP for term in found.passage.terms[: found.first])
    named = all(term.capital for term in missing) and not has_subject
    looks_back = SUBJECT_REACH if named else int(found.passage.has("pronoun"))
    for index in range(max(0, at - looks_back), at):
        if stems_of(Wording(unmarked(source.sentences[index].text)).terms[:SUBJECT_TERMS]) & stems_of(missing):
            needed[index] = 1
    return needed


def _is_own_clause(found: Alignment, missing: list[Term]) -> bool:
    """Whether an "and" or a comma sets these terms apart. If not, the claim splices two statements into a third."""
    terms = found.claim.terms
    marked = [n for n, term in enumerate(terms) if n in found.anchors or term in missing]
    seams = [terms[a + 1 : b + 1] for a, b in pairwise(marked) if (a in found.anchors) != (b in found.anchors)]
    return any(term.pause or term.key in CONJUNCTIONS for seam in seams for term in seam)


def _missing(found: Alignment) -> list[Term]:
    """What a claim adds to a passage. A word in another's place is no addition, wherever else the source has it."""
    is_loose = not found.is_close
    additions = [change for change in found.changes if is_loose or len(change.new) > SMALL or not stems_of(change.old)]
    added = (term for change in additions for term in change.new)
    return [term for term in added if term.is_content and term.stem not in found.passage.content]
