"""A row as a conversation, in any of the layouts in which instructions are published."""

from collections.abc import Mapping
from typing import Any, Literal

from domainlm.readers.results import Refusal
from domainlm.readers.tables.columns import plain_name
from domainlm.types import Message

_ROLES: dict[str, Literal["system", "user", "assistant"]] = {
    "system": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "gpt": "assistant",
}
_PAIRS = (("prompt", "completion"), ("instruction", "output"), ("question", "answer"))


def conversation(fields: Mapping[str, Any]) -> list[Message]:
    """The turns of a row of `messages`, of ShareGPT's `conversations`, or of a prompt and its reply."""
    row = {plain_name(name): value for name, value in fields.items()}
    turns = row.get("messages") or row.get("conversations")
    if isinstance(turns, list):
        return [_turn(turn) for turn in turns]
    for prompt, reply in _PAIRS:
        if prompt in row and reply in row:
            asked = [_text(row[name], f"its '{name}'") for name in (prompt, "input") if name == prompt or row.get(name)]
            return [Message("user", "\n\n".join(asked)), Message("assistant", _text(row[reply], f"its '{reply}'"))]
    raise Refusal("expected the fields 'prompt' and 'completion', 'instruction' and 'output', or a list of 'messages'")


def _turn(turn: Any) -> Message:
    role = str(turn.get("role", turn.get("from"))).lower() if isinstance(turn, dict) else None
    if role not in _ROLES:
        raise Refusal("each message needs the 'role' system, user or assistant")
    return Message(_ROLES[role], _text(turn.get("content", turn.get("value")), "a message"))


def _text(value: Any, name: str) -> str:
    if not isinstance(value, str | int | float) or not str(value).strip():
        raise Refusal(f"{name} holds no text")
    return str(value).strip()
