"""The kernels of `portable` for a CPU. Each works on a row while it is in the first-level cache, or picks a product."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from domainlm.train.fast.kernels import int8, portable, products, sampling, tiles
from domainlm.train.fast.kernels.numba_support import (
    HIDDEN,
    SUM,
    F,
    dot,
    exp,
    inline,
    kernel,
    larger,
    load,
    plus,
    store,
)

APPROXIMATES = tiles.IS_NATIVE  # Gradients in bfloat16, that is. Whoever computes in float32 gets exact ones.


def normalise(x: Tensor, gain: Tensor, epsilon: float) -> Tensor:
    _normalise(y := torch.empty_like(x), x, gain, F(epsilon))
    return y


@kernel
def _normalise(y: Any, x: Any, gain: Any, epsilon: Any) -> None:
    for i in prange(len(x)):
        scale = _inverse_rms(x[i], epsilon)
        for j in range(len(gain)):
            store(y, (i, j), load(x[i, j]) * scale * gain[j])


def normalise_gradient(dy: Tensor, x: Tensor, gain: Tensor, epsilon: float) -> Tensor:
    _normalise_gradient(dx := torch.empty_like(x), dy, x, gain, F(epsilon))
    return dx


@kernel
def _normalise_gradient(dx: Any, dy: Any, x: Any, gain: Any, epsilon: Any) -> None:
    for i in prange(len(x)):
        scale, along = _inverse_rms(x[i], epsilon), SUM
        for j in range(len(gain)):
            along = plus(along, load(dy[i, j]) * gain[j] * load(x[i, j]))
        part = F(along) * scale * scale / F(len(gain))
        for j in range(len(gain)):
            store(dx, (i, j), (load(dy[i, j]) * gain[j] - load(x[i, j]) * part) * scale)


@inline
def _inverse_rms(row: Any, epsilon: Any) -> Any:
    return F(1) / np.sqrt(dot(row, row) / F(len(row)) + epsilon)


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    _swiglu(y := torch.empty_like(gate), gate, up)
    return y


@kernel
def _swiglu(y: Any, gate: Any, up: Any) -> None:
    for i in prange(len(gate)):
        for j in range(gate.shape[1]):
            g = load(gate[i, j])
            store(y, (i, j), g / (F(1) + exp(-g)) * load(up[i, j]))


def swiglu_gradients(dy: Tensor, gate: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    _swiglu_gradients(d_gate := torch.empty_like(gate), d_up := torch.empty_like(up), dy, gate, up)
    return d_gate, d_up


@kernel
def _swiglu_gradients(d_gate: Any, d_up: Any, dy: Any, gate: Any, up: Any) -> None:
    for i in prange(len(gate)):
        for j in range(gate.shape[1]):
            g = load(gate[i, j])
            sigmoid = F(1) / (F(1) + exp(-g))
            passed = load(dy[i, j]) * sigmoid
            store(d_gate, (i, j), passed * load(up[i, j]) * (F(1) + g * (F(1) - sigmoid)))
            store(d_up, (i, j), passed * g)


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    y = torch.empty_like(x)
    _rotate(y.unflatten(2, (2, -1)), x.unflatten(2, (2, -1)), cos, sin)
    return y


@kernel
def _rotate(y: Any, x: Any, cos: Any, sin: Any) -> None:
    for i in prange(len(x)):
        for head in range(x.shape[1]):
            for half, sign in ((0, F(-1)), (1, F(1))):
                for j in range(cos.shape[1]):
                    own, other = load(x[i, head, half, j]), load(x[i, head, 1 - half, j])
                    store(y, (i, head, half, j), own * load(cos[i, j]) + sign * other * load(sin[i, j]))


@kernel
def softmax_(scores: Any, first: Any, last: Any) -> None:
    heads = scores.shape[1] // len(first)
    for n in prange(len(scores) * len(first)):
        group, query = divmod(np.int64(n), len(first))
        low, high, weights = first[query], last[query], np.empty(scores.shape[2], np.float32)
        for i in range(query * heads, (query + 1) * heads):
            top, total = HIDDEN, SUM
            for j in range(len(weights)):
                score = load(scores[group, i, j])
                weights[j] = score if (low <= np.int32(j)) & (np.int32(j) <= high) else HIDDEN
                top = larger(top, weights[j])
            for j in range(len(weights)):
                weights[j] = exp(weights[j] - top)
                total = plus(total, weights[j])
            for j in range(len(weights)):
                store(scores, (group, i, j), weights[j] / F(total))


def exponentiate_(logits: Tensor, skipped: Tensor, floor: Tensor) -> tuple[Tensor, Tensor]:
    _exponentiate(logits, skipped, tops := floor.clone(), totals := torch.empty_like(floor))
    return tops, totals


@kernel
def _exponentiate(logits: Any, skipped: Any, tops: Any, totals: Any) -> None:
    for i in prange(len(logits)):
        row, top, total = logits[i], tops[i], SUM
        if 0 <= skipped[i] < len(row):
            store(row, skipped[i], HIDDEN)
        for j in range(len(row)):
            top = larger(top, load(row[j]))
        for j in range(len(row)):
            weight = exp(load(row[j]) - top)
            total = plus(total, weight)
            store(row, j, weight)
        tops[i], totals[i] = top, total


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, low: Tensor, b: Tensor) -> Tensor:
    is_in_words = weight.is_contiguous() and low.shape[1] % 2 == 0
    return (products if is_in_words and tiles.suit(x, weight) else portable).linear(x, weight, bias, low, b)


def thin_product(a: Tensor, b: Tensor) -> Tensor:
    return (products if tiles.suit(a, b) else portable).thin_product(a, b)


def sum_over_tokens(low: Tensor, x: Tensor) -> Tensor:
    return (products if tiles.suit(low, x) else portable).sum_over_tokens(low, x)


def add_gradient_(dx: Tensor, dy: Tensor, weight: Tensor) -> None:
    (int8.add_product_ if APPROXIMATES and tiles.suit(dy, weight) else portable.add_gradient_)(dx, dy, weight)


def add_weighted_rows_(pull: Tensor, weights: Tensor, rows: Tensor, totals: Tensor) -> None:
    samples = APPROXIMATES and weights.dtype == torch.bfloat16
    (sampling.add_sampled_product_ if samples else portable.add_weighted_rows_)(pull, weights, rows, totals)
