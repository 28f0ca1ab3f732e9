"""The head's gradient from a sample of the vocabulary, as most words add next to nothing to it.

Dropping the unlikely words, or rounding them to int8, would turn the gradient: embeddings share a large common part,
which cancels only if no probability is lost. So a word is drawn at even steps of the cumulative probability.
"""

from typing import Any

import numpy as np
from numba import prange

from domainlm.train.fast.kernels.numba_support import SUM, F, inline, kernel, load, plus

DRAWS = F(512)  # For a token's whole probability. A likely word takes many of them, and is still added only once.
_STRIDE = 64  # Words passed over at a time where no draw falls among them.


@kernel
def add_sampled_product_(pull: Any, weights: Any, rows: Any, totals: Any) -> None:
    for i in prange(len(pull)):
        mass = _sum(weights[i])
        if mass == 0:
            continue
        step = mass / np.ceil(DRAWS * mass / totals[i])
        owed = step / F(2)
        for start in range(0, len(rows), _STRIDE):
            stretch = weights[i, start : start + _STRIDE]
            ahead = owed + _sum(stretch)
            if ahead < step:
                owed = ahead
                continue
            for j in range(len(stretch)):
                owed += load(stretch[j])
                if owed >= step:
                    paid, row = np.floor(owed / step) * step, rows[start + j]
                    owed -= paid
                    for k in range(len(row)):
                        pull[i, k] += paid * load(row[k])


@inline
def _sum(row: Any) -> Any:
    total = SUM
    for j in range(len(row)):
        total = plus(total, load(row[j]))
    return F(total)
