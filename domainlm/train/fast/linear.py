"""Frozen linear layers and their LoRA factors as one operation."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from domainlm.train.fast.kernels import kernels_for

Kept = Sequence[Tensor]


class LoraLinear(nn.Module):
    """Stands in for peft's layer, with the same parameters under the same names.

    peft copies each input to float32 and keeps the copy for the backward pass. Here the small factors are cast
    instead, and their product is added into the frozen layer's output in place.
    """

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.base_layer, self.lora_A, self.lora_B = layer.base_layer, layer.lora_A, layer.lora_B
        (self.adapter,) = layer.active_adapters
        self.scale: float = layer.scaling[self.adapter]

    @staticmethod
    def replaces(module: nn.Module) -> bool:
        from bitsandbytes.nn import Linear4bit  # Not before `models.loading` has kept it from fetching a kernel.

        frozen = getattr(module, "base_layer", None)
        return type(frozen) in (nn.Linear, Conv1D, Linear4bit)

    @property
    def factors(self) -> tuple[Tensor, Tensor]:
        """A [rank, inputs] and B [outputs, rank]."""
        return self.lora_A[self.adapter].weight, self.lora_B[self.adapter].weight

    def frozen_weight(self) -> Tensor:
        """[outputs, inputs]. A 4-bit weight is expanded for each use and never kept."""
        weight: Tensor = self.base_layer.weight
        if state := getattr(weight, "quant_state", None):
            from bitsandbytes.functional import dequantize_4bit

            weight = dequantize_4bit(weight.data, state)
        return weight.T if isinstance(self.base_layer, Conv1D) else weight

    def forward(self, x: Tensor) -> Tensor:
        (y,) = project(x.flatten(0, -2), self)
        return y.unflatten(0, x.shape[:-1])


def project(x: Tensor, *layers: Any) -> Sequence[Tensor]:
    """Each layer's output for x [tokens, inputs]. Layers that read the same input share their work on it."""
    if not all(isinstance(layer, LoraLinear) for layer in layers):
        return [layer(x) for layer in layers]
    return _Projections.apply(layers, x, *(factor for layer in layers for factor in layer.factors))


def products(layers: Sequence[LoraLinear], x: Tensor, factors: Sequence[Tensor]) -> tuple[list[Tensor], Kept]:
    """x Wᵀ + bias + scale · (x Aᵀ) Bᵀ for each layer, and what `gradients` needs besides x."""
    a, bs = torch.cat([*factors[::2]]).mul_(layers[0].scale).to(x.dtype), [b.to(x.dtype) for b in factors[1::2]]
    kernels = kernels_for(x)
    lows = [low.contiguous() for low in kernels.thin_product(x, a.T).chunk(len(layers), 1)]
    outputs = [
        kernels.linear(x, layer.frozen_weight(), layer.base_layer.bias, low, b)
        for layer, low, b in zip(layers, lows, bs, strict=True)
    ]
    return outputs, (a, *bs, *lows)


def gradients(layers: Sequence[LoraLinear], dys: Sequence[Tensor], x: Tensor, kept: Kept) -> list[Tensor]:
    """That of x, and then those of each layer's A and B."""
    a, bs, lows = kept[0], kept[1 : 1 + len(layers)], kept[1 + len(layers) :]
    kernels = kernels_for(x)
    d_low = torch.cat([kernels.thin_product(dy, b) for dy, b in zip(dys, bs, strict=True)], 1)
    d_as = kernels.sum_over_tokens(d_low, x).mul_(layers[0].scale).chunk(len(layers))
    dx, d_factors = kernels.thin_product(d_low, a), []
    for layer, dy, low, d_a in zip(layers, dys, lows, d_as, strict=True):
        kernels.add_gradient_(dx, dy, layer.frozen_weight())
        d_factors += [d_a, kernels.sum_over_tokens(low, dy).T]
    return [dx, *d_factors]


class _Projections(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, layers: Sequence[LoraLinear], x: Tensor, *factors: Tensor) -> tuple[Tensor, ...]:
        outputs, kept = products(layers, x, factors)
        ctx.layers = layers
        ctx.save_for_backward(x, *kept)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *dys: Tensor) -> tuple[Tensor | None, ...]:
        x, *kept = ctx.saved_tensors
        return None, *gradients(ctx.layers, [dy.contiguous() for dy in dys], x, kept)
