"""A row as a strategy sees it: the values of its variables, its choices, and for an example, its worked answer."""

import ast
import json
import random
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from string import ascii_uppercase
from typing import Any

from domainlm.errors import InputError
from domainlm.prompting.templates import fill


@dataclass(frozen=True)
class Choice:
    name: str
    """What the answer is if this is chosen: its key if it was given one, or else its text."""
    text: str


@dataclass(frozen=True)
class Case:
    values: Mapping[str, Any]
    choices: Sequence[Choice] = ()
    answer: str = ""
    steps: Mapping[str, str] = field(default_factory=dict)

    @property
    def lettered(self) -> dict[str, Choice]:
        if self._are_letters:
            return {choice.text: choice for choice in self.choices}
        return dict(zip(ascii_uppercase, self.choices, strict=False))

    @property
    def _are_letters(self) -> bool:
        """Whether the choices are only the letters of options that the question lists itself."""
        return {choice.text for choice in self.choices} == set(ascii_uppercase[: len(self.choices)])

    @property
    def text(self) -> str:
        return "\n".join(str(value) for value in self.values.values() if value)

    def fill(self, template: str, steps: Mapping[str, str] | None = None) -> str:
        listing = [] if self._are_letters else [f"{key}. {choice.text}" for key, choice in self.lettered.items()]
        return fill(template, {**self.values, "choices": "\n".join(listing), "steps": steps or {}})

    def shuffled(self, seed: object) -> "Case":
        return replace(self, choices=random.Random(str((seed, self.text))).sample(self.choices, len(self.choices)))

    def choice_for(self, answer: str) -> tuple[str, Choice] | None:
        """The letter and choice that an example's answer stands for."""
        wanted, choices = answer.strip().casefold(), self.lettered.items()
        # Names come first: among blood groups, the choice named A may read "B".
        names = [(name, key, c) for key, c in choices for name in (c.name, c.text, key)]
        in_turn = (*names[0::3], *names[1::3], *names[2::3])
        return next(((key, c) for name, key, c in in_turn if name.casefold() == wanted), None)


def parse_choices(given: Any) -> list[Choice]:
    """Choices from a list or a mapping, as it is or written out, or from text parted by lines, bars or commas."""
    if isinstance(given, str):
        given = _parse_text(given.strip())
    if isinstance(given, Mapping):
        choices = [Choice(str(name).strip(), str(text).strip()) for name, text in given.items()]
    else:
        texts = given if isinstance(given, list | tuple) else []
        choices = [Choice(str(text).strip(), str(text).strip()) for text in texts]
    if not 2 <= len(choices) <= len(ascii_uppercase) or not all(choice.text.strip(". ") for choice in choices):
        raise InputError(f"'choices' needs 2 to {len(ascii_uppercase)} choices, none of them empty, as in 'yes|no'")
    return choices


def _parse_text(text: str) -> Any:
    if text.startswith(("[", "{")):
        # pandas writes a list into a CSV cell as Python would.
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(text)
    separator = next((mark for mark in "\n|" if mark in text), ",")
    parts = [part.strip() for part in text.split(separator) if part.strip()]
    lettered = [re.fullmatch(rf"\(?{key}[.):] (.+)", part) for key, part in zip(ascii_uppercase, parts, strict=False)]
    if len(lettered) == len(parts) and all(lettered):
        return {key: match[1] for key, match in zip(ascii_uppercase, filter(None, lettered), strict=False)}
    return parts
