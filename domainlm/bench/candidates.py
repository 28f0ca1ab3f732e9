"""The models that are compared, each with its cached replies."""

import gc
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from domainlm import cache, files
from domainlm.artifacts import read_manifest
from domainlm.bench.exams import Exam
from domainlm.models.journal import Journal
from domainlm.models.opening import check_name, is_hosted, load_model
from domainlm.models.options import ModelOptions
from domainlm.models.providers import is_self_hosted
from domainlm.models.sources import ModelSource, resolve
from domainlm.types import Model, Options, Reply, Request, Scores


class Candidate:
    """A model that is loaded only when the cache lacks one of its replies."""

    def __init__(self, given: str | Path | Model, options: Mapping[str, Any], name: str | None = None) -> None:
        check_name(given)
        self._given, self._options = given, options
        self._model: Model | None = None
        self.source: ModelSource | None = None
        if isinstance(given, str | Path):
            self.name, self.can_score = name or str(given), not is_hosted(given)
            if self.can_score:
                self.source = resolve(str(given), options.get("trust_remote_code", False))
        else:
            self.name, self.can_score = given.name, given.can_score
        self.requests, self.loading_seconds = 0, 0.0

    @property
    def four_bit(self) -> bool:
        wanted = self._options.get("four_bit")
        return bool(self.source and (self.source.four_bit if wanted is None else wanted))

    @property
    def run(self) -> Path | None:
        """The run that was given, as itself or as its `adapter` folder."""
        folder = self.source.adapter.parent if self.source and self.source.adapter else None
        return folder if folder and read_manifest(folder, "run") else None

    def is_quantised_base_of(self, other: "Candidate") -> bool:
        mine, theirs = self.source, other.source
        if not (mine and theirs and self.four_bit and other.four_bit):
            return False
        return mine.base == theirs.base and bool(theirs.adapter) and not mine.adapter

    def fingerprint(self) -> str:
        return self._fingerprint

    @cached_property
    def _fingerprint(self) -> str:
        if not self.source:
            return self._loaded().fingerprint()
        from domainlm.models.hardware import choose_hardware
        from domainlm.models.loading import load_tokenizer

        options = ModelOptions(**self._options)
        dtype = choose_hardware(options.device, options.precision).dtype
        return self.source.fingerprint_as_loaded(load_tokenizer(self.source).chat_template, dtype, self.four_bit)

    def journal(self, exam: Exam) -> Journal:
        return Journal(self._folder() / files.fingerprint(exam.name))

    def forget(self) -> None:
        """Drop the replies of a model behind a URL, since nothing would show that another had taken its place."""
        if is_self_hosted(self.name):
            shutil.rmtree(self._folder(), ignore_errors=True)

    def unload(self) -> None:
        if self.source and self._model:
            self._model = None
            gc.collect()

    def generate(
        self, requests: Sequence[Request], finished: Callable[[int, Reply], object] | None = None
    ) -> list[Reply]:
        self.requests += len(requests)
        return self._loaded().generate(requests, finished)

    def stream(self, request: Request) -> Iterator[Reply]:
        return self._loaded().stream(request)

    def score(
        self, requests: Sequence[Options], finished: Callable[[int, Scores], object] | None = None
    ) -> list[Scores]:
        self.requests += len(requests)
        return self._loaded().score(requests, finished)

    def _folder(self) -> Path:
        return cache.folder("results") / self.fingerprint()

    def _loaded(self) -> Model:
        if self._model is None:
            started = time.perf_counter()
            self._model = load_model(self._given, **self._options)
            self.loading_seconds += time.perf_counter() - started
        return self._model
