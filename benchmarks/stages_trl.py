"""Trains beside TRL on the same batches, from the same adapter and at the same rates, and compares losses or speed.

    python benchmarks/stages_trl.py losses qa_one-turn_data.json --trl ENV/bin/python
    python benchmarks/stages_trl.py speed qa_one-turn_data.json --trl ENV/bin/python

TRL tokenises and masks the rows itself. DPO's time includes scoring the reference, on both sides.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

from stages_data import answer_pairs, as_instructions, write_rows

from domainlm.adaptation.planning import prepare
from domainlm.adaptation.recipe import load_recipe
from domainlm.adaptation.stages import load_learner, make_objective
from domainlm.train.checkpoints import read_steps
from domainlm.train.loop import Checks, train
from domainlm.train.memory import tune_allocator

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODES = {
    "losses": (("instruct", "prefer", "reward"), "float32", 512, 4),
    "speed": (("instruct", "prefer"), "bfloat16", 1024, 10),
}
WARM_UP_STEPS = 2


def run_domainlm(objective, rows, folder, precision, tokens, steps):
    """Its steps, the seconds that it took to get ready for each, and the rows of each."""
    overrides = {"hardware.precision": precision, "held_out.tokens": 2, "train.learning_rate": 1e-4}
    overrides |= {"train.tokens_per_step": tokens, "train.max_steps": steps}
    overrides |= {"prefer.imitation": 0} if objective == "prefer" else {}
    data = write_rows(folder / "rows.jsonl", rows)
    job = prepare(load_recipe(f"recipes/{objective}.yaml", overrides, data=data, model=MODEL, out=folder))
    learner = load_learner(job)
    tune_allocator(sharded=False)
    started = time.perf_counter()
    made = make_objective(learner, job)
    preparation = (time.perf_counter() - started) / steps
    train(made, Checks({steps}, job.data.examples), job.recipe.train, folder, tensorboard=False)
    batches = [[job.chats.dialogues[one.number] for one in job.data.mixture.examples(n + 1)] for n in range(steps)]
    return read_steps(folder), preparation, [[[one.messages[0].content, *one.replies] for one in b] for b in batches]


def run_trl(python, work, folder):
    (folder / "work.json").write_text(json.dumps(work))
    command = [Path(python).absolute(), Path(__file__).resolve().with_name("stages_trl_peer.py"), "work.json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr[-3000:])
    return json.loads(done.stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("halueval")
    parser.add_argument("--trl", required=True, metavar="PYTHON")
    parser.add_argument("--only", choices=MODES["losses"][0])
    args = parser.parse_args()
    objectives, precision, tokens, count = MODES[args.mode]
    pairs = answer_pairs(args.halueval)

    for objective in [args.only] if args.only else objectives:
        rows = as_instructions(pairs) if objective == "instruct" else pairs
        with tempfile.TemporaryDirectory() as name:
            steps, preparation, batches = run_domainlm(objective, rows, Path(name), precision, tokens, count)
            work = {"model": MODEL, "objective": objective, "precision": precision, "batches": batches}
            theirs = run_trl(args.trl, work | {"rates": [step.learning_rate for step in steps]}, Path(name))
        if args.mode == "losses":
            print(f"{objective}: domainlm {[round(step.loss, 5) for step in steps]}")
            print(f"{objective}: TRL      {[round(loss, 5) for loss in theirs['losses']]}", flush=True)
            continue
        timed = sum(step.tokens for step in steps[WARM_UP_STEPS:])
        ours = timed / sum(step.seconds + preparation for step in steps[WARM_UP_STEPS:])
        trl, padding = timed / sum(theirs["seconds"][WARM_UP_STEPS:]), theirs["padding"]
        print(
            f"{objective}: {ours:,.0f} tokens/s, TRL {trl:,.0f} ({padding:.0%} padding): {ours / trl:.2f}x", flush=True
        )


if __name__ == "__main__":
    main()
