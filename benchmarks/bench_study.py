"""The studies in docs/studies.md: adapt a small model to a domain, then compare it with its base.

    python benchmarks/bench_study.py DATA OUT [DOMAIN...] [--train-only]

DATA has a folder for each domain, and one for general text, with the public files that the page lists.
"""

import argparse
import json
from pathlib import Path

import domainlm

BASE = "HuggingFaceTB/SmolLM2-135M"
STEPS = 60

TRAINING = {
    "finance": ["fed_speeches", "edgar_html", "fomc_minutes/19*", "fomc_minutes/20[01]*"],
    "legal": ["us_code", "scotus_opinions/html", "cuad_contracts/[0-9a-l]*"],
    "medical": ["medquad/*/*.xml", "fda_spl", "pmc_craft_text/1[0-6]*"],
}
HELD_OUT = {"finance": "fomc_minutes/202*", "legal": "cuad_contracts/[m-z]*", "medical": "pmc_craft_text/17*"}
TASKS = {
    "finance": [
        {"task": "phrasebank", "limit": 300},
        {"task": "fiqa_sa"},
        {"task": "convfinqa", "limit": 40},
        {"task": "tatqa", "limit": 60},
        {"task": "mmlu", "subset": "high_school_macroeconomics", "limit": 100},
    ],
    "legal": [
        {"task": "legalbench", "subset": ["hearsay", "overruling", "cuad_governing_law"], "limit": 100},
        {"task": "mmlu", "subset": ["international_law", "jurisprudence"]},
    ],
    "medical": [
        {"task": "pubmedqa", "limit": 60},
        {"task": "medqa_usmle", "limit": 60},
        {"task": "dialogue_notes", "subset": "mts_dialog", "limit": 20},
        {"task": "mmlu", "subset": ["anatomy", "medical_genetics"]},
    ],
}


def write(path: Path, values: dict) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values, indent=2))
    return path


def adapt(data: Path, out: Path, domain: str) -> Path:
    sources = [{"path": f"{data / domain}/{source}", "published": True} for source in TRAINING[domain]]
    corpus = write(out / f"{domain}-corpus.yaml", {"sources": sources})
    overrides = {"train.max_steps": STEPS, "replay.data": str(data / "general/gutenberg"), "held_out.tokens": 4096}
    domainlm.finetune(Path(f"recipes/{domain}.yaml"), data=[str(corpus)], out=out / domain, overrides=overrides)
    return out / domain


def compare(data: Path, out: Path, domain: str, run: Path) -> None:
    suite = {
        "tasks": [
            {"task": "text", "name": f"{domain}_text", "data": f"{data / domain}/{HELD_OUT[domain]}", "limit": 20},
            *TASKS[domain],
        ],
        "general": [
            {"task": "text", "name": "wikitext2", "data": str(data / "general/wikitext2/test.txt"), "limit": 12},
            {"task": "sst2", "limit": 200},
            {"task": "mmlu", "subset": "high_school_geography", "limit": 100},
        ],
    }
    path, report = write(out / f"{domain}-suite.yaml", suite), out / f"{domain}-report"
    domainlm.benchmark(path, BASE, run, data=data, out=report, overwrite=True)
    print((report / "report.md").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("domains", nargs="*", default=list(TRAINING))
    parser.add_argument("--train-only", action="store_true")
    args = parser.parse_args()
    for domain in args.domains:
        run = adapt(args.data.resolve(), args.out, domain)
        if not args.train_only:
            compare(args.data.resolve(), args.out, domain, run)


if __name__ == "__main__":
    main()
