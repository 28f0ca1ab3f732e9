"""The bundled reward: answers that `verify` supports, and a refusal where the passages lack the answer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from domainlm.readers import mend
from domainlm.readers.results import Refusal
from domainlm.readers.tables.columns import as_text, plain_name
from domainlm.verification.verifying import Verifier

RIGHT, UNHELPFUL, UNSUPPORTED = 1.0, 0.0, -1.0

_PASSAGES = ("passages", "context", "source")
_TRUTH = dict.fromkeys(["true", "yes", "1", ""], True) | dict.fromkeys(["false", "no", "0"], False)
_TEXT = r"(?:the|these|this|those) (?:given |provided )?(?:passage|excerpt|text|context|document|source)s?"
_NOT = r"(?:do(?:es)?(?: not|n['’]t)|can(?: ?not|['’]t))"
_REFUSAL = re.compile(
    rf"(?:(?:i['’]m |i am )?sorry,? (?:but )?|unfortunately,? )?"
    rf"(?:{_TEXT} {_NOT} (?:say|state|mention|give|contain|provide|specify|answer|tell)"
    rf"|i {_NOT} (?:know|tell|say|answer|find)"
    rf"|(?:that|this|it|the answer) is not (?:\w+ )?in {_TEXT})\b(?P<rest>[^.!?;:\n]*)[.!]?",
    re.IGNORECASE,
)
# A refusal may go on to name what was asked, in these words and the question's. Any other could slip in a claim.
_FILLER = (
    "a an the this that it its any anything about of from in to is was are were whether if what which who when where "
    "why how answer question information enough given provided based on passage passages excerpt excerpts text "
    "context document documents source sources"
)


@dataclass(frozen=True)
class Case:
    passages: str
    question: str
    answerable: bool
    answer: str
    """Words that a right reply must have, if the row gives any."""

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> "Case":
        row = {plain_name(name): "" if value is None else value for name, value in fields.items()}
        passages, question = _passages(row), str(row.get("question", "")).strip()
        if not (passages and question):
            raise Refusal("the verify reward needs a 'question' and its 'passages'")
        if (answerable := _TRUTH.get(str(row.get("answerable", "")).strip().lower())) is None:
            raise Refusal("its 'answerable' should be true or false")
        return cls(passages, question, answerable, str(row.get("answer", "")))


def needs_prompt(row: Mapping[str, Any]) -> bool:
    return bool(row.get("question") and _passages(row)) and not (row.get("prompt") or row.get("messages"))


def prompt(row: Mapping[str, Any]) -> str:
    return (
        f"Passages:\n{_passages(row)}\n\nQuestion: {str(row['question']).strip()}\n\n"
        "Answer in one sentence, from the passages alone. If they lack the answer, reply: The passages do not say."
    )


def rewards(cases: Sequence[Case], replies: Sequence[str], verifier: Verifier) -> list[float]:
    pairs = list(zip(cases, (reply.strip() for reply in replies), strict=True))
    claims = [(case, reply) for case, reply in dict.fromkeys(pairs) if reply and not is_refusal(reply, case.question)]
    verdicts = verifier.check_many((case.passages, reply, case.question) for case, reply in claims)
    supported = {claim for claim, verdict in zip(claims, verdicts, strict=True) if verdict.supported}

    def reward(case: Case, reply: str) -> float:
        if is_refusal(reply, case.question):
            return UNHELPFUL if case.answerable else RIGHT
        if (case, reply) not in supported:
            return UNSUPPORTED
        has_answer = set(_words(case.answer)) <= set(_words(reply))
        return RIGHT if case.answerable and has_answer else UNHELPFUL

    return [reward(*pair) for pair in pairs]


def is_refusal(reply: str, question: str) -> bool:
    found = _REFUSAL.fullmatch(reply)
    return bool(found and set(_words(found["rest"])) <= set(_words(f"{_FILLER} {question}")))


def _passages(row: Mapping[str, Any]) -> str:
    return next((mend(text).strip() for name in _PASSAGES if (text := as_text(row.get(name)))), "")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+(?:[.,]\d+)*", text.lower())
