"""The memory that `--dry-run` plans against the peak that the run reaches, over settings that move it.

python benchmarks/training_memory.py ["KEY=VALUE ..." ...]

A model that random_models.py names is built with random weights.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from random_models import SHAPES, save_random_model

CASES = [
    "",
    "method=qlora",
    "hardware.precision=float32",
    "train.sequence_length=2048 train.tokens_per_step=2048",
    "hardware.memory_gb=1.5",
    "model=HuggingFaceTB/SmolLM2-360M lora.rank=64",
    "model=distilbert/distilgpt2",
    "model=granite-135m",
]


def plan_and_run(case):
    settings = [f"--set={setting}" for setting in ["train.max_steps=3", "held_out.tokens=2048", *case.split()]]
    command = [sys.executable, "-m", "domainlm", "finetune", "recipes/finance.yaml", "--json", *settings]
    with tempfile.TemporaryDirectory() as folder:
        for name in SHAPES:
            if f"model={name}" in case.split():
                save_random_model(name, Path(__file__).resolve().parents[1] / "corpora", Path(folder, name))
        return [
            json.loads(subprocess.check_output(command + options, cwd=folder, stderr=subprocess.DEVNULL))
            for options in (["--dry-run"], [])
        ]


if __name__ == "__main__":
    print("| Settings | Planned | Reached | Error |\n| --- | ---: | ---: | ---: |")
    for case in sys.argv[1:] or CASES:
        plan, run = plan_and_run(case)
        planned, reached = plan["peak_memory_bytes"], run["peak_memory_bytes"]
        name = (f"`{case}`" if case else "the recipe's") + " (activation checkpointing)" * plan[
            "activation_checkpointing"
        ]
        print(
            f"| {name} | {planned / 1e9:.2f} GB | {reached / 1e9:.2f} GB | {planned / reached - 1:+.0%} |", flush=True
        )
