"""Which items are the test, and which are examples."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from domainlm.bench.items import Item

MANY_CHANGES = 20


def is_sorted(items: Sequence[Item]) -> bool:
    """Whether the answers come in runs: one for each, or under half as many as a shuffle would give."""
    counts = Counter(item.answer for item in items)
    changes = sum(first.answer != second.answer for first, second in pairwise(items))
    by_chance = len(items) - sum(count * count for count in counts.values()) / max(len(items), 1)
    return changes < len(counts) or (by_chance >= MANY_CHANGES and changes < by_chance / 2)


def first(items: Sequence[Item], count: int | None, by_label: bool) -> list[Item]:
    """The first items, in their order. If `by_label` and they are sorted, the first of each label, in proportion."""
    if count is None or not (by_label and is_sorted(items)):
        return list(items[:count])
    return [items[place] for place in sorted(_across_labels(items)[:count])]


def spare(items: Sequence[Item], count: int, by_label: bool) -> list[Item]:
    """About `count` items that a limit would reach last, in whole clusters. At least half of the items stay."""
    order = _across_labels(items) if by_label and is_sorted(items) else range(len(items))
    sizes = Counter(items[place].cluster for place in reversed(order))
    taken, total = set(), 0
    for cluster, size in sizes.items():
        if total < count and 2 * (total + size) <= len(items):
            taken.add(cluster)
            total += size
    return [item for item in items if item.cluster in taken]


def _across_labels(items: Sequence[Item]) -> list[int]:
    """The items' places, in an order of which every opening has each label in its share."""
    places = defaultdict(list)
    for place, item in enumerate(items):
        places[item.answer].append(place)
    ranks = {place: rank / len(alike) for alike in places.values() for rank, place in enumerate(alike)}
    return sorted(range(len(items)), key=ranks.__getitem__)
