import os
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import domainlm
from domainlm.cli.options import Json, Overrides, Overwrite, settings_from
from domainlm.cli.output import print_fields, print_json, print_table, print_wrapped, short_path
from domainlm.progress import counted, size

if TYPE_CHECKING:
    from domainlm.adaptation.data import SourceUse
    from domainlm.adaptation.planning import Plan
    from domainlm.adaptation.results import Run

PARALLEL = {None: "", "ddp": ", each with the whole model (DDP)", "fsdp": ", each with a part of the model (FSDP2)"}
SPARKS = "▁▂▃▄▅▆▇█"
SAMPLE_CHARACTERS = 300  # The report has it whole.


def finetune(
    recipe: Annotated[Path, Argument(metavar="RECIPE", help="A YAML file, such as the bundled recipes/finance.yaml.")],
    data: Annotated[list[str] | None, Option(metavar="SOURCE", help="Train on this instead. May repeat.")] = None,
    model: Annotated[
        str | None, Option("--model", "-m", metavar="MODEL", help="A hub name, a model folder or an earlier run.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default, runs/ and the recipe's name.")] = None,
    devices: Annotated[int | None, Option(metavar="N", min=1, help="Train on N GPUs of this machine.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan, and load no weights.")] = False,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Train on documents, instructions, preferences or a reward.

    Writes a PEFT adapter, and a report of what the model gained and forgot. The same command resumes a stopped run.
    """
    arguments: dict[str, Any] = {"data": data, "model": model, "out": out, "devices": devices}
    arguments["overrides"] = settings_from(overrides)
    result: Any = (
        domainlm.plan(recipe, **arguments) if dry_run else domainlm.finetune(recipe, **arguments, overwrite=overwrite)
    )
    if os.environ.get("RANK", "0") == "0":  # Under torchrun, every process has the result.
        (print_json if json else _print_plan if dry_run else _print_run)(result)


def _print_plan(plan: "Plan") -> None:
    _print_sources(plan.sources, plan.objective)
    checkpointing = "with" if plan.activation_checkpointing else "without"
    each = " on each device" if plan.devices > 1 else ""
    print_fields(
        {
            "Model": f"{short_path(plan.model)}, on the {'tuned' if plan.fast_path else 'plain'} path",
            "Adapter": f"{plan.method}, {plan.adapter_parameters:,} parameters",
            "Run": f"{plan.objective}, {plan.tokens:,} tokens in {counted(plan.steps, 'step')}",
            "Hardware": f"{plan.hardware}{PARALLEL[plan.parallel]}",
            "Batches": f"{plan.micro_batch_tokens:,} tokens at a time, {checkpointing} activation checkpointing",
            "Memory": f"about {size(plan.peak_memory_bytes)} of {size(plan.memory_limit_bytes)}{each}",
            "Output": short_path(plan.out),
        }
    )


def _print_run(run: "Run") -> None:
    for sample in run.samples[:1]:
        for name, text in (("Prompt", sample.prompt), ("Base", sample.base), ("Adapted", sample.adapted)):
            print_wrapped(textwrap.shorten(text, SAMPLE_CHARACTERS) or "(nothing)", 9, name)
        print()
    _print_sources(run.sources, run.objective)
    if run.measures:
        print_table(
            [f"On {counted(run.held_out_examples, 'held-out example')}", "base", "adapted"], run.named_measures()
        )
        print()
    print_table(
        ["Held-out bits per byte", "base", "adapted", "change"],
        [
            [f"{kind} text", f"{bits['base']:.4f}", f"{bits['adapted']:.4f}", f"{run.change(kind):+z.1%}"]
            for kind, bits in run.bits_per_byte.items()
        ],
    )
    held_out, steps = dict(run.held_out_curve), counted(run.steps, "step")
    print()
    print_fields(
        {
            "Loss": f"{_sparkline(run.loss_curve)}  held out: {held_out[0]:.3f} to {held_out[run.best_step]:.3f}",
            "Speed": f"{run.tokens_per_second:,.0f} tokens/s over {steps}, in {size(run.peak_memory_bytes)}",
            "Adapter": f"{short_path(run.out, 'adapter')}, from step {run.best_step:,}",
            "Report": short_path(run.out, "report.html"),
        }
    )


def _print_sources(sources: "list[SourceUse]", objective: str) -> None:
    if objective == "pretrain":
        header, counts = ["role", "documents"], [[s.role, f"{s.documents:,}"] for s in sources]
    else:
        header = ["examples", "too long", "malformed"]
        counts = [[f"{s.documents:,}", f"{s.too_long:,}", f"{s.malformed:,}"] for s in sources]
    rows = [
        [short_path(s.source), *own, f"{s.tokens:,}", f"{s.epochs:.2f}"] for s, own in zip(sources, counts, strict=True)
    ]
    print_table(["Source", *header, "tokens", "epochs"], rows)
    print()


def _sparkline(curve: list[tuple[int, float]]) -> str:
    from domainlm.report.charts import thin

    losses = [loss for _, loss in thin(curve, 24)]
    low, spread = min(losses), max(losses) - min(losses) or 1
    return "".join(SPARKS[round((loss - low) / spread * (len(SPARKS) - 1))] for loss in losses)
