"""The documents that an index's sources hold."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from domainlm.errors import InputError
from domainlm.models.chat import well_formed
from domainlm.progress import log
from domainlm.readers import Unreadable, find_files, read_file, read_hub
from domainlm.readers.corpora import Corpus
from domainlm.readers.sources import open_source
from domainlm.retrieval.catalogue import Entry
from domainlm.settings import is_yaml
from domainlm.types import Document

MAX_CHARACTERS = 500_000_000  # In all the documents of one index.

Sources = dict[str, str | None]
"""Each with the column that holds its text, if one was named."""
Prepare = Callable[[str], Corpus]
"""From a corpus YAML to the corpus that it describes."""


def locate(source: str | Path) -> str:
    """A source as it is found from any folder."""
    if not str(source):
        raise InputError("A source is empty. Give a path.")
    return str(source) if is_remote(str(source)) else os.path.abspath(os.path.expanduser(source))  # noqa: PTH100, PTH111


def is_remote(source: str) -> bool:
    return source.startswith("hf://")


def is_gone(source: str) -> bool:
    try:
        return not (is_remote(source) or find_files(source))
    except InputError:
        return True


def read_source(source: str, column: str | None, out: Path | None, prepare: Prepare) -> Iterator[Document | Unreadable]:
    if is_remote(source):
        return read_hub(source, column)
    # A corpus YAML's files are not simply read, since its rules may redact them.
    found = prepare(source) if is_yaml(source) else open_source(source, out)
    if isinstance(found, Corpus):
        return found.documents()
    return (item for file in found for item in read_file(file, column))


@dataclass
class Collection:
    """Documents, each known by its source and id. Near-duplicates all stay: they differ where it matters."""

    entries: dict[tuple[str, str], Entry] = field(default_factory=dict)
    failed: list[Unreadable] = field(default_factory=list)
    origins: dict[str, str] = field(default_factory=dict)
    """For each file, the source that it was first found in."""
    characters: int = 0

    def extend(self, items: Iterable[Document | Unreadable], origin: str) -> None:
        repeats: dict[tuple[str, str], int] = {}
        for item in items:
            if isinstance(item, Unreadable):
                self.failed.append(item)
            elif not item.text.strip():
                self.failed.append(Unreadable(f"{item.source}: {item.id}", "it holds no text"))
            elif self.origins.setdefault(item.source, origin) == origin:  # A file in two sources is indexed once.
                source, id = key = well_formed(item.source), well_formed(item.id)
                while (source, id) in self.entries:
                    repeats[key] = repeats.get(key, 1) + 1
                    id = f"{key[1]}#{repeats[key]}"
                self.add(Entry(Document(id, well_formed(item.text), source, item.metadata), origin))
        if repeats:
            source, id = next(iter(repeats))
            log.warning(f"{source}: rows share an id, such as '{id}'. All are kept, the later as '{id}#2' and so on.")

    def in_order_of(self, sources: Sources) -> list[Entry]:
        """So that an index is the same, whether its sources came at once or one by one."""
        places = {source: place for place, source in enumerate(sources)}
        return sorted(self.entries.values(), key=lambda entry: places[entry.origin])

    def add(self, entry: Entry) -> None:
        self.entries[entry.document.source, entry.document.id] = entry
        self.characters += len(entry.document.text)
        if self.characters > MAX_CHARACTERS:
            raise InputError(f"{entry.origin}: an index holds {MAX_CHARACTERS:,} characters at most. Build several.")
