"""Many sequences through the model at once, with each distinct prefix computed once and no padding.

Sorted sequences, each less what it shares with the one before, are their prefix tree in depth-first order. The model
reads that as one long row, a slice at a time, in which a token sees only its ancestors. The ancestors of all later
slices lie on one path, so the keys and values of that path are all that is kept.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from domainlm.models.cached_attention import Form, as_bias, forward, unrounded

SLICE_TOKENS = 1024
# A CPU pays as much for a masked pair as for a visible one, so there queries attend in small blocks, each to only
# the keys that it sees. A GPU would pay more for the extra launches.
CPU_BLOCK_TOKENS = 64


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


class PrefixTree:
    def __init__(self, sequences: Sequence[list[int]], starts: Sequence[int], device: torch.device) -> None:
        """Logits are wanted for each sequence's tokens from its start on."""
        tokens: list[int] = []
        positions: list[int] = []
        ends: list[int] = []  # A node's descendants are the nodes after it and before its end.
        path: list[int] = []
        previous: list[int] = []
        self.tails: list[list[int]] = [[] for _ in sequences]
        """For each sequence, the nodes whose logits are wanted."""
        for index, sequence in sorted(enumerate(sequences), key=lambda item: item[1]):
            shared = shared_length(previous, sequence)
            for node in path[shared:]:
                ends[node] = len(tokens)
            path[shared:] = range(len(tokens), len(tokens) + len(sequence) - shared)
            tokens += sequence[shared:]
            positions += range(shared, len(sequence))
            ends += [sys.maxsize] * (len(sequence) - shared)
            self.tails[index], previous = path[starts[index] :], sequence
        self.tokens, self.positions, self.ends = (torch.tensor(x, device=device) for x in (tokens, positions, ends))

    def run(
        self, model: PreTrainedModel, scored: Mapping[int, Iterable[int]] | None = None
    ) -> Iterator[tuple["Slice", list[int], Tensor]]:
        """Each slice, with those of its nodes whose logits are wanted, and their logits.

        `scored` has, for each such node, the tokens whose logits must not be rounded.
        """
        wanted = {node for tail in self.tails for node in tail}
        current = None
        for start in range(0, len(self.tokens), SLICE_TOKENS):
            stop = min(start + SLICE_TOKENS, len(self.tokens))
            current = Slice(self, start, stop, model.config.num_hidden_layers, current)
            nodes = [node for node in range(start, stop) if node in wanted]
            places = self.tokens.new_tensor(nodes) - start
            exact = [(row, token) for row, node in enumerate(nodes) for token in scored[node]] if scored else []
            with unrounded(model, [row for row, _ in exact], [token for _, token in exact]):
                logits = forward(model, self.tokens[start:stop], self.positions[start:stop], current, places)
            yield current, nodes, logits


class Slice:
    """The keys and values that some consecutive nodes see: their own, and their ancestors'."""

    state: Tensor  # [layers, 2, heads, nodes, width]

    def __init__(self, tree: PrefixTree, start: int, stop: int, layers: int, previous: "Slice | None") -> None:
        self.start, self.layers = start, layers
        own = torch.arange(start, stop, device=tree.tokens.device)
        self.nodes = own
        if previous:
            ancestors = tree.ends[previous.nodes] > start
            self.nodes = torch.cat([previous.nodes[ancestors], own])
            self.state = torch.nn.functional.pad(previous.state[:, :, :, ancestors], (0, 0, 0, len(own)))
        self.visible = (self.nodes <= own[:, None]) & (own[:, None] < tree.ends[self.nodes])
        self.positions = tree.positions[self.nodes]
        self._blocks: dict[int | None, list[tuple[Tensor, Tensor]]] = {}

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, form: Form) -> Tensor:
        count = key.shape[1]
        if self.start == layer == 0:
            self.state = key.new_empty(self.layers, 2, *key.shape)
        state = self.state[layer]
        state[0, :, -count:], state[1, :, -count:] = key, value
        size = CPU_BLOCK_TOKENS if key.is_cpu else count
        if form.window not in self._blocks:
            near = self.positions > self.positions[-count:, None] - (form.window or sys.maxsize)
            self._blocks[form.window] = [_compact(block, key.dtype) for block in (self.visible & near).split(size)]
        results = []
        for queries, (seen, bias) in zip(query[None].split(size, 2), self._blocks[form.window], strict=True):
            keys, values = state.index_select(2, seen).split(1)
            results.append(form(queries, keys, values, bias))
        return torch.cat(results, 2)[0]

    def state_of(self, node: int) -> Tensor:
        """The keys and values of the sequence that ends at `node`."""
        return self.state[:, :, :, self.visible[node - self.start]]


def _compact(visible: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """The keys that any of these queries sees, and the queries' mask over just those."""
    seen = visible.any(0).nonzero()[:, 0]
    return seen, as_bias(visible[:, seen], dtype)
