"""The attention layer of Llama and its kin, with q, k and v projected together and each rotated in one pass."""

from typing import Any

import torch
from torch import Tensor, nn

from domainlm.train.fast.attention import attend
from domainlm.train.fast.kernels import kernels_for
from domainlm.train.fast.linear import project


class RotaryAttention(nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.o_proj = layer.q_proj, layer.k_proj, layer.v_proj, layer.o_proj
        self.q_norm, self.k_norm = (getattr(layer, name, nn.Identity()) for name in ("q_norm", "k_norm"))
        self.width, self.scaling, self.usual_forward = layer.head_dim, layer.scaling, layer.forward
        # Mistral has one window for all its layers, and Qwen one for each.
        self.window = getattr(layer.config if layer.config.model_type == "mistral" else layer, "sliding_window", None)

    @staticmethod
    def replaces(module: nn.Module) -> bool:
        return type(module).__name__ in ("LlamaAttention", "MistralAttention", "Qwen2Attention", "Qwen3Attention")

    def forward(self, hidden_states: Tensor, **options: Any) -> tuple[Tensor, Any]:
        if "layout" not in options:  # The model is decoding from a cache.
            return self.usual_forward(hidden_states, **options)
        projected = project(hidden_states.squeeze(0), self.q_proj, self.k_proj, self.v_proj)
        query, key, value = (x.unflatten(1, (-1, self.width)) for x in projected)
        cos, sin = (angles[0, :, : self.width // 2].contiguous() for angles in options["position_embeddings"])
        query, key = _Rotate.apply(self.q_norm(query), cos, sin), _Rotate.apply(self.k_norm(key), cos, sin)
        query, key, value = (x.transpose(0, 1) for x in (query, key, value))
        out = attend(query, key, value, options["layout"], self.scaling, self.window)
        return self.o_proj(out.flatten(1)[None]), None


class _Rotate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        ctx.save_for_backward(cos, sin)
        return kernels_for(x).rotate(x, cos, sin)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        cos, sin = ctx.saved_tensors
        return kernels_for(dy).rotate(dy.contiguous(), cos, -sin), None, None
