"""An answer as statements that can each be true or false."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from domainlm.text.sentences import is_row
from domainlm.verification.lexicon import KINDS
from domainlm.verification.sentences import lineage, read_through, sentences_of
from domainlm.verification.words import words_of

_SOURCE = (
    r"(?:the|this)\s+(?:(?:provided|given|above)\s+)?"
    r"(?:source|document|text|passage|context|excerpt|information|agreement|contract|statute|label|report|filing|study)s?"
    r"(?:\s+(?:provided|given|above))?"
)
_SAYS = r"(?:says|states|notes|provides|specifies|mentions|explains|indicates|confirms)"
_FRAME = re.compile(
    rf"""[\s*]*(?: (?:according\s+to|based\s+on|as\s+(?:stated|noted|described)\s+in|per)\s+{_SOURCE},
    | (?:as\s+)?{_SOURCE}\s+{_SAYS}(?:\s+that\b|[:,]|(?=\s+["“]))
    | (?:it\s+is\s+stated|(?:please\s+)?note)\s+that\b
    | (?:in\s+(?:short|summary|fact|particular|other\s+words)|specifically|notably|importantly|overall),
    | (?:sure|certainly|of\s+course)[!,.]
    | (?:the\s+)?(?:final\s+)?answer\s+is\b:? | (?:summary|(?:final\s+)?answer|conclusion|explanation)(?::|\W*$)
    | here\s+(?:is|are)\s[a-z\s]{{0,60}}:$ )[\s*]*""",
    re.VERBOSE | re.IGNORECASE,
)
_LAST_FRAME = re.compile(
    rf"(?:,\s+according\s+to\s+{_SOURCE}|[(\[]sources?:[^()\[\]]{{0,200}}[)\]])(?=\W*$)", re.IGNORECASE
)
_YES_OR_NO = re.compile(r"[\s*]*(yes|no)\b\**(?:[,;:!]|\.(?!\s*\d)|\s[-–—]|$)[\s*]*", re.IGNORECASE)
_BULLET = re.compile(r"(?:[-*•>]|#{1,6}|(\d{1,3})[.)])\s+")
# The subject is a name, or else one word with its article.
_INVERTED = re.compile(
    r"(?P<verb>\w+)\s+(?P<subject>(?:(?:the|an?|this|either|both|each|any)\s+)?(?:[A-Z]\S*(?:\s+(?:(?:and|of)\s+)?[A-Z]\S*)*|\S+))"
    r"\s+(?P<rest>[^?]+)\??"
)


@dataclass(frozen=True)
class Statement:
    text: str
    """As the answer has it."""
    meaning: str | None
    """What it asserts, on its own. None for a yes or no to a question that is not known."""


def statements(answer: str, question: str, verbatim: bool = False) -> Iterator[Statement]:
    """An item is read with its lead-in, unless the whole answer is `verbatim`, when it has the source's own."""
    sentences = sentences_of(answer)
    if verbatim and len(sentences) > 1:
        yield from (Statement(sentence.text, sentence.text) for sentence in sentences if words_of(sentence.text))
        return
    lead_ins = {sentence.parent for sentence in sentences if not is_row(sentence.text)}
    lines, number = [], 1
    for sentence in sentences:
        bullet = _BULLET.match(sentence.text)
        # A number that is out of turn is a clause's own, and so part of what is claimed.
        is_own = bullet is not None and bullet[1] in (None, "1", str(number))
        number = int(bullet[1]) + 1 if bullet and is_own and bullet[1] else number
        lines.append(_unframed(sentence.text[bullet.end() :] if bullet and is_own else sentence.text))
    for index, (sentence, line) in enumerate(zip(sentences, lines, strict=True)):
        text = sentence.text
        if index == 0 and (reply := _YES_OR_NO.match(line)):
            line = lines[0] = _unframed(line[reply.end() :])
            meaning = _asserted(question, reply[1].lower() == "yes")
            if meaning or (len(sentences) == 1 and not line):
                yield Statement(reply[1] if line else text, meaning)
                text = line
        if index not in lead_ins and words_of(line):
            family = [index] if is_row(text) else lineage(sentences, index)
            yield Statement(text, read_through([lines[member] for member in family]) if family[1:] else line)


def _unframed(line: str) -> str:
    """Without "According to the document", which no source would say of itself."""
    while frame := _FRAME.match(line):
        line = line[frame.end() :]
    return _LAST_FRAME.sub("", line)


def _asserted(question: str, yes: bool) -> str | None:
    """ "Can Acme assign it?" and no: "Acme can not assign it"."""
    asked = sentences_of(question)
    parts = _INVERTED.fullmatch(asked[-1].text) if asked else None
    verb = parts["verb"].lower() if parts else ""
    if not parts or (KINDS.get(verb) not in ("modal", "auxiliary") and verb not in ("do", "does", "shall")):
        return None
    return f"{parts['subject']} {verb}{'' if yes else ' not'} {parts['rest']}."
