"""Documents to rows and batches, with no padding and nothing cut off."""

import math
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import pad

from domainlm.train.tokens import Spans, Tokens

S = TypeVar("S", bound=Sized)


@dataclass(frozen=True)
class Piece:
    """Tokens from one document or conversation, which attend to each other and to nothing else."""

    tokens: Tokens
    before: int
    """The token that the first is predicted from: the one before it, or the EOS between documents."""
    scored: NDArray[np.bool_] | None = None
    """In a conversation, which tokens carry loss. In a document, all do."""
    given: NDArray[np.float32] | None = None
    """What the objective knows of it beforehand, such as its probability under an earlier model."""

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def targets(self) -> Tokens:
        return self.tokens if self.scored is None else self.tokens[self.scored]

    def opening(self, bos: int | None) -> int:
        # A model that was trained with a BOS can fail badly without one, even in the middle of a document.
        # A conversation opens as its chat template says.
        return self.before if bos is None or self.scored is not None else bos


@dataclass(frozen=True)
class Example:
    """Pieces that an objective needs in one batch, such as the two of a pair."""

    pieces: Sequence[Piece]
    number: int = 0
    """Which row of the data it is."""

    def __len__(self) -> int:
        return sum(map(len, self.pieces))


def pieces_of(examples: Iterable[Example]) -> list[Piece]:
    return [piece for example in examples for piece in example.pieces]


def cut(tokens: Tokens, start: int, end: int) -> Piece:
    # At start 0 the index wraps round to the file's last token, which is an EOS too.
    return Piece(tokens[start:end], before=int(tokens[start - 1]))


def overlaps(ends: NDArray[np.int64], start: int, stop: int) -> Iterator[tuple[int, int, int]]:
    """Given items laid end to end, those under `start:stop`: each one's number, and the range within it."""
    for number in range(int(ends.searchsorted(start, "right")), len(ends)):
        offset = int(ends[number - 1]) if number else 0
        if offset >= stop:
            return
        yield number, max(start - offset, 0), min(stop, int(ends[number])) - offset


class _Epoch(NamedTuple):
    starts: NDArray[np.int64]
    """Where each document, in this epoch's order, starts in the token file."""
    ends: NDArray[np.int64]
    """Where it ends in the epoch."""
    rows: range
    """The rows that lie wholly in the epoch."""
    places: NDArray[np.int64]
    """The same rows, shuffled."""


class Rows:
    """A source's documents, epoch after epoch, as rows of `length` tokens. A long document spans several rows.

    A row depends only on its number and the seed, so a resumed run neither repeats nor skips any.
    """

    def __init__(self, spans: Spans, length: int, seed: Sequence[int]) -> None:
        self.spans, self.length, self.seed, self.size = spans, length, seed, spans.size
        self._epoch = lru_cache(maxsize=2)(self._shuffle)

    def read(self, row: int, start: int, stop: int) -> Iterator[Piece]:
        """Tokens `start:stop` of a row."""
        epoch = self._epoch(row * self.length // self.size)
        # A row that reaches into the next epoch keeps its place.
        place = int(epoch.places[row - epoch.rows.start]) if row in epoch.rows else row
        start, stop = place * self.length + start, place * self.length + stop
        for number in range(start // self.size, (stop - 1) // self.size + 1):
            epoch, offset = self._epoch(number), number * self.size
            for span, low, high in overlaps(epoch.ends, start - offset, stop - offset):
                yield cut(self.spans.tokens, epoch.starts[span] + low, epoch.starts[span] + high)

    def _shuffle(self, number: int) -> _Epoch:
        # Documents are shuffled, and then rows, so that one long document does not fill step after step.
        generator = np.random.default_rng([*self.seed, number])
        spans = self.spans[generator.permutation(len(self.spans))]
        rows = range(math.ceil(number * self.size / self.length), (number + 1) * self.size // self.length)
        return _Epoch(spans.starts, spans.lengths.cumsum(), rows, rows.start + generator.permutation(len(rows)))


@dataclass(frozen=True)
class Batch:
    """Pieces laid end to end. Every tensor is [tokens]."""

    inputs: torch.Tensor
    targets: torch.Tensor
    positions: torch.Tensor
    lengths: list[int]
    pieces: Sequence[Piece] = ()

    def filled(self, count: int) -> "Batch":
        """With `count` more tokens, each a piece by itself."""
        inputs, targets, positions = (pad(tensor, (0, count)) for tensor in (self.inputs, self.targets, self.positions))
        return replace(self, inputs=inputs, targets=targets, positions=positions, lengths=self.lengths + [1] * count)

    def scored(self, rows: torch.Tensor) -> torch.Tensor:
        """Of a row for each token, those that carry loss."""
        masks = [piece.scored for piece in self.pieces if piece.scored is not None]
        return rows[torch.from_numpy(np.concatenate(masks).nonzero()[0]).to(rows.device)] if masks else rows

    def by_piece(self, scored: torch.Tensor) -> Sequence[torch.Tensor]:
        return torch.split(scored, [len(piece.targets) for piece in self.pieces])

    @property
    def given(self) -> torch.Tensor:
        parts = [piece.given for piece in self.pieces if piece.given is not None]
        return torch.from_numpy(np.concatenate(parts)).to(self.inputs.device)


def collate(pieces: Sequence[Piece], bos: int | None, device: torch.device) -> Batch:
    columns = (
        [part for piece in pieces for part in ([piece.opening(bos)], piece.tokens[:-1])],
        [piece.tokens for piece in pieces],
        [np.arange(len(piece)) for piece in pieces],
    )
    inputs, targets, positions = (torch.from_numpy(np.concatenate(c, dtype=np.int64)).to(device) for c in columns)
    return Batch(inputs, targets, positions, [len(piece) for piece in pieces], pieces)


def groups(items: Iterable[S], tokens: int) -> Iterator[list[S]]:
    """Runs of items with up to `tokens` between them. No item is split, so the grouping changes no result."""
    group: list[S] = []
    room = tokens
    for item in items:
        if group and len(item) > room:
            yield group
            group, room = [], tokens
        group.append(item)
        room -= len(item)
    if group:
        yield group


def batches(pieces: Iterable[Piece], tokens: int, bos: int | None, device: torch.device) -> Iterator[Batch]:
    return (collate(group, bos, device) for group in groups(pieces, tokens))
