"""A document's sentences, each with its place among the sections, lists and tables."""

import re
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from domainlm.text.labels import CLAUSE, ITEM, Label, read_label, strays
from domainlm.text.sentences import Span, is_row, sentence_spans

MAX_HEADING = 120  # Characters.
MAX_HEADING_WORDS = 12
MAX_HEADER_ROWS = 3

_HASHES = re.compile(r"(#{1,6})\s+")
_LEADS_IN = re.compile(r"(?:[:—–]\**|(?<![A-Z-])-| --|\b(?:include|includes|following|if|means|shall|not|that|to))$")
# "The parties agree as follows:" leads in to a whole contract, and adds nothing to any clause of it.
_AGREES = re.compile(r"(?i)\bagree[sd]?\b(?!.*\bnot\b).*\bfollow(?:s|ing)\b", re.DOTALL)
_FIRST_KEYS = ("", "1", "(1)", "(a)", "(i)")  # Of a list's first item. Any bullet may be one.
_RUN_IN_TITLE = re.compile(r"(.{2,80}?)(?:[.:](?:\s|$)|\s[-–—]\s|\n|$)")
_LINKING = {"with", "from", "this", "that", "into", "upon", "under", "between", "without", "against", "before", "and"}
_TRAILING_FIGURE = re.compile(r"\s[$(]?[\d,.]*\d[%)]?$")


class Opens(Enum):
    """What begins with a sentence."""

    SECTION = auto()
    CLAUSE = auto()
    ITEM = auto()
    PARAGRAPH = auto()
    ROW = auto()
    NOTHING = auto()


@dataclass(frozen=True, slots=True)
class Sentence:
    start: int
    end: int
    opens: Opens
    introduces: bool
    """Whether it is a heading, a table's header or a list's lead-in, which says little without what follows."""
    headings: tuple[str, ...]
    lead_in: Span | None
    """The sentence that its list continues, or its table's header."""


@dataclass
class Outline:
    sentences: list[Sentence] = field(default_factory=list)
    sections: dict[str, Span] = field(default_factory=dict)
    """By the key under which each is cited."""


@dataclass(frozen=True, slots=True)
class _Part:
    label: Label
    start: int
    heading: str
    key: str
    lead_in: Span | None


def outline(text: str) -> Outline:
    return _Reader(text).read()


def is_heading(sentence: str) -> bool:
    """Whether a sentence only names what follows."""
    label = read_label(sentence)
    title = sentence[label.end if label else 0 :].strip()
    return (
        sentence.startswith("#")
        or not title
        or (not is_row(title) and _is_title(title) and not re.search(r"\d|: ", title))
    )


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.spans = text, sentence_spans(text)
        self.strays = strays(text[start:end] for start, end in self.spans)
        self.found = Outline()
        self.open: list[_Part] = []
        self.header: Span | None = None
        self.header_rows = 0

    def read(self) -> Outline:
        for start, end in self.spans:
            self.found.sentences.append(self._sentence(start, end))
        self._close(0)
        return self.found

    def _sentence(self, start: int, end: int) -> Sentence:
        text, before = self.text[start:end], self.found.sentences[-1] if self.found.sentences else None
        gap = self.text[before.end : start] if before else "\n"
        starts_line = "\n" in gap or "\r" in gap
        if is_row(text):
            return self._row(start, end, gap.count("\n") < 2)
        self.header = None
        is_line = starts_line and not self.text[end : end + 80].partition("\n")[0].strip()
        label, heading, is_bare = self._label(text, is_line)
        # One clause may be all that a document gives of a series, but then as a heading, or at its start or after one.
        is_set_apart = not before or before.introduces or (is_line and is_bare)
        if label and text[: label.end] in self.strays and not is_set_apart:
            label, is_bare = None, False
        if label:
            self._open(label, start, heading)
            opens = _opening(label, is_titled=bool(label.key) and len(heading) > label.end + 1)
        else:
            opens = Opens.PARAGRAPH if starts_line else Opens.NOTHING
            if starts_line and self.open and self.open[-1].lead_in and before and not before.introduces:
                self._leave_list()
        lead_in = self.open[-1].lead_in if self.open else None
        return Sentence(start, end, opens, is_bare or self._leads_in(end), self._headings(), lead_in)

    def _row(self, start: int, end: int, adjoins: bool) -> Sentence:
        if not (self.header and adjoins):
            self.header, self.header_rows = (start, end), 1
            return Sentence(start, end, Opens.PARAGRAPH, True, self._headings(), None)
        # A header goes on while the first column, which names the rows, is empty or a rule.
        follows_header = self.found.sentences[-1].end == self.header[1]
        if follows_header and self.header_rows < MAX_HEADER_ROWS and self.text.startswith(("| |", "|-", "| -"), start):
            above, self.header, self.header_rows = self.header, (self.header[0], end), self.header_rows + 1
            return Sentence(start, end, Opens.ROW, True, self._headings(), above)
        return Sentence(start, end, Opens.ROW, False, self._headings(), self.header)

    def _label(self, text: str, is_line: bool) -> tuple[Label | None, str, bool]:
        """What the sentence opens, the heading that it gives that, and whether it is nothing but a heading."""
        letters = [part.label.key.strip("()") for part in self.open if part.label.style.lower().endswith("a")]
        last_letter = letters[-1].upper() if letters and text[:2].isupper() else letters[-1] if letters else ""
        if hashes := _HASHES.match(text):
            title = text[hashes.end() :]
            inner = read_label(title)
            key = inner.key if inner and inner.rank < ITEM else ""
            return Label(len(hashes[1]), "", key, 0), _tidy(title), True
        if label := read_label(text, last_letter):
            mark, rest = text[: label.end].strip(), text[label.end : label.end + 2 * MAX_HEADING].strip()
            is_open_ended = is_line and not rest.endswith((*".,;:-", " and", " or"))
            is_short = len(rest) <= MAX_HEADING and (label.rank < ITEM or (label.key and rest[:1].isupper()))
            if is_open_ended and (is_short or label.rank < CLAUSE):
                return label, _tidy(f"{mark} {rest}"), True
            title = found[1] if (found := _RUN_IN_TITLE.match(rest)) and _is_title(found[1]) else ""
            return label, _tidy(f"{mark} {title}") if label.key else "", len(rest) <= len(title) + 1
        if is_line and len(text) <= MAX_HEADING and _is_title(text) and _stands_alone(text):
            return Label(CLAUSE, "", "", 0), _tidy(text), True
        return None, "", False

    def _open(self, label: Label, start: int, heading: str) -> None:
        if label.rank == ITEM:
            depth = next((n for n, part in enumerate(self.open) if part.label.style == label.style), len(self.open))
        else:
            depth = next((n for n, part in enumerate(self.open) if part.label.rank >= label.rank), len(self.open))
        sibling = self.open[depth] if depth < len(self.open) and self.open[depth].label.rank == label.rank else None
        self._close(depth)
        key = label.key
        if label.rank == ITEM and key:
            key = next((part.key for part in reversed(self.open) if part.key), "") + key
        self.open.append(_Part(label, start, heading, key, self._lead_in(label, sibling)))

    def _lead_in(self, label: Label, sibling: _Part | None) -> Span | None:
        """The sentence before, for the first item of a list, and for the others that of their `sibling`."""
        if label.rank < CLAUSE or not (label.key or label.style):
            return None
        before = self.found.sentences[-1] if self.found.sentences else None
        if before and (not sibling or label.key in _FIRST_KEYS) and self._leads_in(before.end):
            is_preamble = label.rank == CLAUSE and _AGREES.search(self.text[before.start : before.end][-MAX_HEADING:])
            return None if is_preamble else (before.start, before.end)
        return sibling.lead_in if sibling else None

    def _leave_list(self) -> None:
        """Text that follows a list is no part of its last item. A numbered clause may go on, without the lead-in."""
        if self.open[-1].label.rank == ITEM:
            self._close(len(self.open) - 1)
        elif self.open[-1].label.rank == CLAUSE:
            self.open[-1] = replace(self.open[-1], lead_in=None)

    def _close(self, depth: int) -> None:
        while len(self.open) > depth:
            part, end = self.open.pop(), self.found.sentences[-1].end
            # A table of contents has every number too, but for a line each.
            first, last = self.found.sections.get(part.key, (0, 0))
            if part.key and end - part.start > last - first:
                self.found.sections[part.key] = (part.start, end)

    def _headings(self) -> tuple[str, ...]:
        return tuple(part.heading for part in self.open if part.heading)

    def _leads_in(self, end: int) -> bool:
        return bool(_LEADS_IN.search(self.text[max(0, end - 12) : end]))


def _opening(label: Label, is_titled: bool) -> Opens:
    if label.rank == ITEM:
        return Opens.CLAUSE if is_titled else Opens.ITEM
    return Opens.SECTION if is_titled or label.rank < CLAUSE else Opens.CLAUSE


def _is_title(text: str) -> bool:
    words = re.findall(r"[^\W\d_][\w'’]*", text)
    capitalised = all(word[0].isupper() for word in words if len(word) > 3 and word not in _LINKING)
    return 0 < len(words) <= MAX_HEADING_WORDS and words[0][0].isupper() and capitalised


def _stands_alone(line: str) -> bool:
    """Whether a short line is a heading, and not a sentence, a field of a form or a line of figures."""
    is_field = ":" in line[:-1] or "__" in line or _TRAILING_FIGURE.search(line)
    runs_on = line.endswith(tuple(".,;-—")) or line.split()[-1].lower() in _LINKING
    return line[0].isalpha() and len(line) > 3 and not runs_on and not is_field


def _tidy(heading: str) -> str:
    return " ".join(heading[: 2 * MAX_HEADING].split())[:MAX_HEADING].strip(" *:#")
