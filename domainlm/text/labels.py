"""The numbers of sections and clauses, where they open one and where a text cites one."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# The lower a rank, the larger the part. Markdown's headings take 1 to 6.
PART, ARTICLE, SECTION, CLAUSE, ITEM = 10, 11, 12, 13, 30
_RANKS = {
    **dict.fromkeys(["part", "chapter", "exhibit", "schedule", "annex", "appendix", "attachment"], PART),
    **dict.fromkeys(["article", "art."], ARTICLE),
    **dict.fromkeys(["section", "sec.", "§", "rule", "item", "clause", "note", "paragraph"], SECTION),
}
_KINDS = "|".join(map(re.escape, _RANKS))
_NUMBER = r"\d{1,4}[A-Za-z]?(?:[.-]\d{1,4}[A-Za-z]?){0,5}"
_NAME = rf"(?:{_NUMBER}|[IVXL]{{1,6}}|[A-Z])"
_SUBPARTS = r"(?:\([A-Za-z\d]{1,5}\))"
_UNIT = r"(?:[mb]illion|per ?cent|times|[mk]?g|mcg|m[lL]|years|months|days)\b"
_OPENING = re.compile(
    rf"""(?:
      (?P<kind>(?ai:{_KINDS}))\s*(?P<name>{_NAME}){_SUBPARTS}* (?:[.:]|\s*[-–—])? (?=\s*$|\s+[^a-z\s,;])
    | (?P<decimal>\d{{1,3}}[A-Z]?(?:\.\d{{1,3}}[A-Z]?){{1,5}})\.? (?=\s*$|\s+(?!{_UNIT})[^\d\s%]|[A-Z])
    | (?P<whole>\d{{1,3}})[.)] (?=\s|$|[A-Z])
    | (?P<open>\()? (?P<item>\d{{1,2}}|[A-Za-z]|[ivx]{{2,5}}|[IVX]{{2,5}}) (?(open)\)|[.)](?=\s))
    | (?P<bullet>[-*•▪◦·●])(?=\s)
    )""",
    re.VERBOSE,
)
_CITATION = re.compile(
    rf"""(?:(?<![a-z])(?:sub)?(?P<kind>(?a:{_KINDS}))s?\s*(?P<name>{_NUMBER}|(?<=\s)(?:[ivxl]{{1,6}}|[a-z])(?!['’]))\b
         | (?<![\w.$])(?P<bare>\d+(?:\.\d+){{2,}}|{_NUMBER}(?={_SUBPARTS})))
        (?:\ (?=\())? (?P<subparts>{_SUBPARTS}*)""",
    re.IGNORECASE | re.VERBOSE,
)
_OF_ANOTHER_TEXT = re.compile(r"\s+of\s+(?:the\s+(?!Agreement\b)[A-Z]|title\s+\d)")
_DOTTED = re.compile(r"(\d{1,3}|[A-Za-z]|[ivxIVX]{2,5})\.(?!\d)")
_ROMAN_NEIGHBOURS = {"v": ("iv", "vi"), "x": ("ix", "xi"), "V": ("IV", "VI"), "X": ("IX", "XI")}
_ROMAN_DIGITS = {"i": 1, "v": 5, "x": 10, "l": 50}


class Label(NamedTuple):
    rank: int
    style: str
    """Items of one list have the same."""
    key: str
    """What a citation calls it: "4.2", "exhibit b", or for an item, "(a)"."""
    end: int


class Citation(NamedTuple):
    key: str
    start: int
    end: int
    is_external: bool
    """Whether it goes on as in "of the Securities Act"."""


def read_label(text: str, last_letter: str = "") -> Label | None:
    """The label that `text` opens with. After a `last_letter` of "h", "(i)" is a letter and not a numeral."""
    if not (found := _OPENING.match(text)):
        return None
    if found["kind"]:
        rank = _RANKS[found["kind"].lower()]
        depth = found["name"].count(".") if rank == SECTION else 0
        return Label(CLAUSE + depth if depth else rank, "", _key(found["kind"], found["name"]), found.end())
    if number := found["decimal"] or found["whole"]:
        number = number.removesuffix(".0")
        return Label(CLAUSE + number.count("."), "", number.lower(), found.end())
    if found["bullet"]:
        return Label(ITEM, found["bullet"], "", found.end())
    item = found["item"]
    follows_letter = len(item) == len(last_letter) == 1 and ord(item) == ord(last_letter) + 1
    style = "1" if item.isdigit() else "i" if set(item.lower()) <= set("ivx") and not follows_letter else "a"
    return Label(
        ITEM, (found["open"] or "") + (style.upper() if item.isupper() else style), f"({item.lower()})", found.end()
    )


def strays(sentences: Iterable[str]) -> set[str]:
    """The marks such as "86." and "P." that open a sentence, and are in no series: a page, a note or an initial."""
    marks = {found[1] for sentence in sentences if (found := _DOTTED.match(sentence))}

    def neighbours(mark: str) -> list[str]:
        if mark.isdigit():
            return [f"{int(mark) + step:0{width}}" for step in (-1, 1) for width in (1, len(mark))]
        return [chr(ord(mark) - 1), chr(ord(mark) + 1), *_ROMAN_NEIGHBOURS.get(mark, ())]

    doubtful = (mark for mark in marks if (mark.isdigit() or len(mark) == 1) and mark not in tuple("1aAiI"))
    return {f"{mark}." for mark in doubtful if marks.isdisjoint(neighbours(mark))}


def citations(text: str) -> Iterator[Citation]:
    for found in _CITATION.finditer(text):
        name = found["name"] or found["bare"]
        # In "a section I signed" and "note a change", the letter is a word.
        if name.isalpha() and len(name) == 1 and _RANKS[found["kind"].lower()] == SECTION:
            continue
        key = _key(found["kind"] or "section", name) + found["subparts"].lower()
        yield Citation(key, found.start(), found.end(), bool(_OF_ANOTHER_TEXT.match(text, found.end())))


def broader(key: str) -> Iterator[str]:
    """A key, and those of the parts that hold it: "4(a)(2)", "4(a)", "4"."""
    while key:
        yield key
        key = key.rpartition("(")[0]


def _key(kind: str, name: str) -> str:
    """People call one thing section, clause and article 4, or Article IV. An exhibit 4 is another thing."""
    kind, name = kind.lower(), name.lower()
    if set(name) <= _ROMAN_DIGITS.keys():
        values = [_ROMAN_DIGITS[digit] for digit in name]
        name = str(
            sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))
        )
    return f"{kind} {name}" if _RANKS[kind] == PART or kind in ("item", "note") else name
