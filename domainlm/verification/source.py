"""A source, indexed so that the sentences behind a claim are found without reading all of it again."""

import math
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate

from domainlm.verification.defined_terms import DefinedTerms
from domainlm.verification.lexicon import KINDS, stem
from domainlm.verification.sentences import sentences_of
from domainlm.verification.words import words_of

POSTINGS_READ = 20_000  # For one claim, rarest words first. The common ones would not change the order.

# "Within how many days" says what sort of answer is wanted, and nothing of where in the source it is.
_NO_SUBJECT = {"the", "a", "an", "", *map(stem, ("within", "many", "much"))}
_MID_SENTENCE_CAPITAL = re.compile(r"(?<=[a-z,]\s)[\"“]?([A-Z][\w]+)")


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        self.sentences = sentences_of(text)
        # Every word has a space on each side, so that `find` matches only whole ones.
        self._lines = [" ".join([*words_of(sentence.text), ""]) for sentence in self.sentences]
        self._words = "".join([" ", *self._lines])
        self._starts = [0, *accumulate(map(len, self._lines))]

    def occurrences(self, quotation: str) -> Iterator[range]:
        """The sentences that each occurrence of these very words runs through."""
        needle = " ".join(["", *words_of(quotation), ""])
        at = self._words.find(needle) if needle.strip() else -1
        while at >= 0:
            yield range(bisect(self._starts, at) - 1, bisect(self._starts, at + len(needle) - 2))
            at = self._words.find(needle, max(at + 1, self._starts[bisect(self._starts, at)]))

    def says(self, quotation: str) -> bool:
        return next(self.occurrences(quotation), None) is not None

    def nearest(self, text: str, count: int) -> list[int]:
        """The sentences that have most of a text's rarer words; of equals, the shorter."""
        scores: dict[int, float] = defaultdict(float)
        budget = POSTINGS_READ
        for word in sorted(_stems(words_of(text)) & self._postings.keys(), key=lambda w: (len(self._postings[w]), w)):
            weight = self._weight(word)
            for index in self._postings[word][: max(budget, 0)]:
                scores[index] += weight
            budget -= len(self._postings[word])
        return sorted(scores, key=lambda index: (-scores[index], len(self._lines[index])))[:count]

    def overlap(self, text: str, indices: Iterable[int]) -> float:
        """The weight of the words that a text shares with these sentences."""
        theirs = _stems(word for index in indices for word in self._lines[index].split())
        return sum(map(self._weight, sorted(_stems(words_of(text)) & theirs)))

    @cached_property
    def names(self) -> set[str]:
        """The words that have a capital in the middle of a sentence, and more often than not."""
        capitals = Counter(word.casefold() for word in _MID_SENTENCE_CAPITAL.findall(self.text))
        plain = Counter(re.findall(r"\b[a-z]\w+", self.text))
        return {word for word, count in capitals.items() if count >= plain[word]}

    @cached_property
    def defined_terms(self) -> DefinedTerms:
        return DefinedTerms(self.text)

    @cached_property
    def _postings(self) -> dict[str, list[int]]:
        postings = defaultdict(list)
        for index, line in enumerate(self._lines):
            for word in _stems(line.split()):
                postings[word].append(index)
        return dict(postings)

    def _weight(self, word: str) -> float:
        return math.log(1 + len(self.sentences) / len(self._postings[word]))


def _stems(words: Iterable[str]) -> set[str]:
    return {stem(word.lstrip("$€£¥")) for word in words if word not in KINDS} - _NO_SUBJECT
