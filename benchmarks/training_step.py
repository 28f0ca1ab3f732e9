"""Where a CPU's training step spends its time, and how far its gradient is from the exact one.

    python benchmarks/training_step.py --data FOLDER [--model MODEL] [--method qlora]

The gradients are of one step, after a few steps have moved the adapter off zero.
"""

import argparse
from collections import Counter

import torch

from domainlm.adaptation.planning import prepare
from domainlm.adaptation.recipe import load_recipe
from domainlm.adaptation.stages import load_learner
from domainlm.train.fast.kernels import int8
from domainlm.train.memory import tune_allocator

STEPS = 5


def gradient(learner, examples):
    learner.model.zero_grad()
    learner.backward(examples, lambda batch: -learner.log_probs(batch))
    return torch.cat([parameter.grad.flatten() for parameter in learner.parameters.values()]).double()


def part_of_step(event, rank):
    if event.key == "aten::bmm":
        return "Attention's products"
    if event.key == "aten::_int_mm":
        return "Backward products, in int8"
    if event.key in ("aten::mm", "aten::addmm_"):
        is_thin = min(size for shape in event.input_shapes for size in shape) <= 3 * rank
        return "LoRA's products" if is_thin else "Forward products, with the head's"
    return "All else"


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

    examples, parts = job.data.mixture.examples(STEPS + 1), Counter()
    with torch.profiler.profile(record_shapes=True) as profile:
        default = gradient(learner, examples)
    for event in profile.key_averages(group_by_input_shape=True):
        parts[part_of_step(event, job.recipe.lora.rank)] += event.self_cpu_time_total
    print("| Part | ms | Share |\n| --- | ---: | ---: |")
    for part, microseconds in parts.most_common():
        print(f"| {part} | {microseconds / 1000:.0f} | {microseconds / parts.total():.0%} |")

    int8.IS_NATIVE = False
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
