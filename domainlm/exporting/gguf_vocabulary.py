"""A tokenizer as llama.cpp knows it. GGUF holds no rules for splitting text, only the name of a built-in set."""

import json
import re
from collections.abc import Sequence
from typing import Any

import gguf
from transformers import PreTrainedTokenizerBase

from domainlm.errors import InputError
from domainlm.models.chat import ChatFormat, leading_bos
from domainlm.types import Message

_WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+"
_CASED_WORDS = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|"
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
)
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_LLAMA3 = _WORDS + r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + _SPACES
_QWEN2 = _WORDS + r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + _SPACES
_TEKKEN = _CASED_WORDS + r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + _SPACES
# llama.cpp's name for each way to split, and for whether a word that is a token goes unmerged.
BYTE_LEVEL = {
    (("gpt-2",), False): "gpt-2",
    (("digits", "gpt-2"), False): "smollm",
    ((_LLAMA3, "bytes"), True): "llama-bpe",
    ((_LLAMA3, "bytes"), False): "smaug-bpe",
    ((_QWEN2, "bytes"), False): "qwen2",
    ((_TEKKEN, "bytes"), True): "tekken",
}
SENTENCEPIECE = {("spaces",), ("prefix", "spaces"), ("first prefix and spaces",), ("prefix and spaces",)}


class Vocabulary:
    def __init__(self, tokenizer: PreTrainedTokenizerBase, size: int) -> None:
        self.tokenizer, self.size = tokenizer, size
        definition = json.loads(tokenizer.backend_tokenizer.to_str()) if tokenizer.is_fast else {}
        self.model = definition.get("model", {})
        self.steps = (*_steps(definition.get("normalizer")), *_steps(definition.get("pre_tokenizer")))
        self.splitter = BYTE_LEVEL.get((self.steps, self.model.get("ignore_merges", False)))
        is_sentencepiece = self.steps in SENTENCEPIECE and self.model.get("byte_fallback")
        if self.model.get("type") != "BPE" or not (self.splitter or is_sentencepiece):
            raise InputError(
                f"{tokenizer.name_or_path}: its tokenizer is of no kind that is written to GGUF, so llama.cpp "
                "would split text differently. Use --format merged."
            )

    def describe(self, writer: gguf.GGUFWriter, ends: Sequence[int]) -> None:
        tokenizer = self.tokenizer
        known = {number: token for token, number in tokenizer.get_vocab().items()}
        added = tokenizer.added_tokens_decoder

        def kind(number: int) -> gguf.TokenType:
            if number in added:
                return gguf.TokenType.CONTROL if added[number].special else gguf.TokenType.USER_DEFINED
            if number not in known:
                return gguf.TokenType.UNUSED
            is_byte = not self.splitter and re.fullmatch("<0x[0-9A-F]{2}>", known[number])
            return gguf.TokenType.BYTE if is_byte else gguf.TokenType.NORMAL

        # The embeddings often have more rows than there are tokens.
        tokens = [known.get(number, f"[PAD{number}]") for number in range(self.size)]
        writer.add_token_list(tokens)
        writer.add_token_types([kind(number) for number in range(self.size)])
        writer.add_tokenizer_model("gpt2" if self.splitter else "llama")
        writer.add_tokenizer_pre(self.splitter or "default")
        if self.splitter:
            writer.add_token_merges([" ".join(pair) for pair in self.model["merges"]])
        else:
            writer.add_token_scores(self._scores(tokens))
            writer.add_add_space_prefix(self._adds_space())

        bos = leading_bos(tokenizer)
        writer.add_add_bos_token(bos is not None)
        writer.add_add_eos_token(False)
        # Left unset, the BOS token would be one of llama.cpp's choosing.
        writer.add_bos_token_id(ends[0] if tokenizer.bos_token_id is None else tokenizer.bos_token_id)
        for add, token in zip(
            (writer.add_eos_token_id, writer.add_eot_token_id, writer.add_eom_token_id), ends, strict=False
        ):
            add(token)

    def _scores(self, tokens: Sequence[str]) -> list[float]:
        """SentencePiece joins the pair that makes the best token, so the first merge to make a token is its rank."""
        merges = self.model["merges"]
        ranks = {"".join(pair): rank for rank, pair in reversed(list(enumerate(merges)))}
        return [-float(ranks.get(token, len(merges))) for token in tokens]

    def _adds_space(self) -> bool:
        """llama.cpp puts a space both at the start and after each control token, or in neither place.

        Where the tokenizer puts one only at the start, a chat model gets the choice that keeps its chats exact.
        """
        if self.steps == ("first prefix and spaces",) and self.tokenizer.chat_template:
            chat = ChatFormat(self.tokenizer, None).render([Message("user", "a")])
            return not chat.startswith(tuple(self.tokenizer.get_added_vocab()))
        return self.steps != ("spaces",)


def _steps(step: dict[str, Any] | None) -> list[str]:
    """A normaliser or a pre-tokenizer, as the short names that the tables above use."""
    match step:
        case None | {"type": "NFC"}:  # llama.cpp does not compose accents, but nearly all text comes composed.
            return []
        case {"normalizers": steps} | {"pretokenizers": steps}:
            return [name for part in steps for name in _steps(part)]
        case {"type": "ByteLevel", "add_prefix_space": False, "use_regex": splits}:
            return ["gpt-2" if splits else "bytes"]
        case {"type": "Digits", "individual_digits": True}:
            return ["digits"]
        case {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}:
            return [pattern]
        case {"type": "Prepend", "prepend": "▁"}:
            return ["prefix"]
        case {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}:
            return ["spaces"]
        case {"type": "Metaspace", "replacement": "▁", "split": False, "prepend_scheme": scheme}:
            return [{"never": "spaces", "first": "first prefix and spaces", "always": "prefix and spaces"}[scheme]]
    return ["unknown"]
