"""The SwiGLU block, keeping two of its four wide tensors for the backward pass and computing the others again."""

from typing import Any

import torch
from torch import Tensor, nn

from domainlm.train.fast.kernels import kernels_for
from domainlm.train.fast.linear import LoraLinear, gradients, products, project


class SwiGLU(nn.Module):
    def __init__(self, block: Any) -> None:
        super().__init__()
        self.gate_proj, self.up_proj, self.down_proj = block.gate_proj, block.up_proj, block.down_proj

    @staticmethod
    def replaces(module: Any) -> bool:
        is_gated = hasattr(module, "gate_proj") and getattr(module.config, "hidden_act", None) == "silu"
        return is_gated and isinstance(module.down_proj, LoraLinear)

    def forward(self, x: Tensor) -> Tensor:
        gate, up = project(x.flatten(0, -2), self.gate_proj, self.up_proj)
        return _GatedProduct.apply(self.down_proj, gate, up, *self.down_proj.factors).view_as(x)


class _GatedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, down: LoraLinear, gate: Tensor, up: Tensor, *factors: Tensor) -> Tensor:
        (y,), kept = products([down], kernels_for(gate).swiglu(gate, up), factors)
        ctx.down = down
        ctx.save_for_backward(gate, up, *kept)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        gate, up, *kept = ctx.saved_tensors
        kernels = kernels_for(gate)
        dx, *d_factors = gradients([ctx.down], [dy], kernels.swiglu(gate, up), kept)
        return None, *kernels.swiglu_gradients(dx, gate, up), *d_factors
