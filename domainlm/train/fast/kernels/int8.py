"""A gradient's product with a frozen weight in 8-bit integers, which a CPU multiplies at twice the rate of bfloat16.

A forward pass could not bear this: a few of its activations are thousands of times the rest. Gradients have no such
outliers, and their rounding errors average out over a step's tokens.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from domainlm.models.hardware import cpu_has
from domainlm.train.fast.kernels.numba_support import SUM, F, kernel, larger, load, store

LEVELS, TINY = F(127), F(1e-30)
# Without these instructions the product is no faster, and its partial sums can saturate.
IS_NATIVE = cpu_has("avx512_vnni")
_STRIPES = 16  # Of a weight's rows, each searched by one thread for its columns' largest values.


def add_product_(dx: Tensor, dy: Tensor, weight: Tensor) -> None:
    """dx + dy @ weight, with a scale for each token and for each of the weight's columns.

    The weight's rows are first brought to one length, and dy's columns take up the difference. That halves the error.
    Nothing is kept between calls, so a weight may be sharded or in 4 bits.
    """
    dy, weight = dy.contiguous(), weight.contiguous()
    lengths, peaks = torch.empty(len(weight)), torch.zeros(_STRIPES, weight.shape[1])
    _measure_weight(lengths, peaks, weight)
    column_steps, token_steps = peaks.amax(0).div_(float(LEVELS)).add_(float(TINY)), torch.empty(len(dy))
    _round_weight(whole_weight := torch.empty_like(weight, dtype=torch.int8), weight, lengths, 1 / column_steps)
    _round_gradient(whole_dy := torch.empty_like(dy, dtype=torch.int8), token_steps, dy, lengths)
    _add_scaled(dx, torch._int_mm(whole_dy, whole_weight), token_steps, column_steps)


@kernel
def _measure_weight(lengths: Any, peaks: Any, weight: Any) -> None:
    for stripe in prange(len(peaks)):
        for i in range(stripe * len(weight) // len(peaks), (stripe + 1) * len(weight) // len(peaks)):
            row, peak, squares = weight[i], peaks[stripe], SUM
            for j in range(len(row)):
                squares += load(row[j]) * load(row[j])
            lengths[i] = length = np.sqrt(F(squares) + TINY)
            for j in range(len(row)):
                peak[j] = larger(peak[j], abs(load(row[j])) / length)


@kernel
def _round_weight(whole: Any, weight: Any, lengths: Any, factors: Any) -> None:
    for i in prange(len(weight)):
        length = lengths[i]
        for j in range(len(factors)):
            whole[i, j] = np.int32(np.rint(load(weight[i, j]) / length * factors[j]))


@kernel
def _round_gradient(whole: Any, steps: Any, dy: Any, lengths: Any) -> None:
    for i in prange(len(dy)):
        peak = TINY
        for j in range(len(lengths)):
            peak = larger(peak, abs(load(dy[i, j]) * lengths[j]))
        steps[i] = step = peak / LEVELS
        for j in range(len(lengths)):
            whole[i, j] = np.int32(np.rint(load(dy[i, j]) * lengths[j] / step))


@kernel
def _add_scaled(dx: Any, product: Any, token_steps: Any, column_steps: Any) -> None:
    for i in prange(len(dx)):
        row, step = dx[i], token_steps[i]
        for j in range(len(row)):
            store(row, j, load(row[j]) + F(product[i, j]) * step * column_steps[j])
