"""Questions that a model writes about passages, kept where the passage supports the answer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from random import Random

from domainlm.corpus.comprehension.course import Course
from domainlm.corpus.comprehension.mining import Task
from domainlm.corpus.comprehension.patterns import Patterns, fill
from domainlm.errors import InputError
from domainlm.models.journal import journal
from domainlm.models.opening import load_model
from domainlm.progress import log
from domainlm.readers.corpora import Corpus
from domainlm.types import Message, Model, Request
from domainlm.verification.verifying import Verifier

KIND = "question"
MAX_TOKENS = 128


class Examiner:
    def __init__(self, model: Model, patterns: Patterns) -> None:
        self.model, self.verifier = model, Verifier()
        assert patterns.model
        self.prompts, self.reply = patterns.model.ask, patterns.compile(patterns.model)
        self.errors: list[str] = []
        self.answered = 0

    def __call__(self, passages: Sequence[str]) -> dict[int, Task]:
        """The tasks that are kept, by the number of their passage."""
        replies = self.model.generate([self._request(passage) for passage in passages])
        self.errors += [reply.error for reply in replies if reply.error]
        self.answered += sum(not reply.error for reply in replies)
        tasks = {
            number: Task(KIND, found["question"].strip(), found["answer"].strip())
            for number, reply in enumerate(replies)
            # An answer at the very end of a reply that was cut off may be half a sentence.
            if (found := self.reply.search(reply.text)) and (reply.finish == "stop" or found.end() < len(reply.text))
        }
        verdicts = self.verifier.check_many((passages[n], task.answer, task.question) for n, task in tasks.items())
        return {n: task for (n, task), verdict in zip(tasks.items(), verdicts, strict=True) if verdict.supported}

    def _request(self, passage: str) -> Request:
        prompt, values = Random(passage).choice(self.prompts), {"text": passage}
        messages = Message("user", fill(prompt.question, values)), Message("assistant", fill(prompt.answer, values))
        return Request(messages, MAX_TOKENS)


@contextmanager
def examining(course: Course, corpus: Corpus) -> Iterator[Examiner]:
    """A build that was interrupted does not ask again for the replies that it had."""
    name = str(course.rules.model)
    with journal(range(corpus.characters), corpus.fingerprint, course.identity) as replies:
        examiner = Examiner(replies.around(load_model(name)), course.patterns)
        yield examiner
        if not examiner.answered:
            raise InputError(f"{name}: it wrote about no passage ({examiner.errors[0]}). Choose another model.")
        # A host may refuse one passage every time, and that must not hold up the corpus for ever.
        replies.is_whole = True
    if errors := examiner.errors:
        log.warning(f"{name} wrote nothing about {len(errors):,} of the passages. For the first, {errors[0]}.")
