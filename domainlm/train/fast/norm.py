"""RMS normalisation with a frozen gain, which keeps only its input for the backward pass."""

from typing import Any

import torch
from torch import Tensor, nn

from domainlm.train.fast.kernels import kernels_for


class RMSNorm(nn.Module):
    def __init__(self, norm: Any) -> None:
        super().__init__()
        is_gemma = type(norm).__name__.startswith("Gemma")  # It stores the gain less one.
        self.gain = nn.Buffer(norm.weight.float() + is_gemma, persistent=False)
        self.epsilon = norm.eps if is_gemma else norm.variance_epsilon

    @staticmethod
    def replaces(module: nn.Module) -> bool:
        return type(module).__name__.endswith("RMSNorm")

    def forward(self, x: Tensor) -> Tensor:
        return _Normalise.apply(x.flatten(0, -2).contiguous(), self.gain, self.epsilon).view(x.shape)


class _Normalise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, gain: Tensor, epsilon: float) -> Tensor:
        ctx.save_for_backward(x, gain)
        ctx.epsilon = epsilon
        return kernels_for(x).normalise(x, gain, epsilon)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        return kernels_for(dy).normalise_gradient(dy.contiguous(), *ctx.saved_tensors, ctx.epsilon), None, None
