"""Does llama.cpp read an export as transformers reads the run?

    python -m benchmarks.export_parity MODEL... --text FOLDER... [--dtypes f16 q8_0] [--prompts 24]

Compares the tokens of passages from the folders' .txt files and of some awkward texts, and then the log-probabilities
of the 20 likeliest tokens after a few of those passages. `llama-server` must be on the PATH.
"""

import argparse
import random
import tempfile
from pathlib import Path

import numpy as np
import torch

import domainlm
from domainlm.models.hardware import choose_hardware
from domainlm.models.loading import load_base, load_tokenizer
from domainlm.models.local import with_adapter
from domainlm.models.sources import resolve
from tests import llama_cpp
from tests.exporting.vocabularies import AWKWARD

PASSAGES, CHARACTERS, PROMPT_TOKENS, TOP = 600, 1000, 96, 20
EDGES = [
    " a leading space",
    "\nleading break",
    "cafe\u0301, decomposed",
    "control \x04\x1d characters",
    "ภาษาไทย हिन्दी",
]


def passages(folders):
    texts = [path.read_text(errors="replace") for folder in folders for path in sorted(Path(folder).rglob("*.txt"))]
    cuts = [text[at : at + CHARACTERS].strip() for text in texts for at in range(0, len(text), CHARACTERS)]
    return random.Random(0).sample(cuts, min(PASSAGES, len(cuts)))


@torch.no_grad()
def expected_scores(source, prompts):
    model = with_adapter(load_base(source, choose_hardware("cpu", "float32")), source)
    return [model(torch.tensor([prompt]), logits_to_keep=1).logits[0, -1].log_softmax(-1) for prompt in prompts]


def compare(name, texts, dtypes, count):
    source = resolve(name)
    tokenizer = load_tokenizer(source)
    prompts = [tokenizer(text).input_ids[:PROMPT_TOKENS] for text in texts[:count]]
    expected = expected_scores(source, prompts)
    for dtype in dtypes:
        with tempfile.TemporaryDirectory() as folder:
            model = domainlm.export(name, Path(folder, "model.gguf"), dtype=dtype, overrides={"measured_tokens": 0})
            with llama_cpp.serve(model.out) as server:
                for kind, group in {"passages": texts, "awkward texts": AWKWARD + EDGES}.items():
                    wrong = [text[:40] for text in group if server.tokens(text) != tokenizer(text).input_ids]
                    print(
                        f"{name}, {dtype}: the same tokens in {len(group) - len(wrong)} of {len(group)} {kind}",
                        *map(ascii, wrong[:5]),
                    )
                found = [server.log_probabilities(prompt, TOP) for prompt in prompts]
        if pairs := list(zip(found, expected, strict=True)):
            errors = np.abs([score - float(scores[token]) for top, scores in pairs for token, score in top.items()])
            same = sum(max(top, key=top.get) == int(scores.argmax()) for top, scores in pairs)
            print(f"  log-probabilities differ by {errors.mean():.4f} on average and {errors.max():.4f} at most")
            print(f"  the same likeliest token after {same} of {len(pairs)} prompts", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--text", nargs="+", required=True)
    parser.add_argument("--dtypes", nargs="+", default=["f16", "q8_0"])
    parser.add_argument("--prompts", type=int, default=24)
    args = parser.parse_args()
    texts = passages(args.text)
    for name in args.models:
        compare(name, texts, args.dtypes, args.prompts)


if __name__ == "__main__":
    main()
