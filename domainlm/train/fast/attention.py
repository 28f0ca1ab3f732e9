"""Causal attention within each document of a packed batch.

transformers gives a registered function no mask, so causality, sliding windows and soft caps are all done here.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from domainlm.train.fast.kernels import kernels_for
from domainlm.train.fast.loss import soft_cap_
from domainlm.train.packing import Batch

BLOCK = {"cpu": 128, "cuda": 1024}  # Queries at a time.


@dataclass(frozen=True)
class _Block:
    queries: slice
    keys: slice
    """All that any of the queries may see."""
    first: Tensor
    last: Tensor
    """The first and the last of those keys that each query sees."""

    def stack(self, x: Tensor, key_heads: int) -> Tensor:
        """[tokens, heads, width] to [key heads, rows, width]: the heads that share a key become more rows."""
        return x[self.queries].unflatten(1, (key_heads, -1)).transpose(0, 1).flatten(1, 2).contiguous()

    def unstack(self, rows: Tensor, x: Tensor) -> None:
        x[self.queries].unflatten(1, (len(rows), -1)).copy_(rows.unflatten(1, (len(self.first), -1)).transpose(0, 1))

    def seen(self, x: Tensor) -> Tensor:
        return x[:, self.keys].contiguous()

    def weights(self, q: Tensor, k: Tensor, softcap: float | None) -> tuple[Tensor, Tensor | float]:
        """The attention weights [key heads, rows, keys], and the derivative of their soft cap."""
        scores = q @ k.mT
        slope = soft_cap_(scores, softcap)
        by_query = scores.unflatten(1, (len(self.first), -1))
        return kernels_for(q).softmax_(by_query, self.first, self.last).flatten(1, 2), slope


class Layout:
    """Where a batch's documents lie, in the forms that the kernels need. All layers share it."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self._blocks: dict[int | None, list[_Block]] = {}

    @cached_property
    def offsets(self) -> Tensor:
        return torch.tensor([0, *accumulate(self.batch.lengths)], dtype=torch.int32, device=self.batch.inputs.device)

    def blocks(self, window: int | None) -> list[_Block]:
        if window not in self._blocks:
            positions = self.batch.positions
            tokens, size = len(positions), BLOCK[positions.device.type]
            index = torch.arange(tokens, device=positions.device)
            earliest = index - (positions.clamp(max=window - 1) if window else positions)
            self._blocks[window] = blocks = []
            for start in range(0, tokens, size):
                queries = slice(start, min(start + size, tokens))
                # Keys start on the grid too: each new shape of product costs a CPU a newly compiled kernel.
                first = int(earliest[start]) // size * size
                keys = slice(first, queries.stop)
                blocks.append(_Block(queries, keys, earliest[queries] - first, index[queries] - first))
        return self._blocks[window]


def packed_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    layout: Layout,
    scaling: float,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """`attend` for a batch of one, as `AttentionInterface` asks."""
    query, key, value = (tensor.squeeze(0) for tensor in (query, key, value))
    return attend(query, key, value, layout, scaling, sliding_window, softcap)[None], None


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    layout: Layout,
    scale: float,
    window: int | None,
    softcap: float | None = None,
) -> Tensor:
    """[heads, tokens, width] to [tokens, heads, width]."""
    if has_flash_kernel(query.device, query.dtype, query.shape[-1], softcap):
        return flash_attention(query, key, value, layout, scale, window)
    return _BlockedAttention.apply(query, key, value, layout.blocks(window), scale, softcap)


def has_flash_kernel(device: torch.device, dtype: torch.dtype, width: int, softcap: float | None) -> bool:
    suits = dtype == torch.bfloat16 and width % 8 == 0 and width <= 256 and not softcap
    return device.type == "cuda" and suits and torch.backends.cuda.is_flash_attention_available()


def flash_attention(
    query: Tensor, key: Tensor, value: Tensor, layout: Layout, scale: float, window: int | None
) -> Tensor:
    from torch.nn.attention import varlen

    # torch 2.11 has no enable_gqa, so each key head is repeated for the query heads that share it.
    key, value = (tensor.transpose(0, 1).repeat_interleave(len(query) // len(tensor), 1) for tensor in (key, value))
    longest, reach = max(layout.batch.lengths), (window - 1 if window else -1, 0)
    bounds = layout.offsets, layout.offsets, longest, longest
    return varlen.varlen_attn(query.transpose(0, 1), key, value, *bounds, scale=scale, window_size=reach)  # type: ignore[return-value]


class _BlockedAttention(torch.autograd.Function):
    """Attention as matrix products on one block of queries at a time. Keys that a block cannot see are skipped, and
    the weights are computed again in the backward pass, so memory grows with the tokens and not their square."""

    @staticmethod
    def forward(
        ctx: Any, query: Tensor, key: Tensor, value: Tensor, blocks: list[_Block], scale: float, softcap: float | None
    ) -> Tensor:
        key = key.float() * scale
        if not softcap:
            # Softmax ignores what all keys share. Without it the scores are small, and survive rounding to bfloat16.
            key -= key.mean(1, keepdim=True)
        query, key, value = query.transpose(0, 1), key.to(query.dtype).contiguous(), value.contiguous()
        out = query.new_empty(query.shape)
        for block in blocks:
            q, k, v = block.stack(query, len(key)), block.seen(key), block.seen(value)
            weights, _ = block.weights(q, k, softcap)
            block.unstack(weights @ v, out)
        ctx.save_for_backward(query, key, value)
        ctx.settings = blocks, scale, softcap
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value = ctx.saved_tensors
        blocks, scale, softcap = ctx.settings
        d_query = query.new_empty(query.shape)
        d_key, d_value = (torch.zeros_like(tensor, dtype=torch.float32) for tensor in (key, value))
        for block in blocks:
            q, do = block.stack(query, len(key)), block.stack(d_out, len(key))
            k, v = block.seen(key), block.seen(value)
            weights, slope = block.weights(q, k, softcap)
            d_value[:, block.keys].add_(weights.mT @ do)
            d_scores = torch.ops.aten._softmax_backward_data(do @ v.mT, weights, -1, q.dtype)
            if softcap:
                d_scores *= slope
            block.unstack(d_scores @ k, d_query)
            d_key[:, block.keys].add_(d_scores.mT @ q)
        return d_query.transpose(0, 1), d_key.mul_(scale), d_value, None, None, None
