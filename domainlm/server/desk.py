"""The index and the model, shared by all clients."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Annotated, Any, Literal, TypedDict, TypeVar

from fastapi import Depends, HTTPException, Request

from domainlm import assets
from domainlm.assistant.asking import quoted_answer
from domainlm.assistant.writing import STRATEGY, Writer, answering_strategy
from domainlm.errors import Failure, InputError, suggest
from domainlm.models.options import split_overrides
from domainlm.models.sharing import SharedModel
from domainlm.passages import Answer, Passage
from domainlm.progress import log
from domainlm.prompting.strategy import Strategy
from domainlm.retrieval.index import Index
from domainlm.server.jobs import Job
from domainlm.types import Model, Reply
from domainlm.verification.verdicts import Verdict
from domainlm.verification.verifying import Verifier

T = TypeVar("T")


class Progress(TypedDict):
    stage: Literal["searching", "writing", "checking"]
    tokens: int


class Desk:
    def __init__(
        self,
        index: str | Path | Index | None,
        model: str | Path | Model | None,
        strategy: str | Path | None,
        overrides: Mapping[str, Any] | None,
        verifier: Verifier | None,
    ) -> None:
        keys, options = split_overrides(overrides)
        if index is None and model is None:
            raise InputError("There is nothing to serve. Give an INDEX, a --model, or both.")
        if (strategy or overrides) and model is None:
            raise InputError("--strategy and --set are about a model, and there is none. Add --model.")
        if (strategy or keys) and index is None:
            raise InputError("A strategy and its keys are for answering from an index, and there is none. Add INDEX.")
        self._index = Index(index) if isinstance(index, str | Path) else index
        self.has_index = index is not None
        self.strategies = _strategies(strategy or STRATEGY, keys) if model and index else {}
        """The default comes first."""
        self.model = SharedModel(model, **options) if model else None
        self._verifier, self._reloading, self._complaint = verifier or Verifier(), Lock(), ""
        # The small models all run here, in turn: torch keeps a team of threads and a cache for each calling thread.
        self._thread = ThreadPoolExecutor(1, "domainlm-search")
        if self._index:
            self._thread.submit(quoted_answer, self._index, "Is the embedder loaded?", (), None).result()

    def index(self) -> Index:
        """The newest whole index. While its folder is being rebuilt from nothing, that is the one from before."""
        if self._index is None:
            raise HTTPException(404, "This server has no index. Start it as 'domainlm serve INDEX'.")
        with self._reloading:
            try:
                self._index, self._complaint = self._index.latest(), ""
            except InputError as error:
                if str(error) != self._complaint:
                    log.warning(f"{error} Until then, the earlier index is served.")
                self._complaint = str(error)
            return self._index

    def search(
        self, job: Job, question: str, top: int, documents: Sequence[str], where: Mapping[str, str]
    ) -> list[Passage]:
        return self._in_turn(job, partial(self.index().search, question, top, documents=documents, where=where))

    def ask(
        self,
        job: Job,
        question: str,
        documents: Sequence[str] = (),
        where: Mapping[str, str] | None = None,
        strategy: str | None = None,
        quote_only: bool = False,
        tell: Callable[[Progress], object] = lambda progress: None,
    ) -> Answer:
        index, chosen, tokens = self.index(), self._strategy(strategy), 0

        def watch(piece: Reply) -> None:
            nonlocal tokens
            job.check()
            if piece.tokens:
                tell({"stage": "writing", "tokens": (tokens := tokens + piece.tokens)})

        def check(*case: str) -> Verdict:
            tell({"stage": "checking", "tokens": tokens})
            return self._in_turn(job, partial(self._verifier.check, *case))

        tell({"stage": "searching", "tokens": 0})
        quoted = self._in_turn(job, partial(quoted_answer, index, question, documents, where))
        if quote_only or quoted.status != "quoted" or not (self.model and chosen):
            return quoted
        tell({"stage": "writing", "tokens": 0})
        with blaming_the_model():
            return Writer(self.model.watched(watch), None, check).write(index, [quoted], chosen)[0]

    def _strategy(self, name: str | None) -> Strategy | None:
        """A client picks among those loaded at the start, so its words never become a path."""
        if not name:
            return next(iter(self.strategies.values()), None)
        if not self.strategies:
            raise InputError("A strategy says how a model reasons, and this server has none.")
        if name.lower() not in self.strategies:
            raise InputError(f"Unknown strategy '{name}'. {suggest(name, self.strategies)}")
        return self.strategies[name.lower()]

    def _in_turn(self, job: Job, work: Callable[[], T]) -> T:
        def unless_left() -> T:
            job.check()
            return work()

        return self._thread.submit(unless_left).result()


@contextmanager
def blaming_the_model() -> Iterator[None]:
    """A refused key is wrong input to a command, but no fault of a client's."""
    try:
        yield
    except Failure as error:
        raise HTTPException(502, str(error)) from error


def _strategies(default: str | Path, keys: Mapping[str, Any]) -> dict[str, Strategy]:
    found = {Path(default).stem.lower(): answering_strategy(default, keys)}
    for name in assets.bundled("prompts"):
        with suppress(InputError):  # It is for another job, such as a clinical note.
            found.setdefault(name, answering_strategy(name, keys))
    return found


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]
