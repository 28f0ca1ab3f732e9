"""The mark for an answer in words, by the kind of its task."""

import re
from dataclasses import replace

from domainlm.bench.exams import Exam
from domainlm.bench.grading import Mark, holds, mark_reply, missed, rouge_l
from domainlm.bench.items import Item

_REFUSAL = re.compile(
    r"\b(?:(?:do not|don['’]t) (?:know|have)|(?:cannot|can['’]t|unable to) (?:answer|say|tell|determine|find)"
    r"|not (?:sure|known|enough information)|no information)\b|^\W*unknown\W*$",
    re.IGNORECASE,
)


def mark_text(exam: Exam, item: Item, text: str) -> Mark:
    text = text.strip()
    if not text:
        return missed("unreadable")
    match exam.task.kind:
        case "note":
            return Mark(text, rouge_l(text, item.answer))
        case "grounding":
            return mark_grounded(item, text, "refused" if _REFUSAL.search(text) else "unsupported")
    return mark_reply(text, item.answer, exam.task.tolerance, exam.task.kind == "short", item.question)


def mark_grounded(item: Item, text: str, otherwise: str) -> Mark:
    """The prediction is what became of the question. If it has no answer, to refuse it is correct."""
    is_right = holds(text, item.answer) and otherwise != "refused" if item.answer else otherwise == "refused"
    mark = Mark("correct" if is_right and item.answer else otherwise, float(is_right), is_right)
    return replace(mark, reply=text)
