"""The products of `portable` in bfloat16, for matrices that `tiles` suit."""

import math
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from domainlm.train.fast.kernels.numba_support import F, fill, kernel, transpose
from domainlm.train.fast.kernels.tiles import LANES, multiply

_PANEL = 2 * LANES  # Outputs whose weights stay in the first-level cache while all the tokens go by.
_ROWS = 64  # Tokens at a time.


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, low: Tensor, b: Tensor) -> Tensor:
    """The weight is laid out anew in each call, so it may be sharded or in 4 bits."""
    y, biases = x.new_empty(len(x), len(weight)), torch.zeros(len(weight)) if bias is None else bias.float()
    _linear(y, x.contiguous(), weight, biases, low, b, math.gcd(len(x), _ROWS), math.gcd(len(weight), _PANEL))
    return y


@kernel
def _linear(y: Any, x: Any, weight: Any, biases: Any, low: Any, b: Any, size: Any, width: Any) -> None:
    for p in prange(len(weight) // width):
        outputs = slice(p * width, (p + 1) * width)
        panel, b_panel = np.empty((x.shape[1] // 2, width), np.int32), np.empty((low.shape[1] // 2, width), np.int32)
        bias, update = np.empty((size, width), F), np.empty((size, width), F)
        transpose(panel, weight[outputs].view(np.int32))
        transpose(b_panel, b[outputs].view(np.int32))
        for i in range(size):
            for j in range(width):
                bias[i, j] = biases[p * width + j]
        for top in range(0, len(x), size):
            multiply(update, low[top : top + size], b_panel, bias)
            multiply(y[top : top + size, outputs], x[top : top + size], panel, update)


def thin_product(a: Tensor, b: Tensor) -> Tensor:
    _thin_product(out := a.new_empty(len(a), b.shape[1]), a.contiguous(), b.contiguous())
    return out


@kernel
def _thin_product(out: Any, a: Any, b: Any) -> None:
    for block in prange(len(a) // LANES):
        rows = slice(block * LANES, (block + 1) * LANES)
        multiply(out[rows], a[rows], b, None)


def sum_over_tokens(low: Tensor, x: Tensor) -> Tensor:
    total = torch.empty(low.shape[1], x.shape[1])
    _sum_over_tokens(total, low.contiguous(), x.contiguous(), math.gcd(len(x), _ROWS), torch.get_num_threads())
    return total


@kernel
def _sum_over_tokens(total: Any, low: Any, x: Any, size: Any, threads: Any) -> None:
    blocks, parts = len(x) // size, np.empty((threads, *total.shape), F)
    for thread in prange(threads):
        part, turned = parts[thread], np.empty((len(total), size), np.uint16)
        fill(part.ravel(), 0)
        for block in range(thread * blocks // threads, (thread + 1) * blocks // threads):
            rows = slice(block * size, (block + 1) * size)
            transpose(turned, low[rows])
            multiply(part, turned, x[rows], part)
    fill(total.ravel(), 0)
    for part in parts:
        for i in range(len(total)):
            for j in range(total.shape[1]):
                total[i, j] += part[i, j]
