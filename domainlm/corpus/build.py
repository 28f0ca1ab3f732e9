"""Building a corpus in a folder of the user's choice, or in the cache."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from domainlm import artifacts, cache, files
from domainlm.corpus import pipeline, rules
from domainlm.corpus.cleaning import BATCH_CHARACTERS
from domainlm.corpus.comprehension import instructions
from domainlm.corpus.comprehension.course import Course
from domainlm.corpus.comprehension.lessons import within
from domainlm.corpus.comprehension.teaching import teach
from domainlm.corpus.job import Job, plan
from domainlm.corpus.workers import start_workers
from domainlm.errors import InputError
from domainlm.progress import warn_of
from domainlm.readers.corpora import KIND, LESSONS, Corpus, describe, open_corpus, open_lessons
from domainlm.types import Document

Paths = str | Path | Iterable[str | Path]

OUTPUTS = ("report.html", "README.md", "removed", LESSONS, "documents")
WORK = ".work"


def build_corpus(
    sources: Paths,
    out: str | Path,
    *,
    domain: str | None = None,
    against: Paths = (),
    column: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
) -> Corpus:
    """Clean, redact and deduplicate `sources` into the folder `out`, under the rules of `domain`.

    Documents that overlap a benchmark file in `against` are removed. The work runs in `workers` processes (by default
    one for each core) or on the Dask scheduler at `cluster`, with the same result. The same call again reuses a
    finished corpus, and finishes an interrupted one.
    """
    settings = rules.resolve(_listed(sources), domain, overrides or {}).extended(column, _listed(against))
    folder = Path(out).expanduser().absolute()
    corpus = _build(plan(settings, folder), folder, overwrite, workers, cluster)
    return _checked(corpus, str(out))


def prepare(source: str, domain: str | None = None) -> Corpus:
    """The corpus of one source under a domain's rules, built once and then taken from the cache.

    A source that is a corpus already is used as it is.
    """
    return _checked(_cached(_plain([source], domain)), source)


def prepare_together(sources: Sequence[str], domain: str | None = None) -> Corpus:
    """As `prepare`, and without copies of an earlier source's documents. `kept_by_source` follows `sources`."""
    jobs = [_plain([source], domain) for source in sources]  # A wrong path shows before any work.
    parts = [_checked(_cached(job), source) for job, source in zip(jobs, sources, strict=True)]
    if len(parts) == 1:
        return replace(parts[0], kept_by_source=[parts[0].kept])
    # Each part has been cleaned by its own rules, so only duplicates are left to find.
    off: dict[str, Any] = {f"{step}.enabled": False for step in ("quality", "redaction", "boilerplate")}
    off |= {"contamination.against": [], "quality.reference": []}
    return _checked(_cached(_plain([str(part.folder) for part in parts], domain, off)), ", ".join(sources))


def prepare_lessons(source: str, domain: str | None, overrides: Mapping[str, Any]) -> Corpus | None:
    """`prepare`'s corpus with its `comprehension`, or None if that is not asked for.

    `overrides` are keys of that section. Unless there are any, a corpus that was built with lessons keeps its own.
    """
    course = _course(source, domain, overrides)
    if not isinstance(course, Course):
        return course
    corpus = _cached(_plain([source], domain))

    def build(folder: Path) -> None:
        general = instructions.read(course, pipeline.load_benchmarks(course.benchmarks))
        with start_workers(None, None, folder, _tasks(corpus.characters)) as workers:
            teach(corpus, course, general, folder / LESSONS, workers)

    folder = cache.entry("corpora", files.fingerprint(corpus.fingerprint, course.identity), build)
    return replace(corpus, comprehension=open_lessons(folder / LESSONS))


def general_instructions(source: str, domain: str | None, overrides: Mapping[str, Any]) -> Iterable[Document]:
    """All that `prepare_lessons` could mix in. No lesson is written, so no model is asked."""
    course = _course(source, domain, overrides)
    if isinstance(course, Corpus):
        return within(course, lambda number, document: 0)
    return instructions.read(course, None) if course else []


def _course(source: str, domain: str | None, overrides: Mapping[str, Any]) -> Course | Corpus | None:
    """What is to be taught, or the built corpus that has its lessons already."""
    settings = rules.resolve([source], domain, {f"comprehension.{key}": value for key, value in overrides.items()})
    built = open_corpus(Path(settings.sources[0])) if len(settings.sources) == 1 else None
    if built and built.comprehension and not overrides:
        return built
    return plan(settings).course if settings.comprehension.enabled else None


def _plain(sources: Sequence[str], domain: str | None, overrides: Mapping[str, Any] | None = None) -> Job:
    """The cache holds lessons apart, so that trying them cleans nothing again."""
    return plan(rules.resolve(sources, domain, {**(overrides or {}), "comprehension.enabled": False}))


def _cached(job: Job) -> Corpus:
    corpus = job.inputs[0].corpus if len(job.inputs) == 1 else None
    if corpus is None:
        folder = cache.entry("corpora", files.fingerprint(job.identity), lambda folder: _build(job, folder))
        corpus = open_corpus(folder)
        assert corpus, "an entry of the cache is whole"
    return corpus


def _build(
    job: Job, folder: Path, overwrite: bool = False, count: int | None = None, cluster: str | None = None
) -> Corpus:
    tasks = job.size and _tasks(job.size)
    with artifacts.claim(folder, KIND, OUTPUTS) as artifact, start_workers(count, cluster, folder, tasks) as workers:
        finished = artifact.begin(job.settings.stated(), job.identity, overwrite) is not None
        if finished and (corpus := open_corpus(folder)):
            if job.course and corpus.kept and not corpus.comprehension:  # Its manifest has no such key to differ in.
                raise InputError(
                    f"{folder}: holds a corpus without comprehension. "
                    "Choose another --out, or replace it with --overwrite."
                )
            return corpus
        work = folder / WORK / files.fingerprint(job.identity)
        staged = work / "staged"
        for stale in {*(folder / WORK).glob("*"), staged, *(folder / name for name in OUTPUTS)} - {work}:
            shutil.rmtree(stale) if stale.is_dir() else stale.unlink(missing_ok=True)
        staged.mkdir(parents=True)
        corpus = pipeline.run(job, staged, work, workers)
        # `documents/` appears last and whole, so even a reader that ignores the manifest never sees part of a corpus.
        for name in OUTPUTS:
            if (staged / name).exists():
                (staged / name).rename(folder / name)
        work.rename(work.with_name("spent"))  # Half removed under its own name, it would be taken up again.
        shutil.rmtree(folder / WORK)
        corpus = replace(corpus, folder=folder, comprehension=open_lessons(folder / LESSONS))
        artifact.finish(describe(corpus))
    return corpus


def _tasks(characters: int) -> int:
    return characters // BATCH_CHARACTERS + 1


def _checked(corpus: Corpus, name: str) -> Corpus:
    warn_of(corpus.failed, "could not be read")
    if not corpus.kept:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in corpus.removed.items())
        raise InputError(f"{name}: no document was kept ({reasons}). See why in {corpus.folder / 'report.html'}.")
    return corpus


def _listed(paths: Paths) -> list[str]:
    return [str(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
