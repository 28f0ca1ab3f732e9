"""Which test items a run may have met in its training text."""

from collections.abc import Iterable, Sequence

import numpy as np

from domainlm.bench.items import Item
from domainlm.corpus import inputs, words
from domainlm.types import Document

GRAM = 8
LEAST_SHARE = 0.5  # Filings and contracts share a stock phrase or two with almost any other.
_GROUP_CHARACTERS = 4_000_000


def seen_in(documents: Iterable[Document], items: Sequence[Item]) -> list[bool]:
    """For each item, whether the documents hold half of the 8-word runs of one of its parts."""
    parts = [_parts(item) for item in items]
    grams = words.split([text for texts in parts for text in texts])[0].grams(GRAM)
    sought, places = np.unique(grams.hashes, return_inverse=True)
    found = np.zeros(len(sought), bool)
    for group in inputs.group((one.text for one in documents), _GROUP_CHARACTERS, len) if len(sought) else ():
        present = words.distinct(words.split(group)[0].grams(GRAM).hashes)
        nearest = np.searchsorted(sought, present).clip(max=len(sought) - 1)
        found[nearest[sought[nearest] == present]] = True
    hits = np.bincount(grams.owners(), found[places], len(grams))
    is_seen = hits >= np.maximum(1, LEAST_SHARE * grams.counts)
    return [bool(row.any()) for row in is_seen.reshape(len(items), -1)]


def _parts(item: Item) -> tuple[str, ...]:
    """A question too short to tell by itself is still known with its choices, or with its answer."""
    answer = item.lettered.get(item.answer, item.answer)
    listed = " ".join(f"{letter} {text}" for letter, text in item.lettered.items())
    with_more = (f"{item.question} {more}" for more in (listed, " ".join(item.choices), answer))
    # The text before a window is not scored, but knowing it says that the document was seen.
    return item.question, item.context, "" if item.choices else answer, *with_more
