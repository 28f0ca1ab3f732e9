"""Where a CPU's training step spends its time, and how far its gradient is from the exact one.

    python benchmarks/training_step.py --data FOLDER [--model MODEL] [--method qlora]

The gradients are of one step, after a few steps have moved the adapter off zero.
"""

import argparse
import cProfile
import time

import torch

from domainlm.adaptation.planning import prepare
from domainlm.adaptation.recipe import load_recipe
from domainlm.adaptation.stages import load_learner
from domainlm.train.fast.kernels import cpu, flash
from domainlm.train.memory import tune_allocator

STEPS = 5
PARTS = {
    "Forward products, with the head's": [cpu.linear],
    "Attention": [flash.Attention.forward, flash.Attention.backward],
    "Backward products, in int8": [cpu.add_gradient_],
    "LoRA's other products": [cpu.thin_product, cpu.sum_over_tokens],
    "The head's softmax and sampled gradient": [cpu.exponentiate_, cpu.add_weighted_rows_],
    "Norms, rotary embedding, SwiGLU": [
        cpu.normalise,
        cpu.normalise_gradient,
        cpu.rotate,
        cpu.swiglu,
        cpu.swiglu_gradients,
    ],
}


def gradient(learner, examples):
    learner.model.zero_grad()
    learner.backward(examples, lambda batch: -learner.log_probs(batch))
    return torch.cat([parameter.grad.flatten() for parameter in learner.parameters.values()]).double()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", required=True)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--method", default="lora")
    settings = vars(parser.parse_args()) | {"hardware.device": "cpu", "train.max_steps": STEPS + 1, "replay.share": 0}
    job = prepare(load_recipe("recipes/finance.yaml", settings, None))
    learner = load_learner(job)
    tune_allocator(sharded=False)
    optimiser = torch.optim.AdamW(learner.parameters.values(), job.recipe.train.learning_rate)
    for step in range(1, STEPS + 1):
        gradient(learner, job.data.mixture.examples(step))
        optimiser.step()

    examples, started = job.data.mixture.examples(STEPS + 1), time.perf_counter()
    with cProfile.Profile() as profile:
        default = gradient(learner, examples)
    whole, spent = time.perf_counter() - started, {entry.code: entry.totaltime for entry in profile.getstats()}
    parts = {name: sum(spent.get(function.__code__, 0) for function in functions) for name, functions in PARTS.items()}
    parts["All else: Python, copies and sums"] = whole - sum(parts.values())
    print("| Part | ms | Share |\n| --- | ---: | ---: |")
    for part, seconds in parts.items():
        print(f"| {part} | {seconds * 1000:.0f} | {seconds / whole:.0%} |")

    cpu.APPROXIMATES = False
    rounded = gradient(learner, examples)
    precise = load_learner(
        prepare(load_recipe("recipes/finance.yaml", settings | {"hardware.precision": "float32"}, None))
    )
    precise.model.load_state_dict(learner.parameters, strict=False)
    exact = gradient(precise, examples)
    pairs = {
        "default, bfloat16": (default, rounded),
        "default, float32": (default, exact),
        "bfloat16, float32": (rounded, exact),
    }
    print("\n| Gradients | Cosine |\n| --- | ---: |")
    for names, pair in pairs.items():
        print(f"| {names} | {torch.cosine_similarity(*pair, 0):.4f} |")


if __name__ == "__main__":
    main()
