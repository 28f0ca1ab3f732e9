"""Words that an answer takes from its question only to say which document is meant.

Asked about "the rent of the shop", a model writes of the rent of the shop. The lease says just "the Rent", and leaves
the shop to its title. Such words are set aside only where the source's sentence can be about nothing else.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from domainlm.passages import Passage
from domainlm.retrieval.naming import DOCUMENT_KINDS
from domainlm.retrieval.terms import Word, terms_of, words
from domainlm.text.sentences import Span

_KINDS = DOCUMENT_KINDS.union(terms_of("guideline letter memo minutes note prospectus release statute summary will"))
# Under "Shop and Warehouse", a sentence may be about either.
_SEVERAL = re.compile(r"(?i)[,;&+]|\b(?:and|or|v|vs|versus)\b")


def without_subject(claim: str, question: str, source: Passage) -> str:
    """The claim without the question's words for what the name and the headings of `source` say that it is about."""
    labels = (label.replace("_", " ") for label in (source.document, *source.headings))
    titled = {word.term for label in labels if not _SEVERAL.search(label) for word in words(label)}
    subject = (titled & {word.term for word in words(question)}) - {""}
    for start, end in reversed(list(_restatements(words(claim), subject, words(source.text)))):
        claim = claim[:start] + claim[end:]
    return claim


def _restatements(claim: Sequence[Word], subject: set[str], source: Sequence[Word]) -> Iterator[Span]:
    for at, article in enumerate(claim):
        named = list(takewhile(lambda word: word.term in subject and not word.is_possessive, claim[at + 1 :]))
        if not named or article.text.lower() not in ("the", "this"):
            continue
        if at >= 2 and _adds_nothing(claim, at - 1, at + len(named), source):
            yield claim[at - 2].end, named[-1].end
        elif named[-1].term in _KINDS and _uses(source, "this", named[-1]):
            yield article.end, named[-1].start - 1  # "The supply agreement" for "this Agreement".


def _adds_nothing(claim: Sequence[Word], first: int, last: int, source: Sequence[Word]) -> bool:
    """Whether the phrase from `first` to `last`, such as "of the shop" or "under the lease", goes without saying."""
    is_document, claimed = claim[last].term in _KINDS, {word.term for word in claim}

    def has_another(*prepositions: str) -> bool:
        """Whether the source has such a phrase of its own, as "under the guarantee", which the claim leaves out."""
        phrases = (source[at + 1 :] for at, word in enumerate(source) if word.text.lower() in prepositions)
        return any(next((word.term for word in phrase if word.term), "") not in claimed for phrase in phrases)

    match claim[first].text.lower():
        case "under":
            return is_document and not has_another("under")
        case "in":  # "The fee in the lease is 5", and not "The fee is stated in the lease".
            is_subject = any(word.text in ("is", "are", "was", "were") for word in claim[last + 1 : last + 2])
            return is_document and is_subject and not has_another("in", "under")
        case "of":
            # A defined term means one thing throughout, but "the rent" may be that of what was last spoken of.
            uses = [at for at in _uses(source, "the", claim[first - 1]) if is_document or source[at].text.istitle()]
            before = {word.term for word in source[: min(uses, default=0)] if word.term and word.text[0].isalpha()}
            return bool(uses) and before <= claimed and not has_another("of", "for", "in", "under")
    return False


def _uses(source: Sequence[Word], article: str, word: Word) -> list[int]:
    """The places where the source has a word after this article."""
    places = (at for at in range(1, len(source)) if source[at - 1].text.lower() == article)
    return [at for at in places if word.term and source[at].term == word.term]
