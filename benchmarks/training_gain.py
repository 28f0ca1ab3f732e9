"""Does the tuned path learn as much as a plain peft loop, given the same tokens?

    python benchmarks/training_gain.py recipes/finance.yaml --data FOLDER --steps 200 [--set method=qlora]

Trains with domainlm. Then trains with transformers and peft alone, on the same batches and schedule, and measures that
adapter with transformers alone.
"""

import argparse
import math
import tempfile

import torch
from peft import LoraConfig, get_peft_model

import domainlm
from domainlm.adaptation.planning import prepare
from domainlm.adaptation.recipe import load_recipe
from domainlm.models.chat import leading_bos
from domainlm.models.loading import load_base
from domainlm.settings import parse_overrides
from domainlm.train.loop import MAX_GRADIENT_NORM, rate_factor
from domainlm.train.packing import batches


def plain_peft(job):
    """Bits per byte before and after, in the shape that a run reports them."""
    recipe, mixture, bos = job.recipe, job.data.mixture, leading_bos(job.tokenizer)
    base = load_base(job.source, job.hardware, four_bit=recipe.method == "qlora")  # As transformers makes it.
    torch.manual_seed(recipe.train.seed)
    alpha = recipe.lora.alpha or 2 * recipe.lora.rank
    model = get_peft_model(base, LoraConfig(r=recipe.lora.rank, lora_alpha=alpha, target_modules="all-linear"))
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, weight_decay=0.0)

    def nats(piece):
        (alone,) = batches([piece], len(piece), bos, job.hardware.device)
        logits = model(input_ids=alone.inputs[None], use_cache=False).logits.squeeze(0)
        return torch.nn.functional.cross_entropy(logits.float(), alone.targets, reduction="sum")

    @torch.no_grad()
    def bits_per_byte(pieces):
        size = sum(len(job.tokenizer.decode(piece.tokens.tolist()).encode()) for piece in pieces)
        return sum(float(nats(piece)) for piece in pieces) / math.log(2) / size

    before = {kind: bits_per_byte(pieces) for kind, pieces in job.data.held_out.items()}
    for step in range(1, mixture.steps + 1):
        pieces = mixture.step(step)
        for piece in pieces:
            (nats(piece) / sum(map(len, pieces))).backward()
        torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
        optimiser.param_groups[0]["lr"] = recipe.train.learning_rate * rate_factor(step, mixture.steps)
        optimiser.step()
        optimiser.zero_grad()
    return {kind: {"base": before[kind], "adapted": bits_per_byte(held)} for kind, held in job.data.held_out.items()}


def show(trainer, bits):
    cells = [f"{b['base']:.4f} → {b['adapted']:.4f} ({b['adapted'] / b['base'] - 1:+.1%})" for b in bits.values()]
    print(f"| {trainer} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recipe")
    parser.add_argument("--data", required=True)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    args = parser.parse_args()
    overrides = {"data": args.data, "train.max_steps": args.steps} | parse_overrides(args.set)

    print("| Trainer | Domain text | General text |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as out:
        show("domainlm", domainlm.finetune(args.recipe, out=out, overrides=overrides).bits_per_byte)
    show("plain peft", plain_peft(prepare(load_recipe(args.recipe, overrides))))


if __name__ == "__main__":
    main()
