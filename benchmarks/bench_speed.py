"""Five-shot MMLU against lm-evaluation-harness: the time of each, and whether they choose the same letters.

    python benchmarks/bench_speed.py FOLDER SUBJECT... --peer PYTHON [--precision float32] [--limit N]

FOLDER has MMLU's dev/ and test/. PYTHON is an interpreter with lm-eval installed. Loading the model is not timed.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def rows(folder: Path, subject: str, split: str) -> list[list[str]]:
    with next(folder.rglob(f"{subject}_{split}.csv")).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def asked(row: list[str]) -> str:
    return "{}\nA. {}\nB. {}\nC. {}\nD. {}\nAnswer:".format(row[0].strip(), *row[1:5])


def as_peer(args: argparse.Namespace) -> None:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model = HFLM(args.model, dtype=args.precision, batch_size=args.batch_size, device="cpu")
    for subject in args.subjects:
        opening = [f"The following are multiple choice questions (with answers) about {subject.replace('_', ' ')}."]
        opening += [f"{asked(row)} {row[5]}" for row in rows(args.folder, subject, "dev")]
        prompts = ["\n\n".join([*opening, asked(row)]) for row in rows(args.folder, subject, "test")[: args.limit]]
        requests = [Instance("loglikelihood", {}, (prompt, f" {key}"), 0) for prompt in prompts for key in "ABCD"]
        started = time.perf_counter()
        scores = [score for score, _ in model.loglikelihood(requests, disable_tqdm=True)]
        seconds = time.perf_counter() - started
        letters = ["ABCD"[max(range(4), key=scores[n : n + 4].__getitem__)] for n in range(0, len(scores), 4)]
        print(json.dumps([seconds, letters]))


def compare(args: argparse.Namespace) -> None:
    import domainlm

    lines = subprocess.check_output([args.peer, *sys.argv, "--as-peer"], text=True).splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DOMAINLM_CACHE"] = f"{scratch}/cache"
        options = {"data": args.folder, "subsets": args.subjects, "limit": args.limit, "out": f"{scratch}/out"}
        found = domainlm.benchmark("mmlu", args.model, overrides={"precision": args.precision}, **options)
        samples = [json.loads(line) for line in Path(scratch, "out/samples.jsonl").read_text().splitlines()]
    for result, (seconds, letters) in zip(found.results, map(json.loads, lines[-len(args.subjects) :]), strict=True):
        ours = [sample["prediction"] for sample in samples if sample["task"] == result.task]
        same = sum(first == second for first, second in zip(ours, letters, strict=True))
        times = f"lm-eval {seconds:.1f} s | domainlm {result.seconds:.2f} s | {seconds / result.seconds:.1f}x"
        print(f"{result.task} | {times} | same choice {same} of {len(ours)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("subjects", nargs="+")
    parser.add_argument("--peer", required=True)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--precision", default="bfloat16")
    parser.add_argument("--batch-size", type=int, default=1, help="lm-eval's")
    parser.add_argument("--limit", type=int, default=64)
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    (as_peer if arguments.as_peer else compare)(arguments)
