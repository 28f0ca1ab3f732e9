"""From records to the items of a test."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any, NamedTuple

from domainlm.bench.grading import as_number
from domainlm.bench.records import lookup
from domainlm.bench.specs import Layout, Method
from domainlm.errors import Failure, InputError
from domainlm.prompting.answers import UnreadableReply
from domainlm.prompting.calculator import calculate
from domainlm.prompting.cases import Choice, parse_choices
from domainlm.readers.entries import Entry
from domainlm.readers.tables.columns import as_text, named

PROGRAM_DECIMALS = 5


class Span(NamedTuple):
    document: str
    start: int
    end: int


@dataclass(frozen=True)
class Item:
    id: str
    cluster: str
    """Items that share one are not independent."""
    question: str
    context: str = ""
    choices: tuple[str, ...] = ()
    answer: str = ""
    """With choices, the right one's letter."""
    spans: tuple[Span, ...] = ()

    @property
    def content(self) -> tuple[str, ...]:
        return self.context, self.question, *self.choices

    @property
    def lettered(self) -> dict[str, str]:
        return dict(zip(ascii_uppercase, self.choices, strict=False))


def build_items(
    records: Iterable[tuple[int, Entry]], layout: Layout, prefix: str, method: Method
) -> tuple[list[Item], list[Failure]]:
    """The items, and what is wrong with each record that gives none. A row with no id is known by its number."""
    items, faults, uses = [], [], Counter[str]()
    earlier = defaultdict[str, str](str)
    for row, record in records:
        try:
            if record.fault:
                raise InputError(record.fault)
            item = _item(record.fields, f"{prefix}{row}", layout, method)
        except InputError as error:
            faults.append(record.blame(error))
            continue
        uses[item.id] += 1
        if uses[item.id] > 1:
            item = replace(item, id=f"{item.id}#{uses[item.id]}")
        if layout.turns:
            item = replace(item, context=item.context + earlier[item.cluster])
            earlier[item.cluster] += f"\n\nQuestion: {item.question}\nAnswer: {item.answer}"
        items.append(item)
    return items, faults


def _item(fields: Mapping[str, Any], row: str, layout: Layout, method: Method) -> Item:
    def text(names: Sequence[str], needed: bool = False) -> str:
        value = lookup(fields, names)
        if needed and value is None and not any(named(fields, name) for name in names):
            raise _lacking(names[0], fields)
        written = "" if value is None else as_text(value) or (str(value) if value != [] else "")
        if needed and not written.strip():
            raise InputError(f"'{names[0]:.40}' is empty")
        return written.strip()

    question, context = text(layout.question, needed=True), text(layout.context)
    # Questions on one row or one text share its difficulty, and so does a question that is asked twice.
    cluster = text(layout.cluster) or (row if layout.each else context or question)
    item = Item(text(layout.id) or row, cluster, question, context)
    if method.kind == "retrieval":
        return replace(item, spans=(spans := _spans(fields, layout)), cluster=text(layout.cluster) or spans[0].document)
    given = lookup(fields, layout.answer)
    if layout.program:
        answer = _computed(text(layout.program, needed=True))
    elif isinstance(given, list) and given:
        answer = ", ".join(map(str, given))
    else:
        # In grounding, a question that has no answer is one to be refused.
        may_be_empty = method.kind == "grounding" and any(named(fields, name) for name in layout.answer)
        answer = text(layout.answer, needed=not may_be_empty)
    if choices := _choices(fields, layout) if method.kind in ("auto", "choice") else []:
        texts = tuple(choice.text for choice in choices)
        letter = ascii_uppercase[_position(answer, choices, method.numbered_from)]
        return replace(item, choices=texts, answer=letter, cluster=cluster + "".join(texts) * (cluster == question))
    if method.kind == "choice":
        raise _lacking("choices", fields)
    if (scale := text(layout.scale)) and (number := as_number(answer)) and not number.exponent:
        answer = f"{answer} {scale}"
    return replace(item, answer=_label(answer, method.labels) if method.labels else answer)


def _lacking(name: str, fields: Mapping[str, Any]) -> InputError:
    return InputError(f"there is no '{name:.40}' among its fields ({', '.join(fields):.200}). Rename the right one")


def _computed(program: str) -> str:
    try:
        if ">" in program:
            return "yes" if calculate(program.replace(">", "-")).value > 0 else "no"
        return f"{round(calculate(program).value, PROGRAM_DECIMALS).normalize():f}"
    except (UnreadableReply, ArithmeticError):
        raise InputError(f"its program '{program:.60}' is not arithmetic") from None


def _choices(fields: Mapping[str, Any], layout: Layout) -> list[Choice]:
    cells = {
        column: lookup(fields, [column, *(f"{word} {key}" for word in ("option", "choice") for key in (column, place))])
        for place, column in enumerate(layout.choice_columns[: len(ascii_uppercase)], 1)
    }
    if len(choices := [Choice(column, str(cell)) for column, cell in cells.items() if cell is not None]) > 1:
        while choices and not choices[-1].text.strip():
            choices.pop()
        return choices
    if not (given := lookup(fields, layout.choices)):
        return []
    if isinstance(given, list) and 2 <= len(given) <= len(ascii_uppercase):
        return [Choice(str(text), str(text)) for text in given]  # As they stand, since a space changes the tokens.
    return parse_choices(given)


def _position(answer: str, choices: Sequence[Choice], numbered_from: int | None) -> int:
    numbers = [] if numbered_from is None else [str(n + numbered_from) for n in range(len(choices))]
    for names in (numbers, [c.name for c in choices], [c.text for c in choices], ascii_uppercase[: len(choices)]):
        with suppress(ValueError):
            return [name.strip().casefold() for name in names].index(answer.casefold())
    advice = ". If it is a position, add --set numbered_from=0, or 1" if answer.isdigit() else ""
    raise InputError(f"the answer '{answer:.60}' is not one of the choices{advice}")


def _label(answer: str, labels: Mapping[str, str]) -> str:
    for name, label in (*labels.items(), *((label, label) for label in labels.values())):
        if name.casefold() == answer.casefold():
            return label
    raise InputError(f"the answer '{answer:.60}' is not one of the labels ({', '.join(labels):.200})")


def _spans(fields: Mapping[str, Any], layout: Layout) -> tuple[Span, ...]:
    try:
        if listed := lookup(fields, layout.spans):
            bounds = [(one["file_path"], *one["span"]) for one in listed]
        else:
            bounds = [tuple(lookup(fields, [name]) for name in Span._fields)]
        spans = tuple(Span(document.strip(), int(start), int(end)) for document, start, end in bounds)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError("it needs a 'document', and the 'start' and 'end' of its answer in characters") from None
    if not all(0 <= span.start < span.end for span in spans):
        raise InputError("its answer's 'end' must come after its 'start'")
    return spans
