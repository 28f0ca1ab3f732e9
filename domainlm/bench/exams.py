"""A task with its data read: the items to answer, and the examples to show."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from domainlm import files
from domainlm.bench import sampling
from domainlm.bench.downloads import Downloads, OutOfReach
from domainlm.bench.grading import as_number
from domainlm.bench.items import Item, build_items
from domainlm.bench.records import read_json, read_records
from domainlm.bench.sources import Source, find_sources
from domainlm.bench.specs import Kind, Layout, Shots, Task
from domainlm.bench.suites import Job, Role
from domainlm.bench.windows import read_windows
from domainlm.errors import Failure, InputError
from domainlm.progress import warn_of
from domainlm.prompting.templates import fill

DEVELOPMENT_ROWS = 32
STRATEGY_EXAMPLES = 16
MAX_EXAMPLES = 2000
MAX_LABELS = 20

_OTHER_NUMBER = re.compile(r"-?\d+(?:[.\s]\d{3})*,\d+|\d[\d.,]*-")  # A decimal comma, or a minus sign at the end.


@dataclass(frozen=True)
class Exam:
    name: str
    task: Task
    """Its kind is never `auto`, and its instruction is plain text."""
    role: Role
    origin: str
    items: list[Item]
    pool: list[Item] = field(default_factory=list)
    """Examples and development rows."""
    shots: Shots | None = None
    """What the user asked for, which goes before the task's and a strategy's own."""
    notes: list[str] = field(default_factory=list)

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(self.task.labels.values()))

    @property
    def metric(self) -> str:
        metrics = {"short": "f1", "note": "rouge_l", "text": "bits_per_byte", "retrieval": "recall"}
        return metrics.get(self.task.kind) or ("balanced_accuracy" if self.task.balanced else "accuracy")

    def fingerprint(self) -> str:
        task = self.task.model_dump(exclude={"data"})
        return files.fingerprint(self.name, self.role, task, self.shots, self.items, self.pool)

    def parts(self) -> list["Exam"]:
        """Itself; or, if only some of its rows have choices, a test of those and a test of the others."""
        if self.task.kind == "choice" or not any(item.choices for item in (*self.items, *self.pool)):
            return [self]

        def part(task: Task, has_choices: bool) -> Exam:
            items, pool = ([i for i in rows if bool(i.choices) == has_choices] for rows in (self.items, self.pool))
            return replace(self, task=task, items=items, pool=pool)

        both = part(self.task.model_copy(update={"kind": "choice"}), True), part(self.task, False)
        return [one for one in both if one.items]

    def weights(self, places: Sequence[int]) -> list[float]:
        """Every metric is a mean of these items' scores, with these weights."""
        items = [self.items[place] for place in places]
        if self.metric == "bits_per_byte":
            return [len(item.question.encode()) for item in items]
        counts = Counter(item.answer for item in items)
        return [1 / counts[item.answer] if self.metric == "balanced_accuracy" else 1 for item in items]


def load_exam(job: Job, subset: str, downloads: Downloads, overridden: Collection[str], more_examples: bool) -> Exam:
    """`overridden` names the settings that no subset may change. `more_examples` is for strategies that show some."""
    if job.task.kind == "text":
        if not job.data:
            raise InputError(f"{job.name} needs text that the models were not trained on. Give it with --data.")
        items, notes = read_windows(job.data, job.task, job.limit)
        return Exam(job.name, job.task, job.role, job.data, items, notes=notes)
    failures = []
    for source in find_sources(job, subset, downloads):
        task = job.task
        if changes := task.by_subset.get(source.subset):
            task = task.model_copy(update={k: getattr(changes, k) for k in changes.model_fields_set - {*overridden}})
        try:
            return _read(replace(job, task=task), source, more_examples)
        except OutOfReach as error:
            advice = f"Give --data a copy, or a folder that has {job.name}/ in it."
            if source.subset not in task.subsets and (near := get_close_matches(source.subset, task.subsets, 1, 0.8)):
                advice += f" Or did you mean '{near[0]}'?"
            raise InputError(f"{error}. {advice}") from None
        except InputError as error:
            failures.append(error)
    raise failures[0]


def _read(job: Job, source: Source, more_examples: bool) -> Exam:
    task, layout = _worded(job.task, source)
    items, pool, notes = _items(source.tests(), layout, task), list[Item](), []
    if path := source.beside(layout.test_ids):
        ids = set(map(str, read_json(path)))
        items, pool = [item for item in items if item.id in ids], [item for item in items if item.id not in ids]
        if not items:
            raise InputError(f"{path}: names none of the rows of {source.locations[0]}. Remove it, or mend it.")
    shots = task.shots if job.shots is None else job.shots
    needed = DEVELOPMENT_ROWS if shots == "auto" else max(shots, STRATEGY_EXAMPLES * more_examples)
    if needed and task.kind != "retrieval" and (path := source.beside(layout.examples)):
        pool += _items([path], layout, task, are_examples=True)
    kind = _guess_kind(items, bool(task.labels), source.locations[0]) if task.kind == "auto" else task.kind
    if kind == "label" and not task.labels:
        items, pool, labels = _with_labels(items, pool, source.locations[0])
        instruction = task.instruction or f"Answer each with one of: {', '.join(labels)}."
        task = task.model_copy(update={"labels": {one: one for one in labels}, "instruction": instruction})
    by_label = kind in ("choice", "label")
    if shots == "auto":
        tested = {item.content for item in items}
        pool = [item for item in pool if item.content not in tested]
    if kind != "retrieval" and needed > len(pool) and (shots == "auto" or not pool):
        spared = set(sampling.spare(items, needed - len(pool), by_label))
        pool += [item for item in items if item in spared]
        items = [item for item in items if item not in spared]
        if spared and (job.limit is None or job.limit > len(items)):
            notes.append(f"{len(spared)} rows serve as examples, and are not in the test")
    if isinstance(job.shots, int) and job.shots > len(pool) and kind != "retrieval":
        notes.append(f"there are only {len(pool)} examples to show")
    if job.limit and job.limit < len(items) and by_label and sampling.is_sorted(items):
        notes.append("the file is sorted by label, so the limit takes the first rows of each label")
    return Exam(
        "/".join(filter(None, [job.name, source.subset])),
        task.model_copy(update={"kind": kind}),
        job.role,
        source.locations[0],
        sampling.first(items, job.limit, by_label),
        sampling.first(pool, MAX_EXAMPLES, by_label),
        job.shots,
        notes,
    )


def _items(paths: Sequence[Path], layout: Layout, task: Task, are_examples: bool = False) -> list[Item]:
    items, faults = list[Item](), list[Failure]()
    for path in paths:
        prefix = f"{path.name}:" if are_examples or len(paths) > 1 else ""
        build = partial(build_items, list(read_records(path, layout)), layout, prefix)
        good, bad = build(task)
        if len(bad) > sum(bool(item.choices) for item in good) and task.numbered_from is None:
            # Answers may be positions. Where only one way of counting fits them all, it is beyond doubt.
            counted = (build(task.model_copy(update={"numbered_from": first})) for first in (0, 1))
            if len(fitting := [found for found in counted if not found[1]]) == 1:
                good, bad = fitting[0]
        items += good
        faults += bad
    # Where most rows fail, the file is in another layout, and the rest are right only by chance.
    if len(items) <= len(faults):
        raise faults[0] if faults else InputError(f"{paths[0]}: it has no rows for this task. Check the file.")
    warn_of(faults, "rows were left out")
    return items


def _worded(task: Task, source: Source) -> tuple[Task, Layout]:
    """The task and its layout, with the wording that comes in the data set's own files."""

    def read(names: Sequence[str]) -> str:
        if not (path := source.beside(names)):
            raise InputError(f"{source.locations[0]}: needs {names[0]} beside it. Add that file.")
        return files.decode(path.read_bytes()).replace("\r\n", "\n").strip()

    layout, prompt = source.layout, task.prompt
    if task.column and task.kind == "auto":
        layout = layout.model_copy(update={"question": [task.column]})
    parts = [fill(task.instruction, {"subset": source.subset})]
    if layout.published_prompt:
        opening, _, last = read(layout.published_prompt).rpartition("\n\n")
        question, _, heading = last.strip().rpartition("\n")
        # The examples start as the last paragraph does. They are left out, since --shots says how many to show.
        parts.append(re.split(rf"(?m)^{re.escape(question.partition('{{')[0].strip() or last)}", opening)[0].strip())
        layout, prompt = layout.model_copy(update={"question": [question]}), f"{{{{ question }}}}\n{heading}"
    if layout.preamble:
        parts.append(read(layout.preamble))
    return task.model_copy(update={"instruction": "\n\n".join(filter(None, parts)), "prompt": prompt}), layout


def _guess_kind(items: Sequence[Item], has_labels: bool, origin: str) -> Kind:
    """The kind of the rows that have no choices, if there are any. Beside rows that have, their answers are written."""
    if not (answers := {item.answer.casefold() for item in items if not item.choices}):
        return "choice"
    is_mixed = any(item.choices for item in items)
    if not is_mixed and (has_labels or answers in ({"0", "1"}, {"yes", "no"}, {"true", "false"})):
        return "label"
    for answer in sorted(answers):
        if _OTHER_NUMBER.fullmatch(answer) and not as_number(answer):
            raise InputError(f"{origin}: the answer '{answer}' would be taken for text. Write numbers as in -1200.5.")
    if all(map(as_number, answers)):
        return "number"
    return "label" if not is_mixed and 2 <= len(answers) <= min(MAX_LABELS, len(items) / 2) else "short"


def _with_labels(items: list[Item], pool: list[Item], origin: str) -> tuple[list[Item], list[Item], list[str]]:
    """The labels are the answers that the rows give, in the spelling that each first has."""
    labels: dict[str, str] = {}
    both = [replace(item, answer=labels.setdefault(item.answer.casefold(), item.answer)) for item in (*items, *pool)]
    if len(labels) < 2:
        raise InputError(f"{origin}: every row has the same answer. Name the others, as in --set 'labels=[yes, no]'.")
    return both[: len(items)], both[len(items) :], sorted(labels.values())
