"""Writing a finished corpus out again as lessons. It sees only what redaction and deduplication have left."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from xxhash import xxh3_128

from domainlm.corpus import inputs
from domainlm.corpus.cleaning import BATCH_CHARACTERS, MODEL_BATCH_CHARACTERS
from domainlm.corpus.comprehension import instructions, lessons
from domainlm.corpus.comprehension.course import Course
from domainlm.corpus.comprehension.lessons import Draft
from domainlm.corpus.workers import Workers
from domainlm.corpus.writing import Shards
from domainlm.progress import Advance, log, progress
from domainlm.readers.corpora import Corpus, Lessons, to_line
from domainlm.types import Document


def teach(corpus: Corpus, course: Course, general: Sequence[Document], folder: Path, workers: Workers) -> Lessons:
    """Fill `folder` with the corpus's lessons, and then with their share of the `general` instructions."""
    shutil.rmtree(folder, ignore_errors=True)  # What an interrupted attempt left.
    shards, fingerprint = Shards(folder), xxh3_128()

    def write(documents: Iterable[Document]) -> int:
        documents = list(documents)
        shards.add(b"".join(map(to_line, documents)))
        fingerprint.update("".join(f"{document.text}\0" for document in documents).encode())
        return sum(len(document.text) for document in documents)

    tasks: Counter[str] = Counter()
    passages = with_tasks = characters = 0
    groups = inputs.group(enumerate(corpus.documents()), BATCH_CHARACTERS, lambda item: inputs.weigh(item[1]))
    batches = lessons.without_repeats(workers.map(partial(lessons.draft, course.rules, course.patterns), groups))
    with progress("Writing tasks", corpus.characters) as advance:
        for drafts in _with_questions(batches, corpus, course, advance):
            characters += write(lessons.finish(drafts))
            tasks.update(task.kind for draft in drafts for task in draft.tasks)
            passages += len(drafts)
            with_tasks += sum(bool(draft.tasks) for draft in drafts)
    if not tasks and (course.rules.tasks or course.rules.model):
        log.warning("No task was found in this text. The bundled patterns are for English prose.")
    chosen = instructions.choose(general, characters, course)
    sizes = {"passages": characters, "instructions": write(chosen)}
    shards.sync()
    kinds = dict(sorted(tasks.items()))
    made = Lessons(folder, fingerprint.hexdigest(), passages, with_tasks, kinds, len(chosen), sizes)
    made.save()
    return made


def _with_questions(
    batches: Iterable[list[Draft]], corpus: Corpus, course: Course, advance: Advance
) -> Iterator[list[Draft]]:
    if not course.rules.model:
        for drafts in batches:
            advance(sum(map(_size, drafts)))
            yield drafts
        return
    from domainlm.corpus.comprehension.questions import examining

    with examining(course, corpus) as examine:
        for drafts in batches:
            for group in inputs.group(drafts, MODEL_BATCH_CHARACTERS, _size):
                for number, task in examine([draft.shown for draft in group]).items():
                    group[number].tasks.append(task)
                advance(sum(map(_size, group)))
            yield drafts


def _size(draft: Draft) -> int:
    return draft.end - draft.start
