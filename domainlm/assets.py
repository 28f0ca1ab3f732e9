"""The recipes, corpora and prompts that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package; a checkout has them beside it.
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


def bundled(folder: str) -> dict[str, Path]:
    """The YAML files in a bundled folder, by name."""
    return {path.stem: path for path in sorted((ROOT / folder).glob("*.yaml"))}


def short(location: str) -> str:
    """A file that came with the wheel is shown as `bundled/...`, wherever that was installed."""
    return location.removeprefix(f"{_PACKAGE}/")
