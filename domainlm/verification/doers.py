"""Who does what a verb says, where a name stands right beside it. Found without a parser, so often unknown."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from domainlm.verification.defined_terms import DefinedTerms
from domainlm.verification.terms import Term, Wording, stems_of

_DOES = r"(?:(?:must|shall|may|will|can|should|would|could|has|have|had) )*(?P<verb>[a-z]+)\b(?! by\b)"
_THE_ONE_THAT = r"(?i:(?:the name of )?the (?:[\w-]+ ){1,2}(?:that|which|who) )"
_WHICH_ONE = r"(?:which|what) (?!(?:is|are|was|were) )[a-z]+ "
_ASKS_WHO = re.compile(rf"(?i:(?:who|what) (?:is|was) {_THE_ONE_THAT}|who |{_WHICH_ONE}){_DOES}")
_SAYS_WHO = re.compile(rf"{_THE_ONE_THAT}{_DOES}.*? (?:is|was) (?:the )?(?=[A-Z])")
_BE = ("is", "are", "am", "was", "were", "be", "been", "being")
_WITHIN_NAMES = ("and", "or", "and-or", "of")
_PREPOSITIONS = ("to", "in", "on", "at", "by", "for", "from", "with", "as", "into", "about", "under", "between", "of")


def asked_deed(question: Wording) -> Term | None:
    """The verb of "Who signed it?" or "Which company signed it?"."""
    return _verb(question, _ASKS_WHO.match(question.text))


def claimed_deeds(claim: Wording) -> Iterator[tuple[str, Term]]:
    """Each name with its verb, as in "Acme signed it" and "The company that signed it is Acme"."""
    if (cleft := _SAYS_WHO.match(claim.text)) and (verb := _verb(claim, cleft)):
        yield claim.written(_name([term for term in claim.terms if term.start >= cleft.end()])), verb
    for at, term in enumerate(claim.terms):
        if name := _doer(claim, at):
            yield claim.written(name), term


def other_doer(passage: Wording, verb: Term, named: str, defined: DefinedTerms) -> str:
    """Whom the passage gives a deed to, if it speaks of the one `named` too and never gives it to them."""
    name = Wording(f"{named} {defined.applied_to(named)}").content
    doers = [_doer(passage, at) for at, stem in enumerate(passage.stems) if stem == verb.stem]
    is_other = doers and all(doer and not name & stems_of(doer) for doer in doers)
    return passage.written(doers[0]) if is_other and name & passage.content else ""


def _verb(wording: Wording, found: re.Match[str] | None) -> Term | None:
    places = (at for at, term in enumerate(wording.terms) if found and term.start == found.start("verb"))
    return next((wording.terms[at] for at in places if _is_verb(wording, at)), None)


def _is_verb(wording: Wording, at: int) -> bool:
    """By its ending, an irregular form such as "paid", or a modal before it. A plural passes for one too."""
    term = wording.terms[at]
    is_inflected = term.key.endswith(("ed", "s")) or not term.key.startswith(term.stem[:-1])
    return term.kind == "word" and not term.capital and (is_inflected or bool(_helpers(wording, at)))


def _helpers(wording: Wording, at: int) -> list[Term]:
    """The "shall not" of "shall not pay", backwards."""
    return list(takewhile(lambda term: term.kind in ("modal", "auxiliary", "negation"), reversed(wording.terms[:at])))


def _doer(wording: Wording, at: int) -> list[Term]:
    if not _is_verb(wording, at):
        return []
    if wording.stems[at + 1 : at + 2] == ["by"]:
        name = _name(wording.terms[at + 2 :])
        after = wording.terms[at + 2 + len(name) :][:1]
        # "By American singer Lee" does not name an American.
        return [] if any(term.kind == "word" and not term.pause for term in after) else name
    helpers = _helpers(wording, at)
    return [] if any(term.key in _BE for term in helpers) else _subject(wording, at - len(helpers))


def _subject(wording: Wording, end: int) -> list[Term]:
    """The name that ends before the term `end`, or before its "who"."""
    terms = wording.terms
    if not end or terms[end].pause or wording.text[terms[end - 1].end : terms[end].start].strip(" ."):
        return []
    if terms[end - 1].key in ("who", "which") and terms[end - 1].pause:
        return _name(terms[: end - 1][::-1])[::-1]
    name = _name(terms[:end][::-1])[::-1]
    if not name or name[0].pause:
        return [] if name and name[-1].key.endswith("ly") else name  # "Originally released" names nobody.
    # In "a film by Lee won", Lee did not.
    return [] if terms[end - len(name) - 1].key in _PREPOSITIONS else name


def _name(terms: Sequence[Term]) -> list[Term]:
    """The name that these terms open with, and any that are joined to it."""
    run = list(takewhile(lambda term: term.capital or term.key in _WITHIN_NAMES, terms))
    while run and not run[-1].capital:
        run.pop()
    return run if run and run[0].capital else []
