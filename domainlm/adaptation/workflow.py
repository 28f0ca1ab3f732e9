"""From a recipe to a run: plan, measure the base, train, measure again, report."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter

from domainlm import artifacts
from domainlm.adaptation.fitting import find_devices, imagine_devices
from domainlm.adaptation.planning import SECTIONS, Job, Plan, prepare
from domainlm.adaptation.recipe import Recipe, Sources, load_recipe
from domainlm.adaptation.results import REPORT, Run, Sample, held_out_curve, loss_curve, write_reports
from domainlm.adaptation.stages import load_learner, make_objective, measure
from domainlm.errors import Failure, InputError
from domainlm.models.sources import ADAPTER
from domainlm.progress import counted, log, size
from domainlm.train.adapters import save_adapter
from domainlm.train.checkpoints import CHECKPOINT, METRICS, TENSORBOARD, read_steps
from domainlm.train.launching import launch
from domainlm.train.loop import Checks, train
from domainlm.train.memory import tune_allocator
from domainlm.train.objectives import Objective
from domainlm.train.policy import Policy
from domainlm.train.preferences import REFERENCE
from domainlm.train.team import Team, join, started_processes

# A checkpoint holds three float32 copies of the adapter. It and the adapter are each written beside the last one.
DISK_BYTES_PER_PARAMETER = 2 * (12 + 4)
MAX_DRIFT = 0.5
OUTPUTS = (ADAPTER, CHECKPOINT, REFERENCE, METRICS, TENSORBOARD, REPORT)


def plan(
    recipe: str | Path,
    *,
    data: Sources | None = None,
    model: str | Path | None = None,
    out: str | Path | None = None,
    devices: int | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Plan:
    """What `finetune` would do with the same arguments. No weights are loaded, and only the cache is written."""
    settings = load_recipe(recipe, overrides, devices, data=data, model=model, out=out)
    return prepare(settings, imagine_devices(settings.hardware, _processes(settings))).plan


def finetune(
    recipe: str | Path,
    *,
    data: Sources | None = None,
    model: str | Path | None = None,
    out: str | Path | None = None,
    devices: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Run:
    """Train an adapter as the recipe says. `overrides` has dotted keys, such as `{"lora.rank": 64}`.

    The same call again resumes a run that stopped, or gives the result of one that finished. `devices` starts that
    many processes on this machine. Under torchrun, every process makes the call and gets the result.
    """
    settings = load_recipe(recipe, overrides, devices, data=data, model=model, out=out)
    work = partial(_finetune, settings, overwrite)
    if (count := _processes(settings)) > started_processes():
        launch(work, count, settings.hardware.device)
        result = (artifacts.read_manifest(Path(str(settings.out))) or {})["result"]
    else:
        with join(settings.hardware.device) as team:
            result = work(team)
    return TypeAdapter(Run).validate_python(result | {"out": settings.out})


def _processes(recipe: Recipe) -> int:
    wanted, started = recipe.hardware.devices, started_processes()
    if started > 1 and wanted not in (1, started):
        raise InputError(f"torchrun started {started} processes, and {wanted} devices are asked for. Give only one.")
    return max(wanted, started)


def _finetune(recipe: Recipe, overwrite: bool, team: Team) -> dict[str, Any]:
    """Every process runs this. The first alone writes, and builds the caches."""
    folder = Path(str(recipe.out))
    with ExitStack() as lock:
        artifact = team.lead(lambda: lock.enter_context(artifacts.claim(folder, "run", OUTPUTS)))
        recipe = recipe if overwrite else _as_begun(recipe, folder)
        job = team.in_turn(partial(prepare, recipe, find_devices(recipe.hardware, team)))
        identity = team.lead(lambda: _identity(job))
        team.together(lambda: _check_machine(job, identity))
        if result := team.lead(lambda: artifact.earlier_result(identity, overwrite)):
            log.info(f"{folder} holds this run already. Add --overwrite to train it again.")
            return result
        team.lead(lambda: artifacts.require_space(folder, DISK_BYTES_PER_PARAMETER * job.plan.adapter_parameters))
        log.info(_describe(job.plan))
        try:
            # An earlier run is replaced only once the model has loaded.
            learner = team.together(lambda: load_learner(job, team))
            team.lead(lambda: artifact.begin(job.recipe.model_dump(), identity, overwrite))
            if not job.hardware.is_gpu:
                tune_allocator(job.fit.sharded)
            run = _adapt(make_objective(learner, job), job, folder)
        except torch.OutOfMemoryError:
            less = 0.8 * job.plan.peak_memory_bytes / 1e9
            raise Failure(
                f"The GPU ran out of memory. To go on with less, add --set hardware.memory_gb={less:.1f}."
            ) from None
        team.lead(lambda: _finish(artifact, run, job))
        return asdict(run)


def _as_begun(recipe: Recipe, folder: Path) -> Recipe:
    """`prefer.imitation` was 0 by default in 0.2.0. A run keeps what it began with, unless the recipe names another."""
    begun = (artifacts.read_manifest(folder) or {}).get("identity", {}).get("prefer.imitation")
    if begun in (None, recipe.prefer.imitation) or "imitation" in recipe.prefer.model_fields_set:
        return recipe
    log.info(f"{folder} began with prefer.imitation={begun:g}, and keeps it.")
    return recipe.model_copy(update={"prefer": recipe.prefer.model_copy(update={"imitation": begun})})


def _check_machine(job: Job, identity: Mapping[str, Any]) -> None:
    if not Path(job.plan.out).is_dir():
        raise InputError(f"{job.plan.out}: not every machine can see this folder. Choose an --out on a shared disk.")
    for key, fingerprint in job.data.fingerprints.items():
        if fingerprint != identity[key]:
            raise InputError(f"The machines read different text for '{key}'. Put it on a disk that they share.")


def _adapt(objective: Objective, job: Job, folder: Path) -> Run:
    team, checks = objective.learner.team, Checks.spread(job.plan.steps, job.plan.tokens, job.data.examples)
    objective.learner.warm_up()
    base = measure(objective, job, "base")
    best_step = train(objective, checks, job.recipe.train, folder, job.recipe.tensorboard)
    adapted, at_start = measure(objective, job, "adapted"), base.assessment.loss(len(checks.examples))
    if isinstance(objective, Policy) and adapted.figures["reward"] < base.figures["reward"]:
        log.warning(
            f"The held-out reward fell from {base.figures['reward']:.3f} to {adapted.figures['reward']:.3f}, so the "
            "adapter is left as the run found it. Raise train.tokens_per_step, for a step to learn from more prompts."
        )
        with objective.as_at_the_start():
            notes = {"step": 0, "held_out_loss": at_start}
            team.lead(lambda: save_adapter(objective.learner.model, folder / ADAPTER, notes))
        adapted, best_step = base, 0

    steps = team.lead(lambda: read_steps(folder))
    tokens = sum(step.tokens for step in steps)
    return Run(
        out=str(folder),
        steps=len(steps),
        tokens=tokens,
        tokens_per_second=tokens / sum(step.seconds for step in steps),
        peak_memory_bytes=max(team.gather(job.hardware.peak_memory())),
        bits_per_byte={kind: {"base": base.bits[kind], "adapted": adapted.bits[kind]} for kind in base.bits},
        best_step=best_step,
        loss_curve=loss_curve(steps),
        held_out_curve=held_out_curve(steps, at_start),
        samples=[Sample(prompt, text, adapted.completions[prompt]) for prompt, text in base.completions.items()],
        sources=job.data.sources,
        objective=job.recipe.objective,
        held_out_examples=len(job.data.examples),
        measures={name: {"base": base.figures[name], "adapted": value} for name, value in adapted.figures.items()},
    )


def _finish(artifact: artifacts.Artifact, run: Run, job: Job) -> None:
    if job.tokenizer.chat_template:
        job.tokenizer.save_pretrained(artifact.folder / ADAPTER)
    write_reports(run, job)
    if run.objective == "prefer" and not job.recipe.prefer.imitation and run.change("domain") > MAX_DRIFT:
        log.warning(
            f"The chosen replies now take {run.change('domain'):.0%} more bits, so the model may have drifted from "
            "their form. Read its samples, and consider --set prefer.imitation=1."
        )
    artifact.finish(asdict(run))
    for name in (CHECKPOINT, REFERENCE):
        (artifact.folder / name).unlink(missing_ok=True)


def _identity(job: Job) -> dict[str, Any]:
    """What decides a run's result. Paths, hardware and the pace of checkpoints may change between two starts."""
    recipe = job.recipe.model_dump(exclude={"train": {"checkpoint_every"}, "replay": {"data"}, "held_out": {"general"}})
    sections = ["lora", "train", "held_out"]
    sections += [name for name in ("replay", "prefer", "policy") if SECTIONS[name] == job.recipe.objective]
    return {
        "model": job.source.fingerprint(),
        "objective": recipe["objective"],
        "method": recipe["method"],
        "data.weight": [item["weight"] for item in recipe["data"]],
        **{f"{section}.{key}": value for section in sections for key, value in recipe[section].items()},
        **job.data.fingerprints,
        **({"policy.reward": job.reward.fingerprint()} if job.reward else {}),
    }


def _describe(plan: Plan) -> str:
    return (
        f"Training {plan.model} with {plan.method} on {plan.hardware}{f' ({plan.parallel})' if plan.parallel else ''}: "
        f"{plan.tokens:,} tokens in {counted(plan.steps, 'step')}, in about {size(plan.peak_memory_bytes)} of memory."
    )
