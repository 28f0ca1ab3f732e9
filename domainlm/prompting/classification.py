"""`classify`: a label for each row, with no training."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from domainlm import settings
from domainlm.errors import InputError, suggest
from domainlm.models.journal import journal
from domainlm.models.opening import check_name, load_model
from domainlm.models.options import split_overrides
from domainlm.progress import log
from domainlm.prompting.labelling import Ballot, Example, Item, Question, ask_labels, score_labels
from domainlm.prompting.prior import Prior
from domainlm.prompting.rows import columns_of, find_column, read_entries, report
from domainlm.prompting.selection import select
from domainlm.prompting.spreadsheets import check_destination, write_table
from domainlm.prompting.strategy import Examples
from domainlm.prompting.tally import Conduct, Labelled, Voting, conduct, lopsided, tally
from domainlm.readers.entries import Entry
from domainlm.readers.tables.columns import named
from domainlm.types import Model

MAX_LABELS = 1000
RUN_TEMPERATURE = 0.7


class Method(settings.Settings):
    runs: int = Field(default=1, ge=1, le=100)
    vote: Voting = "soft"
    prior: Prior = "blank"
    score: bool = True
    """Whether a model that can score the labels does. If not, it is asked for JSON like any other."""
    examples: Examples = Examples()


@dataclass(frozen=True)
class Classification:
    rows: list[Labelled]
    models: list[Conduct]
    seconds: float

    @property
    def counts(self) -> dict[str | None, int]:
        """How many rows got each label. Those that failed are under None."""
        return dict(Counter(row.label for row in self.rows).most_common())


class _Poll(NamedTuple):
    model: str
    runs: list[list[Ballot]]
    seconds: float


def classify(
    source: str | Path | Iterable[str],
    labels: Sequence[str],
    *models: str | Path | Model,
    instruction: str | None = None,
    column: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    overrides: Mapping[str, Any] | None = None,
) -> Classification:
    """Label each row of a file, or each of several texts. Several models vote, and are loaded one at a time.

    `overrides` sets fields of `Method` and `ModelOptions`, such as `{"runs": 3, "examples.file": "labelled.csv"}`.
    """
    keys, options = split_overrides(overrides)
    method, labels = settings.load(Method, None, keys), _checked(labels)
    path = Path(source) if isinstance(source, str | Path) else None
    entries = read_entries(path or ({"text": text} for text in source))  # type: ignore[union-attr]
    column = find_column(entries, source, column) if path else "text"
    examples = _read_examples(method.examples, column, labels)
    if out:
        inputs = [Path(name) for name in (path, method.examples.file) if name]
        check_destination(Path(out), inputs, [entry.fields for entry in entries], overwrite)
    if not models:
        raise InputError("There is no model to classify with. Give one or more.")
    for model in models:
        check_name(model)

    texts, faults = _texts(entries, column)
    chosen = select(method.examples, examples, list(texts.values()), seed=0)
    items = [Item(text, [examples[n] for n in places]) for text, places in zip(texts.values(), chosen, strict=True)]
    temperature = RUN_TEMPERATURE if method.runs > 1 else 0.0
    questions = [Question(labels, instruction, run, temperature) for run in range(method.runs)]
    with journal(entries, questions, method) as record:
        polls = [_poll(record.around(load_model(model, **options)), questions, items, method) for model in models]
        cast = dict(zip(texts, zip(*(run for poll in polls for run in poll.runs), strict=True), strict=True))
        cast |= {row: (Ballot({}, error=error),) for row, error in faults.items()}
        rows = [_decide(entry, texts.get(row), cast[row], method.vote) for row, entry in enumerate(entries)]
        if out and any(row.label for row in rows):
            _write(Path(out), entries, rows, labels)
    report([row.error for row in rows], (text for ballots in cast.values() for text in _warnings(ballots)))
    return Classification(rows, [conduct(poll.model, poll.runs) for poll in polls], sum(poll.seconds for poll in polls))


def _poll(model: Model, questions: Sequence[Question], items: Sequence[Item], method: Method) -> _Poll:
    started = time.perf_counter()
    if model.can_score and method.score:
        runs = [score_labels(model.score, question, items, method.prior) for question in questions]
        if method.prior != "rows" and (label := lopsided(runs[0])):
            log.warning(f"{model.name} labels most rows '{label}'. If they are more mixed, try --set prior=rows.")
    else:
        runs = [ask_labels(model, question, items, method.prior) for question in questions]
    return _Poll(model.name, runs, time.perf_counter() - started)


def _texts(entries: Sequence[Entry], column: str) -> tuple[dict[int, str], dict[int, InputError]]:
    """By row: its text, or why it has none."""
    texts, faults = {}, {}
    for row, entry in enumerate(entries):
        try:
            texts[row] = entry.text(column).strip()
        except InputError as error:
            faults[row] = error
    return texts, faults


def _checked(labels: Sequence[str]) -> list[str]:
    labels = [label.strip() for label in (labels.split(",") if isinstance(labels, str) else labels)]
    if not (2 <= len(labels) <= MAX_LABELS and all(labels)):
        raise InputError(f"--labels needs 2 to {MAX_LABELS:,} labels, none of them empty, as in positive,negative.")
    [(commonest, count)] = Counter(label.casefold() for label in labels).most_common(1)
    if count > 1:
        raise InputError(f"--labels has '{commonest}' twice. Give each once.")
    return labels


def _read_examples(wanted: Examples, column: str, labels: Sequence[str]) -> list[Example]:
    if not wanted.file and not wanted.rows:
        if wanted.count and wanted.model_fields_set:
            raise InputError("There are no examples to choose from. Add --examples FILE.")
        return []
    entries = read_entries(Path(wanted.file) if wanted.file else wanted.rows)
    columns, by_name = columns_of(entries), {label.casefold(): label for label in labels}
    if not (label_column := named(columns, "label") or named(columns, "answer")):
        raise InputError(f"{wanted.file or 'examples.rows'}: the examples need a column named 'label'. Add it.")
    text_column = find_column(entries, wanted.file, named(columns, column))
    examples = []
    for entry in entries:
        try:
            label = entry.text(label_column).strip()
            if label.casefold() not in by_name:
                raise InputError(f"'{label:.60}' is not one of --labels. {suggest(label, labels)[:-1]}")
            examples.append(Example(entry.text(text_column).strip(), by_name[label.casefold()]))
        except InputError as error:
            raise entry.blame(error) from None
    return examples


def _decide(entry: Entry, text: str | None, ballots: Sequence[Ballot], voting: Voting) -> Labelled:
    if winner := tally(ballots, voting):
        return Labelled(text, *winner)
    return Labelled(text, None, {}, ballots[0].error and entry.blame(ballots[0].error))


def _warnings(ballots: Sequence[Ballot]) -> Iterable[str]:
    found = [text for ballot in ballots for text in ballot.warnings]
    if 0 < sum(bool(ballot.error) for ballot in ballots) < len(ballots):
        found.append("a run or model gave no label, and the others decided")
    return dict.fromkeys(found)


def _write(out: Path, entries: Sequence[Entry], rows: Sequence[Labelled], labels: Sequence[str]) -> None:
    """The user's columns, then ours under names that are free."""
    theirs = columns_of(entries)
    ours = ["label", *(f"p_{label}" for label in labels), *(["error"] if any(row.error for row in rows) else [])]
    while any(named(theirs, name) for name in ours):
        ours = [f"predicted_{name}" for name in ours]
    table = []
    for entry, row in zip(entries, rows, strict=True):
        shares = [round(row.probabilities[label], 6) if row.label else None for label in labels]
        table.append({**entry.fields, **dict(zip(ours, [row.label, *shares, row.error], strict=False))})
    write_table(out, [*theirs, *ours], table)
