"""What `--dry-run` plans for 8B and 70B models on GPUs, and the time that the arithmetic would take. All are estimates.

python benchmarks/scaling_plans.py
"""

import logging
import tempfile
from pathlib import Path

from transformers import AutoConfig, AutoTokenizer

import domainlm
from domainlm.models.loading import load_skeleton
from domainlm.models.sources import resolve

_SIZES = "num_hidden_layers hidden_size intermediate_size num_attention_heads num_key_value_heads vocab_size"
MODELS = {"8B": (32, 4096, 14_336, 32, 8, 128_256), "70B": (80, 8192, 28_672, 64, 8, 128_256)}  # As Llama 3.1.
# The model, its method, how many GPUs, the GB of each, and the operations a second that each is assumed to keep up.
CASES = [
    ("8B", "qlora", 1, 24, 60e12),
    ("8B", "lora", 1, 80, 350e12),
    ("8B", "lora", 8, 80, 350e12),
    ("70B", "qlora", 1, 80, 350e12),
    ("70B", "qlora", 8, 80, 350e12),
    ("70B", "lora", 2, 80, 350e12),
    ("70B", "lora", 4, 80, 350e12),
    ("70B", "lora", 8, 80, 350e12),
    ("70B", "lora", 32, 80, 350e12),
]
LENGTH = 2048


def save_shapes(name, folder):
    shapes = dict(zip(_SIZES.split(), MODELS[name], strict=True))
    AutoConfig.for_model("llama", **shapes, max_position_embeddings=8192).save_pretrained(folder)
    AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M").save_pretrained(folder)


def row(model, method, devices, gigabytes, rate):
    settings = {"method": method, "lora.rank": 64, "train.sequence_length": LENGTH, "train.tokens_per_step": 262_144}
    settings |= {"hardware.device": "cuda", "hardware.memory_gb": 0.9 * gigabytes}
    try:
        plan = domainlm.plan("recipes/finance.yaml", model=model, devices=devices, overrides=settings)
    except domainlm.InputError:
        return "| does not fit | |"
    skeleton = load_skeleton(resolve(str(model)))
    weights = skeleton.num_parameters(exclude_embeddings=True)
    attention = skeleton.config.num_hidden_layers * skeleton.config.hidden_size * LENGTH
    # A frozen weight costs 2 operations a token in each pass, and takes no gradient of its own.
    operations = (4 + 2 * plan.activation_checkpointing) * weights + 6 * (plan.adapter_parameters + attention)
    batch = f"{plan.micro_batch_tokens:,}{', checkpointed' * plan.activation_checkpointing}"
    hours = 1e9 * operations / (devices * rate) / 3600
    return f"{(plan.parallel or '').upper()} | {batch} | {plan.peak_memory_bytes / 1e9:.0f} GB | {hours:,.1f} h"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print("| Model | Method | GPUs | Parallel | Micro-batch | Memory on each | 1B tokens |")
    print("| --- | --- | ---: | --- | --- | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        for name in MODELS:
            save_shapes(name, Path(folder, name))
        for name, method, devices, gigabytes, rate in CASES:
            figures = row(Path(folder, name), method, devices, gigabytes, rate)
            print(f"| {name} | {method} | {devices} × {gigabytes} GB | {figures} |", flush=True)
