"""A build's settings, with the files that they name found and fingerprinted."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from domainlm.corpus import inputs
from domainlm.corpus.cleaning import Cleaning
from domainlm.corpus.comprehension import course
from domainlm.corpus.comprehension.course import Course
from domainlm.corpus.inputs import Input
from domainlm.corpus.rules import CorpusSettings, Source
from domainlm.errors import InputError

VERSION = 1  # Raise it when the same files and rules would give another corpus, so that no older one is reused.


@dataclass(frozen=True)
class Job:
    settings: CorpusSettings
    inputs: list[Input]
    like: list[list[Input]]
    """For each input, the text that its documents must resemble."""
    reference: list[Input]
    benchmarks: list[Input]
    course: Course | None

    @property
    def size(self) -> int | None:
        """About how many characters there are to read, if that is known."""
        sizes = [found.size for found in self.inputs]
        return None if None in sizes else sum(filter(None, sizes))

    def cleaning(self, source: Source) -> Cleaning:
        rules = self.settings
        redaction = rules.redaction.model_copy(update={"names": rules.redaction.names and not source.published})
        return Cleaning(source.column, rules.quality, redaction, rules.boilerplate)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All that decides the result, with fingerprints of content in place of paths."""
        rules = self.settings.rules()
        del rules["comprehension"]
        if self.course:  # Otherwise the key is absent, as in corpora that were built before there was one.
            rules["comprehension"] = self.course.identity
        rules["quality"]["reference"] = _fingerprints(self.reference)
        rules["contamination"]["against"] = _fingerprints(self.benchmarks)
        sources = [
            [found.source.model_dump(include={"column", "tokens", "published"}), *_fingerprints([found, *like])]
            for found, like in zip(self.inputs, self.like, strict=True)
        ]
        return {"version": VERSION, "sources": sources, **rules}


def plan(settings: CorpusSettings, out: Path | None = None) -> Job:
    def find(paths: list[str]) -> list[Input]:
        return [inputs.find(Source(path=path), out) for path in paths]

    if not settings.listed:
        raise InputError("No source was given. Name files, folders or a corpus YAML.")
    for path in (*settings.quality.reference, *(path for source in settings.listed for path in source.like)):
        if "://" in path:
            raise InputError(f"{path}: reference text must be on disk. Build a corpus of it first, and name that.")
    benchmarks = [inputs.find_table(path, "a benchmark", out) for path in settings.contamination.against]
    return Job(
        settings,
        [inputs.find(source, out) for source in settings.listed],
        [find(source.like) for source in settings.listed],
        find(settings.quality.reference),
        benchmarks,
        course.plan(settings, benchmarks, out),
    )


def _fingerprints(found: list[Input]) -> list[str]:
    return [each.fingerprint() for each in found]
