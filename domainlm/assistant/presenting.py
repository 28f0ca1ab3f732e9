"""An answer as text, for a terminal, a chat or an agent."""

import textwrap
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from domainlm.passages import Answer, Passage

PREVIEW = 200  # Characters of a passage that is shown only in part.


class Paragraph(NamedTuple):
    text: str
    excerpt: str = ""
    """The document's words that `text` introduces."""


def paragraphs(answer: Answer) -> Iterator[Paragraph]:
    match answer.status:
        case "not_found":
            yield Paragraph(f"Not found. {answer.answer} The nearest passages, which may not bear on the question:")
            yield from (Paragraph(place(passage), preview(passage.text)) for passage in answer.passages[:3])
        case "quoted":
            yield Paragraph(f"{answer.note or ''} The sentences nearest to the question, word for word:".lstrip())
            for where, together in groupby(answer.citations, place):
                yield Paragraph(where, "\n".join(citation.text for citation in together))
        case "answered":
            yield from (Paragraph(f"{step.name.capitalize()} (not checked): {step.text}") for step in answer.steps)
            yield Paragraph(
                " ".join(f"{one.text} [{', '.join(str(n + 1) for n in one.citations)}]" for one in answer.statements)
            )
            for number, citation in enumerate(answer.citations, 1):
                yield Paragraph(f"[{number}] {place(citation)}", citation.text)


def as_text(answer: Answer) -> str:
    """Excerpts are indented, so that a client which reads Markdown shows them as they are."""
    parts = (part for text, excerpt in paragraphs(answer) for part in (text, textwrap.indent(excerpt, "    ")))
    return "\n\n".join(filter(None, parts))


def place(passage: Passage) -> str:
    parts = passage.document, passage.page and f"page {passage.page}", " > ".join(passage.headings[-3:])
    return ", ".join(str(part) for part in parts if part)


def preview(text: str) -> str:
    return textwrap.shorten(text, PREVIEW, placeholder=" ...")
