"""One model for many threads, as in a server. A local model writes all their replies in one running batch."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from copy import copy
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Semaphore
from typing import TYPE_CHECKING, Any, Protocol, Self, runtime_checkable

from domainlm.models.opening import load_model
from domainlm.models.options import ModelOptions
from domainlm.models.ordering import in_order
from domainlm.types import Model, Options, Reply, Request, Scores

if TYPE_CHECKING:
    from domainlm.models.batched_engine import BatchedEngine
    from domainlm.models.plain_engine import PlainEngine
    from domainlm.models.sampling import Draft

TICK = 0.05  # Seconds between two calls of a watcher while its thread waits.

Watcher = Callable[[Reply], object]
Mailbox = SimpleQueue["tuple[Draft, Reply] | BaseException"]


@runtime_checkable
class Drafting(Protocol):
    """What tells a `LocalModel`, without the import of torch."""

    engine: "BatchedEngine | PlainEngine"

    def draft(self, requests: Sequence[Request]) -> tuple[dict["Draft", int], dict[int, Reply]]: ...


class SharedModel:
    """A `Model` that threads may call at once. One that is not local gets `concurrency` calls at a time."""

    def __init__(self, model: str | Path | Model, **options: Any) -> None:
        self._model = load_model(model, **options)
        self.name, self.can_score = self._model.name, self._model.can_score
        self._batch = RunningBatch(self._model) if isinstance(self._model, Drafting) else None
        self._turns = Semaphore(ModelOptions(**options).concurrency)
        self._watch: Watcher = lambda piece: None

    def watched(self, watch: Watcher) -> Self:
        """The same model. `watch` sees each piece, and empty ones during a wait. It ends the work by raising."""
        view = copy(self)
        view._watch = watch
        return view

    def generate(
        self, requests: Sequence[Request], finished: Callable[[int, Reply], object] | None = None
    ) -> list[Reply]:
        if self._batch:
            with closing(self._batch.write(requests, self._watch)) as pieces:
                return in_order(_joined(pieces), finished)
        with self._turn():
            return self._model.generate(requests, finished)

    def stream(self, request: Request) -> Generator[Reply, None, None]:
        if self._batch:
            with closing(self._batch.write([request], self._watch)) as pieces:
                yield from (piece for _, piece in pieces)
            return
        with self._turn():
            for piece in self._model.stream(request):
                self._watch(piece)
                yield piece

    def score(
        self, requests: Sequence[Options], finished: Callable[[int, Scores], object] | None = None
    ) -> list[Scores]:
        with self._turn():
            return self._model.score(requests, finished)

    def fingerprint(self) -> str:
        return self._model.fingerprint()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        while not self._turns.acquire(timeout=TICK):
            self._watch(Reply())
        try:
            self._watch(Reply())
            yield
        finally:
            self._turns.release()


class RunningBatch:
    """An engine on a thread of its own. Requests join it between two steps, and leave when they end or are dropped."""

    def __init__(self, model: Drafting) -> None:
        self._model, self._thread = model, ThreadPoolExecutor(1, "domainlm-model")
        self._arrived: SimpleQueue[dict[Draft, Mailbox]] = SimpleQueue()

    def write(self, requests: Sequence[Request], watch: Watcher) -> Generator[tuple[int, Reply], None, None]:
        """Each piece as it comes, with its request's index."""
        indices, refused = self._model.draft(requests)
        yield from refused.items()
        mailbox = self._submit(list(indices))
        try:
            while indices:
                try:
                    mail = mailbox.get(timeout=TICK)
                except Empty:
                    watch(Reply())
                    continue
                if isinstance(mail, BaseException):
                    raise mail
                draft, piece = mail
                watch(piece)
                yield indices.pop(draft) if piece.finish else indices[draft], piece
        finally:
            for draft in indices:
                draft.is_abandoned = True

    def _submit(self, drafts: Sequence["Draft"]) -> Mailbox:
        mailbox: Mailbox = SimpleQueue()
        self._arrived.put(dict.fromkeys(drafts, mailbox))
        # If a run is under way it takes these drafts, and this one finds nothing to do.
        taken: dict[Draft, Mailbox] = {}
        self._thread.submit(self._run, taken).add_done_callback(partial(_pass_on_failure, taken))
        return mailbox

    def _run(self, taken: dict["Draft", Mailbox]) -> None:
        def arrivals() -> list["Draft"]:
            for over in [draft for draft in taken if draft.done or draft.is_abandoned]:
                del taken[over]
            drafts: list[Draft] = []
            while not self._arrived.empty():
                taken.update(group := self._arrived.get())
                drafts += group
            return drafts

        for draft in self._model.engine.generate([], arrivals):
            if mailbox := taken.get(draft):
                mailbox.put((draft, draft.pieces[-1]))


def _pass_on_failure(taken: dict["Draft", Mailbox], run: Future[None]) -> None:
    """Such as running out of memory. It ends the replies that were under way, and the next run starts afresh."""
    if error := run.exception():
        for mailbox in taken.values():
            mailbox.put(error)


def _joined(pieces: Iterator[tuple[int, Reply]]) -> Iterator[tuple[int, Reply]]:
    written: dict[int, list[Reply]] = {}
    for index, piece in pieces:
        written.setdefault(index, []).append(piece)
        if piece.finish:
            yield index, Reply.join(written.pop(index))
