"""The steps of a build, in order. Text passes through twice: once to be cleaned and hashed, and once to be written."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from domainlm import files
from domainlm.corpus import boilerplate, classifier, contamination, duplicates, reporting, writing
from domainlm.corpus.batches import Batch
from domainlm.corpus.comprehension import instructions
from domainlm.corpus.comprehension.teaching import teach
from domainlm.corpus.inputs import Input
from domainlm.corpus.job import Job
from domainlm.corpus.ledger import Ledger
from domainlm.corpus.workers import Workers
from domainlm.errors import InputError
from domainlm.progress import log, progress, warn_of
from domainlm.readers.corpora import LESSONS, Corpus, Failed


def run(job: Job, folder: Path, work: Path, workers: Workers) -> Corpus:
    """Fill `folder`. Batches that an earlier attempt left in `work` are used again."""
    rules = job.settings
    # These are read first, so that a fault in one shows before the long work and not after it.
    benchmarks = load_benchmarks(job.benchmarks)
    general = instructions.read(job.course, benchmarks) if job.course else []
    reference = classifier.read_reference(job.reference) if job.reference else None
    samples = [classifier.read_reference(like) if like else None for like in job.like]

    ledger = Ledger(clean(job, work, workers))
    if not ledger.ids:
        raise _no_text(job.settings.sources, ledger.failed)
    if rules.duplicates.enabled:
        ledger.remove(duplicates.find_exact(ledger))
    for numbers, sample in zip(ledger.by_source, samples, strict=True):
        if sample:
            ledger.remove(classifier.select(ledger, numbers, sample, work, workers))
    if reference:
        ledger.remove(classifier.filter_quality(ledger, reference, work, workers))
    if rules.duplicates.enabled:
        ledger.remove(duplicates.find_near(ledger, rules.duplicates, workers))
    # This follows deduplication, or a leak that was copied many times would pass for a stock phrase.
    if benchmarks:
        ledger.remove(contamination.find(ledger, benchmarks, rules.contamination.common, work, workers))
    thinning = boilerplate.plan(ledger, rules.boilerplate)

    written = writing.write(ledger, thinning.surplus, folder, workers)
    kept = ledger.kept()
    corpus = Corpus(
        folder,
        written.fingerprint,
        read=len(ledger.ids),
        kept=len(written.lengths),
        kept_by_source=[int(kept[numbers.start : numbers.stop].sum()) for numbers in ledger.by_source],
        removed=_count_reasons(ledger),
        failed=ledger.failed,
        redacted=dict(sorted(ledger.redacted.items())),
        characters=int(written.lengths.sum()),
        thinned_paragraphs=written.thinned_paragraphs,
        empty_pages=ledger.empty_pages,
    )
    if job.course and corpus.kept:
        corpus = replace(corpus, comprehension=teach(corpus, job.course, general, folder / LESSONS, workers))
    page = reporting.render(corpus, ledger, written.lengths, thinning, benchmarks, rules.stated())
    files.write(folder / "report.html", page.encode(errors="replace"))
    files.write(folder / "README.md", writing.card(bool(corpus.comprehension)))
    return corpus


def load_benchmarks(sources: list[Input]) -> contamination.Benchmarks | None:
    against = [file for found in sources for file in found.files]
    return contamination.load(against) if against else None


def clean(job: Job, work: Path, workers: Workers) -> list[list[Batch]]:
    """Each source's batches."""
    batches: list[list[Batch]] = [[] for _ in job.inputs]
    if uses_model := any(job.cleaning(found.source).uses_model for found in job.inputs):
        log.info(
            f"Seeking names with {job.settings.redaction.model}, which is slow on a CPU. "
            "A source that a corpus YAML marks as 'published' skips this."
        )
    with progress("Cleaning", job.size) as advance:
        for n, found in enumerate(job.inputs):
            cleaning = job.cleaning(found.source)
            tasks = ((work / f"{n}-{m}", items) for m, items in enumerate(found.tasks(cleaning.batch_size)))
            for made, size in (workers.for_model() if cleaning.uses_model else workers).map(cleaning, tasks):
                batches[n] += made
                advance(size)
    if uses_model and not workers.is_remote:
        from domainlm.models.names import load_name_finder

        load_name_finder.cache_clear()  # Training may come next, and has planned on that memory.
    return batches


def _no_text(sources: list[str], failed: list[Failed]) -> InputError:
    if len(failed) == 1:
        return InputError(f"{failed[0]} Nothing else was there to read.")
    warn_of(failed, "could not be read")
    return InputError(f"{', '.join(sources)}: no document could be read. Give files that hold text.")


def _count_reasons(ledger: Ledger) -> dict[str, int]:
    counts = Counter(removal.reason for removal in ledger.removed.values())
    return {reason: counts[reason] for reason in reporting.REASONS if reason in counts}
