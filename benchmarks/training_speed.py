"""Times `domainlm finetune` beside other trainers on the same work, and prints the ratios.

    python benchmarks/training_speed.py --data FOLDER --peer unsloth=ENV/bin/python --peer peft
    python benchmarks/training_speed.py --random llama-3.1-8b --sequence-length 2048 --peer peft

Each trainer runs in a process of its own. They take turns, so that a machine's slow spell falls on all of them.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path
from textwrap import wrap

import torch
from random_models import SHAPES, save_random_model
from torch.utils.benchmark import Timer

from domainlm.models.loading import load_skeleton
from domainlm.models.sources import resolve
from domainlm.train.adapters import linear_layers

HERE = Path(__file__).resolve().parent
WARM_UP_STEPS = 2


def last_json_line(command, folder):
    done = subprocess.run([str(part) for part in command], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    return json.loads(done.stdout.splitlines()[-1])


def run_domainlm(args, folder):
    settings = {
        "method": args.method,
        "lora.rank": args.rank,
        "replay.share": 0,
        "train.learning_rate": 2e-4,
        "train.sequence_length": args.sequence_length,
        "train.tokens_per_step": args.sequence_length * args.rows,
        "held_out.tokens": 2048,
        "train.max_steps": WARM_UP_STEPS + args.steps,
    }
    if args.memory_gb:
        settings["hardware.memory_gb"] = args.memory_gb
    command = [sys.executable, "-m", "domainlm", "finetune", "recipes/finance.yaml", "--overwrite", "--json"]
    command += ["--data", args.data, "--model", args.model, *(f"--set={k}={v}" for k, v in settings.items())]
    run = last_json_line(command, folder)
    steps = Path(run["out"], "metrics.jsonl").read_text().splitlines()
    return {"seconds": [json.loads(step)["seconds"] for step in steps], "peak_memory_bytes": run["peak_memory_bytes"]}


def run_peer(peer, args, folder):
    name, _, python = peer.partition("=")
    work = {key: getattr(args, key) for key in ("model", "method", "rank", "sequence_length", "rows")}
    work |= {"peer": name, "data": str(args.data), "steps": WARM_UP_STEPS + args.steps}
    interpreter = Path(python or sys.executable).absolute()
    return last_json_line([interpreter, HERE / "training_peers.py", json.dumps(work)], folder)


def cut_short(data, folder):
    """The same text, as documents of 800 characters."""
    folder.mkdir()
    parts = (part for path in sorted(data.rglob("*.txt")) for part in wrap(path.read_text(errors="replace"), 800))
    for number, part in enumerate(islice(parts, 2000)):
        (folder / f"{number:04}.txt").write_text(part)
    return folder


def product_speed():
    """The FLOP/s of one large bfloat16 product, over two seconds."""
    device, size = ("cuda", 8192) if torch.cuda.is_available() else ("cpu", 1536)
    x = torch.randn(size, size, dtype=torch.bfloat16, device=device)
    return (
        2
        * size**3
        / Timer("x @ x", globals={"x": x}, num_threads=torch.get_num_threads()).blocked_autorange(min_run_time=2).median
    )


def operations_per_token(args):
    """What an exact step cannot avoid: each frozen weight twice, the adapter three times, and causal attention."""
    model = load_skeleton(resolve(args.model))
    shapes = [layer.weight.shape for layer in linear_layers(model).values()]
    frozen = sum(shape.numel() for shape in shapes) + model.get_output_embeddings().weight.numel()
    attention = model.config.num_hidden_layers * model.config.hidden_size * args.sequence_length
    return 4 * frozen + 6 * args.rank * sum(map(sum, shapes)) + 6 * attention * (not args.short)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=HERE.parent / "corpora/legal", help="a folder of .txt files")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M", help="a hub name or an absolute path")
    parser.add_argument("--random", choices=SHAPES, help="build this model with random weights, and download nothing")
    parser.add_argument("--peer", action="append", default=[], metavar="peft|trl|unsloth[=PYTHON]")
    parser.add_argument("--method", choices=["lora", "qlora"], default="lora")
    parser.add_argument("--rank", type=int, default=16)
    parser.add_argument("--sequence-length", type=int, default=1024)
    parser.add_argument("--rows", type=int, default=1, help="sequences in a step")
    parser.add_argument("--short", action="store_true", help="cut the text into short documents")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--memory-gb", type=float, help="the most that domainlm may plan to use")
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args()
    args.data = args.data.resolve()

    runs, products = {}, []
    with tempfile.TemporaryDirectory() as folder:
        if args.short:
            args.data = cut_short(args.data, Path(folder, "short"))
        if args.random:
            args.model = str(save_random_model(args.random, args.data, Path(folder, "model")))
        for _ in range(args.rounds):
            products.append(product_speed())
            runs.setdefault("domainlm", []).append(run_domainlm(args, folder))
            products.append(product_speed())
            for peer in args.peer:
                runs.setdefault(peer.partition("=")[0], []).append(run_peer(peer, args, folder))
        operations = operations_per_token(args)

    step_seconds = {
        name: statistics.median(seconds for run in rounds for seconds in run["seconds"][WARM_UP_STEPS:])
        for name, rounds in runs.items()
    }
    print("| Trainer | Tokens/s | Peak memory | domainlm's speed against it |\n| --- | ---: | ---: | ---: |")
    for name, seconds in step_seconds.items():
        speed, peak = args.sequence_length * args.rows / seconds, max(run["peak_memory_bytes"] for run in runs[name])
        print(f"| {name} | {speed:,.0f} | {peak / 1e9:.2f} GB | {seconds / step_seconds['domainlm']:.2f}x |")
    product, speed = statistics.mean(products), args.sequence_length * args.rows / step_seconds["domainlm"]
    print(
        f"\nA token takes {operations / 1e9:.2f} GFLOP, and a bfloat16 product ran at {product / 1e9:,.0f} GFLOP/s. "
        f"That allows {product / operations:,.0f} tokens/s, of which domainlm made {speed * operations / product:.0%}."
    )


if __name__ == "__main__":
    main()
