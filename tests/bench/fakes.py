"""A model that says what a test tells it to, and a table to ask it about."""

import re
from dataclasses import dataclass, field
from typing import Any

from domainlm.models.chat import as_plain_text
from domainlm.models.ordering import in_order
from domainlm.types import Reply, Scores


@dataclass
class Fake:
    """`says` goes from a prompt to the reply, which is also the likeliest continuation."""

    name: str
    says: Any = str
    context: int = 100_000
    prompts: list = field(default_factory=list)
    can_score = True

    def fingerprint(self):
        return self.name

    def generate(self, requests, finished=None):
        def reply(prompt):
            if len(prompt) > self.context:
                return Reply(finish="context", error="too long for the context")
            return Reply(self.says(prompt), 1, "stop")

        return in_order(((n, reply(self._read(request))) for n, request in enumerate(requests)), finished)

    def score(self, requests, finished=None):
        def scores(prompt, continuations):
            if len(prompt) > self.context:
                return Scores(error="too long for the context")
            said = self.says(prompt)
            return Scores(
                [said[text.strip()] if isinstance(said, dict) else -(text.strip() != said) for text in continuations]
            )

        return in_order(((n, scores(self._read(one), one.continuations)) for n, one in enumerate(requests)), finished)

    def _read(self, request):
        self.prompts.append(as_plain_text(request.prompt))
        return self.prompts[-1]


def parity_rows(count, **more):
    return [{"question": f"What is {n}?", "answer": parity(n), **more} for n in range(count)]


def parity(number):
    return "odd" if number % 2 else "even"


def asked(prompt):
    """The number in the last question."""
    return int(re.findall(r"What is (\d+)", prompt)[-1])


def knows(name, numbers):
    """A model that is right about just these numbers."""
    return Fake(name, lambda prompt: parity(asked(prompt) + (asked(prompt) not in numbers)))
