"""Data sets on the Hugging Face hub, streamed."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

from domainlm.errors import Failure, InputError, first_line, suggest
from domainlm.readers.results import Row, Unreadable
from domainlm.readers.tables.records import as_documents
from domainlm.types import Document

_ADDRESS = re.compile(r"hf://datasets/([\w.-]+/[\w.-]+)/?(?:\?(.*))?")
_OPTIONS = ("config", "split", "revision")


def read_hub(source: str, column: str | None = None) -> Iterator[Document | Unreadable]:
    """The rows of a data set, as documents."""
    name, options = _parse(source)
    table_id = "/".join(filter(None, [name, options.get("config"), options.get("split")]))
    return as_documents(read_hub_rows(source), table_id, source, column)


def read_hub_rows(source: str) -> Iterator[Row]:
    """The rows of `hf://datasets/OWNER/NAME?config=NAME&split=NAME&revision=COMMIT`, where each option may be left out.

    A source that cannot be opened, or that breaks off, raises: what came so far must not pass for all of it.
    """
    return _rows(source, *_parse(source))


def _parse(source: str) -> tuple[str, dict[str, str]]:
    address = _ADDRESS.fullmatch(source)
    if not address:
        raise InputError(f"{source}: expected hf://datasets/OWNER/NAME, and optionally ?config=NAME&split=NAME.")
    options = dict(parse_qsl(address[2], keep_blank_values=True))
    for option in sorted(options.keys() - _OPTIONS):
        raise InputError(f"{source}: unknown option '{option}'. {suggest(option, _OPTIONS)}")
    return address[1], options


def _rows(source: str, name: str, options: dict[str, str]) -> Iterator[Row]:
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    from domainlm.readers.tables.parquet import jsonable

    number = 0
    try:
        for number, row in enumerate(_open(source, name, options), 1):
            yield Row(number, jsonable(row))
    except (OSError, httpx.HTTPError, ValueError, TypeError) as error:
        raise Failure(
            f"{source}: the stream broke off after {number:,} rows ({first_line(error)}). Try again."
        ) from None


def _open(source: str, name: str, options: dict[str, str]) -> Any:
    import datasets

    # The first reports each load to an outside host, and the second asks another for what streaming does not need.
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = datasets.config.USE_PARQUET_EXPORT = False
    try:
        splits = datasets.load_dataset(
            f"hf://datasets/{name}", options.get("config") or None, revision=options.get("revision"), streaming=True
        )
    except datasets.exceptions.DatasetNotFoundError as error:
        raise InputError(f"{source}: {first_line(error)}. Check the name, or run 'hf auth login'.") from None
    except ValueError as error:  # It lists the configs, on its second line if none was named.
        raise InputError(f"{source}: {' '.join(str(error).splitlines()[:2])}. Name one with ?config=NAME.") from None
    except (OSError, RuntimeError) as error:
        cause = f"the hub did not serve this data set ({first_line(error)})"
        raise InputError(f"{source}: {cause}. Check the connection, or download its files and give those.") from None
    split = options.get("split") or (next(iter(splits)) if len(splits) == 1 else "train")
    if split not in splits:
        raise InputError(f"{source}: it has no split '{split}'. Name one with ?split=NAME. {suggest(split, splits)}")
    return splits[split].decode(False)  # Images and sound stay packed.
