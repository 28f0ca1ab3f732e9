from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import domainlm
from domainlm.cli.options import Json, Overrides, settings_from
from domainlm.cli.output import print_fields, print_json, print_table, short_path

if TYPE_CHECKING:
    from domainlm.exporting.results import Export

FORMAT_HELP = "By default gguf if PATH ends in .gguf, and otherwise merged."
DTYPE_HELP = "By default the base's own for merged, and f16 for gguf. q8_0 is for gguf only."


def export(
    run: Annotated[str, Argument(metavar="RUN", help="A finished run, or a model with no adapter.")],
    out: Annotated[Path, Option(metavar="PATH", help="The model folder, or the GGUF file.")],
    format: Annotated[str | None, Option(metavar="merged|gguf", help=FORMAT_HELP)] = None,
    dtype: Annotated[str | None, Option(metavar="f32|bf16|f16|q8_0", help=DTYPE_HELP)] = None,
    overrides: Overrides = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier export at PATH.")] = False,
    json: Json = False,
) -> None:
    """Write a run as a model for vLLM, llama.cpp or Ollama.

    Merges the adapter into its base, and measures on held-out text how much of the run's gain is kept.
    """
    settings = settings_from(overrides)
    result = domainlm.export(run, out, format=format, dtype=dtype, overrides=settings, overwrite=overwrite)
    (print_json if json else _print_export)(result)


def _print_export(result: "Export") -> None:
    if result.bits_per_byte:
        base = result.bits_per_byte["base"]
        print_table(
            [f"{result.measured_tokens:,} held-out tokens", "bits per byte", "change"],
            [[label, f"{bits:.4f}", f"{bits / base - 1:+z.2%}"] for label, bits in result.figures().items()],
        )
        print()
    on_base = ", on the dequantised 4-bit base" if result.four_bit_base else ""
    print_fields(
        {
            "Kept": None if result.gain_kept is None else f"{result.gain_kept:.0%} of the run's gain",
            "Model": f"{short_path(result.out)}, in {result.dtype}{on_base}",
            "Modelfile": result.modelfile and short_path(result.modelfile),
        }
    )
