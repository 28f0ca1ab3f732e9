"""The devices that a run has, and how it is fitted into their memory."""

from dataclasses import dataclass, replace

import torch

from domainlm.adaptation.recipe import HardwareSettings, Recipe
from domainlm.errors import InputError
from domainlm.models.hardware import Hardware, choose_hardware
from domainlm.progress import size
from domainlm.train import fast
from domainlm.train.learner import Fit
from domainlm.train.memory import Footprint
from domainlm.train.team import ALONE, Team

USABLE_SHARE = 0.9  # Of free memory: the rest covers the estimate's error.
MIN_USEFUL_LENGTH = 128


@dataclass(frozen=True)
class Devices:
    hardware: Hardware
    count: int
    limit: int
    """The memory that the run may take on each."""
    held: int
    """How much of that is taken before any weights are loaded."""

    def __str__(self) -> str:
        return f"{self.count} × {self.hardware}" if self.count > 1 else str(self.hardware)


def find_devices(settings: HardwareSettings, team: Team = ALONE) -> Devices:
    """The team's devices. The fullest stands for all, so that every process makes the same plan."""
    hardware = choose_hardware(settings.device, settings.precision)
    usable = USABLE_SHARE * hardware.usable_memory(team.size_here)
    limit = round(settings.memory_gb * 1e9 if settings.memory_gb else usable)
    return Devices(hardware, team.size, min(team.gather(limit)), max(team.gather(hardware.held_memory())))


def imagine_devices(settings: HardwareSettings, count: int) -> Devices:
    """Devices to plan for. GPUs need not be here, once their memory is given."""
    if settings.device == "cuda" and settings.memory_gb:
        dtype = torch.float32 if settings.precision == "float32" else torch.bfloat16
        return Devices(Hardware(torch.device("cuda"), dtype), count, round(settings.memory_gb * 1e9), 0)
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise InputError("There is no GPU here. To plan for one, give its memory: --set hardware.memory_gb=80.")
    return replace(find_devices(settings, Team(size_here=count)), count=count)


def choose_fit(recipe: Recipe, whole: Footprint, devices: Devices) -> tuple[Footprint, Fit]:
    """The whole base on each device if that fits, as it needs far less traffic. Otherwise, a part on each."""
    parallel, obstacle = recipe.hardware.parallel, _obstacle_to_sharding(whole, devices)
    if parallel == "fsdp" and obstacle:
        raise InputError(f"hardware.parallel is fsdp, but {obstacle}.")
    options = [whole] if parallel != "fsdp" else []
    options += [replace(whole, shards=devices.count)] if parallel != "ddp" and not obstacle else []
    for footprint in options:
        if fit := footprint.choose(recipe.train.tokens_per_step // devices.count, devices.limit):
            return footprint, fit
    least = min(options, key=Footprint.least)
    each = " on each device" if devices.count > 1 else ""
    raise InputError(
        f"{recipe.model}: this run needs {size(least.least())} of memory{each}, and may take {size(devices.limit)} "
        f"({devices}). {_what_would_fit(least, devices.limit, may_quantise=parallel != 'fsdp')}"
    )


def _obstacle_to_sharding(whole: Footprint, devices: Devices) -> str | None:
    if devices.count == 1:
        return "there is one device to split the model over. Add --devices, or leave the setting out"
    if whole.four_bit:
        return "4-bit weights cannot be split. Use method=lora, or hardware.parallel=ddp"
    if not fast.supports(whole.skeleton.config):
        return f"a {whole.skeleton.config.model_type} model cannot be split. Use hardware.parallel=ddp"
    return None


def _what_would_fit(footprint: Footprint, limit: int, may_quantise: bool) -> str:
    options = [("", footprint)]
    options += [("--set method=qlora ", replace(footprint, four_bit=True, shards=1))] if may_quantise else []
    length = footprint.row_length
    while length >= min(MIN_USEFUL_LENGTH, footprint.row_length):
        shorter = f"--set train.sequence_length={length} " if length < footprint.row_length else ""
        for change, option in options:
            if (needed := replace(option, row_length=length).least()) <= limit:
                return f"With {change}{shorter}it would fit, in {size(needed)}."
        length //= 2
    tried = "QLoRA on short sequences" if may_quantise else "short sequences"
    return f"Not even {tried} would fit. Choose a smaller model, or more or larger devices."
