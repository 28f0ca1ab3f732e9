"""Figures, units and dates must be the source's, and stand where they do there."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from domainlm.verification.alignment import Alignment
from domainlm.verification.lexicon import FALLS
from domainlm.verification.rivals import means_the_whole, part_of, sort_of
from domainlm.verification.rules.rule import Comparison, Fault
from domainlm.verification.terms import Term, Wording, of_kind, stems_of
from domainlm.verification.verdicts import Check

ROUGHLY = ("approximately", "about", "around", "almost")
IDIOMS = ("one", "once", "first")  # "One of the parties" counts nothing.
PRECISE_DIGITS = 3  # "$383.3 billion" needs no "about" to stand for "$383,285 million".


def altered_figures(comparison: Comparison) -> Iterator[Fault]:
    claim, passage = comparison.alignment.claim, comparison.alignment.passage
    for change in comparison.alignment.changes:
        rivals = of_kind(change.old, "figure", "date")
        for term in of_kind(change.new, "figure", "date"):
            if any(states(claim, term, rival) for rival in rivals):
                continue
            alike = [rival for rival in rivals if rival.unit == term.unit]
            elsewhere = any(states(claim, term, other) for other in passage.terms)
            if (alike and change.is_small) or (rivals and not elsewhere):
                rival = (alike or rivals)[0]
                yield comparison.substitution(_check(term, rival), [rival], [term])
            elif not elsewhere and (written := claim.written([term])).lower() not in IDIOMS:
                check: Check = "date" if term.kind == "date" else "figure"
                yield Fault("unsupported", check, f"'{written}' is not in what the source says on this")


def reordered_figures(comparison: Comparison) -> Iterator[Fault]:
    """Figures side by side, as in a row or before "respectively", mean what their order says."""
    found = comparison.alignment
    for (n, m), (next_n, next_m) in pairwise(found.anchors.items()):
        one, other = found.claim.terms[n], found.claim.terms[next_n]
        alike = one.quantity and other.quantity and one.unit == other.unit and one.key != other.key
        between = [*found.claim.terms[n + 1 : next_n], *found.passage.terms[next_m + 1 : m]]
        if alike and next_m < m and not stems_of(between) and not found.rearranged:
            yield comparison.substitution("figure", found.passage.terms[next_m : m + 1], [one, other])


def whole_for_part(comparison: Comparison) -> Iterator[Fault]:
    """What holds for "two of 26" does not hold for 26."""
    found = comparison.alignment
    for m in () if means_the_whole(found.claim) else found.anchors.values():
        part = sort_of(found.passage, m) == "count" and part_of(found.passage, m)
        if part and part.key not in found.claim.stems:
            yield comparison.substitution("figure", [part, found.passage.terms[m]], [found.passage.terms[m]])


def states(claim: Wording, term: Term, given: Term) -> bool:
    """Whether a term in a claim is a fair way to give one in the source."""
    ours, theirs = term.quantity, given.quantity
    if term.key == given.key or not (ours and theirs):
        return term.key == given.key
    if theirs.number < 0 < ours.number and FALLS & claim.content:
        theirs = replace(theirs, number=-theirs.number)
    at = claim.terms.index(term)
    written, exact = ours.number.as_tuple(), theirs.number.as_tuple()
    rescaled = len(written.digits) >= PRECISE_DIGITS and int(written.exponent) > max(int(exact.exponent) + 1, 0)
    may_round = rescaled or (at > 0 and claim.terms[at - 1].key in ROUGHLY)
    return ours.agrees_with(theirs) or (may_round and ours.rounds(theirs))


def with_source_figures(found: Alignment) -> Alignment:
    """The claim with its figures as the passage writes them, since a model cannot round or convert."""
    claim, text = found.claim, found.claim.text
    figures = [term for term in found.passage.terms if term.quantity]
    for term in reversed([term for term in claim.terms if term.quantity]):
        fair = [figure for figure in figures if figure.unit == term.unit and states(claim, term, figure)]
        given = [figure for figure in fair if figure.key == term.key] or fair
        if given:
            text = text[: term.start] + found.passage.written(given[:1]) + text[term.end :]
    return found if text == claim.text else Alignment(Wording(text), found.passage)


def _check(term: Term, rival: Term) -> Check:
    if "date" in (term.kind, rival.kind):
        return "date"
    return "unit" if term.quantity and rival.quantity and term.quantity.number == rival.quantity.number else "figure"
