"""`prompt`: a strategy run on variables, or on each row of a table."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from domainlm.models.journal import journal
from domainlm.models.opening import load_model
from domainlm.models.options import ModelOptions, split_overrides
from domainlm.prompting.batch import Batch
from domainlm.prompting.rehearsal import Preview, rehearse
from domainlm.prompting.results import Result
from domainlm.prompting.rows import read_entries, report
from domainlm.prompting.strategy import load_strategy
from domainlm.readers.entries import Entry
from domainlm.types import Model

Rows = str | Path | Iterable[Mapping[str, Any]]


def prompt(
    strategy: str | Path,
    model: str | Path | Model,
    variables: Mapping[str, Any] | None = None,
    *,
    rows: Rows | None = None,
    columns: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> list[Result]:
    """Run a strategy once on `variables`, or on each of `rows` (a file or mappings), to all of which they then apply.

    `columns` names the column of a variable. `overrides` sets keys of the strategy, or fields of `ModelOptions`.
    """
    batch, options = _prepare(strategy, variables, rows, columns, overrides)
    loaded = load_model(model, **options)
    with journal(batch.entries, batch.strategy, variables, loaded.name) as record:
        results = batch.run(record.around(loaded))
    report(
        [result.error for result in results], (text for result in results for text in dict.fromkeys(result.warnings))
    )
    return results


def show_prompts(
    strategy: str | Path,
    model: str | None = None,
    variables: Mapping[str, Any] | None = None,
    *,
    rows: Rows | None = None,
    columns: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> list[Preview]:
    """For each row, the text of each call that `prompt` would make for its first sample. No weights are loaded."""
    batch, options = _prepare(strategy, variables, rows, columns, overrides)
    previews = rehearse(batch, model, ModelOptions(**options))
    report([preview.error for preview in previews], (text for preview in previews for text in preview.warnings))
    return previews


def _prepare(
    strategy: str | Path,
    variables: Mapping[str, Any] | None,
    rows: Rows | None,
    columns: Mapping[str, str] | None,
    overrides: Mapping[str, Any] | None,
) -> tuple[Batch, dict[str, Any]]:
    """All that can be checked before a model is loaded, and the overrides that are the model's."""
    keys, options = split_overrides(overrides)
    loaded = load_strategy(strategy, keys)
    entries = [Entry("", {})] if rows is None else read_entries(Path(rows) if isinstance(rows, str) else rows)
    return Batch(loaded, entries, columns or {}, variables or {}), options
