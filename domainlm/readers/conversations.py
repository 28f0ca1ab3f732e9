"""A row as a conversation, in any of the layouts in which instructions are published."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from domainlm.readers.results import Refusal
from domainlm.readers.tables.columns import plain_name
from domainlm.types import Message

_ROLES: dict[str, Literal["system", "user", "assistant"]] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "gpt": "assistant",
    "model": "assistant",
}
_PROMPTS = ("prompt", "instruction", "question", "input")
_MATERIAL = ("input", "context")  # What a prompt is about, in Alpaca's and Dolly's rows.
_REPLIES = ("completion", "output", "response", "answer")


def conversation(fields: Mapping[str, Any]) -> list[Message]:
    """The turns of a row of `messages`, of ShareGPT's `conversations`, or of a prompt and its reply."""
    row = {plain_name(name): value for name, value in fields.items()}
    if _listed(row):
        return opening(row)
    reply = _first(row, _REPLIES)
    if not (reply and _first(row, _PROMPTS)):
        raise Refusal(
            "expected the fields 'prompt' and 'completion', 'instruction' and 'output', or a list of 'messages'"
        )
    return opening(row) + turns(row[reply], "assistant", f"its '{reply}'")


def opening(row: Mapping[str, Any]) -> list[Message]:
    """All that comes before a row's separate reply, if it has one. The row's names are plain ones."""
    system = [Message("system", _text(row["system"], "its 'system'"))] if _is_filled(row.get("system")) else []
    if listed := _listed(row):
        messages = [_turn(turn) for turn in listed]
    elif prompt := _first(row, _PROMPTS):
        material = [
            _text(row[name], f"its '{name}'") for name in _MATERIAL if name != prompt and _is_filled(row.get(name))
        ]
        *messages, last = _history(row.get("history")) + turns(row[prompt], "user", f"its '{prompt}'")
        messages.append(Message(last.role, "\n\n".join([last.content, *material])))
    else:
        return system
    return messages if messages[0].role == "system" else system + messages


def turns(value: Any, role: Literal["user", "assistant"], name: str) -> list[Message]:
    """A field that holds messages, or the text of one in this role."""
    # A reply may itself be JSON, so only a list of messages is taken for one.
    if isinstance(listed := _from_cell(value), list) and listed and all(map(_is_message, listed)):
        value = listed
    value = [value] if isinstance(value, dict) else value
    return [_turn(turn) for turn in value] if value and isinstance(value, list) else [Message(role, _text(value, name))]


def _first(row: Mapping[str, Any], names: tuple[str, ...]) -> str | None:
    """In a table of mixed layouts, every row has every name."""
    present = [name for name in names if name in row]
    return next((name for name in present if _is_filled(row[name])), present[0] if present else None)


def _is_filled(value: Any) -> bool:
    return value is not None and bool(str(value).strip())


def _listed(row: Mapping[str, Any]) -> list[Any]:
    listed = _from_cell(row.get("messages") or row.get("conversations") or row.get("conversation"))
    return listed if isinstance(listed, list) else []


def _from_cell(value: Any) -> Any:
    """A spreadsheet's cell holds a list as JSON."""
    with suppress(ValueError, RecursionError):
        return json.loads(value) if isinstance(value, str) else value
    return value


def _history(pairs: Any) -> list[Message]:
    if pairs and not (isinstance(pairs, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in pairs)):
        raise Refusal("its 'history' is not a list of prompts, each with its reply")
    roles = ("user", "assistant")
    return [
        Message(_ROLES[role], _text(text, "its 'history'"))
        for pair in pairs or ()
        for role, text in zip(roles, pair, strict=True)
    ]


def _role(turn: Any) -> str:
    return str(turn.get("role", turn.get("from"))).strip().lower() if isinstance(turn, dict) else ""


def _is_message(turn: Any) -> bool:
    return _role(turn) in _ROLES and ("content" in turn or "value" in turn)


def _turn(turn: Any) -> Message:
    if (role := _role(turn)) not in _ROLES:
        raise Refusal("each message needs the 'role' system, user or assistant")
    if turn.get("tool_calls") or turn.get("weight") == 0:
        raise Refusal("a message has tool calls or a weight of 0, which are not supported")
    content = turn.get("content", turn.get("value"))
    if isinstance(content, list) and all(isinstance(part, dict) and part.get("type") == "text" for part in content):
        content = "".join(str(part.get("text", "")) for part in content)
    return Message(_ROLES[role], _text(content, "a message"))


def _text(value: Any, name: str) -> str:
    if not isinstance(value, str | int | float) or not str(value).strip():
        raise Refusal(f"{name} holds no text")
    return str(value).strip()
