"""A patterns file: where tasks are found in a text, and how they are worded."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator

from domainlm.corpus.rules import Share
from domainlm.settings import OneOrMany, Settings

_BLANK = re.compile(r"\{([A-Za-z_]+)\}")  # No regular expression has a use for this shape.


def fill(template: str, values: Mapping[str, str]) -> str:
    """Each value is put in once, so a text's own braces stay text. `{Name}` is `{name}` as it would open a sentence."""

    def value(blank: re.Match[str]) -> str:
        text = values[blank[1].lower()]
        return text[0].upper() + text[1:] if blank[1][0].isupper() and text.partition(" ")[0].islower() else text

    return _BLANK.sub(value, template)


class Wording(Settings):
    question: str
    answer: str


class Pattern(Settings):
    find: str
    """A regular expression. It sees a sentence on each line, and a blank line between paragraphs."""
    ask: Annotated[list[Wording], OneOrMany] = Field(min_length=1)
    withhold: str | None = None
    """A group whose sentences are taken out of the passage, so that the answer cannot be copied."""
    chance: Share = 1.0


class Layout(Settings):
    page: str
    task: str


class Patterns(Settings):
    terms: dict[str, str] = {}
    """Parts of regular expressions, by name. Each may use those above it."""
    kinds: dict[str, list[Pattern]]
    layouts: list[Layout] = Field(min_length=1)
    model: Pattern | None = None
    """For a model's questions: `ask` has its prompt and how its reply begins, and `find` reads the reply."""

    def compile(self, pattern: Pattern) -> re.Pattern[str]:
        return re.compile(fill(pattern.find, self._terms), re.MULTILINE)

    @cached_property
    def searches(self) -> list[tuple[str, Pattern, re.Pattern[str]]]:
        return [(kind, pattern, self.compile(pattern)) for kind, listed in self.kinds.items() for pattern in listed]

    @cached_property
    def _terms(self) -> dict[str, str]:
        terms: dict[str, str] = {}
        for name, term in self.terms.items():
            _check_blanks(f"terms.{name}", term, terms)
            terms[name] = f"(?:{fill(term, terms)})"
        return terms

    @model_validator(mode="after")
    def _check(self) -> Self:
        for kind, listed in self.kinds.items():
            for number, pattern in enumerate(listed, 1):
                place = f"pattern {number} of '{kind}'"
                groups = self._groups(place, pattern)
                withheld = f"{{{pattern.withhold}}}" if pattern.withhold else ""
                _check_blanks(place, withheld + _wordings(pattern), groups)
        if self.model:
            _check_blanks("'model'", _wordings(self.model), {"text"})
            if not {"question", "answer"} <= self._groups("'model'", self.model):
                raise ValueError("'model.find' needs the groups 'question' and 'answer'")
        for layout in self.layouts:
            for template, names in ((layout.page, {"text", "tasks"}), (layout.task, {"question", "answer"})):
                if set(_BLANK.findall(template)) != names:
                    raise ValueError(f"the layout {template!r} needs the blanks {' and '.join(sorted(names))}, only")
        return self

    def _groups(self, place: str, pattern: Pattern) -> set[str]:
        _check_blanks(place, pattern.find, self._terms)
        try:
            return set(self.compile(pattern).groupindex)
        except re.error as error:
            raise ValueError(f"{place} is not a regular expression: {error.msg}") from None


def _wordings(pattern: Pattern) -> str:
    return " ".join(f"{ask.question} {ask.answer}" for ask in pattern.ask)


def _check_blanks(place: str, template: str, names: Collection[str]) -> None:
    for blank in _BLANK.findall(template):
        if blank.lower() not in names:
            raise ValueError(f"{place} has nothing to put in {{{blank}}}. It has: {', '.join(sorted(names)) or 'none'}")
