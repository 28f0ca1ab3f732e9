"""Conversations as tokens: each reply in just the context that it has in use, encoded once, mapped from the cache."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedConfig, PreTrainedTokenizerBase

from domainlm import cache, files
from domainlm.models.chat import ChatFormat
from domainlm.models.sources import ModelSource
from domainlm.models.turns import settle_template
from domainlm.train.packing import Example, Piece
from domainlm.train.tokens import tokenizer_rules
from domainlm.types import Message

_INDEX = np.dtype([("end", "<i8"), ("number", "<i8"), ("digest", "<u8")])


@dataclass(frozen=True)
class Talk:
    """How a model lays out a conversation. Whatever does not fit the format's context raises `TooLong`."""

    chat: ChatFormat
    stop: int
    """The token that ends a reply."""

    def reply(self, messages: Sequence[Message], reply: str) -> Piece:
        """Loss falls on the reply, and on the token that ends it."""
        tokens, start = self.chat.encode_reply(messages, reply)
        end = tokens.index(self.stop, start) + 1
        return piece(self.chat.fitting(tokens[:end]), range(start, end))

    def every_reply(self, messages: Sequence[Message]) -> list[Piece]:
        """One piece, unless the template writes a turn differently once it is past, as Qwen3's does."""
        pieces: list[Piece] = []
        for turn in reversed(range(1, len(messages))):
            if (messages[turn - 1].role, messages[turn].role) != ("user", "assistant"):
                continue
            earlier = self.reply(messages[:turn], messages[turn].content)
            if pieces and np.array_equal(earlier.tokens, pieces[-1].tokens[: len(earlier)]):
                np.asarray(pieces[-1].scored)[: len(earlier)] |= np.asarray(earlier.scored)
            else:
                pieces.append(earlier)
        return pieces

    def prompt(self, messages: Sequence[Message], spare: int) -> Piece:
        (tokens,) = self.chat.encode(messages, spare=spare)
        return piece(tokens, range(len(tokens)))


def open_talk(
    source: ModelSource, config: PreTrainedConfig, tokenizer: PreTrainedTokenizerBase, length: int | None
) -> Talk:
    stop = settle_template(source, config, tokenizer)
    return Talk(ChatFormat(tokenizer, length), stop)


def piece(tokens: Sequence[int], scored: range) -> Piece:
    """A conversation's tokens, with loss on those at the `scored` places. The first is only ever read."""
    places = np.arange(1, len(tokens))
    return Piece(np.array(tokens[1:], np.uint32), tokens[0], (scored.start <= places) & (places < scored.stop))


class Examples:
    """The examples in a folder of the cache. Each array has an item for each."""

    def __init__(self, folder: Path) -> None:
        index = np.fromfile(folder / "index.bin", _INDEX)
        self._bounds = np.r_[0, index["end"]]
        self.numbers, first = np.unique(index["number"], return_index=True)
        self._first_pieces = np.r_[first, len(index)]
        self.digests: NDArray[np.uint64] = index["digest"][first]
        self.lengths: NDArray[np.int64] = np.diff(self._bounds[self._first_pieces] - self._first_pieces)
        if len(index):  # An empty file cannot be mapped.
            self._tokens = np.memmap(folder / "tokens.bin", "<u4", mode="r")
            self._scored = np.memmap(folder / "scored.bin", np.bool_, mode="r")

    def __getitem__(self, item: int) -> Example:
        bounds = self._bounds[self._first_pieces[item] : self._first_pieces[item + 1] + 1]
        pieces = [
            Piece(self._tokens[start + 1 : end], int(self._tokens[start]), self._scored[start + 1 : end])
            for start, end in pairwise(bounds)
        ]
        return Example(pieces, int(self.numbers[item]))


def cached_examples(encode: Callable[[], Iterable[tuple[Example, int]]], key: object, talk: Talk) -> Examples:
    """What `encode` gives the first time: examples, each with a digest of its prompt. `key` names their content."""

    def write(folder: Path) -> None:
        written = 0
        with (
            (folder / "tokens.bin").open("wb") as tokens,
            (folder / "scored.bin").open("wb") as scored,
            (folder / "index.bin").open("wb") as index,
        ):
            for example, digest in encode():
                for one in example.pieces:
                    written += 1 + len(one)
                    tokens.write(np.insert(one.tokens, 0, one.before).astype("<u4").tobytes())
                    scored.write(b"\0" + np.asarray(one.scored).tobytes())
                    index.write(np.array((written, example.number, digest), _INDEX).tobytes())

    tokenizer = talk.chat.tokenizer
    layout = (tokenizer_rules(tokenizer), tokenizer.chat_template, talk.stop, talk.chat.context)
    return Examples(cache.entry("tokens", files.fingerprint(key, layout), write))
