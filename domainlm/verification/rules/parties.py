"""Who does what to whom."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

from domainlm.verification.alignment import Change
from domainlm.verification.doers import claimed_deeds, other_doer
from domainlm.verification.rules.rule import Comparison, Fault
from domainlm.verification.source import Source
from domainlm.verification.terms import Pause, Term, Wording, stems_of

REACH = 12  # Terms. Two parties further apart than this seldom share a verb.
JOINERS = ("and", "or", "nor", "and-or")


def reversed_roles(comparison: Comparison) -> Iterator[Fault]:
    """Two names changed sides of a verb with no change of voice, or the voice changed and they did not."""
    found = comparison.alignment
    claim, anchors = found.claim, found.anchors
    for left, right in pairwise(sorted(n for n in anchors if _names(comparison.source, [claim.terms[n]]))):
        first, last = sorted((anchors[left], anchors[right]))
        ours, theirs = claim.terms[left + 1 : right + 1], found.passage.terms[first + 1 : last + 1]
        one_clause = max(len(ours), len(theirs)) <= REACH and not any(
            t.pause or t.key in JOINERS for t in ours + theirs
        )
        share_a_verb = any(first < anchors.get(n, first) < last for n in range(left + 1, right))
        turned, revoiced = anchors[left] > anchors[right], _is_passive(ours) != _is_passive(theirs)
        if one_clause and share_a_verb and turned != revoiced:
            yield _swap(claim.written([claim.terms[left]]), claim.written([claim.terms[right]]))


def replaced_parties(comparison: Comparison) -> Iterator[Fault]:
    found, passage = comparison.alignment, comparison.alignment.passage
    changes = [change for change in found.changes if change.is_small and stems_of(change.old) and stems_of(change.new)]
    if _is_passive(found.claim.terms) != _is_passive(passage.terms[found.first : found.last + 2]):
        changes = [change for change in changes if not stems_of(change.new) <= passage.content]
    for one, other in combinations(changes, 2):
        if stems_of(one.old) == stems_of(other.new) != stems_of(one.new) == stems_of(other.old):
            if not _are_listed(passage, one, other):
                yield _swap(passage.written(one.old), passage.written(other.old))
            changes = [change for change in changes if change not in (one, other)]
    for change in changes:
        old, new = _names(comparison.source, change.old), _names(comparison.source, change.new)
        if old and new and not stems_of(old) & stems_of(new):
            yield comparison.substitution("party", old, new)


def miscast_names(comparison: Comparison) -> Iterator[Fault]:
    """A name from elsewhere in the sentence does what the source says that another did, however freely it is put."""
    passage = comparison.alignment.passage
    for name, verb in claimed_deeds(comparison.alignment.claim):
        if doer := other_doer(passage, verb, name, comparison.source.defined_terms):
            yield Fault("contradicted", "party", f"it says '{name}' where the source says '{doer}'")


def invented_names(comparison: Comparison) -> Iterator[Fault]:
    found = comparison.alignment
    known = found.passage.content | comparison.question.content
    for term in found.added:
        name = found.claim.written([term])
        if (
            term.capital
            and term.pause < Pause.STOP
            and term.stem not in known
            and not comparison.source.nearest(name, 1)
        ):
            yield Fault("unsupported", "party", f"the source never names '{name}'")


def _is_passive(terms: Sequence[Term]) -> bool:
    return any(term.key == "by" for term in terms)


def _are_listed(passage: Wording, one: Change, other: Change) -> bool:
    """Whether two things are items of one list, so that their order is free."""
    first, second = sorted((one, other), key=lambda change: change.at)
    between = passage.terms[first.at + len(first.old) : second.at]
    # In "the Buyer's agents and the Seller's agents" the items share a word.
    shared = passage.stems[second.at + len(second.old) :][:1]
    others = [term for term in between if term.key not in JOINERS]
    return len(others) < max(len(between), 1) and all(term.pause or term.stem in shared for term in others)


def _names(source: Source, terms: Sequence[Term]) -> list[Term]:
    """A capital at the start of a sentence shows nothing, unless the word has one elsewhere too."""
    return [term for term in terms if term.capital and (term.pause < Pause.STOP or term.key in source.names)]


def _swap(one: str, other: str) -> Fault:
    return Fault("contradicted", "party", f"'{one}' and '{other}' have changed places")
