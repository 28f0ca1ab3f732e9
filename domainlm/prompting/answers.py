"""The one parser of replies. It reads what a reply commits to, and fails where that is nothing, or several things."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

from domainlm.errors import Failure
from domainlm.text.numbers import Number, written_numbers

MAX_CHARACTERS = 100_000
MAX_JSON_ATTEMPTS = 100

_REASONING_TAG = re.compile(r"<(/?)(?:think|thinking|reasoning)>", re.IGNORECASE)
_MARKUP = re.compile(r"\*\*|__|`|\\[()\[\]]|\\(?=[%$])|(?<![\w*])\*(?=\w)|(?<=\w)\*(?![\w*])")
_BOXED = re.compile(r"\\boxed\{(?:\\text(?:bf)?\{)?([^{}]*)\}\}?")
_ANNOUNCEMENT = re.compile(
    r"\b(?:answer|(?:correct|best) (?:choice|option))(?: (?:is|would be)\b ?:?| ?[:=])\s*", re.IGNORECASE
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n")
_VERDICT_END = re.compile(rf"{_SENTENCE_END.pattern}| (?:because|since|but)\b")
_NEGATION = re.compile(
    r"(?:\b(?:not|no|non|never|neither|nor|cannot|than|except)|n['’]t)(?:[ -]+\w+){0,2}[ (\"'-]*$", re.I
)
_REJECTION = re.compile(r"[)\"']* (?:is|are|was) ?(?:not\b|n['’]t|incorrect|wrong)", re.IGNORECASE)
_ALTERNATIVE = re.compile(r"\W{0,3}(?:or|and|to)\b|\s?[-–/*+×^]\s?\W?\d|[,.: ]\d")
# These choices are also everyday words ("no contract", "A court"), so each counts only where it stands as a verdict.
_EVERYDAY = {"a", "i", "no", "none"}
_AS_VERDICT = r"(?=\s*(?:[^\w\s'’-]|-\s|$)|\s+(?:because|since|as|or|and|is)\b)"


class UnreadableReply(Failure):
    """The message ends a sentence that begins "the reply"."""

    def __str__(self) -> str:
        return f"the reply {self.args[0]}"


def visible(reply: str) -> str:
    """A reply without its reasoning block, which a chat template may have opened before the reply began."""
    if tags := list(_REASONING_TAG.finditer(reply)):
        reply = reply[tags[-1].end() :] if tags[-1][1] else reply[: tags[-1].start()]
    return reply.strip()


def finished_part(reply: str) -> str:
    """The whole sentences of a reply that was cut off. In the rest, 12 may be the start of 125."""
    ends = [end.start() for end in _SENTENCE_END.finditer(reply)]
    return reply[: ends[-1]] if ends else ""


def announces_answer(reply: str) -> bool:
    return _focus(reply)[1]


def read_text(reply: str) -> str:
    text, _ = _focus(reply, plain=False)
    if not text:
        raise UnreadableReply("is empty")
    return text


def read_field(reply: str, name: str) -> str:
    """The field `name` of the JSON in a reply, which may have prose or a code fence around it."""
    values = _fields(visible(reply), name)
    if len(values) != 1:
        raise UnreadableReply(f'gives "{name}" several values' if values else f'has no JSON object with a "{name}"')
    return values.pop()


def read_choice(reply: str, choices: Mapping[str, str]) -> str:
    """The key of the choice that a reply makes. A key of one letter counts as well as the choice's text."""
    text, announced = _focus(reply)
    by_wording = {bare(wording): key for key, wording in choices.items()}
    first_line = text.partition("\n")[0]
    if (letter := first_line.strip(" ().").upper()) in choices and bare(letter) not in by_wording:
        return letter
    if key := by_wording.get(bare(text)):
        return key
    mentions = _mentions(text, choices)
    line_openers = [key for start, key in mentions if re.search(r"(?:^|\n)[ (\"]?\Z", text[max(0, start - 3) : start])]
    opens_with_one = len(set(line_openers)) == 1 and mentions[0][0] <= 1
    # What follows a verdict explains it, and may name other choices. "A. <the text of B>" is no verdict.
    if (announced or opens_with_one) and bare(first_line[2:]) not in by_wording:
        verdict = _VERDICT_END.split(text, maxsplit=1)[0]
        mentions = [(start, key) for start, key in mentions if start < len(verdict)]
    keys = {key for _, key in mentions}
    if len(keys) != 1:
        raise UnreadableReply("names several of the choices" if keys else "makes none of the choices")
    return keys.pop()


def read_number(reply: str) -> Decimal:
    """The number that a reply gives: 0.12 for "12%", 5000000 for "$5 million", and -1234 for "(1,234)"."""
    return read_figure(reply).value


def read_figure(reply: str) -> Number:
    """The number that a reply gives, with its figure and its scale apart."""
    text, announced = _focus(reply)
    if announced:
        text = _SENTENCE_END.split(text, maxsplit=1)[0]
    if "=" in text.rpartition("\n")[2]:
        text, announced = text.rpartition("=")[2].strip(), True
    numbers = written_numbers(text)
    leads = bool(numbers) and numbers[0].start == 0
    if announced and leads and not _ALTERNATIVE.match(text, numbers[0].end):
        numbers = numbers[:1]
    values = {number.value for number in numbers}
    if len(values) != 1:
        raise UnreadableReply("gives several numbers, and none as its answer" if values else "gives no number")
    if numbers[0].value.adjusted() > 100:
        raise UnreadableReply("gives a number too large to be meant")
    if re.search(r"(?:\bnot|n['’]t) $", text[: numbers[0].start]):
        raise UnreadableReply("only says what the number is not")
    return replace(numbers[0], figure=-abs(numbers[0].figure)) if leads and numbers[0].bracketed else numbers[0]


def _focus(reply: str, plain: bool = True) -> tuple[str, bool]:
    """What follows a reply's last announcement of its answer, or else all of it; and whether there was one."""
    text = visible(reply)
    if len(text) > MAX_CHARACTERS:
        raise UnreadableReply(f"is longer than {MAX_CHARACTERS:,} characters")
    if len(values := _fields(text, "answer")) == 1:
        return values.pop().strip(), True
    if not plain:
        # In prose, "the answer is" may be part of the answer. Only a heading sets one apart.
        parts = re.split(r"(?im)^[#* ]{0,8}(?:final )?answer\**:\**", text)
        return parts[-1].strip(), len(parts) > 1
    *before, last = _ANNOUNCEMENT.split(_MARKUP.sub("", _BOXED.sub(r"answer: \1", text)))
    return last.strip(), bool(before)


def _fields(text: str, name: str) -> set[str]:
    values, decoder = set(), json.JSONDecoder(parse_float=str, parse_int=str, strict=False)
    for _, brace in zip(range(MAX_JSON_ATTEMPTS), re.finditer(r'\{\s*"', text), strict=False):
        with suppress(ValueError, RecursionError):
            fields = {key.lower(): value for key, value in decoder.raw_decode(text, brace.start())[0].items()}
            if isinstance(value := fields.get(name), str | bool):
                values.add(value if isinstance(value, str) else json.dumps(value))
    return values


def bare(text: str) -> str:
    """What is left of an answer when letter case, spacing and a full stop do not count."""
    return " ".join(text.casefold().split()).strip(".\"'")


def _mentions(text: str, choices: Mapping[str, str]) -> list[tuple[int, str]]:
    """Where the text affirms each choice, in order."""
    patterns = []
    # The longest goes first, so that "not entailed" is never read as "entailed".
    for key, wording in sorted(choices.items(), key=lambda item: -len(item[1])):
        words = r"[\s_-]+".join(map(re.escape, re.split(r"[\s_]+|(?<=\w)-(?=\w)", wording.strip().rstrip("."))))
        if len(wording) > 1 or not wording.isalpha():
            patterns.append((key, f"(?i:{words})", bare(wording) in _EVERYDAY))
    patterns += [(key, re.escape(key), key.lower() in _EVERYDAY) for key in choices if len(key) == 1]
    groups = (f"({pattern}){_AS_VERDICT if everyday else ''}" for _, pattern, everyday in patterns)
    mentions = []
    for match in re.finditer(rf"(?<![\w-])(?<!\w[.,])(?:{'|'.join(groups)})(?!\w|[.,-]\w)", text):
        if not (
            _NEGATION.search(text[max(0, match.start() - 40) : match.start()]) or _REJECTION.match(text, match.end())
        ):
            mentions.append((match.start(), patterns[(match.lastindex or 1) - 1][0]))
    return mentions
