"""`ask`: a cited answer from an index, or a refusal to guess."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from domainlm.assistant.quoting import quote
from domainlm.assistant.scope import lacking
from domainlm.errors import InputError
from domainlm.passages import Answer, Statement
from domainlm.progress import progress, warn_of
from domainlm.retrieval.index import Index
from domainlm.types import Model

if TYPE_CHECKING:
    from domainlm.verification.verifying import Verifier

NEAREST = 5  # Passages that come with an answer.


class Assistant:
    """Answers from one index: in quotations, or with a `model`, in its words once they are checked.

    `overrides` sets keys of the strategy, or fields of `ModelOptions`.
    """

    def __init__(
        self,
        index: str | Path | Index,
        model: str | Path | Model | None = None,
        *,
        overrides: Mapping[str, Any] | None = None,
        verifier: "Verifier | None" = None,
    ) -> None:
        self.index = index if isinstance(index, Index) else Index(index)
        self.writer = None
        if model is not None:
            from domainlm.assistant.writing import Writer
            from domainlm.verification.verifying import Verifier

            self.writer = Writer(model, overrides, (verifier or Verifier()).check)
        elif overrides:
            raise InputError("--set changes a strategy or a model, and there is none. Add --model.")

    def ask(self, question: str, **options: Any) -> Answer:
        """The options are those of `ask_many`."""
        return self.ask_many([question], **options)[0]

    def ask_many(
        self,
        questions: Sequence[str],
        *,
        strategy: str | Path | None = None,
        documents: Sequence[str] = (),
        where: Mapping[str, str] | None = None,
    ) -> list[Answer]:
        """An answer to each question. A model writes them in batches. `documents` and `where` are as in a search."""
        if strategy and not self.writer:
            raise InputError("--strategy says how a model reasons, and there is none. Add --model.")
        chosen = self.writer and self.writer.strategy(strategy)
        answers = []
        with progress("Searching", len(questions)) as advance:
            for question in questions:
                answers.append(quoted_answer(self.index, question, documents, where))
                advance()
        if not (self.writer and chosen):
            return answers
        written = self.writer.write(self.index, [one for one in answers if one.status == "quoted"], chosen)
        failures = [f"{one.note} There are quotations instead." for one in written if one.note and not one.withheld]
        warn_of(failures, "questions got no answer from the model")
        in_turn = iter(written)
        return [next(in_turn) if one.status == "quoted" else one for one in answers]


def quoted_answer(index: Index, question: str, documents: Sequence[str], where: Mapping[str, str] | None) -> Answer:
    """The answer with no model, from which a model's is written."""
    found = index.retrieve(question, NEAREST, documents=documents, where=where)
    nearest = tuple(found.passages)
    # Whoever picks the documents knows that they are there.
    if not documents and (reason := lacking(index, found)):
        return Answer(question, "not_found", reason, passages=nearest)
    quoted = tuple(quote(index, found))
    statements = tuple(Statement(one.text, (place,), "quotation") for place, one in enumerate(quoted))
    return Answer(question, "quoted", "\n\n".join(one.text for one in quoted), quoted, statements, nearest)


def ask(
    index: str | Path | Index,
    question: str,
    model: str | Path | Model | None = None,
    *,
    strategy: str | Path | None = None,
    documents: Sequence[str] = (),
    where: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Answer:
    """Answer one question. For several, make an `Assistant` once."""
    return Assistant(index, model, overrides=overrides).ask(
        question, strategy=strategy, documents=documents, where=where
    )
