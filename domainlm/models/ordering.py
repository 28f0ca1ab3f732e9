"""Work in the order that is quickest, and its results back in the order of their requests."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

T = TypeVar("T")

_PADDING_SHARE = 1 / 16  # Of a batch's tokens. More padding than this costs more than another batch does.


def by_length(lengths: Mapping[int, int], tokens: int) -> Iterator[list[int]]:
    """Batches of the keys of `lengths`, of up to `tokens` once padded. Like lengths go together, to need little."""
    batch: list[int] = []
    for key in sorted(lengths, key=lambda key: -lengths[key]):
        padded = (len(batch) + 1) * lengths[batch[0]] if batch else 0
        padding = padded - lengths[key] - sum(lengths[other] for other in batch)
        if padded > tokens or padding > tokens * _PADDING_SHARE:
            yield batch
            batch = []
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
