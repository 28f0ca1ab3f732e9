"""How much of a LoRA run's gain does each way of storing the merged weights keep?

    python benchmarks/export_gain.py RUN...

"Nearest" is what peft's `merge_and_unload` leaves in a bfloat16 model. The other columns are what export writes.
"""

import argparse
from functools import partial
from pathlib import Path

from domainlm.adaptation.provenance import held_out_text
from domainlm.exporting.gguf_file import GgufFile
from domainlm.exporting.measuring import Meter
from domainlm.exporting.weights import Parts
from domainlm.models.hardware import choose_hardware
from domainlm.models.loading import load_skeleton, load_tokenizer
from domainlm.models.sources import resolve

DTYPES = ("bf16", "f16", "q8_0")


def row(run, tokens):
    source = resolve(run)
    parts, tokenizer = Parts(source, choose_hardware()), load_tokenizer(source)
    meter, merged = Meter(parts, tokenizer, held_out_text(Path(run)), tokens), parts.merged(parts.original)
    base, adapted = meter.bits_per_byte(parts.original, "the base"), meter.bits_per_byte(merged, "the run")
    ways = {"nearest": lambda name: merged(name).bfloat16()}
    for dtype in DTYPES:
        ways[dtype] = partial(GgufFile(Path("unwritten"), load_skeleton(source), tokenizer, dtype).stored, merged)
    kept = [(base - meter.bits_per_byte(weights, way)) / (base - adapted) for way, weights in ways.items()]
    return [run, f"{base:.4f} → {adapted:.4f} ({adapted / base - 1:+.2%})", *(f"{share:.0%}" for share in kept)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--tokens", type=int, default=4096)
    args = parser.parse_args()
    print(f"| Run | Bits per byte | bf16, nearest | {' | '.join(DTYPES)} |\n|{' --- |' * (3 + len(DTYPES))}")
    for run in args.runs:
        print(f"| {' | '.join(row(run, args.tokens))} |", flush=True)


if __name__ == "__main__":
    main()
