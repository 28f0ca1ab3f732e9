"""The model in training, as the loop and the objectives see it: batches in, log-probabilities out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from numpy.typing import NDArray
from peft import PeftModel
from torch import Tensor, nn
from transformers import PreTrainedModel

from domainlm.progress import progress
from domainlm.train import fast
from domainlm.train.adapters import HEAD
from domainlm.train.packing import Batch, Example, Piece, batches, collate, groups, pieces_of
from domainlm.train.sharding import lockstep
from domainlm.train.team import ALONE, Team


@dataclass(frozen=True)
class Fit:
    """How a step is fitted into memory. It changes no result, beyond rounding."""

    micro_batch_tokens: int
    activation_checkpointing: bool
    sharded: bool = False
    """Whether the base is split over the devices."""


class Learner:
    def __init__(self, model: PeftModel, bos: int | None, fit: Fit, team: Team = ALONE) -> None:
        self.model, self.bos, self.fit, self.team = model, bos, fit, team
        self.parameters = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self._base = model.get_base_model()
        self._usual_attention = self._base.config._attn_implementation
        self._is_fast = fast.supports(self._base.config)
        if self._is_fast:
            fast.attach(self._base)
        if fit.activation_checkpointing:
            # Older releases of transformers have only the second name, and newer ones warn of it.
            enable = getattr(self._base, "activation_checkpointing_enable", None)
            (enable or self._base.gradient_checkpointing_enable)({"use_reentrant": False})
        for module in model.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0

    def warm_up(self) -> None:
        """Have a CPU's kernels compiled now, so that the first step's speed and the time left mean something."""
        if self._is_fast and self._base.device.type == "cpu":
            self._idle_pass().sum().backward()
            self.model.zero_grad()

    def batches(self, pieces: Iterable[Piece]) -> Iterator[Batch]:
        return batches(pieces, self.fit.micro_batch_tokens, self.bos, self._base.device)

    def log_probs(self, batch: Batch) -> Tensor:
        """log p(target) for each token of the batch that carries loss, in float32."""
        if self._is_fast:
            hidden = fast.hidden_states(self._base, batch)
            return fast.log_probs(self._base, batch.scored(hidden), batch.scored(batch.targets))
        # Run alone, a document cannot see another, however the architecture mixes its tokens.
        documents = zip(batch.inputs.split(batch.lengths), batch.targets.split(batch.lengths), strict=True)
        return batch.scored(torch.cat([self._plain_log_probs(inputs, targets) for inputs, targets in documents]))

    def scores(self, batch: Batch) -> Tensor:
        """What the reward head makes of each piece, at the last token that is read."""
        if self._is_fast:
            last = fast.hidden_states(self._base, batch)[[end - 1 for end in accumulate(batch.lengths)]]
        else:
            outputs = (
                self._base.base_model(inputs[None], use_cache=False) for inputs in batch.inputs.split(batch.lengths)
            )
            last = torch.stack([output.last_hidden_state[0, -1] for output in outputs])
        scores: Tensor = self._base.get_submodule(HEAD)(last.float())
        return scores.squeeze(1)

    def backward(self, examples: Sequence[Example], losses: Callable[[Batch], Tensor]) -> tuple[float, int]:
        """Add the gradient of this process's share of the losses. Gives their sum, and how many they are."""
        self.model.train()
        mine = list(groups([examples[number] for number in self.team.share(examples)], self.fit.micro_batch_tokens))
        # A process with fewer batches than another goes on lending its part of a sharded base.
        idle = max(self.team.gather(len(mine))) - len(mine) if self.fit.sharded else 0
        sums, count = [], 0
        for group in mine:
            terms = losses(collate(pieces_of(group), self.bos, self._base.device))
            terms.sum().backward()
            sums.append(terms.detach().sum())
            count += len(terms)
        for _ in range(idle):
            losses(collate(min(examples, key=len).pieces, self.bos, self._base.device)).sum().mul(0).backward()
        return float(sum(sums)), count

    @torch.no_grad()
    def read(
        self, pieces: Sequence[Piece], values: Callable[[Batch], Iterable[Tensor]], label: str | None = None
    ) -> list[NDArray[np.float32]]:
        """What `values` gives for each piece, with no gradient. The processes divide the work."""

        def read_share(numbers: list[int]) -> list[NDArray[np.float32]]:
            share, found = [pieces[number] for number in numbers], []
            with self._lockstep(), progress(label, sum(map(len, share))) as advance:
                for batch in self.batches(share):
                    found += [value.numpy(force=True) for value in values(batch)]
                    advance(sum(batch.lengths))
            return found

        self.model.eval()
        return self.team.divide(pieces, read_share)

    @contextmanager
    def generating(self) -> Iterator[PreTrainedModel]:
        """The model with its usual attention, which can decode from a cache."""
        training_attention = self._base.config._attn_implementation
        with self._lockstep():
            self._base.set_attn_implementation(self._usual_attention)
            try:
                yield self._base.eval()
            finally:
                self._base.set_attn_implementation(training_attention)

    def _lockstep(self) -> AbstractContextManager[None]:
        if not self.fit.sharded:
            return nullcontext()
        return lockstep(self._base, self.team, self._idle_pass)

    def _idle_pass(self) -> Tensor:
        return self.log_probs(collate([Piece(np.zeros(1, np.uint32), 0)], None, self._base.device))

    def _plain_log_probs(self, inputs: Tensor, targets: Tensor) -> Tensor:
        logits = self._base(input_ids=inputs[None], use_cache=False).logits.squeeze(0)
        return -nn.functional.cross_entropy(logits.float(), targets, reduction="none")
