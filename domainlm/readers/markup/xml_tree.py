"""XML as a tree. No entity is expanded and no DTD is fetched."""

from collections.abc import Container, Iterator
from html.entities import html5
from typing import IO, Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from domainlm.progress import size
from domainlm.readers.limits import MAX_DEPTH, MAX_DOCUMENT_BYTES
from domainlm.readers.results import Refusal
from domainlm.readers.streams import BLOCK_BYTES


def local(name: str) -> str:
    """A tag's or an attribute's name without its namespace."""
    return name.rpartition("}")[2]


def parse(stream: IO[bytes]) -> Element:
    return next(parse_records(stream, ()))[0]


def parse_records(stream: IO[bytes], collections: Container[str]) -> Iterator[tuple[Element, bool]]:
    """The root, or if it is one of `collections`, its children one by one. Each comes with whether it is the root."""
    builder = TreeBuilder()
    path: list[Element] = []
    finished: list[tuple[Element, bool]] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(path) == MAX_DEPTH:
            raise Refusal(f"its elements are nested more than {MAX_DEPTH} deep, the limit")
        path.append(builder.start(_braced(tag), {_braced(name): value for name, value in attributes.items()}))

    def end(tag: str) -> None:
        element = builder.end(path.pop().tag)
        if len(path) == 1 and path[0].tag in collections:
            path[0].remove(element)
            finished.append((element, False))
        elif not path and element.tag not in collections:
            finished.append((element, True))

    parser = new_parser()
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, builder.data
    # Articles name characters, such as &mu;, that their DTD would define.
    parser.SkippedEntityHandler = lambda name, _: builder.data(html5.get(f"{name};", f"&{name};"))
    held = 0
    for count in feed(parser, stream):
        held = 0 if finished else held + count
        if held > MAX_DOCUMENT_BYTES:
            raise Refusal(f"larger than {size(MAX_DOCUMENT_BYTES)}, the limit for one document. Split it")
        yield from finished
        finished.clear()


def new_parser() -> expat.XMLParserType:
    def refuse(name: str, *_: Any) -> None:
        raise Refusal(f"it declares the entity '{name}', and entities are never expanded. Remove the declaration")

    parser = expat.ParserCreate(namespace_separator="}")
    parser.buffer_text = True
    parser.EntityDeclHandler = refuse
    parser.UseForeignDTD(True)  # So that an undefined entity is reported to us even where there is no DOCTYPE.
    return parser


def feed(parser: expat.XMLParserType, stream: IO[bytes]) -> Iterator[int]:
    """Parse block by block, and give the size of each."""
    try:
        block = stream.read(BLOCK_BYTES).lstrip()
        while block:
            parser.Parse(block)
            yield len(block)
            block = stream.read(BLOCK_BYTES)
        parser.Parse(b"", True)
        yield 0
    except (expat.ExpatError, ValueError, LookupError) as error:  # The last two are for encodings that it lacks.
        raise Refusal(f"not valid XML ({error})") from None


def _braced(name: str) -> str:
    return f"{{{name}" if "}" in name else name
