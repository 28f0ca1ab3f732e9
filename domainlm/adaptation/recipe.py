"""A recipe: everything that a run is told."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainSerializer, PositiveFloat

from domainlm import assets, settings
from domainlm.corpus.rules import Comprehension
from domainlm.errors import InputError, suggest
from domainlm.models.options import Device, Precision
from domainlm.settings import Location, NameOrLocation, OneOrMany, Settings
from domainlm.train.settings import LoraSettings, PolicySettings, PreferSettings, TrainSettings

MAX_DEVICES = 4096

Sources = str | Path | Sequence[str | Path]


class Source(Settings):
    source: Location
    weight: PositiveFloat | None = None
    """Its share of the domain's tokens, against the other sources' weights. With no weights, shares go by size."""


_PathOrSection = BeforeValidator(lambda value: value if isinstance(value, dict) else {"source": value})
_AsWritten = PlainSerializer(lambda section: section.model_dump(exclude_unset=True))


class Replay(Settings):
    data: Annotated[list[Location], OneOrMany] = [str(assets.ROOT / "corpora" / "general.yaml")]
    share: float = Field(default=0.1, ge=0, lt=1)


class HeldOut(Settings):
    share: float = Field(default=0.1, gt=0, le=0.5)
    tokens: int = Field(default=16_384, ge=2)
    """The most to measure on, for domain text and for general text."""
    general: Location = str(assets.ROOT / "corpora" / "general-heldout")


class HardwareSettings(Settings):
    device: Device = "auto"
    precision: Precision = "auto"
    memory_gb: PositiveFloat | None = None
    """What the run may take on each device. By default, what is free."""
    devices: int = Field(default=1, ge=1, le=MAX_DEVICES)
    parallel: Literal["auto", "ddp", "fsdp"] = "auto"
    """Whether each device holds the whole base, or a part of it. By default the whole, if that fits."""


class Recipe(Settings):
    model: NameOrLocation
    data: Annotated[list[Annotated[Source, _PathOrSection]], OneOrMany] = []
    domain: NameOrLocation | None = None
    out: Location | None = None
    objective: Literal["pretrain", "instruct", "prefer", "reward", "policy"] = "pretrain"
    method: Literal["lora", "qlora"] = "lora"
    trust_remote_code: bool = False
    tensorboard: bool = False
    lora: LoraSettings = LoraSettings()
    replay: Replay = Replay()
    comprehension: Annotated[Comprehension, _AsWritten] = Comprehension()
    """Its keys take the place of those in the corpus rules."""
    prefer: PreferSettings = PreferSettings()
    policy: PolicySettings = PolicySettings()
    train: TrainSettings = TrainSettings()
    held_out: HeldOut = HeldOut()
    hardware: HardwareSettings = HardwareSettings()


def load_recipe(
    path: str | Path, overrides: Mapping[str, Any] | None, devices: int | None = None, **arguments: Sources | None
) -> Recipe:
    """The recipe at `path`, with `out` filled in. Each argument that is given replaces the key of its name."""
    file = _find(Path(path))
    given = {key: value for key, value in {**arguments, "hardware.devices": devices}.items() if value is not None}
    recipe = settings.load(Recipe, file, {**(overrides or {}), **given})
    if not recipe.data:
        raise InputError(f"{path}: 'data' is missing. Add it, or give --data.")
    return recipe.model_copy(update={"out": recipe.out or str(Path("runs", file.stem).absolute())})


def _find(path: Path) -> Path:
    bundled = {f"recipes/{file.name}": file for file in assets.bundled("recipes").values()}
    if not path.is_file() and (meant := f"recipes/{str(path).removesuffix('.yaml')}.yaml") in bundled:
        raise InputError(f"{path}: no such recipe. Did you mean '{meant}'?")
    if path.exists() or path.parent != Path("recipes"):
        return path
    if path.as_posix() not in bundled:
        raise InputError(f"{path}: no such recipe, on disk or bundled. {suggest(path.as_posix(), bundled)}")
    return bundled[path.as_posix()]
