"""Prompts to tokens, through the tokenizer's own chat template. Whatever a message holds stays text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq
from typing import TYPE_CHECKING

from jinja2 import TemplateError

from domainlm.errors import InputError, first_line
from domainlm.types import Message, Prompt, Request

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

# Text is tokenised apart on each side of a seam. No text holds one, because `well_formed` removes lone surrogates.
_SEAM = "\ud800"
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    """`text` without lone surrogates, which JSON and file names can carry, and no tokenizer or server takes."""
    return _LONE_SURROGATE.sub("\ufffd", text)


def split_cue(prompt: Prompt) -> tuple[list[Message], str]:
    """A prompt's finished messages, and the words with which the reply begins."""
    if isinstance(prompt, str):
        return [Message("user", prompt)], ""
    if not prompt:
        raise InputError("The conversation is empty. Give at least one message.")
    return (list(prompt[:-1]), prompt[-1].content) if prompt[-1].role == "assistant" else (list(prompt), "")


def as_plain_text(prompt: Prompt) -> str:
    """A conversation as a base model would meet it in a document: each reply on the line below its question."""
    messages, cue = split_cue(prompt)
    turns = [*messages, Message("assistant", cue)] if cue else messages
    pieces = [piece for turn in turns for piece in ("\n" if turn.role == "assistant" else "\n\n", turn.content)]
    return "".join(pieces[1:])


def as_hosted_messages(request: Request) -> list[tuple[str, str]]:
    """Roles and contents for an API. Few let a reply be begun for them, so its beginning ends the question."""
    messages, cue = split_cue(request.prompt)
    if cue and request.prefill:
        messages.append(Message("assistant", cue))
    elif cue and messages:
        messages[-1] = replace(messages[-1], content=f"{messages[-1].content}\n\n{cue}")
    return [(message.role, well_formed(message.content)) for message in messages]


def leading_bos(tokenizer: "PreTrainedTokenizerBase") -> int | None:
    """The token that this model expects at the start of every sequence, if any."""
    bos: int | None = tokenizer.bos_token_id
    return bos if tokenizer("a").input_ids[0] == bos else None


class ChatFormat:
    def __init__(self, tokenizer: "PreTrainedTokenizerBase", context: int | None) -> None:
        self.tokenizer, self.context = tokenizer, context
        # Some markup that steers a model, such as <think>, is an added token without being a special one.
        added = tokenizer.added_tokens_decoder.values()
        controls = [token.content for token in added if token.special or re.fullmatch(r"<.+>|\[.+]", token.content)]
        self._controls = re.compile("|".join(map(re.escape, controls)) or _SEAM)
        self._start = [] if (bos := leading_bos(tokenizer)) is None else [bos]
        self._longest_token = max(map(len, tokenizer.get_vocab()))

    def render(self, prompt: Prompt) -> str:
        """The text that the model reads."""
        return self._render(prompt, well_formed)

    def encode(self, prompt: Prompt, continuations: Sequence[str] = ("",), spare: int = 0) -> list[list[int]]:
        """The tokens of the prompt joined to each continuation. Raises `TooLong` unless `spare` more would fit."""
        text = self._render(prompt, self._defuse)
        texts = [text + self._defuse(continuation) for continuation in continuations]
        self._check_characters(max(map(len, texts)))
        # A chat template writes its own BOS token.
        start = [] if self._is_chat(prompt) else self._start
        return [self.fitting(start + self._tokenize(text) or [self.tokenizer.eos_token_id], spare) for text in texts]

    def encode_reply(self, messages: Sequence[Message], reply: str) -> tuple[list[int], int]:
        """The tokens of a conversation that the assistant has just answered, and where its reply starts."""
        prompt = self._apply(messages, self._defuse, add_generation_prompt=True)
        whole = self._apply([*messages, Message("assistant", reply)], self._defuse)
        if not whole.startswith(prompt):
            # Some templates open a new reply otherwise than a past one. It is the new one that has to be learnt.
            marked = self._apply([*messages, Message("assistant", _SEAM)], lambda text: text if text == _SEAM else "a")
            whole = prompt + self._defuse(reply) + marked.rpartition(_SEAM)[2]
        self._check_characters(len(whole))
        tokens = self._tokenize(whole)
        return tokens, sum(takewhile(bool, map(eq, self._tokenize(prompt), tokens)))

    def fitting(self, tokens: list[int], spare: int = 0) -> list[int]:
        if self.context and len(tokens) + spare > self.context:
            raise TooLong(f"{len(tokens):,} tokens", self.context)
        return tokens

    def decode(self, tokens: Sequence[int], special: bool = False) -> str:
        text: str = self.tokenizer.decode(tokens, skip_special_tokens=not special, clean_up_tokenization_spaces=False)
        return text

    def turn_ends(self, prompt: Prompt) -> tuple[str, ...]:
        """A base model has no token to end its turn. In a conversation as plain text, a blank line does that."""
        is_dialogue = not isinstance(prompt, str) and any(message.role == "assistant" for message in prompt)
        return ("\n\n",) if is_dialogue and not self._is_chat(prompt) else ()

    def _is_chat(self, prompt: Prompt) -> bool:
        return bool(self.tokenizer.chat_template) and not isinstance(prompt, str)

    def _check_characters(self, count: int) -> None:
        # Tokenising takes a hundred times a text's size in memory, so what cannot possibly fit is not tried.
        if self.context and count > 2 * self.context * self._longest_token:
            raise TooLong(f"{count:,} characters", self.context)

    def _defuse(self, text: str) -> str:
        return self._controls.sub(lambda control: control[0][:1] + _SEAM + control[0][1:], well_formed(text))

    def _tokenize(self, text: str) -> list[int]:
        pieces = self.tokenizer(text.split(_SEAM), add_special_tokens=False, verbose=False)["input_ids"]
        return [token for piece in pieces for token in piece]

    def _render(self, prompt: Prompt, clean: Callable[[str], str]) -> str:
        if not self._is_chat(prompt):
            return clean(as_plain_text(prompt))
        messages, cue = split_cue(prompt)
        # A reply that has begun leaves no place for a reasoning block.
        options = {"enable_thinking": False} if cue else {}
        return self._apply(messages, clean, add_generation_prompt=True, **options) + clean(cue)

    def _apply(self, messages: Sequence[Message], clean: Callable[[str], str], **options: bool) -> str:
        try:
            text: str = self.tokenizer.apply_chat_template(
                [{"role": message.role, "content": clean(message.content)} for message in messages],
                tokenize=False,
                **options,
            )
        except TemplateError as error:
            if len(messages) < 2 or messages[0].role != "system":
                raise InputError(f"The model's chat template refuses this prompt: {first_line(error)}.") from error
            # Some templates, such as Gemma's, have no system role.
            system, first, *rest = messages
            first = replace(first, content=f"{system.content}\n\n{first.content}")
            return self._apply([first, *rest], clean, **options)
        return text


class TooLong(InputError):
    def __init__(self, size: str, context: int) -> None:
        super().__init__(f"the prompt has {size}, too many for a context of {context:,} tokens")
