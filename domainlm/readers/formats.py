"""Which format a file is in."""

import re
from pathlib import PurePosixPath

from domainlm.readers.results import Refusal
from domainlm.readers.streams import is_binary

_SUFFIXES = {
    "text": ("", ".txt", ".text", ".md", ".markdown", ".rst"),
    "html": (".html", ".htm", ".xhtml"),
    "xml": (".xml", ".nxml"),
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "csv": (".csv",),
    "tsv": (".tsv", ".tab"),
    "pdf": (".pdf",),
    "docx": (".docx", ".docm"),
    "xlsx": (".xlsx", ".xlsm"),
    "parquet": (".parquet",),
    "zip": (".zip",),
}
_FORMATS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes}
_TEXTUAL = ("text", "html", "xml", "json", "jsonl", "csv", "tsv")
TABULAR = ("json", "jsonl", "csv", "tsv", "parquet")
FORMATTED_SUFFIXES = (*_SUFFIXES["pdf"], *_SUFFIXES["docx"], *_SUFFIXES["html"])
_SAVE_AS = {".doc": ".docx", ".rtf": ".docx", ".odt": ".docx", ".xls": ".xlsx", ".ods": ".xlsx", ".pptx": ".pdf"}
_OPENINGS = re.compile(
    rb'(?i)(?:\xef\xbb\xbf)?\s*(?:(?P<html><!doctype html|<html)|(?P<xml><\?xml)|(?P<json>\[?\s*\{\s*"))'
)


def identify(name: str, head: bytes) -> str:
    """A file's format, by its first bytes where they are beyond doubt, or else by its name."""
    if not head:
        raise Refusal("the file is empty")
    if head.startswith(b"\x1f\x8b"):
        return "gzip"
    if head.startswith(b"%PDF-"):
        return "pdf"
    # Browsers unpack what they download, and leave the name.
    suffix = PurePosixPath(re.sub(r"(\.gz)+$", "", name.lower())).suffix
    if not re.fullmatch(r"\.[a-z]\w{0,9}|\.7z", suffix):  # As in "Section 4.2" and "Roe v. Wade".
        suffix = ""
    if not suffix and (opening := _OPENINGS.match(head)):
        return str(opening.lastgroup)
    if suffix not in _FORMATS:
        remedy = f". Save it as {_SAVE_AS[suffix]}" if suffix in _SAVE_AS else ""
        raise Refusal(f"unknown file type '{suffix}'{remedy}")
    if _FORMATS[suffix] in _TEXTUAL and is_binary(head):
        raise Refusal("it holds binary data, not text. If it is text, save it as UTF-8")
    return _FORMATS[suffix]
