"""Causal attention within each document of a packed batch.

transformers gives a registered function no mask, so causality, sliding windows and soft caps are all done here.
"""

import math
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from domainlm.train.fast.kernels import kernels_for
from domainlm.train.fast.loss import soft_cap_
from domainlm.train.packing import Batch

BLOCK = {"cpu": 128, "cuda": 1024}  # The most queries at a time.


class _Block(NamedTuple):
    keys: slice
    """All that any of its queries may see."""
    first: Tensor
    last: Tensor
    """The first and the last of those keys that each query sees."""

    def weights(self, q: Tensor, k: Tensor, softcap: float | None) -> tuple[Tensor, Tensor | float]:
        """The attention weights [key heads, rows, keys], and the derivative of their soft cap."""
        scores = torch.bmm(q, k.mT)
        slope = soft_cap_(scores, softcap)
        kernels_for(q).softmax_(scores, self.first, self.last)
        return scores, slope


class Layout:
    """Where a batch's documents lie, in the forms that the kernels need. All layers share it."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self._earliest: dict[int | None, Tensor] = {}
        self._blocks: dict[int | None, list[_Block]] = {}

    @cached_property
    def offsets(self) -> Tensor:
        return torch.tensor([0, *accumulate(self.batch.lengths)], dtype=torch.int32, device=self.batch.inputs.device)

    def earliest(self, window: int | None) -> Tensor:
        """The first key that each query sees."""
        if window not in self._earliest:
            positions = self.batch.positions.int()
            reach = positions.clamp(max=window - 1) if window else positions
            self._earliest[window] = torch.arange(len(positions)).to(positions) - reach
        return self._earliest[window]

    def blocks(self, window: int | None) -> list[_Block]:
        if window not in self._blocks:
            earliest = self.earliest(window)
            index, size = torch.arange(len(earliest)).to(earliest), math.gcd(len(earliest), BLOCK[earliest.device.type])
            self._blocks[window] = blocks = []
            for first, last in zip(earliest.split(size), index.split(size), strict=True):
                # Keys start on the grid too: each new shape of product costs a CPU a newly compiled kernel.
                start = int(first[0]) // size * size
                blocks.append(_Block(slice(start, int(last[-1]) + 1), first - start, last - start))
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
    if query.is_cpu and not softcap:
        from domainlm.train.fast.kernels import flash, tiles  # Only a CPU's run loads numba.

        if tiles.suit(query[0]):
            return flash.Attention.apply(query, key, value, layout.earliest(window), scale)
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
    """Where no flash kernel serves: matrix products on one block of queries at a time. Keys that a block cannot see
    are skipped, and the backward pass computes its weights again, so memory does not grow with the tokens' square."""

    @staticmethod
    def forward(
        ctx: Any, query: Tensor, key: Tensor, value: Tensor, blocks: list[_Block], scale: float, softcap: float | None
    ) -> Tensor:
        key = key.float() * scale
        if not softcap:
            # Softmax ignores what all keys share. Without it the scores are small, and survive rounding to bfloat16.
            key -= key.mean(1, keepdim=True)
        keys_and_values = torch.stack([key.to(value.dtype), value])
        queries = _stacked(query.transpose(0, 1), len(key), len(blocks[0].first))
        outputs = torch.empty_like(queries)
        for block, q, out in zip(blocks, queries.flatten(2, 3), outputs.flatten(2, 3), strict=True):
            k, v = keys_and_values[:, :, block.keys].contiguous()
            weights, _ = block.weights(q, k, softcap)
            torch.bmm(weights, v, out=out)
        ctx.save_for_backward(queries, keys_and_values)
        ctx.settings = blocks, scale, softcap
        return _unstacked(outputs)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys_and_values = ctx.saved_tensors
        blocks, scale, softcap = ctx.settings
        d_outputs, d_queries = _stacked(d_out, *queries.shape[1:3]), torch.empty_like(queries)
        d_key, d_value = torch.zeros_like(keys_and_values, dtype=torch.float32)
        rows = (x.flatten(2, 3) for x in (queries, d_outputs, d_queries))
        for block, q, do, dq in zip(blocks, *rows, strict=True):
            k, v = keys_and_values[:, :, block.keys].contiguous()
            weights, slope = block.weights(q, k, softcap)
            d_value[:, block.keys].add_(torch.bmm(weights.mT, do))
            d_scores = torch.ops.aten._softmax_backward_data(torch.bmm(do, v.mT), weights, -1, q.dtype)
            if softcap:
                d_scores *= slope
            d_key[:, block.keys].add_(torch.bmm(d_scores.mT, q))
            torch.bmm(d_scores, k, out=dq)
        return _unstacked(d_queries).transpose(0, 1), d_key.mul_(scale), d_value, None, None, None


def _stacked(x: Tensor, key_heads: int, size: int) -> Tensor:
    """[tokens, heads, width] to [blocks, key heads, size, heads to a key, width].

    The heads that share a key become more rows of one product.
    """
    return x.unflatten(1, (key_heads, -1)).unflatten(0, (-1, size)).transpose(1, 2).contiguous()


def _unstacked(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(0, 1).flatten(1, 2)
