"""One reply in the making: logits in, text out."""

import random
from collections.abc import Collection
from typing import Literal

import torch
from torch import Tensor

from domainlm.errors import Failure
from domainlm.models.chat import ChatFormat
from domainlm.models.stops import StopStrings
from domainlm.types import Pick, Reply, Request, Token

_TOKENS_PER_CHARACTER = 4  # At most: UTF-8 takes up to four bytes, and a token holds at least one.


def sample(logits: Tensor, temperature: float, top_p: float, draw: float) -> int:
    """The token on which a uniform `draw` from [0, 1) falls."""
    if temperature == 0:
        return int(logits.argmax())
    logits = logits.double()
    probabilities = ((logits - logits.max()) / temperature).softmax(-1)
    if top_p < 1:
        # The tokens below this bound hold less than 1 - top_p between them, so they need no sorting.
        likely = probabilities[probabilities >= (1 - top_p) / len(probabilities)].sort(descending=True).values
        least = likely[likely.cumsum(0) - likely < top_p][-1]
        probabilities = probabilities * (probabilities >= least)
    cumulative = probabilities.cumsum(0)
    return int(torch.searchsorted(cumulative, draw * cumulative[-1], right=True))


class Draft:
    def __init__(self, request: Request, chat: ChatFormat, end_tokens: Collection[int]) -> None:
        self.request, self.chat, self.end_tokens = request, chat, end_tokens
        [self.tokens] = chat.encode(request.prompt, spare=1)
        self.pieces: list[Reply] = []
        self.is_abandoned = False
        """Any thread may set this once nobody wants the reply. It then ends at its next token."""
        self.longest = min(len(self.tokens) + request.max_tokens, chat.context or 2**62)
        # Its own generator makes the reply independent of the batch; the prompt keeps equal seeds from rhyming.
        self._random = random.Random(str((request.seed, self.tokens)))
        self._stops = StopStrings([*request.stop, *chat.turn_ends(request.prompt)])
        self._decoded = self._given = len(self.tokens)

    @property
    def done(self) -> bool:
        return bool(self.pieces and self.pieces[-1].finish)

    def advance(self, logits: Tensor) -> None:
        """Take the next token, given its logits [vocabulary]."""
        logits = logits.float()
        if not logits.max().isfinite():
            raise Failure("The model gave logits that are not numbers. Try --set precision=float32.")
        token = sample(logits, self.request.temperature, self.request.top_p, self._random.random())
        ended = token in self.end_tokens or self.is_abandoned
        if not ended:
            self.tokens.append(token)
        last = ended or len(self.tokens) == self.longest
        text = self._stops.feed(self._new_text(last), last)
        finish: Literal["stop", "length", "context"] | None = None
        if ended or self._stops.stopped:
            finish = "stop"
        elif last:
            finish = "length" if len(self.pieces) + 1 == self.request.max_tokens else "context"
        picks = (self._pick(logits, token),) if self.request.top_tokens else ()
        self.pieces.append(Reply(text, 1, finish, picks=picks, prompt_tokens=self._given))

    def _new_text(self, last: bool) -> str:
        # A token's text depends on those before it: it may finish their character, or lose its space without them.
        start = max(0, self._decoded - _TOKENS_PER_CHARACTER)
        before, after = self.chat.decode(self.tokens[start : self._decoded]), self.chat.decode(self.tokens[start:])
        if after.endswith("\ufffd") and not last:
            return ""
        new, self._decoded = self.tokens[self._decoded :], len(self.tokens)
        return after[len(before) :] if after.startswith(before) else self.chat.decode(new)

    def _pick(self, logits: Tensor, token: int) -> Pick:
        probabilities = logits.softmax(-1)
        tokens = [token, *probabilities.topk(self.request.top_tokens).indices.tolist()]
        taken, *top = (Token(self.chat.decode([n], special=True), float(probabilities[n])) for n in tokens)
        return Pick(taken, tuple(top))
