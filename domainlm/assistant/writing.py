"""An answer that a model writes from the passages. Code checks each sentence, and attaches its citations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from domainlm.assistant.evidence import Evidence, strongest
from domainlm.assistant.restating import without_subject
from domainlm.errors import InputError
from domainlm.models.opening import check_name, load_model
from domainlm.models.options import split_overrides
from domainlm.passages import Answer, Passage, Statement, Step
from domainlm.prompting.answers import finished_part
from domainlm.prompting.batch import Batch
from domainlm.prompting.results import Result
from domainlm.prompting.strategy import Strategy, load_strategy
from domainlm.readers.entries import Entry
from domainlm.retrieval.index import Index
from domainlm.types import Model
from domainlm.verification.verdicts import Claim, Verdict

STRATEGY = "grounded"

Check = Callable[[str, str, str], Verdict]
"""As `Verifier.check`: from a source, an answer and its question."""


def answering_strategy(name: str | Path, keys: Mapping[str, Any]) -> Strategy:
    """A strategy that takes a question and a context, and needs nothing else."""
    strategy, given = load_strategy(name, keys), {"context", "question"}
    if not given <= set(strategy.variables) or not given >= set(strategy.required):
        needs = ", ".join(strategy.required)
        raise InputError(f"The strategy {name} needs {needs}, and ask gives a question and a context. Choose another.")
    return strategy


class Writer:
    """The model is loaded when a question first needs it."""

    def __init__(self, model: str | Path | Model, overrides: Mapping[str, Any] | None, check: Check) -> None:
        check_name(model)
        self._model, self._check = model, check
        self._keys, self._options = split_overrides(overrides)

    @cached_property
    def model(self) -> Model:
        return load_model(self._model, **self._options)

    def strategy(self, name: str | Path | None) -> Strategy:
        return answering_strategy(name or STRATEGY, self._keys)

    def write(self, index: Index, quoted: Sequence[Answer], strategy: Strategy) -> list[Answer]:
        """For each answer in quotations, the model's if all of it is supported; or else the same, with the reason."""
        passages = {n: strongest(answer.passages) for n, answer in enumerate(quoted)}
        written = {}
        while passages:
            evidence = {n: Evidence.gather(index, found) for n, found in passages.items()}
            rows = [Entry("", {"context": one.context, "question": quoted[n].question}) for n, one in evidence.items()]
            for (n, one), result in zip(evidence.items(), Batch(strategy, rows, {}, {}).run(self.model), strict=True):
                found = passages.pop(n)
                # What is wrong with such a row is that it does not fit the model's context.
                if isinstance(result.error, InputError) and len(found) > 1:
                    passages[n] = found[: len(found) // 2]
                else:
                    written[n] = self._checked(index, quoted[n], one, result)
        return [written[n] for n in range(len(quoted))]

    def _checked(self, index: Index, quoted: Answer, evidence: Evidence, result: Result) -> Answer:
        if result.error or result.answer is None:
            return replace(quoted, note=f"The model gave no answer. {result.error}")
        claims = self._claims(index, evidence, _conclusion(result), quoted.question)
        if not claims:
            return replace(quoted, note="The model gave no whole sentence that could be checked.")
        # One sentence may be the exception to another, so the rest of an answer does not stand without it.
        if failed := sum(not (claim.supported and claim.evidence) for claim in claims):
            note = f"The model's answer is withheld: {failed} of {len(claims)} claims had no support in the documents."
            return replace(quoted, withheld=failed, note=note)
        citations: dict[Passage, int] = {}
        statements = [
            Statement(
                text,
                tuple(citations.setdefault(one, len(citations)) for one in _cited(index, evidence, claim)),
                claim.status,
            )
            for claim, text in zip(claims, _punctuated([claim.text for claim in claims]), strict=True)
        ]
        return replace(
            quoted,
            status="answered",
            answer=" ".join(statement.text for statement in statements),
            citations=tuple(citations),
            statements=tuple(statements),
            steps=tuple(Step(step.name, step.text) for step in result.steps[:-1]),
        )

    def _claims(self, index: Index, evidence: Evidence, answer: str, question: str) -> Sequence[Claim]:
        """One that fails is tried again without the words that only say which document is meant."""
        claims, plainer = self._check(evidence.text, answer, question).claims, answer
        for claim in claims:
            if not claim.supported and len(claim.evidence) == 1 and (cited := _cited(index, evidence, claim)):
                plainer = plainer.replace(claim.text, without_subject(claim.text, question, cited[-1]))
        if plainer == answer or len(again := self._check(evidence.text, plainer, question).claims) != len(claims):
            return claims
        # Other sentences may stand under other headings.
        return [
            replace(new, text=old.text, status="reworded" if new.status == "quoted" else new.status)
            if not old.supported and new.evidence == old.evidence
            else old
            for old, new in zip(claims, again, strict=True)
        ]


def _conclusion(result: Result) -> str:
    if isinstance(result.answer, float):
        return f"{result.answer:,.12g} {result.scale or ''}".strip()
    is_cut = any(f"'{result.steps[-1].name}' was cut off" in warning for warning in result.warnings)
    # Half a sentence may be true only with its other half.
    return finished_part(f"{result.answer} ") if is_cut else str(result.answer)


def _punctuated(texts: list[str]) -> list[str]:
    """A yes or no is a claim of its own, and comes bare. "No, party A may assign" must not lose its comma."""
    if texts[1:] and texts[0].lower() in ("yes", "no"):
        return [texts[0] + ("," if texts[1][0].islower() else "."), *texts[1:]]
    return texts


def _cited(index: Index, evidence: Evidence, claim: Claim) -> list[Passage]:
    spans = [span for excerpt in claim.evidence for span in evidence.locate(excerpt.start, excerpt.end)]
    return [replace(index.excerpt(*span), score=span[0].score) for span in spans]
