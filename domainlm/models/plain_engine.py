"""Inference one sequence at a time, for any architecture that transformers has."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import Cache, PreTrainedModel

from domainlm.models.sampling import Draft


class Scored(NamedTuple):
    tokens: list[int]
    start: int
    """The tokens from here on are scored, and those before are given. At least 1."""


class PlainEngine:
    def __init__(self, model: PreTrainedModel) -> None:
        self.model = model
        self._can_skip_head = "logits_to_keep" in inspect.signature(model.forward).parameters

    @torch.inference_mode()
    def score(self, sequences: Sequence[Scored]) -> Iterator[tuple[int, float]]:
        """Each sequence's index and log-probability, in any order."""
        known: list[int] = []
        for index, (tokens, start) in enumerate(sequences):
            # Continuations of one token, such as a choice's letter, share a pass.
            if (key := [start, *tokens[:-1]]) != known:
                count = len(tokens) - start
                logits = self._forward(tokens[:-1], use_cache=False, logits_to_keep=count).logits[0, -count:]
                known, log_probabilities = key, logits.float().log_softmax(-1)
            yield index, float(log_probabilities.gather(1, self._tensor(tokens[start:]).T).sum())

    @torch.inference_mode()
    def generate(self, drafts: Sequence[Draft], arrivals: Callable[[], list[Draft]] = list) -> Iterator[Draft]:
        """Finish the drafts one by one, then those that have arrived, and yield one each time that it gains a token."""
        for draft in [*drafts, *arrivals()]:
            state: dict[str, Cache] = {}
            while not (draft.done or draft.is_abandoned):
                output = self._forward(draft.tokens[-1:] if state else draft.tokens, use_cache=True, **state)
                # Each architecture takes its cache back under the name that it gave it.
                state = {name: value for name, value in output.items() if isinstance(value, Cache)}
                draft.advance(output.logits[0, -1])
                yield draft

    def _forward(self, tokens: list[int], logits_to_keep: int = 1, **options: Any) -> Any:
        if self._can_skip_head:
            options["logits_to_keep"] = logits_to_keep
        return self.model(input_ids=self._tensor(tokens), **options)

    def _tensor(self, tokens: list[int]) -> Tensor:
        return torch.tensor([tokens], device=self.model.device)
