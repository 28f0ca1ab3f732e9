"""Does each later stage do its job on a real model? Every figure is on examples that were held out.

    python benchmarks/stages_gain.py Sentences_50Agree.txt --out FOLDER

Runs that FOLDER holds already are not trained again.
"""

import argparse
import json
import re
from pathlib import Path

from stages_data import as_instructions, sentiment_pairs, write_rows

import domainlm
from domainlm import assets

BASE = "HuggingFaceTB/SmolLM2-135M"


def train(recipe, name, rows, model, settings):
    data = write_rows(args.out / f"{name}.jsonl", rows)
    (args.out / "general.txt").write_text(" ".join(row.get("prompt", "") for row in pairs[-3:]))
    overrides = {"held_out.general": args.out / "general.txt", "train.epochs": 1} | settings
    run = domainlm.finetune(f"recipes/{recipe}.yaml", data=data, model=model, out=args.out / name, overrides=overrides)
    figures = ", ".join(f"{key} {one['base']:.3f} → {one['adapted']:.3f}" for key, one in run.measures.items())
    print(f"{name}: {run.steps} steps, {run.held_out_examples} held out: {figures}", flush=True)
    return run.out


def show_form(model, unseen):
    replies = domainlm.generate([pair["prompt"] for pair in unseen], model, max_tokens=24)
    in_form = sum(bool(re.fullmatch(r"Verdict: (good|bad) news\.", reply.text)) for reply in replies)
    ended = sum(reply.finish == "stop" for reply in replies)
    right = sum(reply.text == pair["chosen"] for reply, pair in zip(replies, unseen, strict=True))
    print(f"{Path(model).name}, of {len(unseen)} replies: {in_form} in form, {ended} ended, {right} right", flush=True)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("phrasebank")
parser.add_argument("--out", type=Path, required=True)
args = parser.parse_args()
args.out.mkdir(exist_ok=True)
pairs = sentiment_pairs(args.phrasebank)
for_instruct, for_pairs, unseen = pairs[:120], pairs[120:420], pairs[620:680]

instructed = train("instruct", "instruct", as_instructions(for_instruct), BASE, {})
show_form(BASE, unseen)
show_form(instructed, unseen)
for name, settings in {"prefer": {}, "prefer-plain": {"prefer.imitation": 0}}.items():
    show_form(train("prefer", name, for_pairs, instructed, settings | {"train.learning_rate": 2e-4}), unseen)
train("reward", "reward", for_pairs, instructed, {})

(args.out / "rewards.py").write_text("def brief(reply, row):\n    return -len(reply.split()) / 10\n")
prompts = [{"prompt": pair["prompt"]} for pair in pairs[720:] if len(pair["prompt"]) < 120]
policy = {"train.max_steps": 6, "train.tokens_per_step": 1280, "held_out.share": 0.4, "held_out.tokens": 4096}
settings = policy | {"policy.reward": f"{args.out}/rewards.py:brief", "policy.max_tokens": 20}
train("policy", "policy-function", prompts, f"{BASE}-Instruct", settings)
starter = [json.loads(line) for line in (assets.ROOT / "corpora/stages/questions.jsonl").read_text().splitlines()]
settings = policy | {"train.tokens_per_step": 2048, "held_out.tokens": 5120}
train("policy", "policy-verify", starter, f"{BASE}-Instruct", settings)
settings = policy | {"policy.reward": str(args.out / "reward"), "policy.max_tokens": 10, "train.max_steps": 8}
prompts = [{"prompt": pair["prompt"]} for pair in pairs[720:920]]
for seed in range(3):
    seeded = settings | {"held_out.tokens": 6144, "train.seed": seed}
    train("policy", f"policy-reward-run-{seed}", prompts, instructed, seeded)
