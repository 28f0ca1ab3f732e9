"""Documents as lessons. A lesson is a passage, followed by its tasks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from random import Random

from domainlm.corpus.cleaning import digest
from domainlm.corpus.comprehension.mining import Task, mine
from domainlm.corpus.comprehension.passages import passages
from domainlm.corpus.comprehension.patterns import Layout, Patterns, fill
from domainlm.corpus.rules import Comprehension
from domainlm.readers.corpora import Corpus
from domainlm.types import Document


@dataclass
class Draft:
    number: int
    """The document's place in the corpus."""
    document: Document
    start: int
    end: int
    shown: str
    """`document.text[start:end]`, without any sentence that a task asks for."""
    tasks: list[Task]
    layout: Layout


def draft(rules: Comprehension, patterns: Patterns, documents: Sequence[tuple[int, Document]]) -> list[Draft]:
    drafts = []
    for number, document in documents:
        for sentences in passages(document.text, rules.passage):
            start, end = sentences[0][0], sentences[-1][1]
            # The text is the seed, so the result depends on no file name or number of workers.
            random = Random(document.text[start:end])
            shown, tasks = mine(document.text, sentences, patterns, rules.tasks, random)
            drafts.append(Draft(number, document, start, end, shown, tasks, random.choice(patterns.layouts)))
    return drafts


def without_repeats(batches: Iterable[list[Draft]]) -> Iterator[list[Draft]]:
    """A stock sentence gives its task only once, unless the task is all that holds the sentence."""
    seen: set[int] = set()
    for drafts in batches:
        for draft in drafts:
            digests = {task: digest(f"{task.question}\0{task.answer}") for task in draft.tasks}
            draft.tasks = [task for task in draft.tasks if task.withheld or digests[task] not in seen]
            seen.update(digests.values())
        yield drafts


def finish(drafts: Sequence[Draft]) -> Iterator[Document]:
    """Neighbouring passages that have no task are joined again: they were cut only for their tasks' sake."""
    for (_, has_tasks), group in groupby(drafts, lambda draft: (draft.number, bool(draft.tasks))):
        run = list(group)
        if has_tasks:
            yield from (_lesson(draft, draft.end, _page(draft)) for draft in run)
        else:
            yield _lesson(run[0], run[-1].end, run[0].document.text[run[0].start : run[-1].end])


def within(corpus: Corpus, allowed: Callable[[int, Document], int]) -> Iterator[Document]:
    """The general instructions, and the lessons from the first `allowed` characters of each numbered document.

    A lesson that reaches past those gives only the text before, since a task could give the rest away.
    """
    assert corpus.comprehension
    documents = enumerate(corpus.documents())
    for number, lessons in groupby(corpus.comprehension.documents(), lambda lesson: lesson.metadata.get("number")):
        if number is None:
            yield from lessons
            continue
        document = next(document for n, document in documents if n == number)
        limit = allowed(number, document)
        for lesson in lessons:
            if lesson.metadata["end"] <= limit:
                yield lesson
            elif lesson.metadata["start"] < limit:
                yield replace(lesson, text=document.text[lesson.metadata["start"] : limit])


def write_tasks(tasks: Sequence[Task], layout: Layout) -> str:
    return "\n\n".join(fill(layout.task, vars(task)) for task in tasks)


def _page(draft: Draft) -> str:
    return fill(draft.layout.page, {"text": draft.shown, "tasks": write_tasks(draft.tasks, draft.layout)})


def _lesson(draft: Draft, end: int, text: str) -> Document:
    document = draft.document
    place = {"document": document.id, "number": draft.number, "start": draft.start, "end": end}
    tasks = [asdict(task) for task in draft.tasks]
    return Document(f"{document.id}@{draft.start}", text, document.source, place | {"tasks": tasks})
