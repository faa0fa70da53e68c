"""The copy of the head that an agent changes, with tools for a model that has none of its own."""

import shutil
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from contlab import settings
from contlab.agent.referee.lines import Line
from contlab.agent.research.editing import applied, likeness
from contlab.agent.research.replies import Edit, Proposal, read_arguments, read_reply
from contlab.agent.runtimes.base import Tools
from contlab.errors import InputError
from contlab.system import paths

_MOST_LISTED = 200  # a data folder must not fill a model's context
_MOST_READ = 20_000  # characters a call: about 5,000 tokens
_HIDDEN = "[hidden]"
_LEFTOVERS = ("__pycache__", ".*", "*.orig", "*.rej", "*.bak")


@contextmanager
def copy_of(line: Line) -> Iterator["HeadCopy"]:
    """Outside the project, where no program finds the user's settings in a folder above."""
    with TemporaryDirectory(prefix="contlab-", ignore_cleanup_errors=True) as place:
        yield HeadCopy(line, Path(place).resolve())


class HeadCopy:
    def __init__(self, line: Line, root: Path) -> None:
        self._line, self.root, self.folder = line, root, line.copy_head(root)
        self.closed = [line.store.real_home, line.experiment.folder, settings.project()]
        self.closed += line.layout.hidden
        self.editable = line.editable_files()
        self.shown_in_part: set[str] = set()
        """The files that the agent's context could not hold, so that it cannot rewrite them."""
        self._present = set(root.rglob("*"))
        self._said = Proposal()
        self._problem = ""

    @property
    def tools(self) -> Tools:
        offered = (self.list_files, self.read_file, self.edit_file, self.write_file)
        return {tool.__name__: tool for tool in (*offered, self.apply_patch)}

    def list_files(self) -> list[str]:
        """List the project's files."""
        files = (path for path in self.root.rglob("*") if path.is_file())
        return sorted(map(self._name, files), key=lambda name: name.count("/"))[:_MOST_LISTED]

    def read_file(self, path: str, offset: int = 0) -> str:
        """Read a text file of the project, from the character at `offset`."""
        text, end = self._read(self._existing(path)), max(offset, 0) + _MOST_READ
        more = f"\n[continues at offset {end}]" if len(text) > end else ""
        return settings.without_secrets(text)[end - _MOST_READ : end] + more

    def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace the text `old`, which must be in the file exactly once, with `new`."""
        return self._apply([Edit(path, old, new)])

    def write_file(self, path: str, content: str) -> str:
        """Write a whole file."""
        return self._apply([Edit(path, None, content)])

    def apply_patch(self, patch: str) -> str:
        """Apply a unified diff."""
        if not (edits := read_arguments({"patch": patch}).edits):
            raise InputError("That is not a unified diff.")
        return self._apply(edits)

    def edit_in(self, arguments: dict[str, Any]) -> Callable[[], str] | None:
        found = read_arguments(arguments)
        return partial(self._take, found) if found.edits or found.params else None

    def _take(self, found: Proposal) -> str:
        done = self._apply(found.edits)
        self._said = Proposal(
            found.message or self._said.message, [], self._said.params | found.params
        )
        return done

    def proposal(self, answer: str) -> tuple[Proposal, str]:
        """What the agent said and the diff that it made, with its tools or else in its answer."""
        found = read_reply(answer, self.editable)
        is_code = any(found.message in text for text in self.editable.values())
        found.message = self._said.message or ("" if is_code else found.message)
        found.params = self._said.params | found.params
        self._tidy()
        if diff := self._line.diff_of(self.root):
            return found, diff
        meant = [edit for edit in found.edits if not edit.is_guess]
        whole = {self._whole(edit) for edit in found.edits if edit.is_guess} - {None}
        in_order = sorted(filter(None, whole), key=lambda edit: answer.find(edit.new))
        self._apply(meant or in_order)
        diff = self._line.diff_of(self.root)
        if not (diff or found.params):
            has_code = "```" in answer and not (meant or whole)
            raise InputError(
                self._problem
                or "It changes nothing."
                + " Its code is not a whole file: give a search-and-replace edit." * has_code
            )
        return found, diff

    def _tidy(self) -> None:
        """Clear away what programs leave behind. A link could lead the lab to any file."""
        for path in sorted(set(self.root.rglob("*")) - self._present):
            if any(map(path.match, _LEFTOVERS)) and not path.is_symlink():
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        for path in self.root.rglob("*"):
            if path.is_symlink() or not (path.is_file() or path.is_dir()):
                raise InputError(f"{self._name(path)} is a link, or some other special file.")

    def _whole(self, edit: Edit) -> Edit | None:
        """A block of code as the new text of the file that it is most like."""
        texts = self.editable
        if edit.path:
            file = self._file(edit.path)
            texts = {self._name(file): self._read(file) if file.is_file() else ""}
        likes = {
            name: likeness(edit.new, text, name, is_named=bool(edit.path))
            for name, text in texts.items()
        }
        best = max(likes, key=lambda name: likes[name], default="")
        return Edit(best, None, edit.new) if likes.get(best) else None

    def _apply(self, edits: list[Edit]) -> str:
        """All of them, or none."""
        texts: dict[Path, str] = {}
        try:
            for edit in edits:
                file = self._target(edit)
                text = texts.get(file, self._read(file) if file.is_file() else "")
                texts[file] = applied(edit, text)
                if texts[file].count(_HIDDEN) > text.count(_HIDDEN) or (
                    edit.old is None and self._name(file) in self.shown_in_part
                ):
                    raise InputError("You saw only part of that text. Edit a few lines of it.")
            for file, text in texts.items():
                self._write(file, text)
        except InputError as error:
            self._problem = str(error)
            raise
        return "Done. Make any other edit that this idea needs, then say what the idea is."

    def _target(self, edit: Edit) -> Path:
        if edit.path:
            return self._existing(edit.path) if edit.old else self._file(edit.path)
        names = list(self.editable)
        for name in list(names) if names[1:] else ():
            try:
                applied(edit, self._read(self._file(name)))
            except InputError:
                names.remove(name)
        if len(names) != 1:
            raise InputError("An edit does not say which file it is for.")
        return self._file(names[0])

    def _existing(self, path: str) -> Path:
        if not (file := self._file(path)).is_file():
            raise InputError(f"There is no file {path}.")
        return file

    def _file(self, path: str) -> Path:
        with suppress(OSError, ValueError):
            is_prefixed = path.startswith(("a/", "b/")) and not (self.folder / path).exists()
            file = (self.folder / (path[2:] if is_prefixed else path)).resolve()
            if self.root in file.parents:
                file.is_file()
                return file
        raise InputError(f"{path[:200]} is outside the project.")

    def _name(self, file: Path) -> str:
        return paths.relative(file, self.folder)

    def _read(self, file: Path) -> str:
        try:
            return file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise InputError(f"{self._name(file)} cannot be read as UTF-8 text.") from error

    def _write(self, file: Path, text: str) -> None:
        """With the line ends and the byte order mark that it had, or every line would differ."""
        try:
            was = file.read_bytes() if file.is_file() else b""
            encoding = "utf-8-sig" if was.startswith(BOM_UTF8) else "utf-8"
            data = text.replace("\n", "\r\n" if b"\r\n" in was else "\n").encode(encoding)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        except (OSError, UnicodeError) as error:
            raise InputError(f"{self._name(file)} cannot be written.") from error
