"""General instructions, which keep a model answering questions that are not about a passage."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, takewhile
from random import Random

from domainlm.corpus import contamination
from domainlm.corpus.cleaning import digest
from domainlm.corpus.comprehension.course import Course
from domainlm.corpus.comprehension.lessons import write_tasks
from domainlm.corpus.comprehension.mining import Task
from domainlm.corpus.redaction import redact
from domainlm.errors import InputError
from domainlm.progress import log, warn_of
from domainlm.readers import File, Unreadable, mend, read_rows
from domainlm.readers.conversations import conversation
from domainlm.readers.discovery import printable
from domainlm.readers.results import Refusal
from domainlm.types import Document, Message


def read(course: Course, benchmarks: contamination.Benchmarks | None) -> list[Document]:
    """Those that are distinct and overlap no benchmark, shuffled by their own text."""
    distinct: dict[str, Document] = {}
    for found in course.instructions:
        items = [item for file in found.files for item in _read(file, course)]
        failed = [item for item in items if isinstance(item, Unreadable)]
        if len(failed) == len(items):
            raise failed[0] if failed else InputError(f"{found.source.path}: it has no rows. Give some instructions.")
        warn_of(failed, "instructions could not be read")
        distinct = {item.text: item for item in items if isinstance(item, Document)} | distinct
    texts = sorted(distinct, key=digest)
    if leaked := contamination.overlap(texts, benchmarks) if benchmarks else set():
        log.warning(f"{len(leaked):,} of the general instructions overlap a benchmark, and are left out.")
    return [distinct[text] for number, text in enumerate(texts) if number not in leaked]


def choose(general: Sequence[Document], characters: int, course: Course) -> list[Document]:
    """As many as make up their share beside that many characters of passages, redacted. None is repeated."""
    share = course.rules.share
    wanted = characters * share / (1 - share)
    totals = list(takewhile(lambda total: total <= wanted, accumulate(len(document.text) for document in general)))
    if totals and len(totals) == len(general) and (reached := totals[-1] / (totals[-1] + characters)) < 0.9 * share:
        log.warning(
            f"The {len(general):,} general instructions make up {100 * reached:.2g}% of the text, not {share:.0%}. "
            "Supply more with --set comprehension.instructions=FILE."
        )
    return [document for document, _ in redact(general[: len(totals)], course.redaction)]


def _read(file: File, course: Course) -> Iterator[Document | Unreadable]:
    source = printable(file.path)
    for row in read_rows(file.path):
        if isinstance(row, Unreadable):
            yield row
            continue
        try:
            yield Document(f"{file.id}:{row.number}", _write(conversation(row.fields), course), source)
        except Refusal as refusal:
            yield Unreadable(f"{source}:{row.number}", str(refusal))


def _write(messages: Sequence[Message], course: Course) -> str:
    tasks = [
        Task("instruction", asked.content, reply.content)
        for asked, reply in pairwise(messages)
        if (asked.role, reply.role) == ("user", "assistant")
    ]
    if not tasks:
        raise Refusal("no message of the user's is followed by a reply")
    layout = Random(digest(mend(tasks[0].question))).choice(course.patterns.layouts)
    system = [message.content for message in messages if message.role == "system"]
    return mend("\n\n".join([*system, write_tasks(tasks, layout)]))
