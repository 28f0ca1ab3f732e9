"""Learning from a reward: sample replies, and make the better of each prompt's likelier, by PPO's clipped objective."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from domainlm.train.objectives import Assessment, Objective, Order
from domainlm.train.packing import Batch, Example, Piece, pieces_of
from domainlm.train.replies import Writer, Written
from domainlm.train.settings import PolicySettings
from domainlm.types import Message, Request

CLIP = 0.2
MAX_STEP_KL = 0.02  # In nats a token.
MAX_RETREATS = 8


def clipped_losses(log_probs: Tensor, when_drawn: Tensor, advantages: Tensor) -> Tensor:
    """For each token. Once its probability has moved by `CLIP` in the wanted direction, it is pushed no further."""
    ratio = (log_probs - when_drawn).exp()
    return -torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)


@dataclass(frozen=True)
class Task:
    """The prompts and their reward. Each prompt goes by the number of its row."""

    prompt: Callable[[int], Sequence[Message]]
    rewards: Callable[[Sequence[int], Sequence[str]], Sequence[float]]


@dataclass(frozen=True)
class _Round:
    pieces: list[Piece]
    log_probs: list[NDArray[np.float32]]
    returns: NDArray[np.float64]
    """[prompts, replies]: each reply's reward, less its penalty."""
    figures: dict[str, float]


class Policy(Objective):
    def __init__(self, writer: Writer, order: Order, task: Task, settings: PolicySettings, seed: int) -> None:
        super().__init__(writer.learner, order)
        self.writer, self.task, self.settings, self.seed = writer, task, settings, seed
        self.updates = settings.updates
        self._weights = [parameter.detach() for parameter in self.learner.parameters.values()]
        self._at_start, self._when_drawn = ([weight.clone() for weight in self._weights] for _ in range(2))

    def losses(self, batch: Batch) -> Tensor:
        return clipped_losses(self.learner.log_probs(batch), *batch.given.T)

    def lesson(self, step: int) -> tuple[list[Example], dict[str, float]]:
        for copy, weight in zip(self._when_drawn, self._weights, strict=True):
            copy.copy_(weight)
        played = self._play(self.order.examples(step), seed=1 + step + (self.seed << 32))
        # The mean of a prompt's replies is the baseline, where InstructGPT has a value network.
        advantages = played.returns - played.returns.mean(1, keepdims=True)
        # Copies of one reply can differ by rounding in a reward model, and must teach nothing.
        replies = np.array([hash(piece.tokens.tobytes()) for piece in played.pieces]).reshape(advantages.shape)
        advantages[(replies == replies[:, :1]).all(1)] = 0
        examples = [
            Example([replace(piece, given=np.stack([drawn, np.full_like(drawn, advantage)], 1))])
            for piece, drawn, advantage in zip(played.pieces, played.log_probs, advantages.flat, strict=True)
        ]
        # The clipped objective is near 0 however well the model does, so the log has what it stands in for.
        return examples, {"loss": -float(played.returns.mean()), **played.figures}

    def review(self, examples: Sequence[Example]) -> dict[str, float]:
        """Take back as much of the step as leaves the model within `MAX_STEP_KL` of the one that drew the replies.

        The clip only stops a further push. Adam's first one is as long on a single odd reply as on a clear signal, and
        can overturn what the model says to every prompt.
        """
        pieces, kept = pieces_of(examples), 1.0
        drawn = np.concatenate([np.asarray(piece.given)[:, 0] for piece in pieces], dtype=np.float64)
        for _ in range(MAX_RETREATS):
            change = np.concatenate(self._read(pieces)) - drawn
            kl = float((np.expm1(change) - change).mean())  # An unbiased estimate, whose terms cannot cancel.
            if kl <= MAX_STEP_KL:
                break
            share = max(0.8 * math.sqrt(MAX_STEP_KL / kl), 0.1)  # KL grows about as the square of a step.
            for weight, earlier in zip(self._weights, self._when_drawn, strict=True):
                weight.lerp_(earlier, 1 - share)
            kept *= share
        return {"kept": kept}

    def assess(self, examples: Sequence[Example], label: str | None = None) -> Assessment:
        played = self._play(examples, seed=0, label=label)
        return Assessment((-played.returns.mean(1)).tolist(), [1] * len(examples), played.figures)

    def _play(self, prompts: Sequence[Example], seed: int, label: str | None = None) -> _Round:
        count = self.settings.replies

        def answer(share: list[int]) -> list[list[tuple[Written, float]]]:
            rows = [prompts[item].number for item in share for _ in range(count)]
            requests = [
                Request(self.task.prompt(row), self.settings.max_tokens, temperature=1.0, seed=seed * count + n % count)
                for n, row in enumerate(rows)
            ]
            written = self.writer.write(requests, label)
            judged = list(zip(written, self.task.rewards(rows, [one.text for one in written]), strict=True))
            return [judged[start : start + count] for start in range(0, len(judged), count)]

        judged = [pair for replies in self.learner.team.divide(prompts, answer) for pair in replies]
        pieces, rewards = [written.piece for written, _ in judged], np.array([reward for _, reward in judged])
        log_probs = self._read(pieces)
        with self.as_at_the_start():
            kl = np.array([(now - then).sum() for now, then in zip(log_probs, self._read(pieces), strict=True)])
        figures = {"reward": float(rewards.mean()), "kl": float(kl.mean())}
        return _Round(pieces, log_probs, (rewards - self.settings.kl_penalty * kl).reshape(-1, count), figures)

    def _read(self, pieces: Sequence[Piece]) -> list[NDArray[np.float32]]:
        return self.learner.read(pieces, lambda batch: batch.by_piece(self.learner.log_probs(batch)))

    @contextmanager
    def as_at_the_start(self) -> Iterator[None]:
        """Switching the adapter off would undo the earlier stages too."""
        self._swap_weights()
        try:
            yield
        finally:
            self._swap_weights()

    def _swap_weights(self) -> None:
        for number, weight in enumerate(self._weights):
            other, self._at_start[number] = self._at_start[number], weight.clone()
            weight.copy_(other)
