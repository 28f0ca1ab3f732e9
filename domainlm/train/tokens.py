"""A corpus as tokens: encoded once, then mapped from the cache, so that it may be larger than memory."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerBase

from domainlm import cache, files
from domainlm.progress import progress
from domainlm.types import Document

Tokens = NDArray[np.uint32]

# A tokenizer needs over 100 bytes for each character that it is given at once.
PART_CHARACTERS = 20_000
BATCH_CHARACTERS = 400_000
_UP_TO_LAST_WORD = re.compile(r".*\S(?= \S)", re.DOTALL)
_INDEX = np.dtype([("end", "<i8"), ("digest", "<u8")])


@dataclass(frozen=True)
class Spans:
    """Stretches of a token file. Each is a document, with the EOS that ends it, or a part of one."""

    tokens: Tokens
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    digests: NDArray[np.uint64]
    """A hash of the text of each span's document."""

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: NDArray[np.bool_] | NDArray[np.int64]) -> "Spans":
        return Spans(self.tokens, self.starts[which], self.ends[which], self.digests[which])

    def split(self, counts: Sequence[int]) -> list["Spans"]:
        return [self[numbers] for numbers in np.split(np.arange(len(self)), np.cumsum(counts)[:-1])]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.ends - self.starts

    @property
    def size(self) -> int:
        return int(self.lengths.sum())


def tokenize(
    documents: Callable[[], Iterable[Document]], fingerprint: str, tokenizer: PreTrainedTokenizerBase
) -> Spans:
    """The documents' tokens. `fingerprint` names their content, so they are read only the first time."""
    key = files.fingerprint(fingerprint, tokenizer_rules(tokenizer), tokenizer.eos_token_id)
    folder = cache.entry("tokens", key, lambda folder: _write(documents(), tokenizer, folder))
    index = np.fromfile(folder / "index.bin", _INDEX)
    tokens = np.memmap(folder / "tokens.bin", "<u4", mode="r")
    return Spans(tokens, np.r_[0, index["end"][:-1]], index["end"], index["digest"])


def tokenizer_rules(tokenizer: PreTrainedTokenizerBase) -> object:
    return tokenizer.backend_tokenizer.to_str() if tokenizer.is_fast else tokenizer.get_vocab()


def _write(documents: Iterable[Document], tokenizer: PreTrainedTokenizerBase, folder: Path) -> None:
    written = 0
    with (
        (folder / "tokens.bin").open("wb") as token_file,
        (folder / "index.bin").open("wb") as index_file,
        progress("Tokenising", None) as advance,
    ):
        for batch in _batches(documents):
            # split_special_tokens keeps a literal "<|endoftext|>" in a document as text.
            options = {"add_special_tokens": False, "split_special_tokens": True, "return_attention_mask": False}
            encoded = tokenizer([part for part, _ in batch], verbose=False, **options).input_ids
            for ids, (_, digest) in zip(encoded, batch, strict=True):
                if digest is not None:
                    ids.append(tokenizer.eos_token_id)
                    index_file.write(np.array((written + len(ids), digest), _INDEX).tobytes())
                token_file.write(np.array(ids, "<u4").tobytes())
                written += len(ids)
            advance(sum(digest is not None for _, digest in batch), f"{written:,} tokens")


def _batches(documents: Iterable[Document]) -> Iterator[list[tuple[str, int | None]]]:
    """Parts of documents, enough at a time to use every core. A document's last part carries its digest."""
    batch: list[tuple[str, int | None]] = []
    characters = 0
    for document in documents:
        data = document.text.encode(errors="replace")  # One lone surrogate would fail the whole batch.
        digest = int.from_bytes(hashlib.sha256(data).digest()[:8])
        for part, is_last in _parts(data.decode()):
            batch.append((part, digest if is_last else None))
            characters += len(part)
            if characters >= BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
    if batch:
        yield batch


def _parts(text: str) -> Iterator[tuple[str, bool]]:
    """Cut before a word's leading space, where tokenizers cut anyway."""
    start = 0
    while len(text) - start > PART_CHARACTERS:
        words = _UP_TO_LAST_WORD.match(text, start, start + PART_CHARACTERS)
        end = words.end() if words else start + PART_CHARACTERS
        yield text[start:end], False
        start = end
    yield text[start:], True
