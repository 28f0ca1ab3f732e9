"""How many tasks the patterns find in real text, how near they stand to it, and a sample of them to judge.

python benchmarks/comprehension_yield.py SOURCE... [--sample 8]
"""

import argparse
import tempfile
import time
from collections import defaultdict
from difflib import SequenceMatcher
from pathlib import Path
from random import Random
from statistics import fmean

from transformers import AutoTokenizer

from domainlm import build_corpus

TOKENIZER, ROW = "HuggingFaceTB/SmolLM2-135M", 1024


def distance(task: dict, text: str, tokenizer) -> int:
    """The tokens from the task's evidence to its answer. The evidence is the longest run that both share."""
    at = text.rindex(task["question"])
    passage = " ".join(text[:at].split())
    quoted = f"{task['question']} {task['answer']}"
    start = SequenceMatcher(None, passage, quoted, autojunk=False).find_longest_match().a
    return len(tokenizer(f"{passage[start:]} {task['question']}").input_ids)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--sample", type=int, default=0, help="Print this many tasks of each kind.")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        seconds = []
        for name, overrides in (("plain", {}), ("lessons", {"comprehension.enabled": True})):
            started = time.process_time()
            corpus = build_corpus(args.sources, Path(folder, name), overrides=overrides, workers=1)
            seconds.append(time.process_time() - started)
        lessons, by_kind = corpus.comprehension, defaultdict(list)
        for lesson in lessons.documents():
            for task in lesson.metadata.get("tasks", ()):
                by_kind[task["kind"]].append((task, lesson))

    megabytes = corpus.characters / 1e6
    print(f"{megabytes:.1f} MB: {lessons}")
    print(f"The text grows by {lessons.characters['passages'] / corpus.characters - 1:.0%}.")
    print(f"CPU seconds: {seconds[0]:.1f} without the tasks, and {seconds[1]:.1f} with them.")
    # A row ends at any token with the same chance, so that of parting two tokens is their distance over its length.
    shown = [(task, lesson) for tasks in by_kind.values() for task, lesson in tasks if not task["withheld"]]
    tokenizer, shown = AutoTokenizer.from_pretrained(TOKENIZER), Random(0).sample(shown, min(200, len(shown)))
    mean = fmean(min(distance(task, lesson.text, tokenizer), ROW) for task, lesson in shown)
    print(f"Answers stand {mean:.0f} tokens from their evidence, so {1 - mean / ROW:.0%} share a row of {ROW} with it.")
    for kind, tasks in sorted(by_kind.items()):
        print(f"\n{kind}: {len(tasks):,}, or {len(tasks) / megabytes:.0f} a megabyte")
        for task, lesson in Random(1).sample(tasks, min(args.sample, len(tasks))):
            print(f"  {lesson.id}\n    {task['question']!r}\n    {task['answer']!r}")
            if task["withheld"] and kind == "summary":
                print(f"    Of: {lesson.text[:300]!r}")


if __name__ == "__main__":
    main()
