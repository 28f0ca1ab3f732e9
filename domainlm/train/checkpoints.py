"""What a run needs to go on after it stops: the adapter, the optimiser, and the log of its steps."""

import json
import os
import shutil
import time
from dataclasses import asdict, dataclass
from itertools import accumulate, pairwise
from pathlib import Path

import safetensors.torch
import torch
from tensorboardX import SummaryWriter

from domainlm import files
from domainlm.train.team import Team

CHECKPOINT = "checkpoint.safetensors"
METRICS = "metrics.jsonl"
TENSORBOARD = "tensorboard"
# By default, save once a minute, or as often as takes 2% of the time if that is less often.
MIN_SECONDS_BETWEEN, MAX_SHARE_OF_TIME = 60, 0.02


@dataclass(frozen=True)
class Step:
    step: int
    tokens: int
    seconds: float
    loss: float
    learning_rate: float
    gradient_norm: float
    """Before clipping. Of a step with several updates, the first's."""
    held_out_loss: float | None = None
    reward: float | None = None
    """Of the replies that a policy sampled."""
    kl: float | None = None
    kept: float | None = None
    """The share of the optimiser's move that a policy kept."""


def read_steps(folder: Path, count: int | None = None) -> list[Step]:
    return [Step(**json.loads(line)) for line in (folder / METRICS).read_bytes().splitlines()[:count]]


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], metadata: dict[str, str]) -> None:
    """Write float32 safetensors, a tensor at a time.

    The library's `save` holds two more copies of everything, and its `save_file` leaves a stray file if it is killed.
    """
    header: dict[str, object] = {"__metadata__": metadata}
    offsets = pairwise(accumulate((4 * tensor.numel() for tensor in tensors.values()), initial=0))
    for (name, tensor), span in zip(tensors.items(), offsets, strict=True):
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": span}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with files.replacing(path) as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for tensor in tensors.values():
            file.write(tensor.numpy(force=True).astype("<f4").tobytes())


def read_metadata(path: Path) -> dict[str, str]:
    with safetensors.safe_open(path, "pt") as file:
        return dict(file.metadata())


class Journal:
    """The log of a run's steps, and its copy for TensorBoard. It starts over from the last checkpoint."""

    def __init__(self, folder: Path, done: int, tensorboard: bool) -> None:
        self.path, self.board = folder / METRICS, None
        kept = read_steps(folder, done) if done else []
        files.write(self.path, "".join(map(_line, kept)))
        if tensorboard:
            shutil.rmtree(folder / TENSORBOARD, ignore_errors=True)
            self.board = SummaryWriter(str(folder / TENSORBOARD), flush_secs=10)
        for step in kept:
            self._draw(step)

    def log(self, step: Step) -> None:
        with self.path.open("a") as metrics:
            metrics.write(_line(step))
        self._draw(step)

    def close(self) -> None:
        if self.board:
            self.board.close()

    def _draw(self, step: Step) -> None:
        for name, value in (asdict(step) | {"tokens_per_second": step.tokens / step.seconds}).items():
            if self.board and name != "step" and value is not None:
                self.board.add_scalar(name, value, step.step)


class Checkpoints:
    """The checkpoint is one file, so it is replaced whole or not at all. The data's position is the step's number.

    Every process holds the same adapter and optimiser, so any number of them can go on from it.
    """

    def __init__(self, folder: Path, optimiser: torch.optim.Optimizer, every: int | None, team: Team) -> None:
        self.folder, self.optimiser, self.every, self.team = folder, optimiser, every, team
        self.parameters = optimiser.param_groups[0]["params"]
        self.saved_step = 0
        self._due = time.monotonic() + MIN_SECONDS_BETWEEN

    def restore(self) -> int:
        """Go back to the last checkpoint, if there is one, and give the number of steps that it holds."""
        if (self.folder / CHECKPOINT).exists():
            self.saved_step = int(read_metadata(self.folder / CHECKPOINT)["step"])
            state: dict[int, dict[str, torch.Tensor]] = {}
            for key, tensor in safetensors.torch.load_file(self.folder / CHECKPOINT).items():
                number, name = key.split(".")
                if name == "value":
                    self.parameters[int(number)].data.copy_(tensor)
                else:
                    state.setdefault(int(number), {})[name] = tensor.clone()
            self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        return self.saved_step

    def is_due(self, step: int) -> bool:
        return step > self.saved_step and (step % self.every == 0 if self.every else time.monotonic() > self._due)

    def save(self, step: int) -> None:
        started = time.monotonic()
        self.team.lead(lambda: self._write(step))
        self.saved_step, now = step, time.monotonic()
        self._due = now + max(MIN_SECONDS_BETWEEN, (now - started) / MAX_SHARE_OF_TIME)

    def _write(self, step: int) -> None:
        with (self.folder / METRICS).open("a") as metrics:
            os.fsync(metrics.fileno())  # Even after a power cut, the log reaches as far as the checkpoint.
        tensors = {}
        for number, parameter in enumerate(self.parameters):
            for name, tensor in {"value": parameter.data, **self.optimiser.state.get(parameter, {})}.items():
                tensors[f"{number}.{name}"] = tensor
        write_tensors(self.folder / CHECKPOINT, tensors, {"step": str(step)})


def _line(step: Step) -> str:
    return json.dumps({key: value for key, value in asdict(step).items() if value is not None}) + "\n"
