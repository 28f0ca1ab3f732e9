"""`index`: documents to an index, or an index brought up to date with its sources."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from domainlm import artifacts, files, settings
from domainlm.errors import InputError
from domainlm.models.sources import ModelSource, resolve
from domainlm.progress import log, progress, warn_of
from domainlm.retrieval import storage
from domainlm.retrieval.aliases import index_aliases, title_of
from domainlm.retrieval.catalogue import CatalogueWriter, Entry
from domainlm.retrieval.chunking import chunk
from domainlm.retrieval.embedding import digest, embed_passages, fingerprint
from domainlm.retrieval.keywords import index_keywords
from domainlm.retrieval.links import find_links
from domainlm.retrieval.options import IndexOptions
from domainlm.retrieval.sources import Collection, Prepare, Sources, is_gone, locate, read_source
from domainlm.retrieval.storage import Damaged, Record, Stored
from domainlm.retrieval.vectors import VectorIndex
from domainlm.text.outline import outline

if TYPE_CHECKING:
    from domainlm.models.embedding import Embedder

BYTES_PER_CHARACTER = 10  # On disk, with vectors of 384 numbers.


@dataclass(frozen=True)
class Built:
    out: Path
    documents: int
    passages: int
    embedded: int
    """The passages whose vectors were not there already."""
    recall: float | None
    """Of an approximate index: the share of the true nearest passages that it finds."""
    failed: list[dict[str, str]]


def update_index(
    sources: Iterable[str | Path],
    out: str | Path,
    prepare: Prepare,
    *,
    add: bool,
    column: str | None,
    overrides: Mapping[str, Any] | None,
    overwrite: bool,
) -> Built:
    """The work behind `build_index`, which explains the arguments."""
    given: Sources = dict.fromkeys(map(locate, sources), column)
    folder = Path(out).expanduser().absolute()
    with artifacts.claim(folder, storage.KIND, [storage.DATA]) as artifact:
        manifest = artifacts.read_manifest(folder) or {}
        record, earlier = _earlier(folder) if manifest.get("complete") else (None, None)
        updated = None if overwrite else record
        options = settings.load(IndexOptions, None, (manifest["settings"] if updated else {}) | dict(overrides or {}))
        embedder = updated.locate_embedder(options.embedder) if updated else resolve(options.embedder)
        signature = fingerprint(embedder)
        if record and record.embedder_fingerprint != signature:
            if updated:
                raise InputError(
                    f"{out}: another embedder made this index than {options.embedder} is now. "
                    "Choose another --out, or embed everything again with --overwrite."
                )
            earlier = None
        listed, collection = _collect(given, updated.sources if updated else {}, add, earlier, folder, prepare)
        entries = collection.in_order_of(listed)
        identity = {"documents": _fingerprint(entries), "embedder": signature, "exact_limit": options.exact_limit}
        described = {
            "sources": listed,
            "embedder": embedder.base,
            "embedder_revision": embedder.revision,
            "embedder_fingerprint": signature,
        }
        if updated and earlier and identity == manifest.get("identity"):
            record, embedded = updated.model_copy(update=described), 0
        else:
            artifacts.require_space(folder, BYTES_PER_CHARACTER * collection.characters)
            if not manifest:
                artifact.begin(options.model_dump(), identity)
            record, embedded = _write(folder, entries, embedder, options.exact_limit, earlier, described)
        artifact.finish(record.model_dump(), settings=options.model_dump(), identity=identity)
        storage.sweep(folder, keep=record.generation)
    failed = [{"source": failure.source, "cause": failure.cause} for failure in collection.failed]
    return Built(folder, record.documents, record.passages, embedded, record.recall, failed)


def _fingerprint(entries: list[Entry]) -> str:
    return files.fingerprint([files.fingerprint(asdict(entry)) for entry in entries])


def _earlier(folder: Path) -> tuple[Record | None, Stored | None]:
    """As much of a finished index as is sound."""
    record = None
    with suppress(Damaged):
        record = storage.read_record(folder)
        return record, Stored.open(folder)
    log.warning(f"{folder}: the index is damaged, so it is built again from its sources.")
    return record, None


def _collect(
    given: Sources,
    known: Sources,
    add: bool,
    earlier: Stored | None,
    folder: Path,
    prepare: Prepare,
) -> tuple[Sources, Collection]:
    """The sources that the index is to have, each with its column, and their documents."""
    if known and not add and (new := [source for source in given if source not in known]):
        raise InputError(
            f"{folder}: holds an index of {next(iter(known))}, and {new[0]} is not among its sources. "
            "Bring it in with --add, replace the index with --overwrite, or choose another --out."
        )
    listed = known | {source: column or known.get(source) for source, column in given.items()}
    carried = listed.keys() - given.keys() if add and earlier else set()
    collection = Collection()
    for source, column in list(listed.items()):
        if source in carried:
            continue
        if source not in given and is_gone(source):
            log.warning(f"{source} is gone, so the index forgets its documents.")
            del listed[source]
            continue
        collection.extend(read_source(source, column, folder, prepare), source)
    if not collection.entries:
        cause = f" ({str(collection.failed[0]).rstrip('.')})" if collection.failed else ""
        raise InputError(f"{next(iter(given), 'The sources')}: no document to index{cause}. Give files with text.")
    if earlier and carried:
        fresh = {source for source, _ in collection.entries}
        for entry in map(earlier.catalogue.entry, range(earlier.record.documents)):
            if entry.origin in carried and entry.document.source not in fresh:
                collection.add(entry)
    warn_of(collection.failed, "could not be read")
    return listed, collection


def _write(
    folder: Path,
    entries: list[Entry],
    source: ModelSource,
    exact_limit: int,
    earlier: Stored | None,
    described: dict[str, Any],
) -> tuple[Record, int]:
    """A new set of files, and how many passages were embedded for it."""
    from domainlm.models.embedding import Embedder

    embedder = Embedder(source)
    catalogue, texts = _split(entries, embedder)
    home = storage.new_generation(folder)
    journal = home.with_name(f"{described['embedder_fingerprint']}.journal")
    vectors, embedded = embed_passages(texts, embedder, earlier, journal)
    vector_index, recall = VectorIndex.build(vectors, exact_limit)
    vector_index.save(home / storage.VECTORS)
    del vectors, vector_index
    catalogue.save(home / storage.CATALOGUE)
    index_keywords(texts).save(home / storage.KEYWORDS)
    index_aliases([entry.document for entry in entries]).save(home / storage.ALIASES)
    counts: dict[str, Any] = {"documents": len(entries), "passages": len(texts), "recall": recall}
    return Record(generation=home.name, checksums=storage.checksums(home), **counts, **described), embedded


def _split(entries: list[Entry], embedder: "Embedder") -> tuple[CatalogueWriter, list[str]]:
    """The catalogue, and each passage's text as it is indexed."""
    catalogue, texts = CatalogueWriter(), []
    with progress("Splitting", sum(len(entry.document.text) for entry in entries)) as advance:
        for entry in entries:
            text = entry.document.text
            structure = outline(text)
            chunks = chunk(text, structure.sentences, title_of(entry.document), embedder.count, embedder.max_tokens)
            spans = [(one.start, one.end) for one in chunks]
            links = find_links(text, structure, spans)
            catalogue.add(entry, structure, spans, [digest(one.indexed) for one in chunks], links)
            texts += [one.indexed for one in chunks]
            advance(len(text))
    return catalogue, texts
