"""A row of data as each of the later stages needs it: a prompt, with one reply, two, or none."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from domainlm.adaptation import grounded
from domainlm.readers.conversations import conversation, opening, turns
from domainlm.readers.results import Refusal
from domainlm.readers.tables.columns import plain_name
from domainlm.types import Message


@dataclass(frozen=True)
class Dialogue:
    messages: list[Message]
    """They end with the user's."""
    replies: list[str]
    """The one to learn; or the chosen and the rejected."""
    fields: dict[str, Any] = field(default_factory=dict)
    """The whole row, where a reward may need it."""
    place: str = ""

    @property
    def whole(self) -> list[Message]:
        return [*self.messages, *(Message("assistant", reply) for reply in self.replies[:1])]


def instruction(fields: Mapping[str, Any]) -> Dialogue:
    messages = conversation(fields)
    while messages and messages[-1].role != "assistant":  # A last question with no reply teaches nothing.
        messages.pop()
    if not messages:
        raise Refusal("it has no reply from the assistant")
    return Dialogue(_prompt(messages[:-1]), [messages[-1].content])


def pair(fields: Mapping[str, Any]) -> Dialogue:
    row = _plain(fields)
    if "chosen" not in row or "rejected" not in row:
        raise Refusal("expected the fields 'prompt', 'chosen' and 'rejected'")
    (*before, chosen), (*also, rejected) = (turns(row[n], "assistant", f"its '{n}'") for n in ("chosen", "rejected"))
    if before != also or not chosen.role == rejected.role == "assistant":
        raise Refusal("'chosen' and 'rejected' must differ only in the assistant's last reply")
    if chosen == rejected:
        raise Refusal("'chosen' and 'rejected' are the same")
    # Where the two are whole conversations, a separate prompt only repeats them.
    return Dialogue(_prompt(before or opening(row)), [chosen.content, rejected.content])


def prompt(fields: Mapping[str, Any]) -> Dialogue:
    row = _plain(fields)
    messages = opening(row | {"prompt": grounded.prompt(row)} if grounded.needs_prompt(row) else row)
    if messages and messages[-1].role == "assistant":
        messages.pop()
    return Dialogue(_prompt(messages), [], dict(fields))


def question(fields: Mapping[str, Any]) -> Dialogue:
    """A prompt for the bundled reward."""
    grounded.Case.of(fields)
    return prompt(fields)


READERS: dict[str, Callable[[Mapping[str, Any]], Dialogue]] = {
    "instruct": instruction,
    "prefer": pair,
    "reward": pair,
    "policy": prompt,
}


def _plain(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {plain_name(name): value for name, value in fields.items()}


def _prompt(messages: Sequence[Message]) -> list[Message]:
    if not messages:
        raise Refusal("it has no prompt. Give a 'prompt', or a list of 'messages'")
    if messages[-1].role != "user":
        raise Refusal("the reply must follow a message from the user")
    return list(messages)
