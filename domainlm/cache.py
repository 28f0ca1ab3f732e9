"""Work that can be done again, kept under `DOMAINLM_CACHE` so that it need not be."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from domainlm.progress import log

# Only these folders are ever cleared, so a DOMAINLM_CACHE that points at other files does them no harm.
KINDS = ("corpora", "tokens", "replies", "downloads", "results")


@dataclass(frozen=True)
class Usage:
    path: Path
    bytes: dict[str, int]


def root() -> Path:
    return Path(os.environ.get("DOMAINLM_CACHE") or user_cache_path("domainlm")).expanduser().absolute()


def folder(kind: str) -> Path:
    """The folder for one kind of work. It holds users' text, so only its owner may read it."""
    for path in (root(), root() / kind):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def entry(kind: str, key: str, build: Callable[[Path], object]) -> Path:
    """The folder named `key`. If there is none yet, `build` fills one, which appears whole or not at all.

    `build` is given what an interrupted attempt left, to take up or to write over.
    """
    path = folder(kind) / key
    if path.exists():
        return path
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            partial = path.with_suffix(".partial")
            partial.mkdir(exist_ok=True)
            build(partial)
            partial.rename(path)
    return path


def usage() -> Usage:
    sizes = {kind: sum(p.stat().st_size for p in (root() / kind).rglob("*") if p.is_file()) for kind in KINDS}
    return Usage(root(), sizes)


def clear() -> None:
    """Remove every entry but those that are being built."""
    for path in [path for kind in KINDS for path in (root() / kind).glob("*/")]:
        try:
            with FileLock(path.with_suffix(".lock"), blocking=False):
                # Renamed first, so that an interrupted removal leaves no half entry to be used or taken up.
                shutil.rmtree(path.rename(path.with_suffix(f".{uuid4().hex}")))
        except Timeout:
            log.warning(f"{path} is being built, and stays.")
