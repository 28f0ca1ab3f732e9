"""Whether an answer is the reference's, and how near it comes."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Literal

from domainlm.prompting.answers import UnreadableReply, read_figure, read_text
from domainlm.text.numbers import NUMBER, Number, number_at, written_numbers

Fault = Literal["unreadable", "too long", "failed"]

MAX_ROUNDING = Decimal("0.02")  # Of the reference. So 10.7% passes for 10.745%, and 11% does not.
PHRASE_WORDS = 5
LEAST_RECALL = 0.6

_ARTICLE = re.compile(r"(?:\b(?:[Tt]he|[Aa]n|a)|^A) (?=\S)")  # The A of "vitamin A" is none.


@dataclass(frozen=True)
class Mark:
    """What was made of one item."""

    prediction: str | None
    score: float
    correct: bool | None = None
    """None where a score is all there is."""
    fault: Fault | None = None
    reply: str = ""
    """What the model wrote, where that is more than its prediction."""


@dataclass(frozen=True)
class Sheet:
    """What was made of a task."""

    marks: list[Mark]
    method: str
    shots: int = 0
    figures: dict[str, float] = field(default_factory=dict)
    """Shares, such as that of the replies that had to be asked for again."""


def missed(fault: Fault, reply: str = "") -> Mark:
    return Mark(None, 0.0, False, fault, reply)


def mark_choice(prediction: str, answer: str) -> Mark:
    return Mark(prediction, float(prediction == answer), prediction == answer)


def mark_reply(reply: str, answer: str, tolerance: float, partly: bool, question: str = "") -> Mark:
    """A figure is held against a figure, and anything else by its words, which score in part if `partly`."""
    try:
        if reference := as_number(answer):
            number = _new_figure(reply, question)
            is_right = same_number(number, reference, tolerance)
            return Mark(f"{number.value:f}", float(is_right), is_right, reply=reply)
        text = read_text(reply)
    except UnreadableReply:
        return missed("unreadable", reply)
    given, wanted = Counter(_content(text)), Counter(_content(answer))
    overlap = _f1((given & wanted).total(), given.total(), wanted.total())
    return Mark(text, overlap if partly else float(given == wanted), given == wanted)


def as_number(text: str) -> Number | None:
    """The number that a text is, if it is nothing else."""
    text = " ".join(text.split()).removesuffix(".")
    numbers = written_numbers(text)
    if len(numbers) != 1 or numbers[0].end - numbers[0].start < len(text) or numbers[0].value.adjusted() > 100:
        return None
    return replace(numbers[0], figure=-abs(numbers[0].figure)) if numbers[0].bracketed else numbers[0]


def same_number(given: Number, wanted: Number, tolerance: float = 0) -> bool:
    """Whether one is the other rounded, or within `tolerance` of it. Where one names no scale, it has the other's."""

    def is_near(first: Decimal, second: Decimal) -> bool:
        place = max(int(first.as_tuple().exponent), int(second.as_tuple().exponent))
        rounding = min(Decimal("0.5").scaleb(place), MAX_ROUNDING * abs(second))
        return abs(first - second) <= max(rounding, Decimal(str(tolerance)) * abs(second))

    has_one_scale = not (given.exponent and wanted.exponent)
    return is_near(given.value, wanted.value) or (has_one_scale and is_near(given.figure, wanted.figure))


def holds(text: str, answer: str) -> bool:
    """Whether a text of any length gives the answer: its figure, its phrase, or most of a longer one's words."""
    if reference := as_number(answer):
        return any(same_number(number, reference) for number in written_numbers(text))
    given, wanted = _content(text), _content(answer)
    if wanted in (["yes"], ["no"]):
        return given[:1] == wanted
    if len(wanted) <= PHRASE_WORDS:
        return f" {' '.join(wanted)} " in f" {' '.join(given)} "
    return len(set(wanted) & set(given)) >= LEAST_RECALL * len(set(wanted))


def rouge_l(text: str, reference: str) -> float:
    """The F1 of the longest run of words that both have in the same order, gaps allowed."""
    given, wanted = _words(text), _words(reference)
    places = Counter[str]()
    for place, word in enumerate(wanted):
        places[word] |= 1 << place
    # A row of the usual table is one integer, with a zero bit wherever the length grows.
    row = everything = (1 << len(wanted)) - 1
    for word in given:
        matched = row & places[word]
        row = ((row + matched) | (row - matched)) & everything
    return _f1(len(wanted) - row.bit_count(), len(given), len(wanted))


def _new_figure(reply: str, question: str) -> Number:
    """In "The change in 2019 was 12", the year only repeats the question."""
    with suppress(UnreadableReply):
        return read_figure(reply)
    asked = {number.value for number in written_numbers(question)}
    return read_figure(NUMBER.sub(lambda found: "" if number_at(found).value in asked else found[0], reply))


def _words(text: str) -> list[str]:
    return re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", re.sub(r"(?<=\d),(?=\d{3})", "", text.casefold()))


def _content(text: str) -> list[str]:
    return _words(_ARTICLE.sub("", text)) or text.split()


def _f1(shared: int, given: int, wanted: int) -> float:
    return 2 * shared / (given + wanted) if shared else 0.0
