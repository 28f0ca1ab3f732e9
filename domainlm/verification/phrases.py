"""Answers too short to assert anything, such as "30 days". They must stand where the source speaks of the question."""

from collections.abc import Sequence
from typing import NamedTuple

from domainlm.text.sentences import is_row
from domainlm.verification.alignment import Alignment
from domainlm.verification.doers import asked_deed, other_doer
from domainlm.verification.grounding import CANDIDATES, Ground, readings
from domainlm.verification.rivals import asks_how_many, likelier_figure, sort_of
from domainlm.verification.rules import Comparison, Fault
from domainlm.verification.rules.figures import states
from domainlm.verification.sentences import lineage
from domainlm.verification.source import Source
from domainlm.verification.terms import Pause, Term, Wording, of_kind

LONGEST_PHRASE = 6  # Terms.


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
    holding = [ground for ground in grounds if _places(ground.alignment.passage, phrase)]
    if not holding and not quoted:
        return None
    ground, best = max(holding or quoted, key=bearing), max(grounds, key=bearing)
    relevance = bearing(ground) / (bearing(best) or 1)
    if (relevance < 1 or not holding) and (rival := _rival(phrase, best.alignment.passage, question)):
        fault = Comparison(best.alignment, source, question).substitution("figure", [rival], phrase.terms)
        return Place(best, 0, fault)
    # Of two places that bear on the question alike, one may show that the words answer another question.
    for equal in (one for one in holding if bearing(one) == bearing(ground)):
        if miscast := _miscast(source, equal.alignment.passage, phrase, question):
            return Place(equal, 0, miscast)
    if holding:
        return Place(ground, round((1 + min(relevance, 1)) / 2, 4), _fault(ground.alignment, question, relevance))
    # The words are there, but in another column, or as part of something else: "5 mg" of "5 mg/kg".
    elsewhere = Fault("unsupported", "relevance", "it is not under the heading that the question names")
    return Place(ground, 0, elsewhere) if is_row(source.sentences[ground.sentences[-1]].text) else None


def _places(passage: Wording, phrase: Wording) -> list[int]:
    starts = range(len(passage) - len(phrase) + 1)
    return [at for at in starts if all(states(phrase, t, passage.terms[m]) for m, t in enumerate(phrase.terms, at))]


def _figures(phrase: Wording, question: Wording) -> dict[int, str]:
    """The sort of each, by its place. The number in "10 Downing Street" counts nothing."""
    counts = len(phrase) == 1 or asks_how_many(question)
    return {at: sort for at in range(len(phrase)) if (sort := sort_of(phrase, at)) and (counts or sort != "count")}


def _rival(phrase: Wording, passage: Wording, question: Wording) -> Term | None:
    """Another figure of the same sort, which the question did not give."""
    sorts = set(_figures(phrase, question).values())
    rivals = (term for at, term in enumerate(passage.terms) if sort_of(passage, at) in sorts)
    return next((term for term in rivals if term.stem not in question.content | phrase.content), None)


def _miscast(source: Source, passage: Wording, phrase: Wording, question: Wording) -> Fault | None:
    """The passage has the phrase, but gives the role that is asked about to another figure or name."""
    if (deed := asked_deed(question)) and (doer := other_doer(passage, deed, phrase.text, source.defined_terms)):
        return Fault("unsupported", "party", f"the source says that of '{doer}'")
    if len(figures := list(_figures(phrase, question))) == 1:
        rivals = [likelier_figure(passage, start + figures[0], question) for start in _places(passage, phrase)]
        if all(rivals) and (rival := rivals[0]):
            return Fault("unsupported", "figure", f"the question seems to ask for '{passage.written([rival])}'")
    return None


def _fault(found: Alignment, question: Wording, relevance: float) -> Fault | None:
    phrase_start = found.passage.clause_start(found.first, Pause.COMMA)
    if of_kind(found.passage.terms[phrase_start : found.first][-1:], "negation") and not question.has("negation"):
        words = found.passage.written(found.passage.terms[found.first - 1 : found.last + 1])
        return Fault("contradicted", "negation", f"the source says '{words}'")
    if found.claim.content <= question.content and not {"or", "and", "between"} & set(question.stems):
        return Fault("unsupported", "relevance", "it only repeats words of the question")
    return None if relevance else Fault("unsupported", "relevance", "the source has these words, but on another matter")
