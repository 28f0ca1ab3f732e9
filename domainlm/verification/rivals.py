"""Which of a sentence's like figures a question asks for.

In "Revenue was $84 million, up from $71 million a year earlier", each has a stretch of words to itself. A figure is the
wrong one where the question has more of another's stretch than of its own.
"""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile

from domainlm.verification.lexicon import EARLIER, WHOLES, stem
from domainlm.verification.terms import Pause, Term, Wording, of_kind, stems_of

_YEAR = re.compile(r"1[5-9]\d\d|20\d\d")
_MANY, _RESPECTIVELY = stem("many"), stem("respectively")
_COMPARING = {*map(stem, ("compared", "versus", "up", "down"))}
_WHERE = ("in", "at", "during", "for")
_JOINTS = {*map(stem, ("and", "or", "but", "while", "whereas", "because", "from", "versus", "against", "compared"))}


@dataclass(frozen=True)
class _Stretch:
    figures: list[int]
    lead: set[str]
    """The words before its first figure."""
    words: set[str]
    years: set[str]


def sort_of(wording: Wording, at: int) -> str | None:
    """Figures of one sort could be taken for each other: a unit, "year" or "count". The 5 of "Section 5" has none."""
    term = wording.terms[at]
    if _YEAR.fullmatch(term.key):
        return "year"
    is_label = not term.pause and wording.terms[at - 1].capital and wording.terms[at - 1].pause < Pause.STOP
    return term.unit or ("count" if term.quantity and not is_label else None)


def asks_how_many(question: Wording) -> bool:
    return _MANY in question.stems


def means_the_whole(wording: Wording) -> bool:
    return not WHOLES.isdisjoint(wording.stems)


def part_of(passage: Wording, at: int) -> Term | None:
    """The "two" of "two of 26", "two out of 26" or "2/26", if `at` is the 26."""
    joint = list(takewhile(("of", "out", "per").__contains__, reversed(passage.stems[max(0, at - 2) : at])))
    part, sort = at - len(joint) - 1, sort_of(passage, at)
    if not joint or part < 0 or sort in (None, "year"):
        return None
    return passage.terms[part] if sort_of(passage, part) in (sort, "percent" if sort == "count" else sort) else None


def likelier_figure(passage: Wording, at: int, question: Wording) -> Term | None:
    """Another figure than that at `at`, if the question is more about it."""
    asked, sort = stems_of(of_kind(question.terms, "word")) - {_MANY}, sort_of(passage, at)
    if part := part_of(passage, at):
        return None if _asks_for_whole(passage, at, question) else part
    wholes = (n for n in range(at + 2, min(at + 4, len(passage))) if part_of(passage, n) is passage.terms[at])
    if means_the_whole(question) and (whole := next((n for n in wholes if _asks_for_whole(passage, n, question)), 0)):
        return passage.terms[whole]
    if sort in (None, "year"):
        return None
    figures = [n for n in range(len(passage)) if sort_of(passage, n) == sort and not part_of(passage, n)]
    if passage.stems[: figures[0]] in (["of"], ["among"]):
        asked -= _counted(passage, figures[0], question)  # In "Of 340 adults, 12 withdrew", both count adults.
    stretches = _stretches(passage, figures)
    ours = next(stretch for stretch in stretches if at in stretch.figures)
    if _RESPECTIVELY in passage.stems and len(ours.figures) > 1:
        return _by_year(passage, ours.figures, at, question)
    likelier = (one for one in stretches if one is not ours and _is_likelier(one, ours, asked, question))
    rivals = (passage.terms[stretch.figures[0]] for stretch in likelier)
    return next((rival for rival in rivals if rival.key not in (passage.stems[at], *question.stems)), None)


def _asks_for_whole(passage: Wording, at: int, question: Wording) -> bool:
    """What a sentence says of "two of 26 nodes" is said of the two, and a question may put that in other words."""
    if sort_of(passage, at) != "count":
        return question.content & passage.content <= set(passage.stems[at + 1 : at + 3])
    # "In the biopsy" after "examined" only says where.
    ends = (n for n in range(1, len(question)) if question.stems[n - 1] in WHOLES and question.stems[n] in _WHERE)
    asked = stems_of(of_kind(question.terms[: next(ends, None)], "word"))
    return asked <= {_MANY, *WHOLES, *_counted(passage, at, question)}


def _counted(passage: Wording, at: int, question: Wording) -> set[str]:
    """The "lymph nodes" of both "How many lymph nodes" and "26 lymph nodes"."""
    asked = question.terms[question.stems.index(_MANY) + 1 :] if asks_how_many(question) else []
    following = passage.stems[at + 1 : at + 4]
    return stems_of(takewhile(lambda term: term.stem in following and not term.key.endswith("ed"), asked))


def _stretches(passage: Wording, figures: list[int]) -> list[_Stretch]:
    seams = [seam for one, other in pairwise(figures) if (seam := _seam(passage, one, other))]
    stretches = []
    for start, end in pairwise([0, *seams, len(passage)]):
        own, words = [at for at in figures if start <= at < end], stems_of(passage.terms[start:end])
        lead = stems_of(of_kind(passage.terms[start : own[0]], "word")) - _COMPARING
        stretches.append(_Stretch(own, lead, words, set(filter(_YEAR.fullmatch, words))))
    return stretches


def _seam(passage: Wording, one: int, other: int) -> int | None:
    """Where the words of one figure end and those of the next begin. Figures in a bare list share theirs."""
    terms, between = passage.terms, range(one + 1, other + 1)
    if set(passage.stems[one + 1 : other]) <= {"and", "or"}:
        return None
    stops = [at for at in between if terms[at].pause == Pause.STOP]
    joints = [at for at in between if terms[at].stem in _JOINTS]
    commas = [at for at in between if terms[at].pause and terms[at].kind != "date"]
    if not (seams := stops or joints or commas):
        return None
    opening = passage.clause_start(seams[-1] - 1, Pause.COMMA)
    is_heading = all(term.kind == "date" or _YEAR.fullmatch(term.key) for term in terms[opening : seams[-1]])
    return opening if is_heading and opening > one else seams[-1]  # "(2018: $12 million)"


def _is_likelier(theirs: _Stretch, ours: _Stretch, asked: set[str], question: Wording) -> bool:
    is_their_year, is_our_year = (bool(stretch.years & question.content) for stretch in (theirs, ours))
    if theirs.years and not is_their_year and any(map(_YEAR.fullmatch, question.stems)):
        return False
    if is_their_year and ours.years and not is_our_year:
        return True
    first, later = sorted((theirs, ours), key=lambda stretch: stretch.figures)
    first_words, later_words = asked & (first.words - later.words), asked & (later.words - first.words)
    # A stretch with no subject has that of the first, so one word of its own is enough to single it out.
    if not later.lead and (later_words or later.years & question.content or EARLIER & set(question.stems)):
        first_words = first_words - first.lead if ours is first else set()
    return len(later_words) > len(first_words) if ours is first else len(first_words) > len(later_words)


def _by_year(passage: Wording, figures: list[int], at: int, question: Wording) -> Term | None:
    """Before "respectively", the figures come in the order of the years."""
    years = list(dict.fromkeys(filter(_YEAR.fullmatch, passage.stems)))
    if len(years) != len(figures):
        return None
    asked = [passage.terms[n] for n, year in zip(figures, years, strict=True) if year in question.content]
    return asked[0] if asked and passage.terms[at] not in asked else None
