"""A model's shape and tensors, as llama.cpp knows them."""

from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedConfig
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from domainlm.errors import InputError
from domainlm.progress import log

FAMILIES = {"llama": "llama", "mistral": "llama", "qwen2": "qwen2", "qwen3": "qwen3"}
# What llama.cpp takes for granted. A model that says otherwise would load there, and be wrong.
_ASSUMED_ROPE = {
    "partial_rotary_factor": 1,
    "beta_fast": 32,
    "beta_slow": 1,
    "truncate": True,
    "attention_factor": None,
    "mscale_all_dim": None,
}


class Architecture:
    def __init__(self, config: PreTrainedConfig) -> None:
        if config.model_type not in FAMILIES:
            raise InputError(
                f"{config.name_or_path}: GGUF is written for {', '.join(FAMILIES)} models, and this is "
                f"{config.model_type}. Use --format merged, which llama.cpp's own converter may take."
            )
        self.config, self.name, self.rope = config, FAMILIES[config.model_type], config.rope_parameters
        self.head_size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        self._names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[self.name.upper()], config.num_hidden_layers)
        if setting := self._unsupported():
            raise InputError(f"{config.name_or_path}: llama.cpp would not follow its '{setting}'. Use --format merged.")

    def describe(self, writer: gguf.GGUFWriter) -> None:
        config, context = self.config, self.config.max_position_embeddings
        if (window := getattr(config, "sliding_window", None)) and window < context:
            log.warning(f"llama.cpp has no sliding window for this model, so its context is cut to {window:,} tokens.")
            context = window
        writer.add_context_length(context)
        writer.add_vocab_size(config.vocab_size)
        writer.add_block_count(config.num_hidden_layers)
        writer.add_embedding_length(config.hidden_size)
        writer.add_feed_forward_length(config.intermediate_size)
        writer.add_head_count(config.num_attention_heads)
        writer.add_head_count_kv(config.num_key_value_heads)
        writer.add_key_length(self.head_size)
        writer.add_value_length(self.head_size)
        writer.add_layer_norm_rms_eps(config.rms_norm_eps)
        writer.add_rope_dimension_count(self.head_size)
        writer.add_rope_freq_base(self.rope["rope_theta"])
        if self.rope["rope_type"] in ("linear", "yarn"):
            writer.add_rope_scaling_type(gguf.RopeScalingType(self.rope["rope_type"]))
            writer.add_rope_scaling_factor(self.rope["factor"])
        if self.rope["rope_type"] == "yarn":
            writer.add_rope_scaling_orig_ctx_len(self.rope["original_max_position_embeddings"])

    def extra_tensors(self) -> dict[str, NDArray[np.float32]]:
        """Llama 3's scaling is a tensor there: what each rotary frequency is divided by."""
        if self.rope["rope_type"] != "llama3":
            return {}
        plain = self.rope["rope_theta"] ** -(np.arange(0, self.head_size, 2) / self.head_size)
        scaled, _ = ROPE_INIT_FUNCTIONS["llama3"](self.config)
        return {"rope_freqs.weight": (plain / scaled.numpy()).astype(np.float32)}

    def rename(self, name: str) -> str:
        return str(self._names.get_name(name, try_suffixes=(".weight", ".bias")))

    def reorder(self, name: str, rows: NDArray[Any]) -> NDArray[Any]:
        """For Llama, llama.cpp rotates neighbouring pairs, where transformers pairs the two halves of a head."""
        if self.name == "llama" and name.split(".")[-2] in ("q_proj", "k_proj"):
            return rows.reshape(-1, 2, self.head_size // 2, rows.shape[-1]).swapaxes(1, 2).reshape(rows.shape)
        return rows

    def _unsupported(self) -> str | None:
        config, scaling = self.config, self.rope["rope_type"]
        faults = {
            "hidden_act": config.hidden_act != "silu",
            "rope_type": scaling not in ("default", "linear", "yarn") and (scaling, self.name) != ("llama3", "llama"),
            "head_dim": self.name == "qwen2" and self.head_size * config.num_attention_heads != config.hidden_size,
            "attention_bias": self.name == "qwen3" and config.attention_bias,
            **{key: self.rope.get(key) not in (None, assumed) for key, assumed in _ASSUMED_ROPE.items()},
        }
        return next((setting for setting, is_fault in faults.items() if is_fault), None)
