"""Strict settings from YAML files and `--set`, with errors that point at the line."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from domainlm import files
from domainlm.errors import InputError, first_line, suggest

MAX_FILE_BYTES = 1_000_000
MAX_VALUES = 100_000  # Aliases let a small file stand for a huge tree.

_LAYOUT = re.compile(r"^[ \xa0-]*(?:[\w.-]+:[ \xa0]*)?", re.MULTILINE)  # What comes before a line's value.
_FENCE = re.compile(r"^```.*", re.MULTILINE)
_TRUTH = {"yes": True, "on": True, "no": False, "off": False}

Place = tuple[str | int, ...]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


S = TypeVar("S", bound=Settings)


class _Written(str):
    """A string from a file. It remembers the file's folder, in case it turns out to be a path."""

    folder: Path


def _locate(value: Any) -> Any:
    if not isinstance(value, str | Path):
        return value
    if not value:
        raise ValueError("is empty. Give a path")
    if "://" in str(value):
        return value
    # Path's own method raises on a ~ that names no user.
    return os.path.abspath(getattr(value, "folder", Path()) / os.path.expanduser(value))  # noqa: PTH100, PTH111


def _locate_if_path(value: Any) -> Any:
    is_path = isinstance(value, str) and (value.startswith((".", "~")) or Path(_locate(value)).exists())
    return _locate(value) if is_path or isinstance(value, Path) else value


Location = Annotated[str, BeforeValidator(_locate)]
"""A path or URL. A relative path starts at the file that holds it, or else at the working directory."""

NameOrLocation = Annotated[str, BeforeValidator(_locate_if_path)]
"""A location if there is one by that name; otherwise a name, such as a hub model's."""

OneOrMany = BeforeValidator(lambda value: list(value) if isinstance(value, list | tuple) else [value])
"""Lets a list of one item be written as the item."""


def is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Read `section.key=value` pairs. Each value is YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {assignment}: expected section.key=value.")
        try:
            overrides[key.strip()] = YAML(typ="safe", pure=True).load(value)
        except (YAMLError, RecursionError, ValueError):
            raise InputError(f"--set {assignment}: the value is not valid YAML. Put text in quotes.") from None
    return overrides


def load(schema: type[S], path: Path | None, overrides: Mapping[str, Any] | None = None) -> S:
    """The settings in the file at `path`, if any, with `overrides` on top. An override's key is a dotted name."""
    values, origins = _read(path) if path else ({}, {})
    for key in [key for key in values if "." in key and key in _keys(schema)]:  # As the docs and --set name them.
        place = tuple(key.split("."))
        if place in origins:
            raise InputError(f"{origins[key,]}: '{key}' is also set at {origins[place]}. Remove one.")
        _assign(values, place, values.pop(key))
        origins[place] = origins[key,]
    for key, value in (overrides or {}).items():
        place = tuple(key.split("."))
        _assign(values, place, value)
        origins = {p: origin for p, origin in origins.items() if p[: len(place)] != place}
        origins = dict.fromkeys([place[:n] for n in range(1, len(place) + 1)], f"--set {key}") | origins
    return _validate(schema, values, origins, str(path or "settings"))


def _validate(schema: type[S], values: dict[str, Any], origins: Mapping[Place, str], name: str) -> S:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        # A misspelt key also makes the right one go missing; the misspelling is the cause.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = problem["loc"]
    keys = tuple(part for part in place if isinstance(part, str))
    if keys == place and place in origins and (meant := _as_meant(problem)) is not None:
        _assign(values, keys, meant)
        return _validate(schema, values, origins, name)
    where = next((origins[place[:n]] for n in range(len(place), 0, -1) if place[:n] in origins), name)
    raise InputError(f"{where}: {_explain(problem, schema)}")


def _as_meant(problem: ErrorDetails) -> str | int | None:
    """A value that can mean only one thing, as in `method: QLoRA`, `tensorboard: yes` and `max_steps: 1e4`."""
    match problem["type"], problem["input"]:
        case "literal_error", str(text) if text != text.lower() and repr(text.lower()) in problem["ctx"]["expected"]:
            return text.lower()
        case "bool_type", str(text):
            return _TRUTH.get(text.lower())
        case "int_type", float(number) if number.is_integer():
            return int(number)
    return None


def _read(path: Path) -> tuple[dict[str, Any], dict[Place, str]]:
    """A file's values, and the line on which each stands."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: a settings file may hold {MAX_FILE_BYTES:,} bytes at most. Is this the right file?")
    origins: dict[Place, str] = {}

    def plain(node: Any, place: Place, line: int) -> Any:
        origins[place] = f"{path}:{line + 1}"
        if len(origins) > MAX_VALUES:
            raise InputError(f"{path}: its aliases expand to more than {MAX_VALUES:,} values. Remove some.")
        if isinstance(node, dict | list):
            lines = {key: position[0] for key, position in (node.lc.data or {}).items()}  # type: ignore[union-attr]
            if isinstance(node, list):
                return [plain(item, (*place, n), lines.get(n, line)) for n, item in enumerate(node)]
            # A key with nothing after it is a section whose lines are commented out.
            items = [(key, item) for key, item in node.items() if item is not None]
            return {str(key): plain(item, (*place, str(key)), lines.get(key, line)) for key, item in items}
        if isinstance(node, str):
            node = _Written(node)
            node.folder = path.parent
        return node

    # Lines copied from a web page are laid out with no-break spaces, which YAML would read as part of a key.
    text = _LAYOUT.sub(lambda layout: layout[0].replace("\xa0", " "), files.decode(path.read_bytes()))
    try:
        values = plain(YAML().load(_FENCE.sub("", text)), (), 0)
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or first_line(error)
        cause += ". Indent with spaces, not tabs" * (r"'\t'" in cause)
        raise InputError(f"{path}{f':{mark.line + 1}' if mark else ''}: not valid YAML: {cause}.") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply to be settings. Is this the right file?") from None
    if not isinstance(values, dict | None):
        raise InputError(f"{path}: expected lines of 'key: value'. Is this the right file?")
    return values or {}, origins


def _assign(values: dict[str, Any], place: tuple[str, ...], value: Any) -> None:
    for key in place[:-1]:
        if not isinstance(values.get(key), dict):
            values[key] = {}
        values = values[key]
    values[place[-1]] = value


def _explain(problem: ErrorDetails, schema: type[Settings]) -> str:
    key = ".".join(part for part in problem["loc"] if isinstance(part, str) and "[" not in part)  # No union's tag.
    match problem["type"]:
        case "extra_forbidden":
            section = key[: key.rfind(".") + 1]
            keys = _keys(schema)
            if elsewhere := [known for known in keys if known.endswith(f".{key.removeprefix(section)}")]:
                return f"unknown key '{key}'. Did you mean '{elsewhere[0]}'?"
            siblings = [known for known in keys if known[: known.rfind(".") + 1] == section]
            return f"unknown key '{key}'. {suggest(key, siblings)}"
        case "missing":
            return f"'{key}' is missing. Add it."
        case "value_error":
            return f"{f'{key!r} ' if key else ''}{problem['ctx']['error']}."
        case "model_type":
            return f"'{key}' should be a section of 'key: value' lines, not {problem['input']!r:.60}."
    return f"'{key}' {problem['msg'].partition(' ')[2]}, not {problem['input']!r:.60}."


def _keys(annotation: Any, prefix: str = "") -> list[str]:
    """The dotted name of every setting below a type."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for argument in get_args(annotation) for key in _keys(argument, prefix)]
    fields = [(field.alias or name, field) for name, field in annotation.model_fields.items()]
    return [key for name, field in fields for key in (prefix + name, *_keys(field.annotation, f"{prefix}{name}."))]
