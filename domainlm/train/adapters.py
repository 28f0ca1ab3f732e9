"""LoRA adapters through peft: which layers get one, and reading and writing the PEFT folder."""

import json
from pathlib import Path

import safetensors.torch
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch import nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from domainlm import files
from domainlm.errors import InputError, suggest
from domainlm.models.sources import ADAPTER_CONFIG, ADAPTER_WEIGHTS, CLASSIFIER, ModelSource
from domainlm.train.checkpoints import read_metadata, write_tensors
from domainlm.train.settings import LoraSettings

HEAD = "score"  # What transformers calls the head of a model that classifies sequences.


def linear_layers(model: PreTrainedModel) -> dict[str, nn.Module]:
    """The layers that can take an adapter. The head cannot: it is often tied to the embeddings, and merges wrongly."""
    head = model.get_output_embeddings()
    layers = {name: m for name, m in model.named_modules() if isinstance(m, nn.Linear | Conv1D) and m is not head}
    # A state-space block hands these layers' weights to its kernel, so an adapter on them would never be called.
    mixers = {name for name, module in model.named_modules() if hasattr(module, "A_log")}
    bypassed = {f"{mixer}.{leaf}" for mixer in mixers for leaf in ("dt_proj", "out_proj")}
    # Some routers of experts are linear layers by class, but give their choice of experts too.
    return {name: m for name, m in layers.items() if name not in bypassed and "Router" not in type(m).__name__}


def target_layers(model: PreTrainedModel, settings: LoraSettings) -> dict[str, nn.Module]:
    """The layers that the settings name. peft would pass over a misspelt name in silence."""
    layers = linear_layers(model)
    chosen = {} if settings.target_modules else layers
    for target in settings.target_modules:
        matches = {name: layer for name, layer in layers.items() if f".{name}".endswith(f".{target}")}
        if target == "all-linear":
            matches = layers
        elif not matches:
            leaves = {name.rpartition(".")[2] for name in layers}
            raise InputError(f"lora.target_modules: no layer '{target}' can take an adapter. {suggest(target, leaves)}")
        chosen |= matches
    return chosen


def add_adapter(
    model: PreTrainedModel, source: ModelSource, settings: LoraSettings, seed: int, with_head: bool = False
) -> PeftModel:
    """Give the model a trainable float32 adapter: a new one, or an earlier run's. A reward model's has a head."""
    layers = target_layers(model, settings)
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=settings.rank,
        lora_alpha=settings.alpha or 2 * settings.rank,
        target_modules=_shortest_names(model, list(layers)),
        # A layer in 4 bits is always a linear one, but the adapter may be loaded onto the kind that it replaced.
        fan_in_fan_out=any(getattr(layer, "source_cls", type(layer)) is Conv1D for layer in layers.values()),
    )
    torch.manual_seed(seed)
    adapted = get_peft_model(model, config, revision=source.revision)
    if with_head:
        head = nn.Linear(model.get_output_embeddings().in_features, 1, bias=False, device=model.device)
        nn.init.zeros_(head.weight)
        model.add_module(HEAD, head)
    if source.adapter:
        load_adapter(adapted, source.adapter)
    return adapted


def _shortest_names(model: PreTrainedModel, names: list[str]) -> list[str]:
    """`q_proj` in place of every layer's full name, where it means the same. Other tools expect that."""
    others = {name.rpartition(".")[2] for name, _ in model.named_modules() if name not in names}
    return sorted({name if (leaf := name.rpartition(".")[2]) in others else leaf for name in names})


def save_adapter(model: PeftModel, folder: Path, notes: dict[str, float]) -> None:
    """Write the PEFT folder. `notes` go inside the weights' file, so the two cannot disagree after a crash."""
    folder.mkdir(exist_ok=True)
    config = model.active_peft_config.to_dict() | {"inference_mode": True}
    if hasattr(model.get_base_model(), HEAD):
        config |= {"task_type": CLASSIFIER, "modules_to_save": [HEAD]}
    files.write_json(
        folder / ADAPTER_CONFIG, {key: sorted(v) if isinstance(v, set) else v for key, v in config.items()}
    )
    weights = _by_saved_name(model)
    write_tensors(folder / ADAPTER_WEIGHTS, weights, {"format": "pt", "domainlm": json.dumps(notes)})


def read_notes(folder: Path) -> dict[str, float] | None:
    path = folder / ADAPTER_WEIGHTS
    return json.loads(read_metadata(path)["domainlm"]) if path.exists() else None


def load_adapter(model: PeftModel, folder: Path) -> None:
    saved = safetensors.torch.load_file(folder / ADAPTER_WEIGHTS)
    for name, weight in _by_saved_name(model).items():
        if name in saved or not name.endswith(f".{HEAD}.weight"):  # An earlier stage has no head to give.
            weight.copy_(saved[name])


def _by_saved_name(model: PeftModel) -> dict[str, torch.Tensor]:
    """The adapter's weights. peft's own function goes by a layer's class, so it would miss the tuned path's."""
    infix = f".{model.active_adapter}.weight"
    return {name.replace(infix, ".weight"): p.data for name, p in model.named_parameters() if p.requires_grad}
