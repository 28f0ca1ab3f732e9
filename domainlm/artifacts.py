"""Output folders: each has a manifest, one writer at a time, and is never written over unasked."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from domainlm import files
from domainlm.errors import InputError
from domainlm.progress import size

FORMAT = 1
MANIFEST = "manifest.json"
_LOCK = ".domainlm.lock"
_LIBRARIES = ("domainlm", "torch", "transformers", "peft", "bitsandbytes")


def read_manifest(folder: Path, kind: str | None = None) -> dict[str, Any] | None:
    """The manifest of a folder that domainlm made, for this `kind` of work if one is given; or else None."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(manifest, dict) or manifest.get("tool") != "domainlm":
        return None
    if manifest["format"] > FORMAT:
        raise InputError(f"{folder}: a newer domainlm wrote this (format {manifest['format']}). Upgrade domainlm.")
    return manifest if kind in (None, manifest["kind"]) else None


@dataclass
class Artifact:
    """A folder that this process alone may write."""

    folder: Path
    kind: str
    outputs: Sequence[str]
    """The files and folders that belong to the work. Nothing else in the folder is ever removed."""

    def earlier_result(self, identity: Mapping[str, Any], overwrite: bool = False) -> dict[str, Any] | None:
        """The result of this very work, if the folder holds it complete. Raises if it holds other work.

        `identity` is all that decides the result, with fingerprints of content in place of paths.
        """
        if overwrite or not (earlier := read_manifest(self.folder)):
            return None
        if not (changed := _differences(earlier, identity)):
            return earlier["result"]  # type: ignore[no-any-return]
        if self._written():
            raise InputError(
                f"{self.folder}: holds a {self.kind} that differs in {', '.join(changed)}. "
                "Choose another --out, or replace it with --overwrite."
            )
        return None

    def begin(
        self, settings: Mapping[str, Any], identity: Mapping[str, Any], overwrite: bool = False
    ) -> dict[str, Any] | None:
        """Start the work, or take it up where it stopped. If it is already complete, give its result."""
        if result := self.earlier_result(identity, overwrite):
            return result
        earlier = read_manifest(self.folder)
        if earlier and (earlier["complete"] or _differences(earlier, identity)):
            # From here on the folder matches no work, so a crash cannot leave old outputs that pass for new ones.
            self._update(identity={"state": "half removed"}, complete=False, result=None)
            for path in self._written():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        versions = {name: found.version for name in _LIBRARIES for found in distributions(name=name)}
        header = {"tool": "domainlm", "format": FORMAT, "kind": self.kind, "complete": False, "versions": versions}
        files.write_json(self.folder / MANIFEST, {**header, "settings": settings, "identity": identity, "result": None})
        return None

    def finish(self, result: Mapping[str, Any], **changes: Mapping[str, Any]) -> None:
        """Mark the work complete. An update in place gives its new `settings` and `identity` in the same step."""
        self._update(complete=True, result=result, **changes)

    def _update(self, **fields: Any) -> None:
        files.write_json(self.folder / MANIFEST, (read_manifest(self.folder) or {}) | fields)

    def _written(self) -> list[Path]:
        return [self.folder / name for name in self.outputs if (self.folder / name).exists()]


def _differences(manifest: Mapping[str, Any], identity: Mapping[str, Any]) -> list[str]:
    as_stored = json.loads(json.dumps(identity, default=str))
    return [key for key, value in manifest["identity"].items() if as_stored.get(key) != value]


@contextmanager
def claim(folder: Path, kind: str, outputs: Sequence[str]) -> Iterator[Artifact]:
    """Lock `folder` for one kind of work. If the work never begins, nothing is left behind."""
    if folder.exists():
        manifest = read_manifest(folder)
        ours = {_LOCK, f".{MANIFEST}.partial"}
        if not folder.is_dir() or (manifest is None and any(path.name not in ours for path in folder.iterdir())):
            raise InputError(f"{folder}: domainlm did not make this, and will not write over it. Choose another --out.")
        if manifest and manifest["kind"] != kind:
            raise InputError(f"{folder}: holds a {manifest['kind']}, not a {kind}. Choose another --out.")
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another domainlm is writing here. Wait for it, or choose another --out.") from None
    with lock:
        try:
            yield Artifact(folder, kind, outputs)
        finally:
            if not (folder / MANIFEST).exists():
                (folder / _LOCK).unlink(missing_ok=True)
                with suppress(OSError):  # A new parent may hold other work by now.
                    for path in created:
                        path.rmdir()


def require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise InputError(f"{folder}: the disk has {size(free)} free, and this needs {size(needed)}. Free some space.")
