"""Whether one text follows from another, by a model trained on natural language inference."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForSequenceClassification

from domainlm.errors import InputError
from domainlm.models.chat import well_formed
from domainlm.models.loading import context_length, load_classifier
from domainlm.models.ordering import by_length

TOKENS_PER_BATCH = 2048


class Entailment:
    def __init__(self, name: str) -> None:
        self.tokenizer, self.model = load_classifier(AutoModelForSequenceClassification, name)
        labels = [n for n, label in self.model.config.id2label.items() if label.lower().startswith("entail")]
        if not labels:
            raise InputError(f"{name}: this model has no 'entailment' label. Choose one that was trained for NLI.")
        self.label = labels[0]
        self.max_tokens = min(self.tokenizer.model_max_length, context_length(self.model.config) or 512)

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[float | None]:
        """The probability that each premise entails its hypothesis. A pair too long to read whole gets None."""
        encoded = [
            self.tokenizer(well_formed(premise), well_formed(hypothesis), split_special_tokens=True, verbose=False)
            for premise, hypothesis in pairs
        ]
        lengths = [len(pair["input_ids"]) for pair in encoded]
        fitting = {n: length for n, length in enumerate(lengths) if length <= self.max_tokens}
        scores: dict[int, float] = {}
        for batch in by_length(fitting, TOKENS_PER_BATCH):
            inputs = self.tokenizer.pad([encoded[n] for n in batch], return_tensors="pt").to(self.model.device)
            with torch.inference_mode():
                probabilities = self.model(**inputs).logits.float().softmax(-1)
            scores.update(zip(batch, probabilities[:, self.label].tolist(), strict=True))
        return [scores.get(n) for n in range(len(pairs))]
