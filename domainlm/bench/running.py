"""`bench`: whether one model, strategy or index is really better than another."""

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from domainlm import artifacts, files, settings
from domainlm.bench import cautions, reporting, results, tables
from domainlm.bench.contenders import DIRECT, Candidate, Contender, contenders
from domainlm.bench.downloads import Downloads
from domainlm.bench.exams import Exam, load_exam
from domainlm.bench.overlap import seen_in
from domainlm.bench.results import Attempt, Benchmark
from domainlm.bench.sitting import obstacle, sit
from domainlm.bench.sources import subsets_of
from domainlm.bench.specs import Member, Shots
from domainlm.bench.strategies import own_shots, takes_examples
from domainlm.bench.suites import Job, find_jobs
from domainlm.errors import InputError
from domainlm.models.journal import Journal
from domainlm.models.options import split_overrides
from domainlm.progress import log
from domainlm.prompting.strategy import Strategy, load_strategy
from domainlm.readers import find_files
from domainlm.types import Model

KIND = "benchmark"
Names = str | Path | Iterable[str | Path]


@dataclass
class _Field:
    """Everything that is compared."""

    models: list[Candidate]
    strategies: list[str]
    indexes: list[str]
    known: dict[str, Strategy] = field(init=False)

    def __post_init__(self) -> None:
        self.known = {name: load_strategy(name) for name in self.strategies if name != DIRECT}

    def at(self, exam: Exam) -> list[Contender]:
        return contenders(exam, self.models, self.strategies, self.indexes)

    def identity(self) -> dict[str, Any]:
        return {
            "models": [(model.name, model.fingerprint()) for model in self.models],
            "strategies": files.fingerprint(self.strategies, [one.model_dump() for one in self.known.values()]),
            "indexes": files.fingerprint([(name, artifacts.read_manifest(Path(name))) for name in self.indexes]),
        }


def benchmark(
    tasks: str | Path,
    *models: str | Path | Model,
    data: str | Path | None = None,
    subsets: Names = (),
    strategies: Names = (),
    indexes: Names = (),
    shots: Shots | None = None,
    limit: int | None = None,
    base_4bit: bool = False,
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Benchmark:
    """Run a task, a suite or a table of questions, and compare each later model with the first.

    `base_4bit` adds the base of each 4-bit run, in 4 bits. `overrides` sets keys of every task, or fields of
    `ModelOptions`. Without `out`, only the cache is written.
    """
    keys, options = split_overrides(overrides)
    given = {"task": str(tasks), "data": data, "subset": _listed(subsets), "shots": shots, "limit": limit}
    wanted = settings.load(Member, None, {key: value for key, value in given.items() if value is not None})
    if wanted.data and "://" not in wanted.data:
        find_files(wanted.data)
    jobs = find_jobs(wanted, keys)
    compared = _field(models, _listed(strategies) or [DIRECT], _listed(indexes), options, base_4bit)
    exams, skipped = _load(jobs, keys, compared)
    if wanted.data and not any(exam.origin.startswith(wanted.data) for exam in exams):
        log.warning(f"{data}: holds none of these tasks, so it is not used. Each is sought in a folder of its name.")
    if compared.indexes and not any(contender.index for exam in exams for contender in compared.at(exam)):
        raise InputError(f"{compared.indexes[0]}: only the tasks retrieval and grounding use an index. Leave it out.")
    with ExitStack() as stack:
        artifact = out and stack.enter_context(artifacts.claim(Path(out).expanduser(), KIND, reporting.OUTPUTS))
        if artifact:
            content = [
                (exam.name, exam.role, exam.task.model_dump(exclude={"data"}), exam.shots, exam.items, exam.pool)
                for exam in exams
            ]
            identity = {"tasks": files.fingerprint(content), **compared.identity()}
            if earlier := artifact.begin(wanted.model_dump() | {"overrides": overrides}, identity, overwrite):
                log.info(f"{out} holds this benchmark already.")
                return replace(TypeAdapter(Benchmark).validate_python(earlier), out=str(artifact.folder))
        attempts, notes = _attempt(exams, compared)
        pairs = [pair for alike in attempts for pair in results.pairs(alike)]
        found = Benchmark(
            [results.result_of(attempt) for alike in attempts for attempt in alike],
            results.judge(pairs),
            [results.summarise(exam) for exam in exams],
            skipped,
            [*notes, *cautions.on_precision(compared.models), *(n for one in attempts for n in cautions.on_task(one))],
            str(artifact.folder) if artifact else None,
        )
        if artifact:
            reporting.write(artifact.folder, Path(tasks).stem, found, attempts, pairs)
        if not all(attempt.is_whole for alike in attempts for attempt in alike):
            log.warning("Some requests were not served, and count as wrong. The same command asks only for those.")
            return found
        if artifact:
            artifact.finish(asdict(found))
    for model in compared.models:
        model.forget()
    return found


def _listed(names: Names) -> list[str]:
    return [str(names)] if isinstance(names, str | Path) else [str(name) for name in names]


def _field(
    models: Sequence[str | Path | Model],
    strategies: list[str],
    indexes: list[str],
    options: dict[str, Any],
    match: bool,
) -> _Field:
    def is_index(name: object) -> bool:
        manifest = artifacts.read_manifest(Path(name).expanduser()) if isinstance(name, str | Path) else None
        return bool(manifest and manifest["kind"] == "index")

    for name in indexes:
        if not is_index(name):
            raise InputError(f"{name}: not an index. Give a folder that 'domainlm index' wrote.")
    candidates = [Candidate(model, options) for model in models if not is_index(model)]
    if match:
        bases = dict.fromkeys(
            one.source.base for one in candidates if one.source and one.source.adapter and one.four_bit
        )
        if not bases:
            raise InputError("--base-4bit is for a run in 4 bits, and there is none. Leave it out.")
        candidates += [Candidate(base, options | {"four_bit": True}, f"{base} (4-bit)") for base in bases]
    return _Field(candidates, strategies, [*(str(model) for model in models if is_index(model)), *indexes])


def _load(jobs: Sequence[Job], overridden: Mapping[str, Any], compared: _Field) -> tuple[list[Exam], dict[str, str]]:
    """The tasks that can be run, and why each of the others cannot."""
    exams, skipped, downloads = dict[str, Exam](), dict[str, str](), Downloads()
    more_examples = any(own_shots(one) and takes_examples(one) for one in compared.known.values())
    for job in jobs:
        try:
            subsets = subsets_of(job)
        except InputError as error:
            subsets, skipped[job.name] = [], str(error)
        for subset in subsets:
            try:
                exam = load_exam(job, subset, downloads, overridden, more_examples)
                _check(exam, compared)
            except InputError as error:
                skipped["/".join(filter(None, [job.name, subset]))] = str(error)
            else:
                name = f"{exam.name} #{len(exams) + 1}" if exam.name in exams else exam.name
                exams[name] = replace(exam, name=name)
    if not exams:
        raise InputError(next(iter(skipped.values())))
    for names, cause in tables.gaps(skipped):
        log.warning(f"Skipped {names}: {cause}")
    return list(exams.values()), skipped


def _check(exam: Exam, compared: _Field) -> None:
    obstacles = [obstacle(contender, exam, compared.known) for contender in compared.at(exam)]
    if not obstacles:
        needed = "an index. Add --index DIR" if exam.task.kind == "retrieval" else "a model. Add --model MODEL"
        raise InputError(f"{exam.name} needs {needed}.")
    if all(obstacles):
        raise InputError(f"{exam.name} cannot be run, as {obstacles[0]}. Choose another task, model or strategy.")


def _attempt(exams: Sequence[Exam], compared: _Field) -> tuple[list[list[Attempt]], list[str]]:
    """For each task, each contender's attempt; and any notes. A model does all its tasks before the next is loaded."""
    attempts = [[Attempt(exam, contender) for contender in compared.at(exam)] for exam in exams]
    notes = []
    for model in [*compared.models, None]:
        try:
            seen = _seen(model.run, exams) if model and model.run else {}
        except InputError as error:
            seen = {}
            notes.append(f"The test items were not checked against the training text. {error}")
        for alike in attempts:
            for place, attempt in enumerate(alike):
                if attempt.contender.model is model:
                    alike[place] = replace(_answer(attempt, compared.known), seen=seen.get(attempt.exam.name))
        if model:
            model.unload()
    return attempts, notes


def _answer(attempt: Attempt, known: Mapping[str, Strategy]) -> Attempt:
    exam, contender, model = attempt.exam, attempt.contender, attempt.contender.model
    if error := obstacle(contender, exam, known):
        return replace(attempt, error=error)
    journal = model.journal(exam) if model else Journal(None)
    if model:
        model.requests, model.loading_seconds = 0, 0.0
    started = time.perf_counter()
    sheet = sit(contender, model and journal.around(model), exam, known)
    seconds = time.perf_counter() - started - (model.loading_seconds if model else 0)
    cached = bool(model and not model.requests)
    took = "from the cache" if cached else f"in {seconds:.1f} s"
    log.info(f"{exam.name}, {contender.name}: {len(exam.items):,} items {took}.")
    return replace(attempt, sheet=sheet, seconds=seconds, cached=cached, is_whole=journal.is_whole)


def _seen(run: Path, exams: Sequence[Exam]) -> dict[str, list[bool]]:
    """By task, whether each item is in the run's training text."""
    from domainlm.adaptation.provenance import trained_text

    flags = iter(seen_in(trained_text(run), [item for exam in exams for item in exam.items]))
    return {exam.name: [next(flags) for _ in exam.items] for exam in exams}
