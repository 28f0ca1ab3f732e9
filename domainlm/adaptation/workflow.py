"""From a recipe to a run: plan, measure the base, train, measure again, report."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter

from domainlm import artifacts
from domainlm.adaptation.fitting import find_devices, imagine_devices
from domainlm.adaptation.planning import Job, Plan, prepare
from domainlm.adaptation.recipe import Recipe, Sources, load_recipe
from domainlm.adaptation.results import REPORT, Run, Sample, held_out_curve, loss_curve, write_reports
from domainlm.errors import Failure, InputError
from domainlm.models.chat import leading_bos
from domainlm.models.loading import load_base, map_base
from domainlm.models.sources import ADAPTER
from domainlm.progress import log, size
from domainlm.train import evaluation
from domainlm.train.adapters import add_adapter
from domainlm.train.checkpoints import CHECKPOINT, METRICS, TENSORBOARD, read_steps
from domainlm.train.launching import launch
from domainlm.train.learner import Learner
from domainlm.train.loop import Checks, train
from domainlm.train.memory import keep_freed_memory
from domainlm.train.objectives import Assessment, Imitation, Objective
from domainlm.train.packing import Example
from domainlm.train.sharding import shard
from domainlm.train.team import ALONE, Team, join, started_processes

# A checkpoint holds three float32 copies of the adapter. It and the adapter are each written beside the last one.
DISK_BYTES_PER_PARAMETER = 2 * (12 + 4)
OUTPUTS = (ADAPTER, CHECKPOINT, METRICS, TENSORBOARD, REPORT)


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
    else:
        with join(settings.hardware.device) as team:
            work(team)
    manifest = artifacts.read_manifest(Path(str(settings.out)))
    assert manifest, "the run has finished"
    return TypeAdapter(Run).validate_python(manifest["result"] | {"out": settings.out})


def _processes(recipe: Recipe) -> int:
    wanted, started = recipe.hardware.devices, started_processes()
    if started > 1 and wanted not in (1, started):
        raise InputError(f"torchrun started {started} processes, and {wanted} devices are asked for. Give only one.")
    return max(wanted, started)


def _finetune(recipe: Recipe, overwrite: bool, team: Team) -> None:
    """Every process runs this. The first alone writes, and builds the caches."""
    folder = Path(str(recipe.out))
    with ExitStack() as lock:
        artifact = team.lead(lambda: lock.enter_context(artifacts.claim(folder, "run", OUTPUTS)))
        job = team.in_turn(partial(prepare, recipe, find_devices(recipe.hardware, team)))
        identity = team.lead(lambda: _identity(job))
        team.together(lambda: _check_machine(job, identity))
        if team.lead(lambda: artifact.earlier_result(identity, overwrite)):
            log.info(f"{folder} holds this run already. Add --overwrite to train it again.")
            return
        team.lead(lambda: artifacts.require_space(folder, DISK_BYTES_PER_PARAMETER * job.plan.adapter_parameters))
        log.info(_describe(job.plan))
        try:
            # An earlier run is replaced only once the model has loaded.
            learner = team.together(lambda: load_learner(job, team))
            team.lead(lambda: artifact.begin(job.recipe.model_dump(), identity, overwrite))
            run = _adapt(Imitation(learner, job.data.mixture), job, folder)
        except torch.OutOfMemoryError:
            less = 0.8 * job.plan.peak_memory_bytes / 1e9
            raise Failure(
                f"The GPU ran out of memory. To go on with less, add --set hardware.memory_gb={less:.1f}."
            ) from None
        team.lead(lambda: _finish(artifact, run, job))


def _check_machine(job: Job, identity: Mapping[str, Any]) -> None:
    if not Path(job.plan.out).is_dir():
        raise InputError(f"{job.plan.out}: not every machine can see this folder. Choose an --out on a shared disk.")
    for key, fingerprint in job.data.fingerprints.items():
        if fingerprint != identity[key]:
            raise InputError(f"The machines read different text for '{key}'. Put it on a disk that they share.")


def load_learner(job: Job, team: Team = ALONE) -> Learner:
    if job.fit.sharded:
        base = shard(map_base(job.source), job.hardware, team)
    else:
        base = load_base(job.source, job.hardware, four_bit=job.recipe.method == "qlora")
    model = add_adapter(base, job.source, job.recipe.lora, job.recipe.train.seed)
    return Learner(model, leading_bos(job.tokenizer), job.fit, team)


def _adapt(objective: Objective, job: Job, folder: Path) -> Run:
    if not job.hardware.is_gpu:
        keep_freed_memory()
    team, held_out = objective.learner.team, [Example([piece]) for piece in job.data.held_out["domain"]]
    checks = Checks.spread(job.plan.steps, job.plan.tokens, held_out)
    base = _measure(objective, job, "base")
    best_step = train(objective, checks, job.recipe.train, folder, job.recipe.tensorboard)
    adapted = _measure(objective, job, "adapted")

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
        held_out_curve=held_out_curve(steps, base.assessment.loss(len(checks.examples))),
        samples=[Sample(prompt, text, adapted.completions[prompt]) for prompt, text in base.completions.items()],
        sources=job.data.sources,
    )


def _finish(artifact: artifacts.Artifact, run: Run, job: Job) -> None:
    write_reports(run, job)
    artifact.finish(asdict(run))
    (artifact.folder / CHECKPOINT).unlink(missing_ok=True)


@dataclass(frozen=True)
class _Measurement:
    assessment: Assessment
    bits: dict[str, float]
    completions: dict[str, str]


def _measure(objective: Objective, job: Job, name: str) -> _Measurement:
    learner, held_out, label = objective.learner, job.data.held_out, f"Measuring the {name} model"
    assessment = objective.assess([Example([piece]) for piece in held_out["domain"]], f"{label} on domain text")
    nats = {
        "domain": assessment.losses,
        "general": evaluation.losses(learner, held_out["general"], f"{label} on general text"),
    }
    bits = {kind: evaluation.bits_per_byte(nats[kind], pieces, job.tokenizer) for kind, pieces in held_out.items()}
    return _Measurement(assessment, bits, evaluation.complete(learner, held_out["domain"], job.tokenizer))


def _identity(job: Job) -> dict[str, Any]:
    """What decides a run's result. Paths, hardware and the pace of checkpoints may change between two starts."""
    recipe = job.recipe.model_dump(exclude={"train": {"checkpoint_every"}, "replay": {"data"}, "held_out": {"general"}})
    sections = ("lora", "replay", "train", "held_out")
    return {
        "model": job.source.fingerprint(),
        "objective": recipe["objective"],
        "method": recipe["method"],
        "data.weight": [item["weight"] for item in recipe["data"]],
        **{f"{section}.{key}": value for section in sections for key, value in recipe[section].items()},
        **job.data.fingerprints,
    }


def _describe(plan: Plan) -> str:
    return (
        f"Training {plan.model} with {plan.method} on {plan.hardware}{f' ({plan.parallel})' if plan.parallel else ''}: "
        f"{plan.tokens:,} tokens in {plan.steps:,} steps, in about {size(plan.peak_memory_bytes)} of memory."
    )
