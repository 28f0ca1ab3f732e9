"""A corpus YAML: where the text is, and the rules that clean it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from domainlm import assets, settings
from domainlm.errors import InputError, suggest
from domainlm.settings import Location, OneOrMany, Settings

Locations = Annotated[list[Location], OneOrMany]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Kind = Literal["email", "phone", "national_id", "card", "bank_account", "record_number", "birth_date"]


class Source(Settings):
    path: Location
    column: str | None = None
    """The field that holds a row's text."""
    tokens: Count | None = None
    """Read about this many tokens, then stop."""
    licence: str | None = None
    published: bool = False
    """Published text keeps its names: they are its authors and its eponyms."""
    like: Locations = []
    """Take only the documents that resemble this text."""


class Quality(Settings):
    enabled: bool = True
    min_words: Count = 5
    reference: Locations = []
    """Good text, on which GPT-3's quality classifier is trained."""


class Redaction(Settings):
    enabled: bool = True
    keep: Annotated[list[Kind], OneOrMany] = []
    names: bool = False
    model: settings.NameOrLocation = "dslim/bert-base-NER"


class Duplicates(Settings):
    enabled: bool = True
    similarity: Annotated[float, Field(ge=0.7, le=1)] = 0.8
    """The Jaccard similarity of near-copies. Below 0.7, the bands would miss too many."""
    new_figures: Share = 0.1
    """A near-copy stays if more than this share of its figures is new."""


class Boilerplate(Settings):
    enabled: bool = True
    copies: Count = 10
    """How many documents keep a paragraph that recurs."""


class Contamination(Settings):
    against: Locations = []
    common: Count = 10
    """A 13-gram that is in more documents than this is a stock phrase, not a leak."""


class Comprehension(Settings):
    enabled: bool = False
    passage: Annotated[int, Field(ge=200, le=20_000)] = 1_600
    """The characters of text that one set of tasks follows."""
    tasks: Annotated[int, Field(ge=0)] = 3
    """The most that patterns add to a passage."""
    patterns: Location = str(assets.ROOT / "corpora" / "comprehension" / "patterns.yaml")
    instructions: Locations = []
    """General instructions, in place of the bundled ones."""
    share: Annotated[float, Field(ge=0, lt=1)] = 0.25
    """The most of the characters that general instructions make up."""
    model: settings.NameOrLocation | None = None
    """It writes a question and an answer for each passage."""

    @model_validator(mode="before")
    @classmethod
    def _on_once_set(cls, values: Any) -> Any:
        """Whoever names a model or a share means to use it."""
        return {"enabled": True} | values if values and isinstance(values, dict) else values


_PathAlone = BeforeValidator(lambda value: {"path": value} if isinstance(value, str | Path) else value)


class CorpusSettings(Settings):
    listed: Annotated[list[Annotated[Source, _PathAlone]], OneOrMany] = Field(default=[], alias="sources")
    quality: Quality = Quality()
    redaction: Redaction = Redaction()
    duplicates: Duplicates = Duplicates()
    boilerplate: Boilerplate = Boilerplate()
    contamination: Contamination = Contamination()
    comprehension: Comprehension = Comprehension()

    @property
    def sources(self) -> list[str]:
        return [source.path for source in self.listed]

    def rules(self, **options: bool) -> dict[str, Any]:
        """All but the sources, as plain values."""
        return self.model_dump(exclude={"listed"}, **options)  # type: ignore[arg-type]

    def stated(self) -> dict[str, Any]:
        """As the manifest and the report give them."""
        return self.model_dump(by_alias=True, exclude=None if self.comprehension.enabled else {"comprehension"})

    def extended(self, column: str | None, against: Sequence[str]) -> "CorpusSettings":
        """With more benchmarks, and a text column for the sources that name none."""
        listed = [source.model_copy(update={"column": source.column or column}) for source in self.listed]
        more = {"against": [*self.contamination.against, *against], "common": self.contamination.common}
        return self.model_copy(update={"listed": listed, "contamination": settings.load(Contamination, None, more)})


def load_domain(domain: str) -> CorpusSettings:
    """The settings of a bundled domain, or those in a corpus YAML."""
    return settings.load(CorpusSettings, _locate(domain))


def resolve(sources: Sequence[str], domain: str | None, overrides: Mapping[str, Any]) -> CorpusSettings:
    """The settings of one build. A corpus YAML among `sources` brings its own sources and rules.

    What such a file leaves unsaid comes from `domain`, so that listing files never switches its redaction off.
    """
    base = load_domain(domain) if domain else CorpusSettings()
    described = {source.path: source for source in base.listed}
    listed: list[Source] = []
    changes: dict[str, Any] = {}
    for name in sources:
        if not settings.is_yaml(name):
            if not name:
                raise InputError("A source is empty. Give a path.")
            source = Source(path=name)
            listed.append(described.get(source.path, source))
            continue
        own = load_domain(name)
        if not own.listed:
            raise InputError(f"{name}: lists no sources. Add 'sources', or give this file as the domain.")
        listed += own.listed
        for section, values in own.rules(exclude_unset=True).items():
            for key, value in values.items():
                if changes.setdefault(f"{section}.{key}", value) != value:
                    raise InputError(f"{name}: an earlier source sets '{section}.{key}' otherwise. Build them apart.")
    chosen = {"sources": listed} if sources else {}
    return settings.load(CorpusSettings, _locate(domain) if domain else None, chosen | changes | dict(overrides))


def _locate(domain: str) -> Path:
    bundled = assets.bundled("corpora")
    if domain not in bundled and not settings.is_yaml(domain):
        raise InputError(f"Unknown domain '{domain}'. {suggest(domain, bundled)}")
    return bundled.get(domain) or Path(domain).expanduser()
