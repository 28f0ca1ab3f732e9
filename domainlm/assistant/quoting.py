"""An answer with no model: the sentences that come nearest to the question, word for word."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from domainlm.assistant.evidence import in_reading_order, lead_ins, strongest
from domainlm.passages import Passage
from domainlm.retrieval.index import Index, Retrieval
from domainlm.retrieval.ranking import fuse
from domainlm.retrieval.terms import terms_of
from domainlm.text.outline import is_heading

MAX_QUOTED = 3  # Sentences, apart from their lead-ins and lists.
MAX_LAG = 0.25  # Behind the best sentence, in its own relevance plus its passage's score.
MAX_CHARACTERS = 1_500  # No further sentence is begun after this many.
KEYWORD_SHARE = 0.35  # Less than for passages, as one sentence seldom has the question's very words.

Key = tuple[str, str, int]

_QUALIFIES = re.compile(r"(?i)(?:however|but|notwithstanding|provided|except|unless|save|this does not)\b")


def quote(index: Index, found: Retrieval) -> list[Passage]:
    """The best sentences: those of the best one's passage first, and each passage's in the order in which they read."""
    read: dict[Key, Passage] = {}
    homes: dict[Key, Passage] = {}
    for passage in strongest(found.passages)[::-1]:
        for sentence in index.sentences(passage):
            read[_key(sentence)], homes[_key(sentence)] = replace(sentence, score=passage.score), passage
    candidates = [one for one in read.values() if not is_heading(one.text)] or list(read.values())
    candidates = _in_cited_sections(index, found, candidates) or candidates
    scores = _scores(index, found, candidates)
    groups: dict[Passage, list[Passage]] = {}
    quoted: set[Key] = set()
    length = 0
    for place in np.argsort(-scores, kind="stable")[:MAX_QUOTED].tolist():
        if scores[place] < scores.max() - MAX_LAG or length > MAX_CHARACTERS:
            break
        group = groups.setdefault(homes[_key(candidates[place])], [])
        for one in _in_context(candidates[place], list(read.values())):
            if _key(one) not in quoted:
                quoted.add(_key(one))
                length += len(one.text)
                group.append(replace(one, score=round(float(scores[place]), 4), related=(), relation=None))
    return [one for group in groups.values() for one in in_reading_order(index, group)]


def _in_context(sentence: Passage, others: Sequence[Passage]) -> list[Passage]:
    """A sentence with its lead-ins, the list that it leads in to, and any "however" after it."""
    items = [one for one in others if _key(sentence) in map(_key, lead_ins(one))]
    exceptions = [one for one in others if _follows(one, sentence) and _QUALIFIES.match(one.text)]
    return [*lead_ins(sentence), sentence, *items, *exceptions]


def _in_cited_sections(index: Index, found: Retrieval, sentences: Sequence[Passage]) -> list[Passage]:
    catalogue = index.stored.catalogue
    cited = [section for key in found.query.sections for section in catalogue.sections(key)]
    return [
        one
        for one in sentences
        for number in [catalogue.number(one.document, one.source)]
        if any(section.document == number and section.start <= one.start < section.end for section in cited)
    ]


def _follows(sentence: Passage, other: Passage) -> bool:
    return _key(sentence)[:2] == _key(other)[:2] and 0 <= sentence.start - other.end <= 4


def _scores(index: Index, found: Retrieval, sentences: Sequence[Passage]) -> np.ndarray:
    query = found.query
    # An item says little without its lead-in, and a row nothing without its header.
    texts = [
        " ".join([*one.headings[-1:], *(lead.text[:300] for lead in lead_ins(one)[-1:]), one.text]) for one in sentences
    ]
    rarities = {term: index.stored.keywords.rarity(term) for term in query.terms}
    shared = [query.terms.keys() & terms_of(text) for text in texts]
    keywords = np.array([sum(query.terms[term] * rarities[term] for term in sorted(one)) for one in shared], np.float32)
    similarities = index.embedder.embed(texts, "document") @ query.vector
    relevance = fuse(keywords, similarities, index.embedder.floor, KEYWORD_SHARE)
    return relevance + np.array([one.score for one in sentences], np.float32)


def _key(passage: Passage) -> Key:
    return passage.source, passage.document, passage.start
