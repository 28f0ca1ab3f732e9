"""A fourth domain, from the YAML and text in examples/insurance alone: python examples/new_domain.py [MODEL]"""

import sys

import domainlm

base = sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolLM2-135M-Instruct"
run = domainlm.finetune("examples/insurance/recipe.yaml", model=base, out="runs/insurance")
print(f"Bits per byte on held-out insurance text: {run.change('domain'):+.1%}")

for result in domainlm.benchmark("examples/insurance/task.yaml", base, run.out).results:
    print(f"{result.name}: {result.metric} {result.value:.2f} on {result.n} questions")

case = {
    "context": "We cover sudden damage from a burst pipe. We do not cover damage from a leak that lasts over 14 days.",
    "question": "A pipe dripped for three months and rotted the floor. Is the floor covered?",
}
[opinion] = domainlm.prompt("examples/insurance/coverage.yaml", run.out, case)
for step in opinion.steps:
    print(f"{step.name.capitalize()}: {step.text}")
