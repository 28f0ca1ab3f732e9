"""What a run optimises. Each objective is a small function of what the model gives for a packed batch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from torch import Tensor

from domainlm.train import evaluation
from domainlm.train.learner import Learner
from domainlm.train.packing import Batch, Example, pieces_of


class Order(Protocol):
    """What each step trains on. It depends on nothing but the step's number, counted from 1."""

    steps: int
    tokens: int

    def examples(self, step: int) -> list[Example]: ...


@dataclass(frozen=True)
class Assessment:
    """How the model does on held-out examples."""

    losses: Sequence[float]
    """Each example's, summed over its terms."""
    terms: Sequence[int]
    figures: dict[str, float] = field(default_factory=dict)

    def loss(self, first: int | None = None) -> float:
        return sum(self.losses[:first]) / sum(self.terms[:first])


class Objective(ABC):
    """It is made while the model is still as the run found it."""

    updates = 1
    """How many times the optimiser acts on a step's examples."""

    def __init__(self, learner: Learner, order: Order) -> None:
        self.learner, self.order, self.steps = learner, order, order.steps

    def lesson(self, step: int) -> tuple[list[Example], dict[str, float]]:
        """A step's examples, and any figures to log with it."""
        return self.order.examples(step), {}

    def review(self, examples: Sequence[Example]) -> dict[str, float]:
        """Called once the optimiser has acted on a step's examples. Gives any more figures to log."""
        return {}

    @abstractmethod
    def losses(self, batch: Batch) -> Tensor:
        """The batch's terms of the loss, which is their mean over the whole step."""

    @abstractmethod
    def assess(self, examples: Sequence[Example], label: str | None = None) -> Assessment: ...


class Imitation(Objective):
    """Predict the next token: each one of a document, or the assistant's in a conversation."""

    def losses(self, batch: Batch) -> Tensor:
        return -self.learner.log_probs(batch)

    def assess(self, examples: Sequence[Example], label: str | None = None) -> Assessment:
        nats = iter(evaluation.losses(self.learner, pieces_of(examples), label))
        losses = [sum(next(nats) for _ in example.pieces) for example in examples]
        terms = [sum(len(piece.targets) for piece in example.pieces) for example in examples]
        return Assessment(losses, terms)
