"""Where a task's files are: below `--data`, or else at their source."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from domainlm.bench.downloads import Absent, Downloads
from domainlm.bench.specs import Layout
from domainlm.bench.suites import Job, plain
from domainlm.errors import InputError, suggest
from domainlm.readers import find_files


@dataclass(frozen=True)
class Source:
    """Test files that may be in this layout."""

    layout: Layout
    subset: str
    locations: Sequence[str]
    downloads: Downloads

    def tests(self) -> list[Path]:
        return [self._open(location) for location in self.locations]

    def beside(self, names: Sequence[str]) -> Path | None:
        """The first of these files that there is."""
        for name in names:
            name = name.replace("{subset}", self.subset)
            location = name if "://" in name else posixpath.join(posixpath.dirname(self.locations[0]), name)
            with suppress(Absent):
                if (path := self._open(location)).is_file():
                    return path
        return None

    def _open(self, location: str) -> Path:
        return self.downloads.fetch(location) if "://" in location else Path(location)


def subsets_of(job: Job) -> list[str]:
    """The subsets to run, where "" is a task's only one."""
    if job.subsets:
        return list(dict.fromkeys(job.subsets))
    found, default = list(_on_disk(job)), job.task.default_subset
    if default and (default in found or not found):
        return [default]
    return found or (job.task.subsets if not job.data else []) or [""]


def find_sources(job: Job, subset: str, downloads: Downloads) -> list[Source]:
    """The ways in which a subset may be stored, the likeliest first."""
    task, found = job.task, _on_disk(job)
    layouts = [layout for layout in task.files if not subset or plain(layout.subset or subset) == plain(subset)]
    by_name = any("{subset}" in name for layout in layouts for name in (*layout.test, *layout.source))
    if subset and not (by_name or any(layout.subset for layout in layouts)):
        advice = suggest(subset, task.subsets) if task.subsets else "It has none, so leave --subset out."
        raise InputError(f"{job.name} has no subset '{subset}'. {advice}")
    name = next((name for name in (*found, *task.subsets) if plain(name) == plain(subset)), subset)
    sources = [Source(layout, name, paths, downloads) for layout, paths in found.get(name, [])]
    if job.data and ("://" in job.data or Path(job.data).is_file()):
        # A file that was named is read whatever it is called.
        name = name or (Path(job.data).stem if by_name else "")
        return sources + [Source(layout, layout.subset or name, [job.data], downloads) for layout in layouts]
    if sources:
        return sources
    if job.data and found:
        raise InputError(f"{job.data}: holds no subset '{subset}' of {job.name}. {suggest(subset, found)}")
    if job.data:
        names = " or ".join(name for layout in layouts for name in layout.test) or "the file"
        raise InputError(f"{job.data}: holds no test file of {job.name}. Give --data {names}.")
    for layout in layouts:
        if addresses := [address.replace("{subset}", name) for address in layout.source]:
            sources.append(Source(layout, name, addresses, downloads))
    if not sources:
        raise InputError(f"{job.name} has no public source. Give its file with --data, or with 'data' in a suite.")
    return sources


def _on_disk(job: Job) -> dict[str, list[tuple[Layout, list[str]]]]:
    """By subset, each layout that has files."""
    data = job.data or job.shared_data
    if not data or "://" in data:
        return {}
    paths = [file.path.absolute() for file in find_files(data)]
    # Many data sets have a test.tsv, so those in a folder of the task's name come first, and in a suite alone.
    folders = {folder for folder in {path.parent for path in paths} if job.names & set(map(plain, folder.parts))}
    if folders or not job.data:
        paths = [path for path in paths if path.parent in folders]
    found = defaultdict(list)
    for layout in job.task.files:
        for ending in layout.test:
            pattern = re.escape(ending).replace(r"\{subset\}", "([^/]+)").replace(r"\*", "[^/]*")
            matches = defaultdict(list)
            for path in paths:
                if match := re.search(f"/{pattern}$", path.as_posix(), re.IGNORECASE):
                    matches[match[1] if match.groups() else layout.subset or ""].append(path)
            for subset, alike in matches.items():
                folder = min(alike, key=lambda path: len(path.parts)).parent
                found[subset].append((layout, [str(path) for path in alike if path.parent == folder]))
    return found
