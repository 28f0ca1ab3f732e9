"""Bits per byte on a run's held-out text, for any version of its weights."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from domainlm.exporting.weights import Parts, Weights
from domainlm.models.chat import leading_bos
from domainlm.models.loading import context_length, load_skeleton
from domainlm.progress import progress

BATCH_TOKENS = 4096


class Meter:
    """Computes in float32, as bfloat16's own noise would hide what rounding the weights costs."""

    def __init__(self, parts: Parts, tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], most: int) -> None:
        self.parts = parts
        bos, longest = leading_bos(tokenizer), min(BATCH_TOKENS, context_length(parts.model.config) or BATCH_TOKENS)
        self.rows: list[list[int]] = []
        self.tokens = self.bytes = 0
        for text in texts:
            tokens = tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False).input_ids
            if tokens := tokens[: min(longest, most - self.tokens)]:
                self.rows.append([tokenizer.eos_token_id if bos is None else bos, *tokens])
                self.tokens += len(tokens)
                self.bytes += len(tokenizer.decode(tokens, clean_up_tokenization_spaces=False).encode())

    @torch.no_grad()
    def bits_per_byte(self, weights: Weights, name: str) -> float:
        nats = 0.0
        with progress(f"Measuring {name}", len(self.parts.parameters) * len(list(self._batches()))) as advance:
            model = self._model(weights, advance)
            for batch in self._batches():
                # Padding comes last, where no real token can see it.
                rows = pad_sequence(batch, batch_first=True).to(self.parts.hardware.device)
                logits = model(input_ids=rows[:, :-1], use_cache=False).logits
                for row, scores in zip(batch, logits, strict=True):
                    targets = row[1:].to(scores.device)
                    nats += float(nn.functional.cross_entropy(scores[: len(targets)], targets, reduction="sum"))
        return nats / math.log(2) / self.bytes

    def _batches(self) -> Iterator[list[Tensor]]:
        rows = sorted(self.rows, key=len, reverse=True)
        while rows:
            count = BATCH_TOKENS // (len(rows[0]) - 1)
            yield [torch.tensor(row) for row in rows[:count]]
            rows = rows[count:]

    def _model(self, weights: Weights, advance: Callable[[], object]) -> PreTrainedModel:
        """A model that holds no weights, and asks for each one when it is needed."""

        def fetch(name: str) -> Tensor:
            advance()
            return weights(name).to(self.parts.hardware.device, torch.float32)

        model = load_skeleton(self.parts.source).float().eval()
        for name, buffer in self.parts.buffers.items():
            owner, _, leaf = name.rpartition(".")
            setattr(model.get_submodule(owner), leaf, buffer.to(self.parts.hardware.device))
        for name in self.parts.parameters:
            owner, _, leaf = name.rpartition(".")
            register_parametrization(model.get_submodule(owner), leaf, _OnDemand(partial(fetch, name)), unsafe=True)
        return model


class _OnDemand(nn.Module):
    def __init__(self, fetch: Callable[[], Tensor]) -> None:
        super().__init__()
        self.fetch = fetch

    def forward(self, _placeholder: Tensor) -> Tensor:
        return self.fetch()
