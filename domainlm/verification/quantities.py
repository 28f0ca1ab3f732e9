"""Figures with their units, and dates, in one form however they are written."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal
from itertools import chain, islice

from domainlm.text.numbers import NUMBER, SCALES, number_at, spoken_numbers
from domainlm.text.sentences import is_row
from domainlm.verification.lexicon import MEASURES, UNITS
from domainlm.verification.words import WORD, folded

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
MAX_DIGITS = 25  # A longer run is an identifier, which arithmetic would round.

_MONTH = "|".join(f"{month[:3].title()}(?:{month[3:]}|t?\\.?)|{month.upper()}" for month in MONTHS)
_UNCAPITALISED = "|".join(f"{month}|{month[:3]}\\." for month in MONTHS if month != "may")
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b(?![.,]\d)"
_DATES = [
    re.compile(pattern)
    for pattern in (
        r"\b(?P<year>\d{4})-(?P<month>0\d|1[0-2])-(?P<day>[0-3]\d)\b",
        # 01/02/2024 is January to some and February to others, so it stays three figures.
        r"\b(?P<month>0?[1-9]|1[0-2])/(?P<day>1[3-9]|2\d|3[01])/(?P<year>\d{4})\b",
        r"\b(?P<day>1[3-9]|2\d|3[01])/(?P<month>0?[1-9]|1[0-2])/(?P<year>\d{4})\b",
        rf"\b(?P<month>{_MONTH}|{_UNCAPITALISED})\s+{_DAY}(?:\s?,?\s+(?P<year>\d{{4}})\b)?",
        rf"\b{_DAY}\s+(?:(?:day\s+)?of\s+)?(?P<month>{_MONTH})(?!\w)(?:,?\s+(?P<year>\d{{4}})\b)?",
        rf"\b(?P<month>{_MONTH})(?:,|\s+of)?\s+(?P<year>\d{{4}})\b",
        rf"(?<=[a-z,]\s)(?P<month>{'|'.join(map(str.title, MONTHS))})\b",
    )
]
_REFERENCE = re.compile(r"(?<![\w.])\d+(?:\.\d+){2,}|(?i:(?<=section\s)|(?<=§\s)|(?<=§)|(?<=clause\s))\d+\.\d+")
_SCALE = re.compile(rf"\s+((?ai:{'|'.join(SCALES)}))\b")
_OPENS_BRACKET = re.compile(r"\s*\(.?")
_ORDINAL = re.compile(r"(?:st|nd|rd|th)\b")
_GAP = re.compile(r"[ -]")
_CODE = re.compile(r"\b(USD|EUR|GBP|JPY)\s?$")


@dataclass(frozen=True, slots=True)
class Quantity:
    start: int
    end: int
    number: Decimal
    """With its scale, and in the unit that it was written in."""
    unit: str = ""
    """The base unit: "mg" for grams too."""
    size: Decimal = Decimal(1)
    """How many of the base unit the written one is."""

    @property
    def amount(self) -> Decimal:
        return self.number * self.size

    def __str__(self) -> str:
        return f"{self.amount.normalize():f} {self.unit}".strip()

    def agrees_with(self, other: "Quantity") -> bool:
        """Whether both are one amount, or one number that only one of them gives a unit."""
        return str(self) == str(other) or (self.number == other.number and not (self.unit and other.unit))

    def rounds(self, exact: "Quantity") -> bool:
        """Whether this is `exact` to fewer digits."""
        step = Decimal(1).scaleb(int(self.number.as_tuple().exponent))
        steps = (exact.amount / self.size / step).to_integral_value(ROUND_HALF_UP)
        return exact.unit in (self.unit, "") and steps * step == self.number


@dataclass(frozen=True, slots=True)
class Label:
    """A date or a section's number: it has parts, but no size."""

    start: int
    end: int
    parts: tuple[str, ...]
    is_date: bool


def find_quantities(text: str) -> list[Quantity | Label]:
    """In order, and with none inside another. "Thirty (30) days" is one."""
    found: list[Quantity | Label] = []
    taken = bytearray(len(text))
    figures = (_with_unit(text, bare) for bare in chain(_written(text), _spoken(text)))
    for item in chain[Quantity | Label](_labels(text), figures):
        if not any(taken[item.start : item.end]):
            taken[item.start : item.end] = b"\1" * (item.end - item.start)
            found.append(item)
    merged: list[Quantity | Label] = []
    for item in sorted(found, key=lambda item: item.start):
        last = merged[-1] if merged else None
        if isinstance(last, Quantity) and isinstance(item, Quantity) and _repeats(text, last, item):
            merged[-1] = replace(item if item.unit else last, start=last.start, end=item.end)
        else:
            merged.append(item)
    return merged


def _repeats(text: str, first: Quantity, second: Quantity) -> bool:
    return first.agrees_with(second) and bool(_OPENS_BRACKET.fullmatch(text, first.end, second.start + 1))


def _labels(text: str) -> Iterator[Label]:
    for date in (date for pattern in _DATES for date in pattern.finditer(text)):
        fields = date.groupdict()
        written, day, year = fields["month"].lower(), fields.get("day"), fields.get("year")
        month = MONTHS[int(written) - 1] if written.isdigit() else next(m for m in MONTHS if m[:3] == written[:3])
        yield Label(*date.span(), tuple(filter(None, [month, day and f"{month} {int(day)}", year])), is_date=True)
    for reference in _REFERENCE.finditer(text):
        yield Label(*reference.span(), (reference[0],), is_date=False)


def _written(text: str) -> Iterator[Quantity]:
    in_table = is_row(text)
    for match in NUMBER.finditer(text):
        if len(match["digits"]) > MAX_DIGITS or "e" in match["digits"].lower():
            continue
        number, start = number_at(match), match.start()
        sign = (match["lead"] or match["currency"] or "").strip()[-1:]
        if not sign and (code := _CODE.search(text, max(0, start - 4), start)):
            sign, start = code[1].lower(), code.start()
        value = number.figure if match["percent"] else number.value
        is_loss = number.bracketed and (in_table or match["lead"])
        unit = "percent" if match["percent"] else MEASURES[sign][1] if sign else ""
        suffix = _ORDINAL.match(text, match.end())
        yield Quantity(start, (suffix or match).end(), -abs(value) if is_loss else value, unit)


def _spoken(text: str, offset: int = 0) -> Iterator[Quantity]:
    readings = defaultdict(list)
    for number in spoken_numbers(text):
        readings[number.start, number.end].append(number.figure)
    for (start, end), (figure, *others) in readings.items():
        if others and (gap := _GAP.search(text, start, end)):  # "The first nine months" holds two numbers.
            yield from _spoken(text[start : gap.start()], offset + start)
            yield from _spoken(text[gap.end() : end], offset + gap.end())
        else:
            scale = _SCALE.match(text, end)
            exponent = SCALES[scale[1].lower()] if scale else 0
            yield Quantity(offset + start, offset + (scale.end() if scale else end), figure.scaleb(exponent))


def _with_unit(text: str, bare: Quantity) -> Quantity:
    following = list(islice(WORD.finditer(text, bare.end, bare.end + 80), 6))
    words = [folded(word[0]) for word in following]
    if not words or text[bare.end : following[0].start()].strip() not in ("", "-") or not (named := UNITS.at(words, 0)):
        return bare
    length, (size, unit) = named
    if bare.unit not in ("", unit) or (words[0] in "$€£¥"):
        return bare
    # A dose by weight or a concentration is another quantity, but "per day" only says how often.
    divided = words[length : length + 1] in (["/"], ["per"]) and len(words) > length + 1
    if divided and (below := UNITS.at(words, length + 1)) and below[1][1] in ("mg", "ml", "m2"):
        length, size, unit = length + 1 + below[0], size / below[1][0], f"{unit}/{below[1][1]}"
    return replace(bare, end=following[length - 1].end(), unit=unit, size=size)
