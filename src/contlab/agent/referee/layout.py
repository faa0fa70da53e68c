"""Where an experiment's files lie, and which of them it calls editable or hidden."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from contlab import settings
from contlab.execution.snapshots import files_under, is_environment
from contlab.system import paths
from contlab.training.experiment import Experiment


@dataclass(frozen=True)
class Layout:
    """A name is a path from `top`, the highest folder that a copy of the code mirrors."""

    experiment: Experiment
    top: Path

    @property
    def folder(self) -> Path:
        return self.experiment.folder

    def name(self, path: Path) -> str:
        return paths.relative(path, self.top)

    def shown(self, name: str) -> str:
        """From the experiment's folder."""
        return paths.relative(self.top / name, self.folder)

    @cached_property
    def file(self) -> str:
        assert self.experiment.file
        return self.name(self.experiment.file)

    @cached_property
    def hidden(self) -> list[Path]:
        """By their names, and by where those lead."""
        found = [path for name in self.experiment.hidden for path in self.found(name)]
        return list(dict.fromkeys([*found, *map(Path.resolve, found)]))

    @cached_property
    def data(self) -> list[Path]:
        return [path for name in self.experiment.data for path in self.found(name)]

    def is_hidden(self, path: Path) -> bool:
        return _is_within(path, self._hidden) or _is_within(path.resolve(), self._hidden)

    def is_passed_over(self, name: str) -> bool:
        """Git's own files, keys, caches and the lab."""
        is_aside = any(part[0] == "." or part == "__pycache__" for part in name.split("/"))
        return is_aside or (self.top / name).is_relative_to(self._home)

    def is_listed(self, name: str) -> bool:
        """Whether `editable` gives this very name, and no pattern."""
        return name in self._patterns

    def matches(self, name: str) -> bool:
        """Whether `editable` covers it. It never covers the experiment's file, or its data."""
        path = self.top / name
        if name == self.file or self.is_passed_over(name) or self.is_hidden(path):
            return False
        if _is_within(path, set(self.data)) and not self.is_listed(name):
            return False
        return any(_matches(name.split("/"), pattern.split("/")) for pattern in self._patterns)

    def editable_on_disk(self) -> list[str]:
        found = [path for pattern in self.experiment.editable for path in self.found(pattern)]
        return sorted(filter(self.matches, {name for p in found for name in self.names_under(p)}))

    def names_under(self, path: Path) -> list[str]:
        """Its files, or itself if it is one. An environment has none."""
        if not path.is_dir():
            return [self.name(path)]
        found = []
        for parent, folders, files in os.walk(path):
            inner = {each: Path(parent, each) for each in folders}
            folders[:] = [
                each
                for each, folder in inner.items()
                if not (self.is_passed_over(self.name(folder)) or is_environment(folder))
            ]
            found += [self.name(Path(parent, each)) for each in files]
        return found

    def found(self, pattern: str) -> list[Path]:
        if os.path.lexists(path := self.experiment.path(pattern)):
            return [path]
        written = os.path.expanduser(pattern)  # noqa: PTH111
        matched = glob.glob(written, root_dir=self.folder, recursive=True)  # noqa: PTH207
        return sorted(map(self.experiment.path, matched))

    @cached_property
    def _patterns(self) -> list[str]:
        return [self.name(self.experiment.path(each)) for each in self.experiment.editable]

    @cached_property
    def _hidden(self) -> set[Path]:
        return set(self.hidden)

    @cached_property
    def _home(self) -> Path:
        return settings.home().resolve()

    @cached_property
    def closed(self) -> list[Path]:
        """The hidden files, and those that links in a hidden folder lead to."""
        inner = (file for path in self.hidden for file in files_under(path) if file.is_symlink())
        return [*self.hidden, *map(Path.resolve, inner)]


def _is_within(path: Path, places: set[Path]) -> bool:
    return not places.isdisjoint((path, *path.parents))


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """As in a shell, `*` stays inside one folder. A folder's name covers all that it holds."""
    if not pattern or pattern == ["."]:
        return True
    if pattern[0] == "**":
        return any(_matches(parts[at:], pattern[1:]) for at in range(len(parts)))
    is_same = bool(parts) and (parts[0] == pattern[0] or fnmatchcase(parts[0], pattern[0]))
    return is_same and _matches(parts[1:], pattern[1:])
