"""A question taken apart: the documents and sections that it names, and what it asks of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from domainlm.errors import InputError
from domainlm.retrieval.aliases import IN_FIRST_LINE, IN_PASSING
from domainlm.retrieval.naming import Names, Naming
from domainlm.retrieval.terms import Word, terms, words
from domainlm.retrieval.vectors import Vectors
from domainlm.text.labels import citations

MAX_QUESTION = 10_000  # Characters.
MAX_SECTIONS = 8
PAIR_WEIGHT = 0.3
# Within the document that it names, a name mostly finds the preamble and the signatures.
NAME_DISCOUNT = 0.9


@dataclass(frozen=True)
class Query:
    question: str
    words: list[Word]
    naming: Naming
    sections: list[str]
    """The keys of those that it cites."""
    subject: str
    """The question without the words that name a document."""
    terms: dict[str, float]
    """With their weights."""
    vector: Vectors


def check_question(question: str) -> None:
    if len(question) > MAX_QUESTION:
        raise InputError(
            f"The question has {len(question):,} characters, and {MAX_QUESTION:,} is the limit. Shorten it."
        )
    if not words(question):
        raise InputError("The question is empty. Ask something in words.")


def parse(question: str, names: Names, embed: Callable[[Sequence[str]], Vectors]) -> Query:
    asked = words(question)
    naming = names.find(question, asked)
    rest = [word for place, word in enumerate(asked) if place not in naming.places]
    # A proper noun that is not the document's own name may well be what is asked about.
    is_own_name = np.clip((naming.standing - IN_PASSING) / (IN_FIRST_LINE - IN_PASSING), 0, 1) ** 2
    discount = float(NAME_DISCOUNT * naming.confidence * is_own_name) if any(word.term for word in rest) else 0
    weights: dict[str, float] = {}
    for term, first, last in terms([word.text for word in asked]):
        is_naming = first in naming.places or last in naming.places
        weight = (1 if first == last else PAIR_WEIGHT) * (1 - discount * is_naming)
        weights[term] = max(weight, weights.get(term, 0))
    subject = question
    if discount:
        subject = question[: asked[min(naming.places)].start] + question[asked[max(naming.places)].end :]
        vector = np.array([1 - discount, discount], np.float32) @ embed([question, subject])
    else:
        vector = embed([question])[0]
    sections = list(dict.fromkeys(citation.key for citation in citations(question)))[:MAX_SECTIONS]
    return Query(question, asked, naming, sections, subject, weights, vector / (np.linalg.norm(vector) or 1))
