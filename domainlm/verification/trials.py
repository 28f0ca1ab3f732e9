"""What to ask the entailment model about a claim in which the rules found no fault.

Shown two long sentences that differ in one word, the model often says that they agree. So where a claim follows its
source closely, each change is tried alone: with a few words on each side, and with none.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from domainlm.verification.alignment import SMALL, Alignment, Change
from domainlm.verification.lexicon import stem
from domainlm.verification.terms import Pause, Wording, of_kind, stems_of

CONTEXT = 5  # Terms on each side of a change.
MOST_CHANGES = 3
LONGEST_PREMISE = 120  # Terms. Beyond that, the clauses that the claim does not touch are left out.

_KIND = re.compile(r"\b([A-Z][\w-]*)(?:,| is| was) (an? ([a-z]+))(?=[.,;]| (?:in|of|that|which|with|from|for)\b)")


@dataclass(frozen=True)
class Trial:
    premise: str
    hypothesis: str
    doubt: str
    """What to say if it fails."""


def trials(found: Alignment, pieced: bool) -> list[Trial]:
    """Nothing, if the claim only says the passage again. A `pieced` passage is several sentences."""
    changes = [change for change in found.changes if not _drops_an_aside(found.passage, change)]
    close = len(changes) <= (MOST_CHANGES if found.is_close else 1) and bool(found.pairs)
    edits = [change for change in changes if _is_local(change)] if close and not (pieced or _shuffled(found)) else []
    asked = [trial for change in edits for trial in _alone(found, change)]
    if len(edits) < len(changes) or found.rearranged:
        asked.append(Trial(_premise(found), found.claim.text, "it may not follow from the source"))
    return [*asked, *_kinds(found)] if asked else []


def _kinds(found: Alignment) -> Iterator[Trial]:
    """Among many words that are the source's, the model overlooks one that says what a name is."""
    for name, kind, noun in _KIND.findall(found.claim.text):
        if stem(noun) not in found.passage.content and Wording(name).content:
            yield Trial(_premise(found), f"{name} is {kind}.", f"the source may not mean that {name} is {kind}")


def _drops_an_aside(passage: Wording, change: Change) -> bool:
    """Whether all that is gone is a bracket that defines a term or points elsewhere, as "(Fig. 2)"."""
    if change.new or of_kind(change.old, "negation"):
        return False
    before, after = passage.text[: change.old[0].start], passage.text[change.old[-1].end :]
    bracketed = before.rfind("(") > before.rfind(")") and bool(re.match(r"\W{0,3}\)", after))
    labels = all(
        term.capital or term.kind == "figure" or term.key == "see" or len(term.key) == 1 for term in change.old
    )
    return bracketed and (labels or before.endswith(('"', "“")))


def _is_local(change: Change) -> bool:
    """Whether a change is small enough to try alone. A few words may stand for a longer phrase."""
    return change.is_small or (0 < len(change.new) <= SMALL and len(change.old) <= 2 * SMALL)


def _shuffled(found: Alignment) -> bool:
    """A word that only moved reads as one dropped and one added, and neither change makes sense alone."""
    return not found.anchors.keys() <= found.pairs.keys()


def _alone(found: Alignment, change: Change) -> Iterator[Trial]:
    passage, end = found.passage, change.at + len(change.old)
    before = passage.written(passage.terms[max(0, change.at - CONTEXT) : change.at])
    after = passage.written(passage.terms[end : end + CONTEXT])
    old, new = passage.written(change.old), found.claim.written(change.new)
    theirs, ours = (" ".join(filter(None, [before, words, after])) for words in (old, new))
    doubt = f"'{new}' may not mean '{old}'" if old and new else f"it {'adds' if new else 'leaves out'} '{new or old}'"
    yield Trial(theirs, ours, doubt)
    if not stems_of(change.old) or of_kind(change.new, "pronoun"):
        return
    # A wider word follows from a narrower one, but in a rule it forbids or allows more. So both must follow.
    # Under "without" it is the other way round: what needs written consent needs consent.
    binds = passage.has("modal", "negation", "condition") and "without" not in before.split()
    one_for_one = len(stems_of(change.old)) == len(stems_of(change.new))
    if one_for_one or binds or len(found.changes) == len(change.old) == 1:
        yield Trial(ours, theirs, doubt)
    if of_kind(change.old, "word") and of_kind(change.new, "word") and (one_for_one or len(found.changes) == 1):
        yield from (Trial(old, new, doubt), Trial(new, old, doubt))


def _premise(found: Alignment) -> str:
    passage = found.passage
    if len(passage) <= LONGEST_PREMISE:
        return passage.text
    used = [found.first, found.last, *found.anchors.values()]
    start, end = passage.clause_start(min(used), Pause.COMMA), passage.clause_end(max(used), Pause.COMMA)
    return passage.written(passage.terms[start:end])
