"""Log-probabilities of the targets, without ever holding all the logits."""

from typing import Any

import torch
from torch import Tensor, nn

from domainlm.train.fast.kernels import kernels_for

TILE = {"cpu": 2**21, "cuda": 2**26}  # Logits at a time: few enough for a CPU's cache, and enough to fill a GPU.


def target_log_probs(hidden: Tensor, head: nn.Linear, targets: Tensor, softcap: float | None) -> Tensor:
    """log p(target) for each token, in float32, from hidden states [tokens, width] and a frozen head."""
    return _TargetLogProbs.apply(hidden, head, targets, softcap)


class _TargetLogProbs(torch.autograd.Function):
    """Goes through the vocabulary a tile at a time with a running softmax, as flash attention goes through keys.

    A token's log-probability depends on its own hidden state alone. So its gradient is formed while the logits are at
    hand, and the backward pass only scales it, whatever the objective makes of the log-probabilities.
    """

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, head: nn.Linear, targets: Tensor, softcap: float | None) -> Tensor:
        kernels, wants_gradient = kernels_for(hidden), ctx.needs_input_grad[0]
        # The target is kept apart from its rivals, so that a probability near 1 is not lost to rounding.
        target_row = head.weight[targets].float()
        target_logit = (hidden * target_row).sum(1) + (0 if head.bias is None else head.bias[targets])
        target_slope = soft_cap_(target_logit[:, None], softcap)

        # With e = exp(logit - top): rivals = Σ e, and pull = Σ e · d(logit)/d(hidden).
        top, rivals, pull = target_logit, torch.zeros_like(target_logit), torch.zeros_like(target_row)
        words = 2 ** max(TILE[hidden.device.type] // len(hidden), 1).bit_length() // 2
        for start in range(0, len(head.weight), words):
            rows = head.weight[start : start + words]
            bias = None if head.bias is None else head.bias[start : start + words]
            tile = kernels.linear(hidden, rows, bias, hidden.new_empty(len(hidden), 0), hidden.new_empty(len(rows), 0))
            tile = tile.float() if softcap else tile
            slope = soft_cap_(tile, softcap)
            new_top, mass = kernels.exponentiate_(tile, targets - start, top)
            top, shrink = new_top, (top - new_top).exp()
            rivals = rivals * shrink + mass
            if wants_gradient:
                weights = tile.mul_(slope).to(rows.dtype) if softcap else tile
                kernels.add_weighted_rows_(pull.mul_(shrink[:, None]), weights, rows, rivals)

        total = rivals + (target_logit - top).exp()
        if wants_gradient:
            gradient = (rivals[:, None] * target_slope * target_row - pull) / total[:, None]
            ctx.save_for_backward(gradient.to(hidden.dtype))
        return target_logit - top - total.log()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        (gradient,) = ctx.saved_tensors
        return gradient * upstream[:, None], None, None, None


def soft_cap_(logits: Tensor, softcap: float | None) -> Tensor | float:
    """Apply the soft cap in place, and give its derivative."""
    if not softcap:
        return 1.0
    slope = 1 - logits.div_(softcap).tanh_().square()
    logits.mul_(softcap)
    return slope
