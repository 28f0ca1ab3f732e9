"""Attention whose keys and values the caller keeps, attached through transformers' `AttentionInterface`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn import Linear
from transformers import AttentionInterface, PreTrainedModel

_NAME = "domainlm_cached"
# In these, tokens meet only in attention, and know their place only from `position_ids`. Each has a parity test.
_ARCHITECTURES = {
    *("gemma", "gemma2", "gemma3_text", "gpt2", "granite", "llama"),
    *("mistral", "mixtral", "phi", "phi3", "qwen2", "qwen3"),
}


class Memory(Protocol):
    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, form: "Form") -> Tensor:
        """Keep the new keys and values, and give the queries' results. All are [heads, tokens, width]."""


class Form:
    """How one layer attends."""

    def __init__(self, scale: float | None, window: int | None, cap: float | None) -> None:
        self.scale, self.window, self.cap = scale, window, cap

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
        """`query` is [rows, heads, queries, width]; `key` and `value` may have fewer heads."""
        if self.cap is None:
            return torch.nn.functional.scaled_dot_product_attention(
                query, key, value, bias, scale=self.scale, enable_gqa=query.shape[1] != key.shape[1]
            )
        key, value = (states.repeat_interleave(query.shape[1] // key.shape[1], 1) for states in (key, value))
        scores = query @ key.mT * (self.scale or query.shape[-1] ** -0.5)
        weights = ((scores / self.cap).tanh() * self.cap + bias).softmax(-1, torch.float32)
        return weights.to(value.dtype) @ value


def as_bias(visible: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.where(visible, 0.0, -torch.inf).to(dtype)


def supports(model: PreTrainedModel) -> bool:
    if not type(model).__module__.startswith("transformers."):
        return False  # A model's own code may borrow a known type's name, and attend in some other way.
    config = model.config
    # These kinds of rotary embedding change with the longest position in a batch, so rows would affect each other.
    rotary = str(getattr(config, "rope_parameters", ""))
    return config.model_type in _ARCHITECTURES and "dynamic" not in rotary and "longrope" not in rotary


def attach(model: PreTrainedModel) -> None:
    AttentionInterface.register(_NAME, _attention)
    model.set_attn_implementation(_NAME)


def forward(model: PreTrainedModel, tokens: Tensor, positions: Tensor, memory: Memory, wanted: Tensor | int) -> Tensor:
    """Run one flat row of tokens. The head is computed only at the `wanted` places, or at all of them for 0."""
    output = model(
        input_ids=tokens[None], position_ids=positions[None], use_cache=False, logits_to_keep=wanted, memory=memory
    )
    logits: Tensor = output.logits[0]
    return logits


@contextmanager
def unrounded(model: PreTrainedModel, rows: Sequence[int], tokens: Sequence[int]) -> Iterator[None]:
    """Meanwhile, the head gives these logits in float32.

    In bfloat16 a logit near 20 is a multiple of 0.125, so close choices tie, and the first of them always wins.
    """

    def refine(head: Linear, inputs: tuple[Tensor], logits: Tensor) -> Tensor:
        exact = torch.linalg.vecdot(inputs[0][0, rows].float(), head.weight[tokens].float())
        logits = logits.float()
        logits[0, rows, tokens] = exact if head.bias is None else exact + head.bias[tokens]
        return logits

    head = model.get_output_embeddings()
    with head.register_forward_hook(refine) if rows and type(head) is Linear else nullcontext():
        yield


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: None, *, memory: Memory, **options: Any
) -> tuple[Tensor, None]:
    form = Form(options.get("scaling"), options.get("sliding_window"), options.get("softcap"))
    return memory.attend(module.layer_idx, query[0], key[0], value[0], form).transpose(0, 1)[None], None
