"""Loading models with transformers. No pickle is read, and no remote code runs unasked."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    BitsAndBytesConfig,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils.logging import set_tqdm_hook

from domainlm.errors import InputError, first_line
from domainlm.models.hardware import Hardware, choose_hardware
from domainlm.models.sources import ModelSource, resolve

# On some CPUs, importing bitsandbytes downloads a kernel from the hub and runs it, and peft or transformers may import
# it at any time. We never call that kernel, so the `kernels` package is told that it is local, at an empty path.
os.environ.setdefault("LOCAL_KERNELS", f"kernels-community/quantization-bitsandbytes={os.devnull}")
logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)

_TEMPLATE, _TOKENIZER_CONFIG = "chat_template.jinja", "tokenizer_config.json"


def load_config(source: ModelSource) -> PreTrainedConfig:
    config = _load(AutoConfig, source, "configuration")
    if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING and not source.trust_remote_code:
        raise InputError(f"{source.base}: a {config.model_type} model is not a causal language model. Choose another.")
    return config


def load_tokenizer(source: ModelSource) -> PreTrainedTokenizerBase:
    tokenizer = _load(AutoTokenizer, source, "tokenizer")
    # Given a folder with no tokenizer files, transformers makes an empty tokenizer and says nothing.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError(f"{source.base}: the tokenizer is missing. Save it beside the model.")
    if source.adapter and all((source.adapter / name).is_file() for name in (_TEMPLATE, _TOKENIZER_CONFIG)):
        # The adapter was trained in this template, which may not be the base's.
        tokenizer.chat_template = (source.adapter / _TEMPLATE).read_text("utf-8")
        if isinstance(end := json.loads((source.adapter / _TOKENIZER_CONFIG).read_bytes()).get("eos_token"), str):
            tokenizer.eos_token = end
    return tokenizer


def load_base(source: ModelSource, hardware: Hardware, four_bit: bool = False) -> PreTrainedModel:
    """The model without its adapter, frozen and in eval mode."""
    options: dict[str, Any] = {"dtype": hardware.dtype, "device_map": hardware.device}
    if four_bit:
        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=hardware.dtype,
            # Quantising the scales too saves 0.3 GB of an 8B model, but a CPU is slow to undo it.
            bnb_4bit_use_double_quant=hardware.is_gpu,
        )
    model = _load_whole(source, **options)
    for module in model.modules():
        if hasattr(module, "support_avx512bf16_for_cpu"):
            # Otherwise one forward pass in eval mode repacks 4-bit weights, and later gradients are silently wrong.
            module.support_avx512bf16_for_cpu = False
    if four_bit and not hardware.is_gpu:
        # While one tensor is a view of the mapped file, all of the file's full-size weights stay in memory.
        for parameter in model.parameters():
            parameter.data = parameter.data.clone()
    return model


def map_base(source: ModelSource) -> PreTrainedModel:
    """The base in its files' own precision. Its weights are then views of the files, and take no memory until read."""
    return _load_whole(source, dtype="auto", device_map="cpu")


def load_classifier(auto_class: Any, name: str) -> tuple[PreTrainedTokenizerBase, PreTrainedModel]:
    """A small model with a trained head, such as one that finds names, on the best hardware."""
    source, hardware = resolve(name), choose_hardware()
    options = {"dtype": hardware.dtype, "device_map": hardware.device, "use_safetensors": True}
    return load_tokenizer(source), _load(auto_class, source, "weights", **options)


def load_skeleton(source: ModelSource) -> PreTrainedModel:
    """The model's modules and shapes, with no weights."""
    config = load_config(source)
    with torch.device("meta"):
        return AutoModelForCausalLM.from_config(config, trust_remote_code=source.trust_remote_code)


def context_length(config: PreTrainedConfig) -> int | None:
    """The longest sequence that the model takes, if it has a limit."""
    text = config.get_text_config()
    lengths = (getattr(text, name, None) for name in ("max_position_embeddings", "max_seq_len"))
    return next((length for length in lengths if length and length > 0), None)


def padding_token(model: PreTrainedModel) -> int | None:
    """The token whose embedding the model never trained, if it names one."""
    return getattr(model.get_input_embeddings(), "padding_idx", None)


@contextmanager
def bars_only_if_slow() -> Iterator[None]:
    """transformers draws a bar for each model, even one that loads at once."""
    earlier_hook = set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"delay": 2, "leave": False}))
    try:
        yield
    finally:
        set_tqdm_hook(earlier_hook)


def _load_whole(source: ModelSource, **options: Any) -> PreTrainedModel:
    options |= {"use_safetensors": True, "output_loading_info": True}
    model, report = _load(AutoModelForCausalLM, source, "weights", **options)
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{source.base}: its weights lack {missing[0]}, which would be random. Get a whole copy.")
    return model.requires_grad_(False)


@bars_only_if_slow()
def _load(auto_class: Any, source: ModelSource, part: str, **options: Any) -> Any:
    """A model's configuration, tokenizer or weights, with any failure as one line."""
    try:
        return auto_class.from_pretrained(
            source.base, revision=source.revision, trust_remote_code=source.trust_remote_code, **options
        )
    except (OSError, ValueError, SafetensorError) as error:
        if getattr(error, "errno", None):
            raise
        if "trust_remote_code" in str(error):
            cause = "it needs its own code to run. If you trust it, add --set trust_remote_code=true"
        else:
            cause = f"cannot load its {part} ({first_line(error)}). Check that the model is whole and in safetensors"
        raise InputError(f"{source.base}: {cause}.") from error
