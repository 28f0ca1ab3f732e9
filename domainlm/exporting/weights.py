"""A run's weights, worked out one tensor at a time, so that no float32 copy of the model is ever held."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from domainlm.errors import InputError
from domainlm.models.hardware import Hardware
from domainlm.models.loading import load_base, map_base
from domainlm.models.local import with_adapter
from domainlm.models.sources import ModelSource

Weights = Callable[[str], Tensor]
"""From a parameter's name to its value."""

DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "f16": torch.float16}
_ADAPTER = "default"


class Parts:
    """A base model, left on the CPU as it is stored, and its adapter. Weights come out in float32, on the device."""

    def __init__(self, source: ModelSource, hardware: Hardware) -> None:
        self.source, self.hardware = source, hardware
        model = map_base(source)
        self.parameters: dict[str, Tensor] = dict(model.named_parameters(remove_duplicate=False))
        self.distinct = [name for name, _ in model.named_parameters()]
        """The parameters' names, less that of a head that is tied to the embeddings."""
        self.buffers: dict[str, Tensor] = dict(model.named_buffers(remove_duplicate=False))
        self.model = with_adapter(model, source)
        # These go by the weight that they change, which a head may share with the embeddings.
        layers = [module for module in self.model.modules() if hasattr(module, "base_layer")]
        self._lora = {layer.base_layer.weight: layer for layer in layers if hasattr(layer, "lora_A")}
        self._rows = {layer.base_layer.weight: layer for layer in layers if hasattr(layer, "trainable_tokens_delta")}

    def original(self, name: str) -> Tensor:
        return self.parameters[name].to(self.hardware.device).float()

    def four_bit(self) -> Weights:
        """The base as QLoRA saw it."""
        import bitsandbytes

        parameters = load_base(self.source, self.hardware, four_bit=True).named_parameters()
        packed = {name: weight for name, weight in parameters if isinstance(weight, bitsandbytes.nn.Params4bit)}

        def unpacked(name: str) -> Tensor:
            if (weight := packed.get(name)) is None:
                return self.original(name)
            values: Tensor = bitsandbytes.functional.dequantize_4bit(weight.data, weight.quant_state).float()
            # bitsandbytes keeps GPT-2's layers the other way round.
            return values.T if self._is_transposed(name) else values

        return unpacked

    def merged(self, base: Weights) -> Weights:
        def merge(name: str) -> Tensor:
            weight, parameter = base(name), self.parameters[name]
            if (layer := self._lora.get(parameter)) is not None:
                down, up = (half[_ADAPTER].weight.to(weight) for half in (layer.lora_A, layer.lora_B))
                factors = (down.T, up.T) if layer.fan_in_fan_out else (up, down)
                weight = weight.addmm(*factors, alpha=layer.scaling[_ADAPTER])
            if (layer := self._rows.get(parameter)) is not None:
                tokens = torch.tensor(layer.token_indices[_ADAPTER], device=weight.device)
                weight = weight.index_copy(0, tokens, layer.trainable_tokens_delta[_ADAPTER].to(weight))
            return weight.detach()

        return merge

    def _is_transposed(self, name: str) -> bool:
        layer: Any = self.model.get_submodule(name.removesuffix(".weight"))
        return not isinstance(getattr(layer, "base_layer", layer), torch.nn.Linear)


def rounded(weight: Tensor, dtype: torch.dtype, name: str) -> Tensor:
    """A float32 weight in `dtype`. Each value goes up or down at random, more often to the nearer side.

    The base's values are 16-bit ones already. Rounding to the nearest would put each of them back wherever the adapter
    moved it by less than half a step, which can undo most of a short run. This way the change is kept on average.
    """
    if steps := round(torch.finfo(dtype).eps / torch.finfo(torch.float32).eps) - 1:
        generator = torch.Generator(weight.device).manual_seed(0)
        noise = torch.empty(weight.shape, dtype=torch.int32, device=weight.device).random_(generator=generator)
        bits = noise.bitwise_and_(steps).add_(weight.view(torch.int32)).bitwise_and_(~steps)
        weight = bits.view(torch.float32)
    weight = weight.to(dtype)
    if not all(map(math.isfinite, weight.aminmax())):
        remedy = "Use --dtype bf16" if dtype == torch.float16 else "The model or its adapter is damaged"
        raise InputError(f"{name}: has values that {str(dtype).removeprefix('torch.')} cannot hold. {remedy}.")
    return weight
