"""Any embedder that sentence-transformers can run."""

import json
from pathlib import Path
from threading import Lock

from sentence_transformers import SentenceTransformer
from sentence_transformers.util import batch_to_device
from torch import Tensor
from transformers.utils import cached_file

from domainlm.models.hardware import Hardware
from domainlm.models.loading import bars_only_if_slow
from domainlm.models.sources import ModelSource


class SentenceEncoder:
    @bars_only_if_slow()
    def __init__(self, source: ModelSource, hardware: Hardware) -> None:
        _require_safetensors(source)
        self._model = SentenceTransformer(
            source.base,
            revision=source.revision,
            device=str(hardware.device),
            model_kwargs={"use_safetensors": True, "dtype": hardware.dtype},
        ).eval()
        self.device, self.prompts = hardware.device, self._model.prompts
        self.tokenizer = self._model.tokenizer.backend_tokenizer
        self.max_length: int = self._model.max_seq_length or 512
        self._lock = Lock()

    def __call__(self, texts: list[str], prefix: str) -> Tensor:
        """[texts, width]"""
        with self._lock:  # A fast tokenizer sets its own truncation and padding at each call.
            features = self._model.preprocess(texts, prompt=prefix or None)
        pooled: Tensor = self._model(batch_to_device(features, self.device))["sentence_embedding"]
        return pooled


def _require_safetensors(source: ModelSource) -> None:
    """For a module with weights of its own, sentence-transformers would fall back on a pickle."""
    try:
        modules = json.loads(Path(cached_file(source.base, "modules.json", revision=source.revision)).read_bytes())
    except OSError:  # A plain encoder, which gets mean pooling.
        return
    for module in modules:
        if module["path"] and not module["type"].endswith(("Pooling", "Normalize")):
            cached_file(source.base, f"{module['path']}/model.safetensors", revision=source.revision)
