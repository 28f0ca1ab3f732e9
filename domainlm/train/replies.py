"""Replies from the model in training, written by the engines that will later serve it."""

from collections.abc import Sequence
from dataclasses import dataclass

from domainlm.models import cached_attention
from domainlm.models.batched_engine import BatchedEngine
from domainlm.models.plain_engine import PlainEngine
from domainlm.models.sampling import Draft
from domainlm.progress import progress
from domainlm.train.conversations import Talk, piece
from domainlm.train.learner import Learner
from domainlm.train.packing import Piece
from domainlm.types import Reply, Request


@dataclass(frozen=True)
class Written:
    text: str
    ended: bool
    """Whether the model stopped by itself."""
    piece: Piece
    """The prompt and the reply, with loss on the very tokens that were drawn."""


@dataclass(frozen=True)
class Writer:
    learner: Learner
    talk: Talk
    memory: int
    """The bytes that keys and values may take."""

    def write(self, requests: Sequence[Request], label: str | None = None) -> list[Written]:
        """Every process calls this at the same time, each with requests of its own."""
        drafts = [Draft(request, self.talk.chat, [self.talk.stop]) for request in requests]
        starts = [len(draft.tokens) for draft in drafts]
        with self.learner.generating() as model, progress(label, len(drafts)) as advance:
            engine = BatchedEngine(model, self.memory) if cached_attention.supports(model) else PlainEngine(model)
            for draft in engine.generate(drafts):
                advance(draft.done)
        return list(map(self._written, drafts, starts))

    def _written(self, draft: Draft, start: int) -> Written:
        reply = Reply.join(draft.pieces)
        ended = reply.finish == "stop"
        tokens = draft.tokens + [self.talk.stop] * ended
        return Written(reply.text, ended, piece(tokens, range(start, len(tokens))))
