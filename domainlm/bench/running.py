"""`bench`: whether one model, strategy or index is really better than another."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from domainlm import artifacts, settings
from domainlm.bench import cautions, reporting, results, tables
from domainlm.bench.attempts import attempt_all
from domainlm.bench.downloads import Downloads
from domainlm.bench.exams import Exam, load_exam
from domainlm.bench.lineup import Lineup
from domainlm.bench.results import Benchmark
from domainlm.bench.sitting import obstacle
from domainlm.bench.sources import subsets_of
from domainlm.bench.specs import Member, Shots
from domainlm.bench.strategies import own_shots, takes_examples
from domainlm.bench.suites import Job, find_jobs
from domainlm.errors import Failure, InputError
from domainlm.models.options import split_overrides
from domainlm.progress import log
from domainlm.readers import find_files
from domainlm.types import Model

KIND = "benchmark"
Names = str | Path | Iterable[str | Path]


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
    lineup = Lineup(models, _listed(strategies), _listed(indexes), options, base_4bit)
    exams, skipped = _load(jobs, keys, lineup)
    if wanted.data and not any(exam.origin.startswith(wanted.data) for exam in exams):
        log.warning(f"{data}: holds none of these tasks, so it is not used. Each is sought in a folder of its name.")
    if lineup.indexes and not any(contender.index for exam in exams for contender in lineup.at(exam)):
        raise InputError(f"{lineup.indexes[0]}: only the tasks retrieval and grounding use an index. Leave it out.")
    with ExitStack() as stack:
        artifact = out and stack.enter_context(artifacts.claim(Path(out).expanduser(), KIND, reporting.OUTPUTS))
        if artifact:
            identity = {"tasks": [exam.fingerprint() for exam in exams], **lineup.identity()}
            if earlier := artifact.begin(wanted.model_dump() | {"overrides": overrides}, identity, overwrite):
                log.info(f"{out} holds this benchmark already. Add --overwrite to run it again.")
                return replace(TypeAdapter(Benchmark).validate_python(earlier), out=str(artifact.folder))
        found, failure = _compare(exams, lineup, skipped, Path(tasks).stem, artifact.folder if artifact else None)
        if failure:
            log.warning(f"Some requests were not served ({failure}). The same command again asks only for those.")
            return found
        if artifact:
            artifact.finish(asdict(found))
    for model in lineup.models:
        model.forget()
    return found


def _listed(names: Names) -> list[str]:
    return [str(names)] if isinstance(names, str | Path) else [str(name) for name in names]


def _load(jobs: Sequence[Job], overridden: Mapping[str, Any], lineup: Lineup) -> tuple[list[Exam], dict[str, str]]:
    """The tasks that can be run, and why each of the others cannot."""
    exams, skipped, downloads = dict[str, Exam](), dict[str, str](), Downloads()
    more_examples = any(own_shots(one) and takes_examples(one) for one in lineup.known.values())
    for job in jobs:
        try:
            subsets = subsets_of(job)
        except InputError as error:
            subsets, skipped[job.name] = [], str(error)
        for subset in subsets:
            try:
                exam = load_exam(job, subset, downloads, overridden, more_examples)
                _check(exam, lineup)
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


def _check(exam: Exam, lineup: Lineup) -> None:
    obstacles = [obstacle(contender, exam, lineup.known) for contender in lineup.at(exam)]
    if not obstacles:
        needed = "an index. Add --index DIR" if exam.task.kind == "retrieval" else "a model. Add --model MODEL"
        raise InputError(f"{exam.name} needs {needed}.")
    if all(obstacles):
        raise InputError(f"{exam.name} cannot be run, as {obstacles[0]}. Choose another task, model or strategy.")


def _compare(
    exams: Sequence[Exam], lineup: Lineup, skipped: dict[str, str], name: str, out: Path | None
) -> tuple[Benchmark, str | None]:
    """The benchmark, and why a request was not served, if any was not."""
    attempts, notes = attempt_all(exams, lineup)
    every = [attempt for alike in attempts for attempt in alike]
    failure = next((f"{one.contender.model_name}: {one.failure}" for one in every if one.failure), None)
    if not any(attempt.sheet for attempt in every):
        raise Failure(f"No request was served ({failure}). Check the server, and run the same command again.")
    pairs = [pair for alike in attempts for pair in results.pairs(alike)]
    found = Benchmark(
        [results.result_of(attempt) for attempt in every],
        results.judge(pairs),
        [results.summarise(exam) for exam in exams],
        skipped,
        [*notes, *cautions.on_precision(lineup.models), *cautions.on_tasks(attempts)],
        str(out) if out else None,
    )
    if out:
        reporting.write(out, name, found, attempts, pairs)
    return found, failure
