"""Finished runs as points on one curve. Runs whose losses do not compare are refused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from domainlm import files
from domainlm.artifacts import read_manifest
from domainlm.errors import InputError
from domainlm.progress import log

# A forecast varies these, or they change nothing but luck.
_FREE = ("model", "train.max_steps", "train.epochs", "train.seed", "held_out.general")


@dataclass(frozen=True)
class Point:
    run: str
    tokens: int
    parameters: int | None
    """Counted only where the runs' models differ."""
    base: float
    """Bits per byte on held-out domain text, before training."""
    loss: float
    """And after it."""
    epochs: float


def read_points(runs: Sequence[str | Path]) -> list[Point]:
    manifests: dict[str, tuple[str, dict[str, Any]]] = {}
    for run in runs:
        manifest = _read(Path(run).expanduser())
        # A copy of a run is no new evidence.
        manifests.setdefault(files.fingerprint(manifest["identity"]), (str(run), manifest))
    named = dict(manifests.values())
    _check_comparable(named)
    models = {manifest["identity"]["model"]: run for run, manifest in named.items()}
    sizes = {model: _parameters(run) if len(models) > 1 else None for model, run in models.items()}
    by_size: dict[int | None, str] = {}
    for model, run in models.items():
        if (other := by_size.setdefault(sizes[model], run)) != run:
            raise InputError(f"{other} and {run} start from different models of one size. Give the runs of only one.")
    points = [_point(run, manifest["result"], sizes[manifest["identity"]["model"]]) for run, manifest in named.items()]
    return sorted(points, key=lambda point: (point.parameters or 0, point.tokens))


def _read(run: Path) -> dict[str, Any]:
    if not (manifest := read_manifest(run, "run")):
        raise InputError(f"{run}: not a domainlm run. Give folders that finetune wrote.")
    if not manifest["complete"]:
        raise InputError(f"{run}: this run did not finish. Run its finetune command again to resume it.")
    if (objective := manifest["settings"]["objective"]) != "pretrain":
        raise InputError(f"{run}: its objective is {objective}, and only pretraining is forecast. Leave it out.")
    return manifest


def _check_comparable(manifests: Mapping[str, Mapping[str, Any]]) -> None:
    (first, one), *others = manifests.items()
    for run, other in others:
        if changed := [key for key, value in _held_out(one).items() if _held_out(other)[key] != value]:
            raise InputError(
                f"{first} and {run} were measured on different held-out text, as they differ in {changed[0]}. "
                "Keep that the same, and vary train.max_steps or the model's size."
            )
        if one["identity"]["method"] != other["identity"]["method"]:
            raise InputError(f"{first} and {run} lie on different curves, as only one is in 4 bits. Use one method.")
    identities = [manifest["identity"] for manifest in manifests.values()]
    shared = [key for key in identities[0] if key not in _FREE and all(key in other for other in identities)]
    if changed := [key for key in shared if any(other[key] != identities[0][key] for other in identities)]:
        log.warning(f"The runs also differ in {', '.join(changed)}. The fit puts that down to their tokens or size.")


def _held_out(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """All that decides which passages a run is measured on."""
    identity = manifest["identity"]
    return {
        "data": identity["data"],
        "held_out.share": identity["held_out.share"],
        "held_out.tokens": identity["held_out.tokens"],
        "the length of a sequence": min(identity["train.sequence_length"], identity["train.tokens_per_step"]),
        "the tokenizer": [use["held_out_tokens"] for use in manifest["result"]["sources"] if use["held_out_tokens"]],
    }


def _parameters(run: str) -> int:
    # These take seconds to import, and the runs of one model need neither.
    from domainlm.models.loading import load_skeleton
    from domainlm.models.sources import resolve

    return int(load_skeleton(resolve(run)).num_parameters())


def _point(run: str, result: Mapping[str, Any], parameters: int | None) -> Point:
    if result["best_step"] < result["steps"]:
        log.warning(f"{run} was best at step {result['best_step']:,} of {result['steps']:,}. It may have overfitted.")
    bits, epochs = result["bits_per_byte"]["domain"], [u["epochs"] for u in result["sources"] if u["role"] == "domain"]
    return Point(run, result["tokens"], parameters, bits["base"], bits["adapted"], max(epochs))
