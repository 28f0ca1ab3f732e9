"""The model in training, as the loop and the objectives see it: batches in, log-probabilities out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from peft import PeftModel
from torch import Tensor, nn
from transformers import PreTrainedModel

from domainlm.train import fast
from domainlm.train.packing import Batch, Piece, batches


@dataclass(frozen=True)
class Fit:
    """How a step is fitted into memory. It changes no result, beyond rounding."""

    micro_batch_tokens: int
    activation_checkpointing: bool


class Learner:
    def __init__(self, model: PeftModel, bos: int | None, fit: Fit) -> None:
        self.model, self.bos, self.fit = model, bos, fit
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

    def batches(self, pieces: Iterable[Piece]) -> Iterator[Batch]:
        return batches(pieces, self.fit.micro_batch_tokens, self.bos, self._base.device)

    def log_probs(self, batch: Batch) -> Tensor:
        """log p(target) for each token of the batch, in float32."""
        if self._is_fast:
            return fast.log_probs(self._base, fast.hidden_states(self._base, batch), batch.targets)
        # Run alone, a document cannot see another, however the architecture mixes its tokens.
        documents = zip(batch.inputs.split(batch.lengths), batch.targets.split(batch.lengths), strict=True)
        return torch.cat([self._plain_log_probs(inputs, targets) for inputs, targets in documents])

    @contextmanager
    def generating(self) -> Iterator[PreTrainedModel]:
        """The model with its usual attention, which can decode from a cache."""
        training_attention = self._base.config._attn_implementation
        self._base.set_attn_implementation(self._usual_attention)
        try:
            yield self._base.eval()
        finally:
            self._base.set_attn_implementation(training_attention)

    def _plain_log_probs(self, inputs: Tensor, targets: Tensor) -> Tensor:
        logits = self._base(input_ids=inputs[None], use_cache=False).logits.squeeze(0)
        return -nn.functional.cross_entropy(logits.float(), targets, reduction="none")
