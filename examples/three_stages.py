"""Pretrain on law, then teach instructions, then preferences: python examples/three_stages.py [MODEL]"""

import sys

import domainlm

model = sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolLM2-135M"
for stage in ("legal", "instruct", "prefer"):
    # Each stage goes on training the one before's adapter, so the last adapter holds all three.
    run = domainlm.finetune(f"recipes/{stage}.yaml", model=model, out=f"runs/three-stages/{stage}")
    losses = dict(run.held_out_curve)
    print(f"{run.objective}: held-out loss {losses[0]:.3f} -> {losses[run.best_step]:.3f}")
    model = run.out

(reply,) = domainlm.generate("What is a limitation period?", model, max_tokens=60)
print(f"Reply: {reply.text}")
