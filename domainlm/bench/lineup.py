"""Who takes a test: a model with a strategy, an index, or both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from domainlm import files
from domainlm.artifacts import read_manifest
from domainlm.bench.candidates import Candidate
from domainlm.bench.exams import Exam
from domainlm.errors import InputError
from domainlm.prompting.strategy import load_strategy
from domainlm.types import Model

DIRECT = "direct"


@dataclass(frozen=True)
class Contender:
    name: str
    model: Candidate | None
    strategy: str = DIRECT
    index: str | None = None

    @property
    def model_name(self) -> str:
        """As it was given. An index with no model stands in its place."""
        return self.model.name if self.model else str(self.index)


class Lineup:
    """Everything that is compared. An index may be given in a model's place."""

    def __init__(
        self,
        models: Sequence[str | Path | Model],
        strategies: Sequence[str],
        indexes: Sequence[str],
        options: Mapping[str, Any],
        base_4bit: bool,
    ) -> None:
        for name in indexes:
            if not _is_index(name):
                raise InputError(f"{name}: not an index. Give a folder that 'domainlm index' wrote.")
        self.indexes = [*(str(model) for model in models if _is_index(model)), *indexes]
        self.strategies = list(strategies) or [DIRECT]
        self.known = {name: load_strategy(name) for name in self.strategies if name != DIRECT}
        self.models = [Candidate(model, options) for model in models if not _is_index(model)]
        if base_4bit:
            bases = [one.source.base for one in self.models if one.source and one.source.adapter and one.four_bit]
            if not bases:
                raise InputError("--base-4bit is for a run in 4 bits, and there is none. Leave it out.")
            quantised = {**options, "four_bit": True}
            self.models += [Candidate(base, quantised, f"{base} (4-bit)") for base in dict.fromkeys(bases)]

    def at(self, exam: Exam) -> list[Contender]:
        """A task's contenders, each with a name of its own."""
        kind = exam.task.kind
        if kind == "retrieval" or (kind == "grounding" and not self.models):
            found = [Contender(index, None, index=index) for index in self.indexes]
        else:
            strategies = [DIRECT] if kind == "text" else self.strategies
            found = [
                Contender(_joined(model.name, strategy if len(strategies) > 1 else None, index), model, strategy, index)
                for model in self.models
                for strategy in strategies
                for index in [None, *(self.indexes if kind == "grounding" else ())]
            ]
        names = [contender.name for contender in found]
        repeats = [names[:place].count(name) for place, name in enumerate(names)]
        return [replace(one, name=f"{one.name} #{n + 1}") if n else one for one, n in zip(found, repeats, strict=True)]

    def identity(self) -> dict[str, Any]:
        return {
            "models": [(model.name, model.fingerprint()) for model in self.models],
            "strategies": files.fingerprint(self.strategies, [one.model_dump() for one in self.known.values()]),
            "indexes": files.fingerprint([(name, read_manifest(Path(name).expanduser())) for name in self.indexes]),
        }


def _is_index(name: object) -> bool:
    return isinstance(name, str | Path) and bool(read_manifest(Path(name).expanduser(), "index"))


def _joined(*names: str | None) -> str:
    return " + ".join(filter(None, names))
