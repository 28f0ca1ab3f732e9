"""From the name of a task or a suite to the tasks to run."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from domainlm import assets, files, settings
from domainlm.bench.specs import Member, Shots, Suite, Task
from domainlm.errors import InputError, suggest

Role = Literal["domain", "general"]

OWN_TABLE = "questions"


@dataclass(frozen=True)
class Job:
    name: str
    task: Task
    data: str | None = None
    subsets: Sequence[str] = ()
    shots: Shots | None = None
    limit: int | None = None
    role: Role = "domain"
    shared_data: str | None = None
    """A suite's `--data`, which may have a folder of this task's name."""

    @property
    def names(self) -> set[str]:
        """All that it may be called, each as `plain` spells it."""
        return {plain(name) for name in (self.name, *self.task.aliases)}


def catalogue() -> dict[str, Suite | Task]:
    """The bundled suites and tasks."""
    suites = {name: settings.load(Suite, path) for name, path in assets.bundled("tasks/suites").items()}
    return suites | {name: settings.load(Task, path) for name, path in assets.bundled("tasks").items()}


def plain(name: str) -> str:
    """A name however it is spelt: TAT-QA is tatqa."""
    return re.sub(r"[\W_]", "", name.lower())


def find_jobs(wanted: Member, overrides: Mapping[str, Any]) -> list[Job]:
    jobs = list(_expand(wanted, overrides, ()))
    if not jobs:
        raise InputError(f"{wanted.task}: no task to run. Check its list of tasks.")
    return jobs


def _expand(member: Member, overrides: Mapping[str, Any], within: tuple[Path, ...]) -> Iterator[Job]:
    path, member = _locate(member)
    if not _is_suite(path):
        task = settings.load(Task, path, overrides)
        task = task.model_copy(update={"aliases": [path.stem, *task.aliases]})  # The member may give it a new name.
        yield Job(member.name or path.stem, task, member.data or task.data, member.subset, member.shots, member.limit)
        return
    if path.resolve() in within:
        raise InputError(f"{path}: this suite lists itself. Remove that line.")
    suite = settings.load(Suite, path)

    def jobs(members: Sequence[Member]) -> list[Job]:
        return [job for inner in members for job in _expand(inner, overrides, (*within, path.resolve()))]

    yield from (
        replace(
            job,
            shared_data=job.shared_data or member.data,
            shots=job.shots if member.shots is None else member.shots,
            limit=member.limit or job.limit,
        )
        for job in _chosen([*jobs(suite.tasks), *(replace(one, role="general") for one in jobs(suite.general))], member)
    )


def _chosen(jobs: Sequence[Job], suite: Member) -> Iterator[Job]:
    """The suite's tasks, or those of its tasks and subjects that are named as its subsets."""
    names = {name for job in jobs for name in (job.name, *job.subsets)}
    known = {*map(plain, names), *(name for job in jobs for name in job.names)}
    if unknown := [name for name in suite.subset if plain(name) not in known]:
        raise InputError(f"{suite.task} has no task or subject '{unknown[0]}'. {suggest(unknown[0], names)}")
    wanted = set(map(plain, suite.subset))
    for job in jobs:
        if not wanted or wanted & job.names:
            yield job
        elif subsets := [subset for subset in job.subsets if plain(subset) in wanted]:
            yield replace(job, subsets=subsets)


def _is_suite(path: Path) -> bool:
    """Whether the file has the key `tasks`. Loading it says what else is wrong with it."""
    if not path.is_file() or path.stat().st_size > settings.MAX_FILE_BYTES:
        return False
    return bool(re.search(r'(?m)(?:^tasks|"tasks") *:', files.decode(path.read_bytes())))


def _locate(member: Member) -> tuple[Path, Member]:
    """The YAML file that a member names, and the member with whatever else its name said."""
    path, bundled = Path(member.task), assets.bundled("tasks/suites") | assets.bundled("tasks")
    if settings.is_yaml(member.task):
        return path, member
    if path.suffix and (path.is_file() or path.stem not in bundled):
        if member.data:
            raise InputError(f"{member.task}: this table is its own data. Leave out --data, or name a task to use it.")
        own = {"data": member.task, "name": member.name or path.stem}
        return bundled[OWN_TABLE], member.model_copy(update=own)
    # A folder of a task's name, such as the one with its data, has made the name a path.
    name, _, subset = (path.name if path.is_absolute() else member.task).partition("/")
    if subset:
        member = member.model_copy(update={"subset": [subset]})
    known = {plain(stem): stem for stem in bundled}
    if plain(name) not in known:
        tasks = [(stem, spec) for stem, spec in catalogue().items() if isinstance(spec, Task)]
        known |= {plain(alias): stem for stem, task in tasks for alias in task.aliases}
        for stem, task in tasks:
            for one in task.subsets:
                if plain(name) in (plain(one), plain(stem + one)):
                    return bundled[stem], member.model_copy(update={"subset": [one]})
    if plain(name) in known:
        return bundled[known[plain(name)]], member
    near = get_close_matches(plain(name), known, n=1, cutoff=0.65) or [one for one in known if one in plain(name)]
    advice = f"Did you mean '{known[near[0]]}'?" if near else f"Choose from: {', '.join(bundled)}; or give a file."
    raise InputError(f"Unknown task or suite '{name}'. {advice}")
