"""An embedder that is a plain BERT, run from its files with torch alone.

Most small embedders are, and importing transformers and sentence-transformers takes twice as long as all the rest of a
search. Whatever is not known here to be harmless leaves the model to those libraries.
"""

import json
import math
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from huggingface_hub import try_to_load_from_cache
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from domainlm.models.hardware import Hardware
from domainlm.models.sources import ModelSource

_NEEDED = CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"
_SETTINGS = ("modules", "sentence_bert_config", "config_sentence_transformers", "tokenizer_config", "1_Pooling/config")
_ARCHITECTURE = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
_MODULES = [("", "Transformer"), ("1_Pooling", "Pooling"), ("2_Normalize", "Normalize")]
_MEAN, _FIRST = "pooling_mode_mean_tokens", "pooling_mode_cls_token"


class Bert:
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        self.device, self._config = hardware.device, _read(folder, "config")
        self._weights = {name: one.to(self.device, hardware.dtype) for name, one in load_file(folder / WEIGHTS).items()}
        self._pools_first = _pooling(folder) == [_FIRST]
        self.prompts: dict[str, str | None] = _read(folder, "config_sentence_transformers").get("prompts", {})
        positions = self._config["max_position_embeddings"]
        longest = min(_read(folder, "tokenizer_config").get("model_max_length", positions), positions)
        self.max_length: int = _read(folder, "sentence_bert_config").get("max_seq_length") or longest
        self.tokenizer = Tokenizer.from_buffer((folder / TOKENIZER).read_bytes())
        self.tokenizer.enable_truncation(self.max_length)
        # On a CPU, torch builds and keeps a kernel for each shape of product, so few shapes save time and memory.
        self.tokenizer.enable_padding(pad_to_multiple_of=math.gcd(8, positions))

    @classmethod
    def load(cls, source: ModelSource, hardware: Hardware) -> Self | None:
        """None if it is any other model, or has yet to be downloaded."""
        folder = _on_disk(source)
        encoder = cls(folder, hardware) if folder and _is_plain(folder) else None
        # Older checkpoints have other names for their weights.
        return encoder if encoder and "embeddings.LayerNorm.weight" in encoder._weights else None

    def __call__(self, texts: list[str], prefix: str) -> Tensor:
        """[texts, width]"""
        encoded = self.tokenizer.encode_batch_fast([prefix + text for text in texts])
        tokens = torch.tensor([one.ids for one in encoded], device=self.device)
        mask = torch.tensor([one.attention_mask for one in encoded], dtype=torch.bool, device=self.device)
        words, kinds, places = (
            self._weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "token_type", "position")
        )
        hidden = self._norm("embeddings", words[tokens] + kinds[0] + places[: tokens.shape[1]])
        attended = None if mask.all() else mask[:, None, None]
        for layer in range(self._config["num_hidden_layers"]):
            hidden = self._layer(f"encoder.layer.{layer}", hidden, attended)
        return hidden[:, 0] if self._pools_first else (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def _layer(self, name: str, hidden: Tensor, attended: Tensor | None) -> Tensor:
        heads = self._config["num_attention_heads"]
        query, key, value = (
            self._linear(f"{name}.attention.self.{part}", hidden).unflatten(-1, (heads, -1)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, attended).transpose(1, 2).flatten(2)
        hidden = self._norm(f"{name}.attention.output", self._linear(f"{name}.attention.output.dense", mixed) + hidden)
        wide = functional.gelu(self._linear(f"{name}.intermediate.dense", hidden))
        return self._norm(f"{name}.output", self._linear(f"{name}.output.dense", wide) + hidden)

    def _linear(self, name: str, hidden: Tensor) -> Tensor:
        return functional.linear(hidden, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def _norm(self, name: str, hidden: Tensor) -> Tensor:
        weight, bias = self._weights[f"{name}.LayerNorm.weight"], self._weights[f"{name}.LayerNorm.bias"]
        return functional.layer_norm(hidden, weight.shape, weight, bias, self._config.get("layer_norm_eps", 1e-12))


def _on_disk(source: ModelSource) -> Path | None:
    """The model's folder. In the hub's cache, a file of settings may be absent only because nobody has fetched it."""
    folder = Path(source.base)
    if source.revision:
        cached = partial(try_to_load_from_cache, source.base, revision=source.revision)
        config = cached(CONFIG)
        if not (isinstance(config, str) and all(cached(f"{name}.json") for name in _SETTINGS)):
            return None
        folder = Path(config).parent
    return folder if all((folder / name).is_file() for name in _NEEDED) else None


def _is_plain(folder: Path) -> bool:
    config, text = _read(folder, "config"), _read(folder, "tokenizer_config")
    modules = [(module["path"], module["type"].rpartition(".")[2]) for module in _read(folder, "modules")]
    reading = {key for key, value in _read(folder, "sentence_bert_config").items() if value}
    options = {key for key, value in _read(folder, "config_sentence_transformers").items() if value}
    normalizer = _read(folder, "tokenizer").get("normalizer") or {}
    return (
        {key: config.get(key, usual) for key, usual in _ARCHITECTURE.items()} == _ARCHITECTURE
        and config.get("architectures") == ["BertModel"]
        and (not modules or (modules in (_MODULES[:2], _MODULES) and _pooling(folder) in ([_MEAN], [_FIRST])))
        and _read(folder, "1_Pooling/config").get("include_prompt", True)
        and reading <= {"max_seq_length"}
        and options <= {"__version__", "model_type", "prompts", "similarity_fn_name"}
        and normalizer.get("type") == "BertNormalizer"
        and normalizer["lowercase"] == text.get("do_lower_case", True)
        and "left" not in (text.get("padding_side"), text.get("truncation_side"))
    )


def _pooling(folder: Path) -> list[str]:
    return [key for key, value in _read(folder, "1_Pooling/config").items() if key.startswith("pooling") and value]


def _read(folder: Path, name: str) -> Any:
    path = folder / f"{name}.json"
    return json.loads(path.read_bytes()) if path.is_file() else {}
