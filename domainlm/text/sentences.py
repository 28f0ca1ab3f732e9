"""Where sentences begin and end, in prose that is full of abbreviations, numbered clauses and tables."""

import re
from collections.abc import Iterator
from itertools import pairwise

Span = tuple[int, int]

NARROWEST_WRAP = 45  # Characters. Shorter lines are headings, addresses or the items of a list.
WIDEST_WRAP = 160  # Nobody wraps wider, so such a line is a whole paragraph.
FULL_LINE = 0.8  # Of its neighbours' width. Proportional type makes full lines differ in length.


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_NEVER_LAST = _set("v vs mr mrs ms messrs dr drs prof hon cf e.g i.e viz approx ca incl excl mt ex rel sen gov")
_BEFORE_A_NUMBER = _set(
    "no nos sec secs art arts par para paras ch chap cl pt pts p pp n nn vol fig figs tab ref eq ed tit subd subsec id "
    "op jan feb mar apr jun jul aug sep sept oct nov dec rule how wall pet wheat stat ann pub tel ext est max min"
)
_SELDOM_LAST = _set(
    "inc corp co cos ltd llc plc bros jr sr st ave blvd dept univ assn ass'n nat'l int'l al a.m p.m ph.d esq fed reg "
    "regs civ crim proc evid bankr supp cir ct app dist cong sess rep rev stat pub res doc ann cal tex fla ill mass "
    "mich minn okla pa va wash wis mfg ins ry comm'n ed exec ord treas rul admin gen sup const amend"
)
_LETTERED = _set(
    "exhibit schedule annex appendix attachment part class series group type vitamin hepatitis influenza factor "
    "party plan form regulation section article phase grade stage category figure table"
)
_OPENERS = _set(
    "The This That These Those There It Its He She They We You Our Their His Her An If In On At As For But However "
    "Each Any All No Such When Where While Upon Under Unless Neither Either Nothing After Before Because Although "
    "Do See Thus Therefore Accordingly Notwithstanding Except During Since With What Who How Both"
)

_LABEL = r"(?:\d{1,3}(?:\.\d{1,3}){0,5}|[A-Za-z]|[ivxIVX]{2,5})"
MARKER = re.compile(
    rf"(?:[-*•▪◦·●]|#{{1,6}}|(?:\({_LABEL}\)){{1,4}}|{_LABEL}[.)]|\d{{1,3}}(?:\.\d{{1,3}}){{1,5}}(?=\s+[A-Z]))\s"
)
"""What opens a heading, a numbered clause or an item of a list."""
_BARE_LABEL = re.compile(rf"[\s#*]*(?:(?i:section|article|item|sec\.|§)\s*)?(?:{_LABEL}|\d{{1,4}}[A-Za-z]?)")
_LINE = re.compile(r"[^\n\r\f\u2028\u2029]+")
_ROW = re.compile(r"^\||\s\|\s")
_ENDS_IN_A_CELL = re.compile(r"(?:\t|\s\s\s|\.\.\.)[$(\s]{0,6}-?\d[\d,.]*[%)]*$")
_ENDS_A_CLAUSE = re.compile(r"(?:[.:;—–-]|[;,] (?:and|or))$")
# Text that was joined carelessly has no space after its stops: "in 1990.First prize".
_STOP = re.compile(r"""[.!?](?:["'”’)\]*]{0,3}(?:\[\d{1,3}\]){0,4}(?=\s)|(?<![A-Z].)["”]?(?=[A-Z][a-z]+ ))|[。！？]""")
_LAST_WORDS = re.compile(r"(?:(\w+)\s+)?[^\w\s]*([\w.'’]*)$")
_NEXT_WORD = re.compile(r"""\s*["'“‘(\[*]*(\w*)""")
_DOTTED = re.compile(r"(?:[A-Za-z]{1,4}\.)+[A-Za-z]{1,2}")


def sentence_spans(text: str) -> list[Span]:
    """The start and end of each sentence, heading, list item and table row. Only white space lies between them."""
    caseless = text.islower()
    spans = []
    for start, end in _blocks(text):
        for cut in () if is_row(text[start:end]) else _stops(text, start, end, caseless):
            spans.append(_trimmed(text, start, cut))
            start = cut
        spans.append(_trimmed(text, start, end))
    return [(start, end) for start, end in spans if start < end]


def is_row(line: str) -> bool:
    """Whether this is a row of a table, as the readers write one."""
    return "|" in line and bool(_ROW.search(line))


def _trimmed(text: str, start: int, end: int) -> Span:
    piece = text[start:end]
    return end - len(piece.lstrip()), start + len(piece.rstrip())


def _blocks(text: str) -> Iterator[Span]:
    """Runs of lines that were broken only to fit a width."""
    lines = [(line.start(), line.start() + len(kept)) for line in _LINE.finditer(text) if (kept := line[0].rstrip())]
    if not lines:
        return
    opening, width_above = lines[0][0], 0
    for (start, end), (next_start, next_end) in pairwise(lines):
        gap = text[end:next_start].replace("\r\n", "\n")
        width = max(width_above, next_end - next_start)
        if len(gap.splitlines()) > 1 or not _runs_on(text[start:end], text[next_start:next_end].lstrip(), width):
            yield _trimmed(text, opening, end)
            opening = next_start
        width_above = end - start
    yield _trimmed(text, opening, lines[-1][1])


def _runs_on(line: str, below: str, width: int) -> bool:
    if is_row(line) or is_row(below) or line.lstrip().startswith("#") or _ENDS_IN_A_CELL.search(line[-40:]):
        return False
    room_needed = len(line) + 1 + len(below.partition(" ")[0])
    full = len(line) <= WIDEST_WRAP and room_needed >= max(NARROWEST_WRAP, FULL_LINE * min(width, WIDEST_WRAP))
    if marker := MARKER.match(below):
        # "subsection" may end one line and "(a) of this section" open the next.
        may_be_initial = line.endswith(".") and marker[0][0].isupper()
        return full and marker[0][0] not in "-*•▪◦·●#" and (may_be_initial or not _ENDS_A_CLAUSE.search(line[-6:]))
    return full or below[0].islower() or line.endswith(",") or bool(MARKER.fullmatch(f"{line.lstrip()} "))


def _stops(text: str, start: int, end: int, caseless: bool) -> Iterator[int]:
    for stop in _STOP.finditer(text, start, end):
        at = stop.start()
        following = _NEXT_WORD.match(text, stop.end(), end)
        if not following or (at - start < 24 and _BARE_LABEL.fullmatch(text, start, at)):
            continue
        if _ends_sentence(text[max(start, at - 30) : at], text[at], following[0].lstrip(), following[1], caseless):
            yield (start := stop.end())


def _ends_sentence(before: str, mark: str, opening: str, next_word: str, caseless: bool) -> bool:
    """`opening` is `next_word` with any bracket or quotation mark before it."""
    if mark in "。！？":
        return True
    if opening.startswith("(") and len(next_word) <= 3 and next_word.islower():
        next_word = "1"  # A clause's letter.
    if not next_word or (next_word.islower() and next_word[0].isalpha() and not caseless):
        return False
    words = _LAST_WORDS.search(" ".join(before.rsplit(None, 2)[-2:]))
    if mark != "." or not words or before[-1:].isspace():
        return not before.endswith(". ")
    previous, word = words[1] or "", words[2].replace("’", "'")
    if word.lower() in _NEVER_LAST or (word.lower() in _BEFORE_A_NUMBER and not next_word.istitle()):
        return False
    if word.lower() in _SELDOM_LAST:
        return next_word in _OPENERS
    if word == "etc" or (word.islower() and _DOTTED.fullmatch(word)):
        return next_word.istitle()  # "1 mg b.i.d. Stop if" against "1 mg p.o. BID".
    if (len(word) == 1 and word.isupper() and previous.lower() not in _LETTERED) or _DOTTED.fullmatch(word):
        return next_word in _OPENERS
    return True
