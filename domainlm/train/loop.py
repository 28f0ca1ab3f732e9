"""The training loop. It is the same for every objective, and for any number of processes."""

import math
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path

import torch

from domainlm.errors import Failure
from domainlm.models.sources import ADAPTER
from domainlm.progress import log, progress
from domainlm.train.adapters import load_adapter, read_notes, save_adapter
from domainlm.train.checkpoints import Checkpoints, Journal, Step
from domainlm.train.memory import release_freed_memory
from domainlm.train.objectives import Objective
from domainlm.train.packing import Example
from domainlm.train.settings import TrainSettings
from domainlm.train.stopping import deferred_stop

WARM_UP_SHARE, DECAY_SHARE = 0.03, 0.3
MAX_GRADIENT_NORM = 1.0
# A forward pass costs under half a step, so checking this share of the run's tokens takes about 4% of its time.
CHECKED_SHARE, MIN_CHECK_TOKENS, MAX_CHECKS = 0.1, 4096, 10


@dataclass(frozen=True)
class Checks:
    """When held-out loss is checked along the way, and on what."""

    steps: set[int]
    examples: Sequence[Example]
    """The first of those that are held out."""

    @classmethod
    def spread(cls, steps: int, tokens: int, held_out: Sequence[Example]) -> "Checks":
        budget = CHECKED_SHARE * tokens
        wanted = max(MIN_CHECK_TOKENS, budget / MAX_CHECKS)
        examples = held_out[: 1 + sum(total < wanted for total in accumulate(map(len, held_out)))]
        count = min(max(round(budget / sum(map(len, examples))), 1), MAX_CHECKS)
        return cls({math.ceil(steps * (n + 1) / count) for n in range(count)}, examples)


def rate_factor(step: int, steps: int) -> float:
    """Warm up, hold, then decay in a straight line. No step is wasted on a rate of zero."""
    return min(step / math.ceil(WARM_UP_SHARE * steps), 1, (steps - step + 1) / math.ceil(DECAY_SHARE * steps))


def train(objective: Objective, checks: Checks, settings: TrainSettings, folder: Path, tensorboard: bool) -> int:
    """Train from the folder's checkpoint to the end. Leave the best adapter in it and in the model; give its step."""
    learner, team, steps = objective.learner, objective.learner.team, objective.steps
    gradient = _Gradient(objective)
    optimiser = torch.optim.AdamW(learner.parameters.values(), weight_decay=0.0, fused=True)
    checkpoints = Checkpoints(folder, optimiser, settings.checkpoint_every, team)
    if done := checkpoints.restore():
        log.info(f"Resuming after step {done:,} of {steps:,}.")
    best = read_notes(folder / ADAPTER) or {"step": 0, "held_out_loss": math.inf}

    def require_finite(step: int, *values: float) -> None:
        if not all(map(math.isfinite, values)):
            kept = f"The checkpoint of step {checkpoints.saved_step} is kept. " if checkpoints.saved_step else ""
            raise Failure(
                f"{folder}: the loss is not finite at step {step}. {kept}"
                "Lower train.learning_rate, and add --overwrite."
            )

    def save_or_stop(step: int) -> None:
        stops, is_due = map(any, zip(*team.gather((stop.is_set(), checkpoints.is_due(step))), strict=True))
        if stops or is_due:
            checkpoints.save(step)
        if stops:
            log.info(f"Saved step {step:,}. Run the same command to resume.")
            raise KeyboardInterrupt

    with ExitStack() as stack:
        advance = stack.enter_context(progress("Training", steps, done))
        stop = stack.enter_context(deferred_stop(second_acts=team.size == 1))
        journal = stack.enter_context(closing(Journal(folder, done, tensorboard))) if team.leads else None
        for step in range(done + 1, steps + 1):
            started = time.perf_counter()
            torch.manual_seed(settings.seed + step)  # Whatever is random in the model is the same after a resume.
            optimiser.param_groups[0]["lr"] = rate = settings.learning_rate * rate_factor(step, steps)
            examples, figures = objective.lesson(step)
            loss, norm = gradient.compute(examples)
            require_finite(step, loss, norm)
            # The last step's weights have now given a finite loss, so a checkpoint of them is a good one.
            save_or_stop(step - 1)
            optimiser.step()
            for _ in range(objective.updates - 1):
                require_finite(step, *gradient.compute(examples))
                optimiser.step()
            figures = {"loss": loss} | figures | objective.review(examples)
            if gradient.values.is_cuda:
                torch.cuda.synchronize()
            elif step == done + 1:
                release_freed_memory()
            tokens, seconds = sum(map(len, examples)), time.perf_counter() - started

            held_out_loss = None
            if step in checks.steps:
                held_out_loss = objective.assess(checks.examples).loss()
                require_finite(step, held_out_loss)
                if held_out_loss < best["held_out_loss"]:
                    best = {"step": step, "held_out_loss": held_out_loss}
                    team.lead(partial(save_adapter, learner.model, folder / ADAPTER, best))
            if journal:
                logged = {"learning_rate": rate, "gradient_norm": norm, **figures}
                journal.log(Step(step, tokens, seconds, held_out_loss=held_out_loss, **logged))
            shown = "  ".join(f"{name} {value:.3f}" for name, value in figures.items())
            advance(1, f"step {step:,}/{steps:,}  {shown}  {tokens / seconds:,.0f} tokens/s")

    load_adapter(learner.model, folder / ADAPTER)
    return int(best["step"])


class _Gradient:
    """The adapter's whole gradient in one tensor, which the processes add up in one exchange."""

    def __init__(self, objective: Objective) -> None:
        self.objective, parameters = objective, list(objective.learner.parameters.values())
        sizes = [parameter.numel() for parameter in parameters]
        self.values = parameters[0].new_zeros(sum(sizes))
        self.parts = self.values.split(sizes)
        for parameter, part in zip(parameters, self.parts, strict=True):
            parameter.grad = part.view_as(parameter)

    def compute(self, examples: Sequence[Example]) -> tuple[float, float]:
        """Form the clipped gradient of the mean loss, however the step is shared and batched. Gives loss and norm."""
        learner = self.objective.learner
        self.values.zero_()
        shares = learner.team.gather(learner.backward(examples, self.objective.losses))
        total, count = map(sum, zip(*shares, strict=True))
        learner.team.add_up(self.values)
        norm = float(torch.nn.utils.get_total_norm(self.parts)) / count
        self.values.div_(count * max(norm / MAX_GRADIENT_NORM, 1))
        return total / count, norm
