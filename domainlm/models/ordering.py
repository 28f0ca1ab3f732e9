"""Work in the order that is quickest, and its results back in the order of their requests."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

T = TypeVar("T")

_PADDING_SHARE = 1 / 16  # Of a batch's tokens. More padding than this costs more than another batch does.


def by_length(lengths: Mapping[int, int], tokens: int) -> Iterator[list[int]]:
    """Batches of the keys of `lengths`, of up to `tokens` once padded. Like lengths go together, to need little."""
    batch: list[int] = []
    longest = padding = 0
    for key in sorted(lengths, key=lambda key: -lengths[key]):
        padding += longest - lengths[key]
        if batch and ((len(batch) + 1) * longest > tokens or padding > tokens * _PADDING_SHARE):
            yield batch
            batch = []
        if not batch:
            longest, padding = lengths[key], 0
        batch.append(key)
    if batch:
        yield batch


def in_order(results: Iterable[tuple[int, T]], finished: Callable[[int, T], object] | None) -> list[T]:
    found = {}
    for index, result in results:
        found[index] = result
        if finished:
            finished(index, result)
    return [found[index] for index in range(len(found))]
