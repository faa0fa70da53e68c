"""Read the working folder's edits as a change, and undo them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from contlab.agent.referee import values
from contlab.agent.referee.changes import RESTART
from contlab.agent.referee.guard import RefusalError
from contlab.agent.referee.lines import Line
from contlab.agent.referee.project import UNTRACKED, Project
from contlab.agent.referee.repository import PROGRAM, Blob, Files
from contlab.agent.referee.start import is_small, places, real_name
from contlab.errors import InputError
from contlab.execution.snapshots import SOURCE, looks_like_code

_NOTES = re.compile(r"\.(md|rst|log|out|diff|patch|png|svg|pdf|ipynb)$|(^|/)results?\.\w+$", re.I)
_IMPORT = re.compile(r"^[ \t]*(?:from|import)\b.*|.*(?:import_module|__import__).*", re.MULTILINE)


@dataclass
class Working:
    """The working folder, as it was when a try began."""

    line: Line

    def __post_init__(self) -> None:
        line, layout = self.line, self.line.layout
        self._start, self._removed = line.repository.files(line.start.tree), line.removed
        self._project = Project.of(layout.folder)
        self._status = self._project.status(places(layout, self._start)) if self._project else {}
        editable = filter(line.guard.is_editable, layout.editable_on_disk())
        self._editable = [n for n in editable if n in self._start or is_small(layout.top / n)]
        self._linked = [
            name
            for name in self._editable
            if real_name(layout, name) != line.start.followed.get(name, name)
        ]
        self._new = [name for name in self._new_code() if not line.guard.is_editable(name)]
        names = {*self._start, *self._editable, *self._new} - {*self._linked}
        self._files = line.repository.read(layout.top, names)

    @cached_property
    def tree(self) -> str:
        """The start, with the editable files as they are here."""
        guard = self.line.guard
        fixed = {name: blob for name, blob in self._start.items() if not guard.is_editable(name)}
        edited = {name: blob for name, blob in self._files.items() if guard.is_editable(name)}
        return self.line.repository.tree(fixed | edited)

    @cached_property
    def base(self) -> str:
        """What the edits were made on: the last ones that were kept, or a later head."""
        found = [self.line.start.tree]
        for idea, kept in self.line.ever_kept:
            found = [*([idea.working] if idea.working else found), self._unset(kept.after)]
        if self._removed:  # the user may have undone those, or applied the patch that lacks them
            found += [*map(self._without_removed, found), self._unset(self.line.head)]
        return min(reversed(found), key=lambda each: len(self.line.patch(each, self.tree)))

    @cached_property
    def unused(self) -> list[str]:
        """New source outside `editable` that no edit needs, such as a script for plots."""
        line = self.line
        edited = self._files.keys() & self._editable if self._new else ()
        text = "\n".join(line.repository.text(self._files[name]) for name in edited)
        imported = set(re.findall(r"\w+", " ".join(_IMPORT.findall(text))))

        def is_used(path: Path) -> bool:
            module = path.parent.name if path.stem == "__init__" else path.stem
            return module in imported or path.name in text

        return [n for n in self._new if not (is_used(Path(n)) or line.guard.shadowed(n))]

    @cached_property
    def outside(self) -> list[str]:
        """What has changed that no change may touch. Notes and results may be committed."""
        layout, tracked = self.line.layout, self._project and self._project.committed

        def matters(name: str) -> bool:
            path = layout.top / name
            if self._is_uncommitted(name):
                return True
            if not (SOURCE.search(name) or self.line.repository.content(self._start[name])):
                return False  # the shell had just made it, for the output of the first try
            is_result = name.endswith(".json") and "config" not in name
            is_input = not tracked or path in tracked or (looks_like_code(path) and not is_result)
            return is_input and not _NOTES.search(name)

        ids = {name: blob.id for name, blob in self._files.items()}
        changed = [name for name, blob in self._start.items() if ids.get(name) != blob.id]
        added = (layout.name(path) for path, state in self._status.items() if state != UNTRACKED)
        new = [n for n in added if n not in self._start and not layout.is_passed_over(n)]
        names = [*filter(matters, changed), *{*new, *self._new}.difference(self.unused)]
        if layout.file in names and self._has_only_kept_values():
            names.remove(layout.file)
        return sorted({*(n for n in names if not self.line.guard.is_editable(n)), *self._linked})

    def change(self, head: str) -> str:
        """Where the edits conflict with a patch that was kept, the folder is taken as it is."""
        self._check()
        repository, file = self.line.repository, self.line.layout.file
        self.line.guard.check(self.base, self.tree)
        bases = dict.fromkeys([self.base, self._without_removed(self.base)])
        carried = (repository.carry(base, self.tree, head) for base in bases)
        return next(filter(None, carried), None) or repository.tree(
            repository.files(self.tree) | {file: repository.files(head)[file]}
        )

    def everything(self) -> str:
        """With what is outside `editable` too, so that the ledger keeps what --revert undoes."""
        files: dict[str, Blob | None] = {**self.line.repository.files(self.tree)}
        return self.line.repository.tree(files | {n: self._files.get(n) for n in self.outside})

    def revert(self) -> tuple[list[str], list[str]]:
        """Undo the edits. Gives the files that it undid, and those that it left."""
        repository, top = self.line.repository, self.line.layout.top
        before: Files = repository.files(self.base)
        edited = {*repository.changed(self.base, self.tree), *self._linked}
        left = [name for name in self.outside if name not in edited and self._is_no_edit(name)]
        names = sorted({*edited, *self.outside} - {*left})
        now = repository.read(top, names)
        for name in names:
            path, blob = top / name, before.get(name)
            if name in self._linked and path.is_symlink():
                path.unlink()
            elif (
                name in self._linked or now.get(name) != self._files.get(name) or path.is_symlink()
            ):
                left.append(name)
                continue
            if blob:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(repository.content(blob))
                mode = path.stat().st_mode
                path.chmod(mode | 0o100 if blob.mode == PROGRAM else mode & ~0o111)
            elif name in self._files:
                path.unlink(missing_ok=True)
        return [name for name in names if name not in left], left

    def _check(self) -> None:
        shown = self.line.layout.shown
        if self._linked:
            raise RefusalError(f"{shown(self._linked[0])} is now a link, which may lead anywhere.")
        if outside := self.outside or self._only_edits():
            is_begun = any(trial.value is not None for trial in self.line.trials)
            hint = RESTART if is_begun else "If that belongs to the start, commit it first."
            try:
                self.line.guard.check_names(outside)
            except RefusalError as error:
                raise RefusalError(f"{error} {hint}") from error

    def _only_edits(self) -> list[str]:
        """Where nothing else was edited, a script that is newer than the last try is the change."""
        if not self.unused or self.tree != self.base:
            return []
        since = max((idea.created.timestamp() for idea in self.line.ideas), default=0)
        return [n for n in self.unused if (self.line.layout.top / n).stat().st_mtime > since]

    def _new_code(self) -> list[str]:
        """Source that was not there at the start, and that git does not ignore."""
        layout, start = self.line.layout, self.line.start
        if self._project:
            paths = (*self._status, *self._project.committed)
            names = [layout.name(path) for path in paths if path.is_relative_to(layout.folder)]
        else:
            names = layout.names_under(layout.folder)
        linked = {*start.links}
        return [
            name
            for name in names
            if SOURCE.search(name) and name not in self._start and not layout.is_passed_over(name)
            if linked.isdisjoint([name, *map(str, Path(name).parents)])
            if is_small(layout.top / name) and not layout.is_hidden(layout.top / name)
        ]

    def _is_uncommitted(self, name: str) -> bool:
        return self._status.get(self.line.layout.top / name, UNTRACKED) != UNTRACKED

    def _is_no_edit(self, name: str) -> bool:
        """It is committed, or is older than the line and has no other copy."""
        path, began = self.line.layout.top / name, self.line.run.created.timestamp()
        if name not in self._start and path.exists() and path.stat().st_mtime < began:
            return True
        return bool(self._project and path in self._project.committed and path not in self._status)

    def _without_removed(self, tree: str) -> str:
        for _, kept in reversed(self._removed):
            tree = self.line.repository.carry(kept.after, kept.before, tree) or tree
        return self._unset(tree)

    def _unset(self, tree: str) -> str:
        """With the start's values, which the working folder's own file may well have."""
        file, repository = self.line.layout.file, self.line.repository
        files = repository.files(tree)
        is_same = files[file] == self._start[file]
        return tree if is_same else repository.tree(files | {file: self._start[file]})

    def _has_only_kept_values(self) -> bool:
        """As after the user has applied the patch that `confirm` gave."""
        line, file = self.line, self.line.layout.file
        known = {each for tree in line.heads for each in line.experiment_at(tree).values.items()}
        with suppress(InputError, RefusalError):
            text = line.repository.text(self._files.get(file))
            started, now = line.repository.text(self._start[file]), values.read(text)
            changes = dict(now.items() - values.read(started).items())
            return known >= now.items() and text == values.written(started, changes)
        return False
