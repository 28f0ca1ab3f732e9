"""Learning from pairs. The model gives each reply a reward, and that of the chosen one should be the greater."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import logsigmoid

from domainlm import files
from domainlm.train import evaluation
from domainlm.train.learner import Learner
from domainlm.train.objectives import Assessment, Objective
from domainlm.train.packing import Batch, Example, pieces_of
from domainlm.train.schedule import Schedule
from domainlm.train.settings import PreferSettings

REFERENCE = "reference.safetensors"


def margins(rewards: Tensor) -> Tensor:
    """By how much each chosen reply leads the rejected one that follows it."""
    return rewards[::2] - rewards[1::2]


def pair_losses(rewards: Tensor) -> Tensor:
    return -logsigmoid(margins(rewards))


class Pairwise(Objective):
    @abstractmethod
    def rewards(self, batch: Batch) -> Tensor:
        """One for each piece."""

    def losses(self, batch: Batch) -> Tensor:
        return pair_losses(self.rewards(batch))

    def assess(self, examples: Sequence[Example], label: str | None = None) -> Assessment:
        leads = margins(torch.tensor(np.array(self.learner.read(pieces_of(examples), self.rewards, label))))
        right = (leads.sign() + 1) / 2  # A tie counts as a half.
        figures = {"accuracy": float(right.mean())}
        excess = torch.tensor([len(chosen) - len(rejected) for chosen, rejected in (e.pieces for e in examples)])
        if (excess > 0).any() and (excess < 0).any():
            # Going by length alone, either way, scores a half here.
            figures["length_balanced_accuracy"] = float(right[excess > 0].mean() + right[excess < 0].mean()) / 2
        return Assessment((-logsigmoid(leads)).tolist(), [1] * len(examples), figures)


class Ranking(Pairwise):
    """A reward model: a head reads the reward off the reply's last token.

    Not off the token that ends the turn: past an EOS, a base model has learnt to forget what came before.
    """

    def rewards(self, batch: Batch) -> Tensor:
        return self.learner.scores(batch)


class DirectPreference(Pairwise):
    """DPO: a reply's reward is how much likelier the model has made it than it was when the run began."""

    def __init__(
        self, learner: Learner, order: Schedule, held_out: Sequence[Example], settings: PreferSettings, folder: Path
    ) -> None:
        super().__init__(learner, order)
        self.settings, path = settings, folder / REFERENCE
        pairs = [*order.distinct(), *held_out]
        if learner.team.lead(path.exists):
            scored = safetensors.numpy.load_file(path)["log_probs"]
        else:
            # Apart, the held-out pairs are batched just as they will be when they are measured.
            scored = np.concatenate([self._score(pairs[: -len(held_out)]), self._score(held_out)])
            learner.team.lead(lambda: files.write(path, safetensors.numpy.save({"log_probs": scored})))
        self._reference = dict(zip((pair.number for pair in pairs), scored, strict=True))

    def rewards(self, batch: Batch) -> Tensor:
        return self._rewards(batch.by_piece(self.learner.log_probs(batch)), batch)

    def losses(self, batch: Batch) -> Tensor:
        replies = batch.by_piece(self.learner.log_probs(batch))
        chosen = torch.stack([reply.mean() for reply in replies[::2]])
        # Imitation adds its gradient alone, so that the loss which is logged compares with the held-out one.
        return pair_losses(self._rewards(replies, batch)) - self.settings.imitation * (chosen - chosen.detach())

    def lesson(self, step: int) -> tuple[list[Example], dict[str, float]]:
        return self._with_reference(self.order.examples(step)), {}

    def assess(self, examples: Sequence[Example], label: str | None = None) -> Assessment:
        return super().assess(self._with_reference(examples), label)

    def _rewards(self, replies: Sequence[Tensor], batch: Batch) -> Tensor:
        return self.settings.beta * (torch.stack([reply.sum() for reply in replies]) - batch.given)

    def _score(self, pairs: Sequence[Example]) -> NDArray[np.float32]:
        nats = evaluation.losses(self.learner, pieces_of(pairs), "Scoring the reference model")
        return -np.array(nats, np.float32).reshape(-1, 2, 1)

    def _with_reference(self, pairs: Sequence[Example]) -> list[Example]:
        return [
            Example([replace(piece, given=self._reference[pair.number][n]) for n, piece in enumerate(pair.pieces)])
            for pair in pairs
        ]
