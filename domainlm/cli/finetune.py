import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import domainlm
from domainlm.cli.options import Json, Overrides, Overwrite
from domainlm.cli.output import print_json, print_table, short_path
from domainlm.progress import size

if TYPE_CHECKING:
    from domainlm.adaptation.data import SourceUse
    from domainlm.adaptation.planning import Plan
    from domainlm.adaptation.results import Run

PARALLEL = {None: "", "ddp": ", each with the whole model (DDP)", "fsdp": ", each with a part of the model (FSDP2)"}
SPARKS = "▁▂▃▄▅▆▇█"


def finetune(
    recipe: Annotated[Path, Argument(metavar="RECIPE", help="A YAML file, such as the bundled recipes/finance.yaml.")],
    data: Annotated[list[str] | None, Option(metavar="SOURCE", help="Train on this instead. May repeat.")] = None,
    model: Annotated[str | None, Option("--model", metavar="MODEL", help="A hub name, folder or earlier run.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default, runs/ and the recipe's name.")] = None,
    devices: Annotated[int | None, Option(metavar="N", min=1, help="Train on N GPUs of this machine.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan, and load no weights.")] = False,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Train a model on your documents, instructions, preferences or reward, as the recipe's objective says.

    Writes a PEFT adapter, and a report of what the model gained and forgot. The same command resumes a stopped run.
    """
    from domainlm.settings import parse_overrides

    arguments: dict[str, Any] = {"data": data, "model": model, "out": out, "devices": devices}
    arguments["overrides"] = parse_overrides(overrides or [])
    result: Any = (
        domainlm.plan(recipe, **arguments) if dry_run else domainlm.finetune(recipe, **arguments, overwrite=overwrite)
    )
    if os.environ.get("RANK", "0") == "0":  # Under torchrun, every process has the result.
        (print_json if json else _print_plan if dry_run else _print_run)(result)


def _print_plan(plan: "Plan") -> None:
    _print_sources(plan.sources, plan.objective)
    print(f"Model     {plan.model}, on the {'tuned' if plan.fast_path else 'plain'} path")
    print(f"Adapter   {plan.method}, {plan.adapter_parameters:,} parameters")
    print(f"Run       {plan.objective}, {plan.tokens:,} tokens in {plan.steps:,} steps")
    print(f"Hardware  {plan.hardware}{PARALLEL[plan.parallel]}")
    checkpointing = "with" if plan.activation_checkpointing else "without"
    print(f"Batches   {plan.micro_batch_tokens:,} tokens at a time, {checkpointing} activation checkpointing")
    each = " on each device" if plan.devices > 1 else ""
    print(f"Memory    about {size(plan.peak_memory_bytes)} of {size(plan.memory_limit_bytes)}{each}")
    print(f"Output    {short_path(plan.out)}")


def _print_run(run: "Run") -> None:
    for sample in run.samples[:1]:
        for name, text in (("Prompt", sample.prompt), ("Base", sample.base), ("Adapted", sample.adapted)):
            print(f"{name:8} {text!r}")
    print()
    _print_sources(run.sources, run.objective)
    if run.measures:
        print_table([f"On {run.held_out_examples:,} held-out examples", "base", "adapted"], run.named_measures())
        print()
    print_table(
        ["Held-out bits per byte", "base", "adapted", "change"],
        [
            [f"{kind} text", f"{bits['base']:.4f}", f"{bits['adapted']:.4f}", f"{run.change(kind):+.1%}"]
            for kind, bits in run.bits_per_byte.items()
        ],
    )
    held_out = dict(run.held_out_curve)
    print(f"\nLoss     {_sparkline(run.loss_curve)}  held out: {held_out[0]:.3f} to {held_out[run.best_step]:.3f}")
    print(f"Speed    {run.tokens_per_second:,.0f} tokens/s over {run.steps:,} steps, in {size(run.peak_memory_bytes)}")
    print(f"Adapter  {short_path(f'{run.out}/adapter')}, from step {run.best_step:,}")
    print(f"Report   {short_path(f'{run.out}/report.html')}")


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
