"""A gradient's product with a frozen weight in 8-bit integers, which a CPU multiplies at twice the rate of bfloat16.

A forward pass could not bear this: a few of its activations are thousands of times the rest. Gradients have no such
outliers, and their rounding errors average out over a step's tokens.
"""

import math
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from domainlm.train.fast.kernels.numba_support import F, dot, fill, kernel, larger, load, store
from domainlm.train.fast.kernels.tiles import multiply

LEVELS, TINY = F(127), F(1e-30)
_ZERO = 128
_ROWS, _PANEL = 128, 64  # The tokens and the columns of one job.
_STRIPES = 16  # Of a weight's rows, each searched by one thread for its columns' largest values.


def add_product_(dx: Tensor, dy: Tensor, weight: Tensor) -> None:
    """dx + dy @ weight, with a scale for each token and for each of the weight's columns.

    The weight's rows are first brought to one length, and dy's columns take up the difference. That halves the error.
    Nothing is kept between calls, so a weight may be sharded or in 4 bits.
    """
    weight, width = weight.contiguous(), math.gcd(weight.shape[1], _PANEL)
    panels = torch.empty(weight.shape[1] // width, len(weight) // 4, width, dtype=torch.int32)
    lengths, column_steps = torch.empty(len(weight)), torch.empty(weight.shape[1])
    _round_weight(panels, lengths, column_steps, weight)
    _add_product(dx, dy.contiguous(), panels, lengths, column_steps, math.gcd(len(dy), _ROWS))


@kernel
def _round_weight(panels: Any, lengths: Any, steps: Any, weight: Any) -> None:
    """Four rows become one of words. The instruction takes their bytes as unsigned, so each is raised by _ZERO."""
    count, words, width = panels.shape
    peaks = np.empty((_STRIPES, len(steps)), F)
    for stripe in prange(_STRIPES):
        peak = peaks[stripe]
        fill(peak, TINY)
        for i in range(stripe * len(weight) // _STRIPES, (stripe + 1) * len(weight) // _STRIPES):
            row = weight[i]
            lengths[i] = length = np.sqrt(dot(row, row) + TINY)
            for j in range(len(row)):
                peak[j] = larger(peak[j], abs(load(row[j])) / length)

    factors = np.empty_like(steps)
    fill(steps, 0)
    for n in range(_STRIPES):
        for j in range(len(steps)):
            steps[j] = larger(steps[j], peaks[n, j] / LEVELS)
    for j in range(len(steps)):
        factors[j] = F(1) / steps[j]

    for k in prange(words):
        line = np.zeros(len(steps), np.int32)
        for byte in range(4):
            values, shrink = weight[4 * k + byte], F(1) / lengths[4 * k + byte]
            for j in range(len(line)):
                line[j] |= (np.int32(np.rint(load(values[j]) * shrink * factors[j])) + _ZERO) << (8 * byte)
        for p in range(count):
            for j in range(width):
                panels[p, k, j] = line[p * width + j]


@kernel
def _add_product(dx: Any, dy: Any, panels: Any, lengths: Any, column_steps: Any, size: Any) -> None:
    whole, steps, excess = np.empty(dy.shape, np.int8), np.empty(len(dy), F), np.empty(len(dy), np.int32)
    for i in prange(len(dy)):
        peak, total = TINY, np.int32(0)
        for j in range(len(lengths)):
            peak = larger(peak, abs(load(dy[i, j]) * lengths[j]))
        steps[i] = step = peak / LEVELS
        for j in range(len(lengths)):
            whole[i, j] = level = np.int32(np.rint(load(dy[i, j]) * lengths[j] / step))
            total = np.int32(total + level)
        excess[i] = _ZERO * total

    count, _, width = panels.shape
    for job in prange(len(dy) // size * count):
        block, p = divmod(np.int64(job), count)
        top, columns, sums = block * size, slice(p * width, (p + 1) * width), np.empty((size, width), np.int32)
        multiply(sums, whole[top : top + size], panels[p], None)
        for i in range(size):
            row, scales, step, extra = dx[top + i, columns], column_steps[columns], steps[top + i], excess[top + i]
            for j in range(width):
                store(row, j, load(row[j]) + F(np.int32(sums[i, j] - extra)) * step * scales[j])
