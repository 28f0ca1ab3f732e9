"""Flash attention for a CPU: a block's scores are made, turned into weights and used while they are in the cache.

A job is one key head and every so many blocks of the queries that share it, so that jobs are even in spite of the
causal triangle, and each has its own sums for the keys' gradients.
"""

import math
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from domainlm.train.fast.kernels.numba_support import (
    HIDDEN,
    SUM,
    F,
    dot,
    fill,
    inline,
    kernel,
    larger,
    plus,
    store,
    transpose,
)
from domainlm.train.fast.kernels.tiles import multiply

_BLOCK = 64  # Queries at a time, and keys.
_SKEW = 32  # Rows that are a power of two apart would all fall into the same few sets of the cache.


class Attention(torch.autograd.Function):
    """[heads, tokens, width] to [tokens, heads, width]. A query sees the keys from its `first` up to its own."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, first: Tensor, scale: float) -> Tensor:
        query, key, value = query.transpose(0, 1).contiguous(), key.contiguous(), value.contiguous()
        out, log_totals = torch.empty_like(query), torch.empty(query.shape[1], len(query))
        _forward(out, log_totals, query, _turned_blocks(key), value, first, F(scale), _jobs_per_head(key))
        ctx.save_for_backward(out, log_totals, query, key, value, first)
        ctx.scale = F(scale)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        _, _, query, key, _, _ = saved = ctx.saved_tensors
        d_query, sums = torch.empty_like(query), torch.empty(_jobs_per_head(key), 2, *key.shape)
        _backward(d_query, sums, d_out.contiguous(), _turned_blocks(key), ctx.scale, *saved)
        return d_query.transpose(0, 1), *sums.sum(0), None, None


def _turned_blocks(key: Tensor) -> Tensor:
    """[key heads, blocks, width, keys]"""
    return key.unflatten(1, (-1, math.gcd(key.shape[1], _BLOCK))).mT.contiguous()


def _jobs_per_head(key: Tensor) -> int:
    """Enough to divide evenly among the threads, unless that many sums would be a waste of memory."""
    threads = torch.get_num_threads()
    return min(threads // math.gcd(threads, len(key)), 2 * math.ceil(threads / len(key)))


@kernel
def _forward(
    out: Any, log_totals: Any, query: Any, turned_keys: Any, value: Any, first: Any, scale: Any, jobs: Any
) -> None:
    tokens, heads, width = query.shape
    size, sharing = turned_keys.shape[3], heads // len(value)
    for job in prange(len(value) * jobs):
        group, turn = divmod(np.int64(job), jobs)
        scores, weights = np.empty((size, tokens + _SKEW), F), np.empty((size, tokens + _SKEW), np.uint16)
        mixed, totals = np.empty((size, width), F), np.empty(size, F)
        for start in range(turn * size, tokens, jobs * size):
            low, end = first[start] // size * size, start + size
            for head in range(group * sharing, (group + 1) * sharing):
                for at in range(low, end, size):
                    multiply(scores[:, at : at + size], query[start:end, head], turned_keys[group, at // size], None)
                for i in range(size):
                    fill(scores[i, low : first[start + i]], HIDDEN)
                    fill(scores[i, start + i + 1 : end], HIDDEN)
                    top, totals[i] = _exponentiate(weights[i, low:end], scores[i, low:end], scale)
                    log_totals[head, start + i] = top + np.log(totals[i])
                multiply(mixed, weights[:, low:end], value[group, low:end], None)
                for i in range(size):
                    for j in range(width):
                        store(out, (start + i, head, j), mixed[i, j] / totals[i])


@inline
def _exponentiate(weights: Any, scores: Any, scale: Any) -> Any:
    """Write exp(score · scale - top), and give the top and the sum."""
    top, total = HIDDEN, SUM
    for j in range(len(scores)):
        top = larger(top, scores[j])
    for j in range(len(scores)):
        weight = _exp((scores[j] - top) * scale)
        total = plus(total, weight)
        store(weights, j, weight)
    return top * scale, F(total)


@kernel
def _backward(
    d_query: Any,
    sums: Any,
    d_out: Any,
    turned_keys: Any,
    scale: Any,
    out: Any,
    log_totals: Any,
    query: Any,
    key: Any,
    value: Any,
    first: Any,
) -> None:
    """A block's scores are [keys, queries] here, so that only the queries' own small matrices have to be turned."""
    tokens, heads, width = query.shape
    size, sharing, jobs = turned_keys.shape[3], heads // len(value), len(sums)
    for job in prange(len(value) * jobs):
        group, turn = divmod(np.int64(job), jobs)
        d_key, d_value = sums[turn, 0, group], sums[turn, 1, group]
        fill(d_key.ravel(), 0)
        fill(d_value.ravel(), 0)
        scores, d_weights = np.empty((size, size), F), np.empty((size, size), F)
        weights, d_scores = np.empty((size, size), np.uint16), np.empty((size, size), np.uint16)
        turned_q, turned_do = np.empty((sharing, width, size), np.uint16), np.empty((sharing, width, size), np.uint16)
        turned_dq, means = np.empty((sharing, width, size), F), np.empty((sharing, size), F)
        for start in range(turn * size, tokens, jobs * size):
            rows = slice(start, start + size)
            fill(turned_dq.ravel(), 0)
            for h in range(sharing):
                head = group * sharing + h
                transpose(turned_q[h], query[rows, head])
                transpose(turned_do[h], d_out[rows, head])
                for i in range(size):  # The mean of a query's d_weights under its weights, which softmax takes off.
                    means[h, i] = dot(d_out[start + i, head], out[start + i, head])
            for at in range(first[start] // size * size, start + size, size):
                keys, seen = slice(at, at + size), (first[rows], start, at)
                for h in range(sharing):
                    head = group * sharing + h
                    multiply(scores, key[group, keys], turned_q[h], None)
                    multiply(d_weights, value[group, keys], turned_do[h], None)
                    _weigh(weights, d_scores, scores, d_weights, log_totals[head, rows], means[h], seen, scale)
                    multiply(d_value[keys], weights, d_out[rows, head], d_value[keys])
                    multiply(d_key[keys], d_scores, query[rows, head], d_key[keys])
                    multiply(turned_dq[h], turned_keys[group, at // size], d_scores, turned_dq[h])
            for h in range(sharing):
                for i in range(size):
                    for j in range(width):
                        store(d_query, (start + i, group * sharing + h, j), turned_dq[h, j, i])


@inline
def _weigh(
    weights: Any, d_scores: Any, scores: Any, d_weights: Any, log_totals: Any, means: Any, seen: Any, scale: Any
) -> None:
    """A block's weights, as the forward pass had them, and the gradient of its scores."""
    first, top_query, top_key = seen
    for j in range(len(scores)):
        key = top_key + j
        for i in range(len(first)):
            sees = (first[i] <= np.int32(key)) & (np.int32(key - top_query) <= np.int32(i))
            weight = _exp(scores[j, i] * scale - log_totals[i] if sees else HIDDEN)
            store(weights, (j, i), weight)
            store(d_scores, (j, i), weight * scale * (d_weights[j, i] - means[i]))


@inline
def _exp(x: Any) -> Any:
    """Good to four digits, where bfloat16 keeps under three. Read as a float32, the integer 2²³ (x / log 2 + 127) has
    the right exponent, and a cubic puts its mantissa right."""
    bits = np.int32(larger(x * F(2**23 / np.log(2)) + F(127 << 23), F(0)))
    power, m = np.int32(bits & 0x7F800000).view(F), np.int32(bits & 0x7FFFFF | 0x3F800000).view(F)
    return power * (F(0.452136) + m * (F(0.477770) + m * (F(-0.008005) + m * F(0.078024))))
