"""What a change may not touch, though a pattern under `editable` may cover it."""

import ast
import posixpath
import re
import sys
import warnings
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from contlab.agent.referee.layout import Layout
from contlab.agent.referee.repository import FILE, PROGRAM, Repository
from contlab.agent.referee.start import LARGEST_EDITABLE_BYTES, words_of
from contlab.confinement import programs

_RUN_UNASKED = {"sitecustomize", "usercustomize"}
_RUNS_CODE = re.compile(
    r"(pickle|joblib|dill)\.load|allow_pickle *= *True|weights_only *= *False|\b(exec|runpy)\b"
    r"|import_module|exec_module"
)
_MODULE_SUFFIXES = ("py", "pyc", "so", "pyd")


class RefusalError(Exception):
    """The change is not run. The text says why."""


class Guard:
    def __init__(self, repository: Repository, layout: Layout, start: str) -> None:
        self._repository, self._layout, self._files = repository, layout, repository.files(start)

    def is_editable(self, name: str) -> bool:
        layout = self._layout
        return layout.matches(name) and (name not in self._of_scorer or layout.is_listed(name))

    def check_names(self, names: list[str]) -> None:
        if outside := [self._layout.shown(name) for name in names if not self.is_editable(name)]:
            if not (allowed := ", ".join(self._layout.experiment.editable)):
                raise RefusalError(
                    f"It changes {listed(outside)}, and the experiment has no `editable`. List "
                    "there the code that a change may touch, as in `editable: [train.py]`."
                )
            said = (
                f"It changes {listed(outside)}, outside `editable`. A change may touch {allowed}, "
                "and never the scorer, the data or the experiment's file."
            )
            if any(self._layout.matches(name) and not self.is_editable(name) for name in names):
                said += (
                    " A file that only the scorer uses is editable only if it is listed by name."
                )
            raise RefusalError(said)

    def check(self, before: str, after: str) -> None:
        self.check_names(names := self._repository.changed(before, after))
        files = self._repository.files(after)
        for name in (name for name in names if name in files):
            shown = self._layout.shown(name)
            if files[name].mode not in (FILE, PROGRAM):
                raise RefusalError(f"It makes {shown} a link, which may lead outside `editable`.")
            if len(self._repository.content(files[name])) > LARGEST_EDITABLE_BYTES:
                raise RefusalError(f"{shown} is over the limit of 1 MB for an edited file.")
            if name not in self._files and (module := self.shadowed(name)):
                raise RefusalError(
                    f"The scorer would import the new file {shown} in place of the module "
                    f"{module}. Give it another name."
                )

    @cached_property
    def loaded_by_scorer(self) -> list[str]:
        """The editable files that `evaluate` runs or imports."""
        return sorted(filter(self.is_editable, self._reached(self._layout.experiment.evaluate)))

    @cached_property
    def scorer_runs_outputs(self) -> bool:
        names = self._reached(self._layout.experiment.evaluate)
        return any(_RUNS_CODE.search(self._repository.text(self._files[name])) for name in names)

    @cached_property
    def _of_scorer(self) -> set[str]:
        experiment = self._layout.experiment
        scorers = (experiment.evaluate, experiment.holdout)
        reached = {name for each in scorers for name in self._reached(each)}
        scripts = {name for each in scorers for name in self._scripts(each)}
        return (reached - self._reached(experiment.command)) | scripts

    def shadowed(self, name: str) -> str | None:
        """The module in whose place the scorer would import this new file."""
        experiment = self._layout.experiment
        scripts = [*self._scripts(experiment.evaluate), *self._scripts(experiment.holdout)]
        path = self._layout.top / name
        if not (experiment.evaluate or experiment.holdout):
            return None
        stem, suffix = path.name.partition(".")[0], path.suffix[1:]
        module = path.parent if stem == "__init__" else path.with_name(stem)
        if suffix not in _MODULE_SUFFIXES:
            return None
        # A package or a compiled module outranks a file of the same name beside it.
        if (twin := self._layout.name(module) + ".py") in self._files and not self.is_editable(
            twin
        ):
            return module.name
        searched = {self._layout.folder, *((self._layout.top / each).parent for each in scripts)}
        searched |= set(programs.import_paths(self._installed))
        is_own = any(each.startswith(f"{self._layout.name(module)}/") for each in self._files)
        is_own = is_own or twin in self._files
        return (
            module.name
            if module.parent in searched and not is_own and module.name in self._modules
            else None
        )

    @cached_property
    def _installed(self) -> list[Path]:
        experiment = self._layout.experiment
        return programs.installations(
            [*experiment.evaluate, *experiment.holdout], [experiment.folder]
        )

    @cached_property
    def _modules(self) -> set[str]:
        """Those that the scorer, or a library under it, may import."""
        patterns = ("python*/*-packages/*", "site-packages/*")  # the second is for Windows
        packages = (each for path in self._installed for at in patterns for each in path.glob(at))
        imported = (module for name in self._of_scorer for module in self._imports(name))
        names = (*(each.name for each in packages), *imported)
        return {
            *(name.partition(".")[0] for name in names),
            *sys.stdlib_module_names,
            *_RUN_UNASKED,
        }

    def _scripts(self, command: list[str]) -> list[str]:
        """The files that a command names, as paths or after -m."""
        layout = self._layout
        names = [layout.name(path) for path in words_of(layout.experiment, command)]
        modules = [word for flag, word in pairwise(command) if flag == "-m"]
        for module in modules:
            names += self._files_of(f"{module}.__main__", layout.folder)
        return [name for name in names if name in self._files]

    def _reached(self, command: list[str]) -> set[str]:
        found = self._scripts(command)
        folders = {self._layout.folder, *((self._layout.top / name).parent for name in found)}
        for name in found:
            beside = (self._layout.top / name).parent
            inner = [
                each
                for module in self._imports(name)
                for folder in {*folders, beside}
                for each in self._files_of(module, folder)
            ]
            if name.endswith((".sh", ".bash")):
                inner += self._scripts(self._repository.text(self._files[name]).split())
            found += [each for each in dict.fromkeys(inner) if each not in found]
        return set(found)

    def _files_of(self, module: str, folder: Path) -> Iterator[str]:
        parts = module.split(".")
        for end in range(1, len(parts) + 1):
            stem = posixpath.normpath(posixpath.join(self._layout.name(folder), *parts[:end]))
            yield from (
                name for name in (f"{stem}.py", f"{stem}/__init__.py") if name in self._files
            )

    def _imports(self, name: str) -> Iterator[str]:
        if not name.endswith(".py"):
            return
        try:
            with warnings.catch_warnings(action="ignore"):
                parsed = ast.parse(self._repository.content(self._files[name]))
        except (SyntaxError, ValueError, RecursionError):
            return
        for node in ast.walk(parsed):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module or ''}.{each.name}".lstrip(".") for each in node.names)


def listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
