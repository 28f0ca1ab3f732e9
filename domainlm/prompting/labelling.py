"""One model's view of each text's label: by scoring the labels where it can, and otherwise by asking for JSON."""

import json
import random
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from domainlm.errors import Failure
from domainlm.models.providers import is_self_hosted
from domainlm.prompting.answers import UnreadableReply, read_field, visible
from domainlm.prompting.first_tokens import score_by_first_token
from domainlm.prompting.prior import BLANKS, Prior, corrected, leaning
from domainlm.prompting.tasks import dropped, fit, run_tasks
from domainlm.types import Message, Model, Options, Reply, Request, Scores

MAX_ATTEMPTS = 3
REPLY_TOKENS = 1024  # JSON takes a few. The rest is for models that reason first.
BRIEF_TOKENS = 32  # With the longest label, enough for the JSON alone.
ECHOED_CHARACTERS = 300

_JSON_OPENING = '{"label": "'

Scorer = Callable[[Sequence[Options], Callable[[int, Scores], object] | None], list[Scores]]


class Example(NamedTuple):
    text: str
    label: str


class Item(NamedTuple):
    text: str
    examples: Sequence[Example] = ()


@dataclass(frozen=True)
class Ballot:
    probabilities: dict[str, float]
    """Empty if no reply was valid."""
    attempts: int = 1
    warnings: Sequence[str] = ()
    error: Failure | None = None


@dataclass(frozen=True)
class Question:
    labels: Sequence[str]
    instruction: str | None = None
    run: int = 0
    """Each run shows the labels and examples in another order, which a sound judgement would ignore."""
    temperature: float = 0.0

    def messages(self, text: str, examples: Sequence[Example]) -> list[Message]:
        turn = self.run % len(self.labels)
        labels = [*self.labels[turn:], *self.labels[:turn]]
        # Shown labels that take turns, a small model goes on with the pattern and ignores the text.
        shown = random.Random(self.run).sample(examples, len(examples))
        opening = (
            f"{self.instruction or 'Classify the text.'}\nAnswer with one of these labels: {', '.join(labels)}.\n"
            f'Reply with only JSON: {{"label": "..."}}\n\n'
        )
        messages = []
        for example in shown:
            messages += [
                Message("user", f"Text: {example.text}"),
                Message("assistant", _JSON_OPENING + _closing(example.label)),
            ]
        first, *rest = *messages, Message("user", f"Text: {text}")
        return [replace(first, content=opening + first.content), *rest]

    def options(self, text: str, examples: Sequence[Example]) -> Options:
        # Closing the JSON keeps a label from taking the probability of a longer one that starts with it. The brace
        # is needed too: it makes one token with the quotation mark, which alone would be most unlikely.
        prompt = [*self.messages(text, examples), Message("assistant", _JSON_OPENING)]
        return Options(prompt, [_closing(label) for label in self.labels])


def score_labels(score: Scorer, question: Question, items: Sequence[Item], prior: Prior = "blank") -> list[Ballot]:
    shown = [list(item.examples) for item in items]
    tasks: list[Generator[Options, Scores, Scores]] = [
        fit(partial(question.options, item.text), examples) for item, examples in zip(items, shown, strict=True)
    ]
    outcomes = run_tasks(score, tasks, "Scoring labels")
    scored = {n: outcome for n, outcome in enumerate(outcomes) if isinstance(outcome, Scores)}
    # The examples sway the prior, so each set of them has its own.
    frames = dict.fromkeys(tuple(shown[n]) for n in scored)
    if prior == "blank":
        blanks = iter(score([question.options(blank, frame) for frame in frames for blank in BLANKS], None))
        priors = {frame: leaning([next(blanks) for _ in BLANKS]) for frame in frames}
    else:
        priors = dict.fromkeys(frames, leaning(list(scored.values()) if prior == "rows" else []))

    def ballot(n: int, scores: Scores) -> Ballot:
        probabilities = dict(zip(question.labels, corrected(scores, priors[tuple(shown[n])]), strict=True))
        return Ballot(probabilities, warnings=list(dropped(len(items[n].examples), len(shown[n]))))

    return [Ballot({}, error=o) if isinstance(o, Failure) else ballot(n, o) for n, o in enumerate(outcomes)]


def _is_aimless(reply: Reply, is_own: bool) -> bool:
    """A base model says nothing, or goes on and on, and would fill a later attempt to the limit.

    A model that reasons needs that room, and its server may hide the reasoning.
    """
    answer = visible(reply.text)
    if reply.finish == "length":
        return bool(answer)
    is_plain = is_own and answer == reply.text.strip()
    return is_plain and (len(answer) > ECHOED_CHARACTERS if answer else reply.tokens < BRIEF_TOKENS)


def ask_labels(model: Model, question: Question, items: Sequence[Item], prior: Prior = "blank") -> list[Ballot]:
    """A small model on the user's own server may never write JSON. Its labels are then scored, if the server allows."""
    by_name = {label.casefold(): label for label in question.labels}
    settings = Request("", REPLY_TOKENS, question.temperature, stop=("\nText:",), seed=question.run)
    longest = max(len(label.encode()) for label in question.labels)
    brief = replace(settings, max_tokens=min(BRIEF_TOKENS + longest, REPLY_TOKENS))
    is_own, scorable = is_self_hosted(model.name), list[int]()

    def task(number: int, item: Item) -> Generator[Request, Reply, Ballot]:
        shown, corrections, how = list(item.examples), list[Message](), settings

        def request(how: Request, fewer: Sequence[Example]) -> Request:
            return replace(how, prompt=[*question.messages(item.text, fewer), *corrections])

        for attempt in range(1, MAX_ATTEMPTS + 1):
            ask = partial(request, replace(how, top_tokens=int(is_own)) if attempt == MAX_ATTEMPTS else how)
            reply = yield from fit(ask, shown)
            try:
                given = read_field(reply.text, "label")
                if not (label := by_name.get(given.strip().casefold())):
                    raise UnreadableReply(f"gives '{given:.60}', which is not one of the labels")
            except UnreadableReply as error:
                fault = str(error)
                advice = f'Reply with only JSON: {{"label": "..."}}, with one of: {", ".join(question.labels)}.'
                said = reply.text.strip() or "(no reply)"  # Some providers refuse an empty message.
                if _is_aimless(reply, is_own):
                    said, how = said[:ECHOED_CHARACTERS], brief
                corrections.append(Message("assistant", said))
                corrections.append(Message("user", f"That is invalid: {fault}. {advice}"))
            else:
                probabilities = {name: float(name == label) for name in question.labels}
                return Ballot(probabilities, attempt, list(dropped(len(item.examples), len(shown))))
        if reply.picks:
            scorable.append(number)
        return Ballot(
            {}, MAX_ATTEMPTS, error=Failure(f"no valid label in {MAX_ATTEMPTS} attempts; in the last, {fault}")
        )

    outcomes = run_tasks(model.generate, [task(*pair) for pair in enumerate(items)], "Asking for labels")
    ballots = [Ballot({}, error=outcome) if isinstance(outcome, Failure) else outcome for outcome in outcomes]
    if scorable:
        scored = score_labels(partial(score_by_first_token, model), question, [items[n] for n in scorable], prior)
        for number, ballot in zip(scorable, scored, strict=True):
            if not ballot.error:
                warnings = [*ballot.warnings, "no reply was valid, so the labels were scored by their first tokens"]
                ballots[number] = replace(ballot, attempts=MAX_ATTEMPTS, warnings=warnings)
    return ballots


def _closing(label: str) -> str:
    return json.dumps(label, ensure_ascii=False)[1:] + "}"
