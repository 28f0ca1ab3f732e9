"""Conditions, limits and hedges: the "if", "only" and "allegedly" without which a sentence says more."""

from collections.abc import Iterator
from itertools import takewhile

from domainlm.verification.alignment import Alignment
from domainlm.verification.rivals import sort_of
from domainlm.verification.rules.rule import Comparison, Fault
from domainlm.verification.terms import Pause, of_kind, stems_of

LONGEST_SHOWN = 9  # Terms of a qualifier.
RESTRICTING = ("who", "whose", "with")
TRAILING_LIMITS = ("only", "or-more", "or-less")


def lost_qualifiers(comparison: Comparison) -> Iterator[Fault]:
    found = comparison.alignment
    for m in _left_out(found):
        first, *rest = found.passage.terms[m : m + LONGEST_SHOWN]
        rest = list(takewhile(lambda term: not term.pause, rest))
        # The claim may put a condition in other words, or the question may have set it already.
        subject = stems_of(rest) if first.kind not in ("limit", "hedge", "figure") else set()
        is_asked = subject and 2 * len(subject & comparison.question.content) >= len(subject)
        is_restated = subject & stems_of(found.added) or (first.kind != "link" and of_kind(found.added, first.kind))
        if not (is_asked or is_restated):
            yield Fault("unsupported", "qualifier", f"it leaves out '{found.passage.written([first, *rest])}'")


def added_limits(comparison: Comparison) -> Iterator[Fault]:
    found = comparison.alignment
    if not any(change.old for change in found.changes):
        for term in of_kind(found.added, "limit", "hedge"):
            yield Fault("unsupported", "qualifier", f"it adds '{found.claim.written([term])}'")


def _left_out(found: Alignment) -> Iterator[int]:
    """The qualifiers that the claim lacks, and that stand where they bear on what it does take from the passage."""
    passage, paired = found.passage, set(found.pairs.values())
    replaced = {term for change in found.changes if change.new for term in change.old}
    phrase = passage.clause_start(found.first, Pause.COMMA)
    clause = range(passage.clause_start(found.first, Pause.STOP), found.first)
    # A clause opens after its number or letter.
    opening = next((m for m in clause if passage.stems[m].isalpha() and len(passage.stems[m]) > 1), clause.start)
    for m, term in enumerate(passage.terms):
        follows = m - 1 in paired and term.pause < Pause.STOP
        precedes = m + 1 in paired and not passage.terms[m + 1].pause
        match term.kind:
            case "condition":
                opens = m in clause and (precedes or m in (clause.start, opening, phrase))
                bears = follows or opens
            case "negation":
                bears = follows and term.key == "without" and found.claim.has("negation")
            case "link":
                # "Patients who are stable may stop" does not say that patients may.
                is_subject = any(passage.terms[later].kind == "modal" and later > m for later in paired)
                bears = follows and not term.pause and term.key in RESTRICTING and m + 1 not in paired and is_subject
            case "limit":
                bears = precedes or (follows and not term.pause and term.key in TRAILING_LIMITS)
            case "figure":
                # "10% of patients had a rash" does not say that patients had one.
                is_share = sort_of(passage, m) in ("count", "percent") and passage.stems[m + 1 : m + 2] == ["of"]
                bears = is_share and found.first == m + 2 and not passage.terms[m + 2].quantity
            case _:
                bears = term.kind == "hedge" and (precedes or phrase <= m < found.first)
        if bears and m not in paired and term not in replaced:
            yield m
