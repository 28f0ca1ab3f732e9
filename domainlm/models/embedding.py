"""Texts as unit vectors."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from tokenizers import Tokenizer

from domainlm.errors import InputError, first_line
from domainlm.models.bert import Bert
from domainlm.models.chat import well_formed
from domainlm.models.hardware import Hardware, choose_hardware
from domainlm.models.ordering import by_length
from domainlm.models.sources import ModelSource, resolve

if TYPE_CHECKING:
    from domainlm.models.sentence_encoder import SentenceEncoder

Role = Literal["query", "document"]
Vectors = NDArray[np.float32]

_CHARACTERS_PER_TOKEN = 20  # Generous: it only keeps a huge text from being tokenised whole.
_BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768}  # A CPU is fastest while a batch's activations fit its cache.
_UNRELATED = (
    ("When does the next ferry leave?", "The tenant shall keep the premises in good repair."),
    ("Who painted this portrait?", "Net interest income rose by four percent in the quarter."),
    ("How long should rice be boiled?", "The patient was discharged on oral antibiotics."),
    ("Which planet has the most moons?", "Notices must be in writing and sent by registered post."),
)


class Embedder:
    """A sentence-transformers model. Threads may share one."""

    def __init__(self, model: str | ModelSource) -> None:
        source, hardware = resolve(model) if isinstance(model, str) else model, choose_hardware()
        try:
            self.encoder = Bert.load(source, hardware) or _with_library(source, hardware)
            self._counter = Tokenizer.from_str(self.encoder.tokenizer.to_str())
        except (OSError, ValueError, AttributeError, SafetensorError) as error:
            raise InputError(
                f"{source.base}: cannot be loaded as an embedder ({first_line(error)}). Choose another."
            ) from error
        self._counter.no_truncation()
        self._counter.no_padding()
        self._prefixes = _prefixes(source, self.encoder.prompts)
        reserved = max(len(self._counter.encode(prefix)) for prefix in self._prefixes.values())
        self.max_tokens: int = self.encoder.max_length - reserved
        """How many of a text's own tokens the model reads."""

    def count(self, texts: Sequence[str]) -> list[int]:
        """The tokens in each text. One that is far too long to fit is counted only in part."""
        encoded = self._counter.encode_batch_fast([self._opening(text) for text in texts], add_special_tokens=False)
        return [len(tokens) for tokens in encoded]

    def embed(self, texts: Sequence[str], role: Role = "query") -> Vectors:
        """[texts, width]. Only the first `max_tokens` of each text count."""
        lengths = {n: min(count, self.max_tokens) + 2 for n, count in enumerate(self.count(texts))}
        order, parts = [], []
        for batch in by_length(lengths, _BATCH_TOKENS[self.encoder.device.type]):
            order += batch
            parts.append(self._forward([self._opening(texts[n]) for n in batch], self._prefixes[role]))
        return np.concatenate(parts)[np.argsort(order)] if parts else np.empty((0, 0), np.float32)

    @cached_property
    def floor(self) -> float:
        """The similarity of a question and a text that have nothing in common: about 0 for MiniLM, and 0.7 for e5."""
        questions, texts = zip(*_UNRELATED, strict=True)
        return float((self.embed(questions) @ self.embed(texts, "document").T).mean())

    def _opening(self, text: str) -> str:
        return well_formed(text[: self.max_tokens * _CHARACTERS_PER_TOKEN])

    @torch.inference_mode()
    def _forward(self, texts: list[str], prefix: str) -> Vectors:
        return torch.nn.functional.normalize(self.encoder(texts, prefix).float(), dim=1).cpu().numpy()


def _with_library(source: ModelSource, hardware: Hardware) -> "SentenceEncoder":
    from domainlm.models.sentence_encoder import SentenceEncoder

    return SentenceEncoder(source, hardware)


def _prefixes(source: ModelSource, prompts: dict[str, str | None]) -> dict[Role, str]:
    """What the model was trained to read before a question and before a passage."""
    query, document = prompts.get("query"), prompts.get("document") or prompts.get("passage")
    # The e5 models need theirs, and their files do not say so.
    if not (query or document) and "e5" in Path(source.base).name.lower().split("-"):
        query, document = "query: ", "passage: "
    return {"query": query or "", "document": document or ""}
