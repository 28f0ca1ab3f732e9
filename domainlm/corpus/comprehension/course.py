"""The rules of reading comprehension, with the files that they name found, checked and fingerprinted."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from domainlm import assets, files, settings
from domainlm.corpus import inputs
from domainlm.corpus.comprehension.patterns import Patterns
from domainlm.corpus.inputs import Input
from domainlm.corpus.rules import Comprehension, CorpusSettings, Redaction
from domainlm.errors import InputError

VERSION = 1  # Raise it when the same documents and rules would give other lessons.
INSTRUCTIONS = assets.ROOT / "corpora" / "comprehension" / "instructions.jsonl"


@dataclass(frozen=True)
class Course:
    rules: Comprehension
    patterns: Patterns
    instructions: list[Input]
    redaction: Redaction
    """For the instructions. A passage has been redacted with its document."""
    benchmarks: list[Input]

    @cached_property
    def identity(self) -> dict[str, Any]:
        return self.rules.model_dump() | {
            "version": VERSION,
            "patterns": files.fingerprint(self.patterns.model_dump()),
            "instructions": [found.fingerprint() for found in self.instructions],
            "redaction": self.redaction.model_dump(),
            "against": [found.fingerprint() for found in self.benchmarks],
            "model": self.rules.model and _fingerprint_model(self.rules.model),
        }


def plan(corpus: CorpusSettings, benchmarks: list[Input], out: Path | None) -> Course | None:
    rules = corpus.comprehension
    if not rules.enabled:
        return None
    patterns = settings.load(Patterns, Path(rules.patterns))
    if rules.model and not patterns.model:
        raise InputError(f"{rules.patterns}: it has no 'model' section to prompt with. Copy that of the bundled file.")
    return Course(
        rules,
        patterns,
        [inputs.find_table(path, "a set of instructions", out) for path in rules.instructions or [str(INSTRUCTIONS)]],
        corpus.redaction if rules.instructions else Redaction(enabled=False),
        benchmarks,
    )


def _fingerprint_model(name: str) -> str:
    from domainlm.models.opening import check_name, is_hosted
    from domainlm.models.sources import resolve

    check_name(name)
    return name if is_hosted(name) else resolve(name).fingerprint()
