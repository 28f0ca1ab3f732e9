"""How much memory does an export take at an 8B model's width?

    python benchmarks/export_memory.py [--layers 2] [--tokens 256]

Trains one step on Llama 3.1 8B's shape, with random weights and only so many of its 32 layers, and exports that run.
Memory is the process's own at its peak. The base's mapped files are left out, as the system can drop them.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

from domainlm.progress import size

SHAPE = {"hidden_size": 4096, "intermediate_size": 14_336, "num_key_value_heads": 8, "vocab_size": 128_256}


def save_model(layers, folder):
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(LlamaConfig(**SHAPE, num_hidden_layers=layers), dtype=torch.bfloat16)
    for weight in model.to_empty(device="cpu").requires_grad_(False).parameters():
        weight.copy_(0.02 * torch.randn(weight.shape[-1]))
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M").save_pretrained(folder)
    return model.num_parameters()


def run(*arguments, **settings):
    """The command's peak memory and its CPU seconds."""
    options = [f"--set={key.replace('__', '.')}={value}" for key, value in settings.items()]
    process = psutil.Popen([sys.executable, "-m", "domainlm", *arguments, *options], stdout=subprocess.DEVNULL)
    peak = 0
    while process.status() != psutil.STATUS_ZOMBIE:
        memory = process.memory_info()
        peak = max(peak, memory.rss - memory.shared)
        time.sleep(0.02)
    seconds = sum(process.cpu_times()[:2])
    if process.wait():
        sys.exit(f"domainlm {arguments[0]} failed")
    return peak, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--layers", type=int, default=2)
    parser.add_argument("--tokens", type=int, default=256)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        base, adapted = Path(folder, "base"), Path(folder, "run")
        parameters = save_model(args.layers, base)
        print(f"{parameters:,} parameters: {size(2 * parameters)} in 16 bits", flush=True)
        short = {"train__max_steps": 1, "train__sequence_length": 16, "train__tokens_per_step": 16}
        run(
            "finetune", "recipes/finance.yaml", "--model", base, "--out", adapted, **short, held_out__tokens=args.tokens
        )
        for out in ("model.gguf", "merged"):
            peak, seconds = run("export", adapted, "--out", Path(folder, out))
            print(f"{out}: {size(peak)} at most, in {seconds:.0f} CPU seconds", flush=True)


if __name__ == "__main__":
    main()
