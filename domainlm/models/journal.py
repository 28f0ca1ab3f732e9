"""A record of the replies that a job has had, so that an interrupted job does not ask for them again."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from domainlm import cache, files
from domainlm.progress import log
from domainlm.types import Model, Options, Reply, Request, Scores

Q = TypeVar("Q")
R = TypeVar("R", Reply, Scores)
_REPLY, _SCORES = TypeAdapter(Reply), TypeAdapter(Scores)


class Journal:
    def __init__(self, folder: Path | None) -> None:
        self.path = folder and folder / "replies.jsonl"
        self.is_whole = True
        self.failure: str | None = None
        """Why the last request that was not served failed, if any did."""
        self.earlier: dict[str, Any] = {}
        """What earlier tries at the job were told, by a fingerprint of the model and the request."""
        for line in self.path.read_bytes().splitlines() if self.path and self.path.exists() else []:
            with suppress(ValueError):
                self.earlier.update(json.loads(line))

    def around(self, model: Model) -> Model:
        return _Journaled(model, self) if self.path else model

    def record(self, key: str, result: Reply | Scores) -> None:
        if isinstance(result, Reply) and result.finish == "failed":
            self.is_whole, self.failure = False, result.error or "no cause was given"
        elif self.path:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self.path.open("a") as file:
                # The line break comes first, so that a line torn by a kill spoils no other.
                file.write("\n" + json.dumps({key: asdict(result)}))


@contextmanager
def journal(rows: Sized, *job: Any) -> Iterator[Journal]:
    """The journal of a job over `rows`. It stays in the cache until every request has been served.

    A single row gets none: it is not worth fingerprinting a model's weights for.
    """
    folder = cache.folder("replies") / files.fingerprint(rows, *job) if len(rows) > 1 else None
    opened = Journal(folder)
    if opened.earlier:
        log.info(f"Resuming, with the {len(opened.earlier):,} replies that this job had already.")
    try:
        yield opened
    except KeyboardInterrupt:
        if folder and folder.exists():
            log.info("The finished rows are kept. The same command goes on from there.")
        raise
    if folder and opened.is_whole:
        shutil.rmtree(folder, ignore_errors=True)
    elif folder:
        log.warning("Some requests were not served. The same command again asks only for those.")


class _Journaled:
    """A model that is asked only for what the journal lacks."""

    def __init__(self, model: Model, journal: Journal) -> None:
        self.name, self.can_score = model.name, model.can_score
        self._model, self._journal, self._fingerprint = model, journal, model.fingerprint()

    def fingerprint(self) -> str:
        return self._fingerprint

    def stream(self, request: Request) -> Iterator[Reply]:
        return self._model.stream(request)

    def generate(
        self, requests: Sequence[Request], finished: Callable[[int, Reply], object] | None = None
    ) -> list[Reply]:
        return self._serve(self._model.generate, _REPLY, requests, finished)

    def score(
        self, requests: Sequence[Options], finished: Callable[[int, Scores], object] | None = None
    ) -> list[Scores]:
        return self._serve(self._model.score, _SCORES, requests, finished)

    def _serve(
        self,
        ask: Callable[[Sequence[Q], Callable[[int, R], object]], object],
        kind: TypeAdapter[R],
        requests: Sequence[Q],
        finished: Callable[[int, R], object] | None,
    ) -> list[R]:
        keys = [files.fingerprint(self._fingerprint, request) for request in requests]
        results: dict[int, R] = {}
        missing: list[int] = []

        def keep(index: int, result: R) -> None:
            results[index] = result
            if finished:
                finished(index, result)

        def record(position: int, result: R) -> None:
            self._journal.record(keys[missing[position]], result)
            keep(missing[position], result)

        for index, key in enumerate(keys):
            if key in self._journal.earlier:
                keep(index, kind.validate_python(self._journal.earlier[key]))
            else:
                missing.append(index)
        if missing:
            ask([requests[index] for index in missing], record)
        return [results[index] for index in range(len(requests))]
