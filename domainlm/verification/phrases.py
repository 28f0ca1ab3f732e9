"""Answers too short to assert anything, such as "30 days". They must stand where the source speaks of the question."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from domainlm.text.sentences import is_row
from domainlm.verification.alignment import Alignment
from domainlm.verification.grounding import CANDIDATES, Ground, readings
from domainlm.verification.rules import Comparison, Fault
from domainlm.verification.rules.figures import states
from domainlm.verification.sentences import lineage
from domainlm.verification.source import Source
from domainlm.verification.terms import Pause, Term, Wording, of_kind

LONGEST_PHRASE = 6  # Terms.

_YEAR = re.compile(r"1[5-9]\d\d|20\d\d")


class Place(NamedTuple):
    ground: Ground
    score: float
    """From 0.5 to 1: how much of the question is there, against the most that is anywhere."""
    fault: Fault | None


def is_phrase(claim: Wording, question: Wording) -> bool:
    return bool(question) and len(claim) <= LONGEST_PHRASE and not claim.has("modal", "auxiliary")


def locate(source: Source, phrase: Wording, question: Wording, quoted: Sequence[Ground]) -> Place | None:
    def bearing(ground: Ground) -> float:
        last = ground.sentences[-1]
        previous = [last - 1] if last and ground.alignment.passage.has("pronoun") else []
        return source.overlap(question.text, [*previous, *lineage(source.sentences, last), *ground.sentences])

    # The question picks a table's column, and the phrase is then looked for in that cell.
    indices = source.nearest(question.text, CANDIDATES) + source.nearest(f"{question.text} {phrase.text}", CANDIDATES)
    indices += [place.sentences[0] for place in quoted]
    grounds = [
        Ground(reading.sentences, Alignment(phrase, reading.alignment.passage))
        for index in dict.fromkeys(indices)
        for reading in readings(source, question, index)
    ]
    holding = [ground for ground in grounds if _holds(ground.alignment.passage, phrase)]
    if not holding and not quoted:
        return None
    ground, best = max(holding or quoted, key=bearing), max(grounds, key=bearing)
    relevance = bearing(ground) / (bearing(best) or 1)
    if (relevance < 1 or not holding) and (rival := _rival(phrase, best.alignment.passage, question)):
        fault = Comparison(best.alignment, source, question).substitution("figure", [rival], phrase.terms)
        return Place(best, 0, fault)
    if holding:
        return Place(ground, round((1 + min(relevance, 1)) / 2, 4), _fault(ground.alignment, question, relevance))
    # The words are there, but in another column, or as part of something else: "5 mg" of "5 mg/kg".
    elsewhere = Fault("unsupported", "relevance", "it is not under the heading that the question names")
    return Place(ground, 0, elsewhere) if is_row(source.sentences[ground.sentences[-1]].text) else None


def _holds(passage: Wording, phrase: Wording) -> bool:
    starts = range(len(passage) - len(phrase) + 1)
    return any(all(states(phrase, term, passage.terms[m]) for m, term in enumerate(phrase.terms, at)) for at in starts)


def _rival(phrase: Wording, passage: Wording, question: Wording) -> Term | None:
    """Another figure of the same sort, which the question did not give."""
    sorts = set(map(_sort, phrase.terms)) - {None}
    rivals = (term for term in passage.terms if _sort(term) in sorts)
    return next((term for term in rivals if term.stem not in question.content | phrase.content), None)


def _sort(term: Term) -> str | None:
    return "year" if _YEAR.fullmatch(term.key) else term.unit or None


def _fault(found: Alignment, question: Wording, relevance: float) -> Fault | None:
    phrase_start = found.passage.clause_start(found.first, Pause.COMMA)
    if of_kind(found.passage.terms[phrase_start : found.first][-1:], "negation") and not question.has("negation"):
        words = found.passage.written(found.passage.terms[found.first - 1 : found.last + 1])
        return Fault("contradicted", "negation", f"the source says '{words}'")
    if found.claim.content <= question.content and not {"or", "and", "between"} & set(question.stems):
        return Fault("unsupported", "relevance", "it only repeats words of the question")
    return None if relevance else Fault("unsupported", "relevance", "the source has these words, but on another matter")
