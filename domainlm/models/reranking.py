"""How well each text answers a question, by a cross-encoder that reads the two together."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from sentence_transformers import CrossEncoder

from domainlm.errors import InputError, first_line
from domainlm.models.chat import well_formed
from domainlm.models.hardware import choose_hardware
from domainlm.models.loading import bars_only_if_slow
from domainlm.models.sources import resolve

BATCH = 8


class Reranker:
    @bars_only_if_slow()
    def __init__(self, name: str) -> None:
        source, hardware = resolve(name), choose_hardware()
        try:
            self.model = CrossEncoder(
                source.base,
                revision=source.revision,
                device=str(hardware.device),
                model_kwargs={"use_safetensors": True, "dtype": hardware.dtype},
            )
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(
                f"{name}: cannot be loaded as a reranker ({first_line(error)}). Choose another."
            ) from error
        # Given any other model, the library adds a head of random weights and carries on.
        is_trained = any("SequenceClassification" in kind for kind in self.model.config.architectures or ())
        if not is_trained or self.model.num_labels != 1:
            raise InputError(f"{name}: not a reranker, which gives one score for a pair of texts. Choose another.")
        self._lock = Lock()

    def score(self, question: str, texts: Sequence[str]) -> NDArray[np.float32]:
        pairs = [(well_formed(question), well_formed(text)) for text in texts]
        with self._lock:
            # Logits, because in bfloat16 a sigmoid rounds the best scores to the same 1.
            scores = self.model.predict(pairs, batch_size=BATCH, activation_fn=lambda x: x, show_progress_bar=False)
        return np.asarray(scores, np.float32)
