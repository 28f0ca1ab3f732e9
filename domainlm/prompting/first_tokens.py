"""Scores from a server that gives probabilities only for what it writes: those of a reply's first token."""

import math
from collections.abc import Callable, Sequence

from domainlm.models.ordering import in_order
from domainlm.types import Model, Options, Reply, Request, Scores

TOP_TOKENS = 20  # The most that the OpenAI protocol allows.


def score_by_first_token(
    model: Model, requests: Sequence[Options], finished: Callable[[int, Scores], object] | None = None
) -> list[Scores]:
    replies = model.generate([Request(one.prompt, 1, top_tokens=TOP_TOKENS, prefill=True) for one in requests])
    scores = [_scores(one.continuations, reply) for one, reply in zip(requests, replies, strict=True)]
    return in_order(enumerate(scores), finished)


def _scores(continuations: Sequence[str], reply: Reply) -> Scores:
    top = [token for pick in reply.picks[:1] for token in pick.top if token.text and token.probability]
    masses = [0.0] * len(continuations)
    for token in top:
        begun = [n for n, text in enumerate(continuations) if text.casefold().startswith(token.text.casefold())]
        if len(begun) == 1:
            masses[begun[0]] += token.probability
        elif begun and not any(masses):
            return Scores(error="the likeliest token begins several labels")
    if not any(masses):
        return Scores(error="no likely token begins a label")
    # A label that is not among the likeliest tokens is less likely than the last of them.
    return Scores([math.log(mass or top[-1].probability / 2) for mass in masses])
