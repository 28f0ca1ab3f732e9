"""Raw text against reading comprehension, with the general instructions alone as the control, at equal tokens.

python benchmarks/comprehension_gain.py SOURCE... --halueval FILE --phrasebank DIR --fiqa DIR --mmlu DIR --out DIR
"""

import argparse
import json
from pathlib import Path

from domainlm import benchmark, build_corpus, finetune
from domainlm.corpus.comprehension.course import INSTRUCTIONS
from domainlm.readers import read_rows

BASE = "HuggingFaceTB/SmolLM2-135M"
TRAINING = {"train.max_steps": 60, "replay.share": 0, "held_out.tokens": 4096}


def write_rows(path: Path, rows) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+")
    for name in ("halueval", "phrasebank", "fiqa", "mmlu", "out"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    args = parser.parse_args()
    args.out.mkdir(exist_ok=True)

    # The bundled instructions are too few to fill the control's steps once.
    rows = (row.fields for row in read_rows(args.halueval))
    more = ({"prompt": f"{row['knowledge']}\n{row['question']}", "completion": row["right_answer"]} for row in rows)
    instructions = [INSTRUCTIONS, write_rows(args.out / "halueval.jsonl", more)]
    corpus = build_corpus(args.sources, args.out / "corpus", overrides={"comprehension.instructions": instructions})
    print(corpus.comprehension, corpus.comprehension.characters)
    general = ({"text": row.text} for row in corpus.comprehension.documents() if not row.metadata)

    arms = {
        "raw": (corpus.folder, {"comprehension.enabled": False}),
        "comprehension": (corpus.folder, {}),
        "instructions": (write_rows(args.out / "instructions.jsonl", general), {}),
    }
    for name, (data, own) in arms.items():
        run = finetune("recipes/finance.yaml", data=data, model=BASE, out=args.out / name, overrides=TRAINING | own)
        print(name, f"{run.tokens:,} tokens, best at step {run.best_step}", run.bits_per_byte, flush=True)

    tasks = [
        ("fiqa_sa", args.fiqa, ()),
        ("mmlu", args.mmlu, "high_school_macroeconomics"),
        ("phrasebank", args.phrasebank, ()),
    ]
    raw, comprehension, control = (args.out / name for name in arms)
    for task, data, subsets in tasks:
        overrides = {"likelihood": "raw" if task == "mmlu" else "prior"}
        # Each later model is compared with the first. Replies are cached, so the regrouping costs nothing.
        for models in ((BASE, raw, comprehension, control), (raw, comprehension), (control, comprehension)):
            found = benchmark(task, *models, data=data, subsets=subsets, shots=0, overrides=overrides)
            for result in found.results if models[0] == BASE else ():
                print(f"{task}, {Path(result.model).name}: {result.value:.1%} of {result.n:,}")
            for one in found.comparisons:
                names = f"{Path(one.model).name} minus {Path(one.baseline).name}"
                print(f"{task}, {names}: {one.difference:+.1%} ({one.low:.1%} to {one.high:.1%}), {one.verdict}")
        print(f"{task}, the commonest answer: {found.tasks[0].majority:.1%}", flush=True)


if __name__ == "__main__":
    main()
