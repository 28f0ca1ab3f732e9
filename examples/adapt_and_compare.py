"""Adapt a model to law, and compare it with its base: python examples/adapt_and_compare.py [MODEL]"""

import sys

import domainlm

base = sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolLM2-135M"
run = domainlm.finetune("recipes/legal.yaml", model=base, out="runs/legal")

# How well it predicts legal text, how well it answers legal questions, and what it forgot.
for task in ("legal_text", "legal_starter", "general_starter"):
    found = domainlm.benchmark(task, base, run.out)
    (before, after), (comparison,) = found.results, found.comparisons
    print(f"{task}: {before.metric} {before.value:.3f} -> {after.value:.3f}, {comparison.verdict}")
