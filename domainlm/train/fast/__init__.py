"""The tuned path. It attaches to a plain peft model through public hooks, and computes the same function."""

from torch import Tensor
from torch.nn.functional import pad
from transformers import AttentionInterface, PreTrainedConfig, PreTrainedModel

from domainlm.train.fast.attention import BLOCK, Layout, packed_attention
from domainlm.train.fast.linear import LoraLinear
from domainlm.train.fast.loss import target_log_probs
from domainlm.train.fast.mlp import SwiGLU
from domainlm.train.fast.norm import RMSNorm
from domainlm.train.fast.rotary import RotaryAttention
from domainlm.train.packing import Batch

# Each of these mixes tokens only in attention, takes its positions from position_ids, and does nothing to its logits
# but a soft cap. An architecture belongs here only once the parity tests cover it.
# The figure is for the memory plan: values kept for the backward pass, for each input and output of a linear layer.
ARCHITECTURES = {
    "gemma": 1.0,
    "gemma2": 1.2,
    "gemma3_text": 1.2,
    "gpt2": 1.9,
    "llama": 0.72,
    "mistral": 0.72,
    "phi": 1.5,
    "phi3": 1.2,
    "qwen2": 0.72,
    "qwen3": 0.8,
}

_ATTENTION = "domainlm_packed"
AttentionInterface.register(_ATTENTION, packed_attention)


def supports(config: PreTrainedConfig) -> bool:
    unusual = any(getattr(config, name, None) for name in ("use_bidirectional_attention", "reorder_and_upcast_attn"))
    return config.model_type in ARCHITECTURES and type(config).__module__.startswith("transformers.") and not unusual


def attach(model: PreTrainedModel) -> None:
    # Children come before their parents, so a block sees what its layers have become.
    for name, module in reversed(list(model.named_modules())):
        for kind in (LoraLinear, RMSNorm, SwiGLU, RotaryAttention):
            if kind.replaces(module):
                model.set_submodule(name, kind(module))
    model.set_attn_implementation(_ATTENTION)


def hidden_states(model: PreTrainedModel, batch: Batch) -> Tensor:
    """What the head reads: [tokens, width]."""
    tokens = len(batch.inputs)
    # Attention takes whole blocks. Besides, a CPU compiles and keeps 10 MB of kernels for each size that it meets.
    batch = batch.filled(-tokens % BLOCK["cpu"])
    inputs = {"input_ids": batch.inputs[None], "position_ids": batch.positions[None]}
    return model.base_model(**inputs, use_cache=False, layout=Layout(batch)).last_hidden_state[0, :tokens]


def log_probs(model: PreTrainedModel, hidden: Tensor, targets: Tensor) -> Tensor:
    """log p(target) for any rows of the hidden states, in float32."""
    softcap = getattr(model.config, "final_logit_softcapping", None)
    filler, head = -len(targets) % (BLOCK["cpu"] // 2), model.get_output_embeddings()
    log_probs = target_log_probs(pad(hidden, (0, 0, 0, filler)), head, pad(targets, (0, filler)), softcap)
    return log_probs[: len(targets)]
