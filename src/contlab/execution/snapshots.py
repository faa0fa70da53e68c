"""A folder's code as it is at a launch: identified, and copied so that a job has it to itself."""

import hashlib
import math
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from contlab import settings
from contlab.registry import digest
from contlab.system.paths import link, relative

SOURCE = re.compile(r"\.(py|pyx|sh|bash|r|jl|lua|c|cc|cpp|cu|h|hpp|rs|go|java|js|ts|m|sql)$", re.I)
_CONFIG = re.compile(r"\.(ya?ml|toml|json|jsonnet|gin|ini|cfg|conf)$", re.I)
DATA_FOLDER = re.compile(r"(.*[_-])?data(sets?)?([_-].*)?", re.I)
_SETTINGS = re.compile(r"(conf|config|cfg|setting)s?(/|\.(?!json))", re.I)
_CHECKPOINT = re.compile(
    r"((out|output|checkpoint|ckpt|run|result|log|save|saved_model)s?([_-][^/]*)?/)?"
    r"(best|last|latest|final|ckpt|checkpoint|epoch|step|model)([\d_.-][^/]*)?"
    r"\.(pt|pth|pth\.tar|ckpt|safetensors|keras|h5)",
    re.I,
)
WAY_UP = re.compile(r"((?:\.\.[/\"'])+)([\w./-]*)")
_IMPORT = re.compile(r"(?:^\s*(?:from|import)|\s-m) +(\w[\w.]*(?: *, *[\w.]+)*)", re.M)
# Larger than any script or configuration. A larger file is data, or a model.
_LARGEST_COPIED_BYTES = 2**20
# Past either, copying a folder for every trial would be felt.
_MOST_FILES, _MOST_BYTES = 1000, 20 * 2**20
# More than the largest research code bases have. Folders past it are linked, and not looked into.
_MOST_ENTRIES = 20_000
# Folders beside those above, such as src, in which imports are looked for. A project has fewer.
_MOST_PLACES = 200


@dataclass(frozen=True)
class Code:
    """The files that the result of a command in `folder` depends on, its data apart."""

    folder: Path
    arguments: Sequence[str] = ()
    data: Sequence[Path] = ()
    """Always linked."""
    log: Path | None = None
    """Never copied or linked, since each job must write its own."""
    runs: Sequence[tuple[float, float]] = ()
    """From when to when jobs ran in the folder itself. What changed then is their output."""
    ignored: Path | None = None
    """A file that is not code, though it looks like it."""

    @cached_property
    def named(self) -> dict[str, str]:
        """The hash of each small file that the command names."""
        outputs = (self.log, self.ignored)
        return hashes_of(self.folder, (w for w in self._words if self.folder / w not in outputs))

    @cached_property
    def files(self) -> dict[str, str]:
        """The hash of each source and configuration file, by its path from the folder."""
        return self._own | self._used_from_above

    @property
    def hash(self) -> str:
        return digest(self.files)

    def commit(self) -> str | None:
        return self._git("rev-parse", "HEAD").strip() or None

    def diff(self) -> str:
        """From the commit to the working tree, for the files that git tracks."""
        return settings.redact(self._git("diff", "--no-ext-diff", "--no-color", "HEAD"))

    @property
    def top(self) -> Path:
        """The highest folder that a snapshot mirrors."""
        return self._above[-1] if self._above else self.folder

    @cached_property
    def contents(self) -> list[tuple[Path, bool]]:
        """What a snapshot holds, each folder before its files, and whether it is a link."""
        return [*self._entries_above(self.top), *self._entries]

    def snapshot(self, place: Path) -> Path:
        """Copy the code under `place`, link the rest, and return the folder to run in."""
        copy = place / self.folder.relative_to(self.top)
        copy.mkdir(parents=True)
        for path, linked in self.contents:
            target = place / path.relative_to(self.top)
            with suppress(FileNotFoundError):  # a live job may remove its own files
                if linked:
                    link(target, path)
                elif path.is_dir():
                    target.mkdir(exist_ok=True)
                else:
                    shutil.copy2(path, target)
        return copy

    @cached_property
    def _words(self) -> list[str]:
        return [argument.rpartition("=")[2].replace(os.sep, "/") for argument in self.arguments]

    @cached_property
    def _own(self) -> dict[str, str]:
        """The code in the folder, and what the command names."""
        paths = (path for path, linked in self._entries if not linked)
        return self._code_among(filter(looks_like_code, paths), self.named)

    def _code_among(self, paths: Iterable[Path], named: Iterable[str] = ()) -> dict[str, str]:
        names = [relative(path, self.folder) for path in paths if path != self.ignored]
        found = hashes_of(self.folder, [*names, *named])
        return {name: found[name] for name in found if self._is_input(name)}

    def _is_input(self, name: str) -> bool:
        """A file that changed while a job ran is its output, or was being edited for the next."""
        if SOURCE.search(name) or _SETTINGS.match(name.lstrip("./")) or name in self._words[:1]:
            return True
        # Results are mostly JSON, and are often committed.
        by_hand = _CONFIG.search(name) and not re.search(r"(?<!config)\.json$", name)
        known = by_hand and (name in self.named or name in self._tracked)
        return bool(known) or not self._is_output(self.folder / name)

    @cached_property
    def _tracked(self) -> set[str]:
        return {*self._git("ls-files", "-z").split("\0")}

    @cached_property
    def _used_from_above(self) -> dict[str, str]:
        """What the code imports from the project around its folder, or names by a `../` path."""
        beside = (path for parent in self._above for path in self._children(parent))
        folders = (path for path in beside if "." not in path.name)
        places = [*self._above, *islice(folders, _MOST_PLACES)]
        seen = {path.stem for path in self._children(self.folder)} | sys.stdlib_module_names
        found: dict[str, str] = {}
        texts = self._texts(self._own) if self._above else []
        for text in texts:
            paths = [self.folder / "".join(way) for way in WAY_UP.findall(text)]
            imported = ",".join(_IMPORT.findall(text)).replace(" ", "").split(",")
            for name in {each.partition(".")[0] for each in imported if each} - seen:
                seen.add(name)
                for place in places:
                    inside = islice(files_under(place / name), _MOST_FILES)
                    paths += (place / f"{name}.py", *(p for p in inside if SOURCE.search(p.name)))
            code = self._code_among(filter(looks_like_code, paths))
            new = [name for name in code if name.startswith("../") and name not in found]
            found |= {name: code[name] for name in new}
            texts += self._texts(new)[1:]
        return found

    def _texts(self, names: Iterable[str]) -> list[str]:
        """The command line, and then each of these files."""
        files = ((self.folder / name).read_text("utf-8", errors="replace") for name in names)
        return [" ".join(self.arguments).replace(os.sep, "/"), *files]

    def _entries_above(self, top: Path) -> Iterator[tuple[Path, bool]]:
        """Links, but for the code that is used and the folders that lead to it or to the log."""
        code = {Path(os.path.normpath(self.folder / name)) for name in self.files}
        ends = (*code, self.folder, *([self.log] if self.log else []))
        ways = {parent for path in ends for parent in path.parents}
        waiting = [top]
        for folder in waiting:
            for path in self._children(folder) if folder != self.folder else ():
                if path in ways:
                    waiting.append(path)
                if path in ways or path == self.folder or (path == self.log and path.is_dir()):
                    yield path, False
                elif path != self.log and not path.name.startswith("."):
                    yield path, path not in code

    @cached_property
    def _entries(self) -> list[tuple[Path, bool]]:
        """The part of `contents` that lies in the folder."""
        found: list[tuple[Path, bool]] = []
        waiting, copied = [self.folder], 0
        for folder in waiting:
            for path in self._children(folder):
                with suppress(OSError):
                    is_full = len(found) > _MOST_ENTRIES or (
                        copied > _MOST_BYTES and path.is_file()
                    )
                    if (linked := self._is_linked(path, is_full)) is not None:
                        found.append((path, linked))
                        copied += 0 if linked else path.stat().st_size
                        if path.is_dir() and not linked and path != self.log:
                            waiting.append(path)
        return found

    def _is_linked(self, path: Path, is_full: bool) -> bool | None:
        """None for what a snapshot leaves out."""
        if self.log and self.log.is_relative_to(path):
            return False if path.is_dir() else None
        # Hidden files hold keys and environments.
        if path in self.data or path.name.startswith(".") or is_environment(path):
            return True
        if path.is_dir():
            return is_full or path.is_symlink() or self._is_data(path)
        in_data = path.parent != self.folder and DATA_FOLDER.fullmatch(path.parent.name)
        is_small = path.is_file() and path.stat().st_size <= _LARGEST_COPIED_BYTES
        if is_small and (looks_like_code(path) or not (is_full or in_data)):
            return False
        return True if in_data or not self._is_output(path) else None

    def _is_data(self, folder: Path) -> bool:
        sample = list(islice(files_under(folder), _MOST_FILES + 1))
        is_settings = _SETTINGS.match(f"{relative(folder, self.folder)}/")
        if is_settings or any(SOURCE.search(path.name) for path in sample):
            return False
        if DATA_FOLDER.fullmatch(folder.name):
            return True
        large = len(sample) > _MOST_FILES or sum(p.lstat().st_size for p in sample) > _MOST_BYTES
        return large and not any(map(self._is_output, [folder, *sample]))

    def _is_output(self, path: Path) -> bool:
        """Until a job has run here to its end, a checkpoint can be known only by its name."""
        changed = path.lstat().st_mtime
        if any(start <= changed <= end for start, end in self.runs):
            return True
        if any(end < math.inf for _, end in self.runs):
            return False
        name = relative(path, self.folder)
        return bool(_CHECKPOINT.fullmatch(name)) and Path(name) not in map(
            Path, map(os.path.normpath, self._words)
        )

    def _children(self, folder: Path) -> list[Path]:
        try:
            found = sorted(folder.iterdir())
        except OSError:
            return []
        return [path for path in found if path != self._home and path.name != "__pycache__"]

    @cached_property
    def _home(self) -> Path:
        return settings.home().resolve()

    @cached_property
    def _above(self) -> Sequence[Path]:
        """To the top of the project, or as far as any `../` in the command or the code leads."""
        ways = (way for text in self._texts(self._own) for way, _ in WAY_UP.findall(text))
        levels = [len(way) // 3 for way in ways]
        for top in (self._git("rev-parse", "--show-toplevel").strip(), settings.workspace()):
            if top and Path(top) in self.folder.parents:
                levels.append(self.folder.parents.index(Path(top)) + 1)
        return self.folder.parents[: max(levels, default=0)]

    def _git(self, *arguments: str) -> str:
        """Nothing outside a repository, or without git."""
        command = ["git", "--no-optional-locks", *arguments]
        try:
            ran = subprocess.run(command, cwd=self.folder, capture_output=True, timeout=30)
        except (OSError, subprocess.SubprocessError):
            return ""
        return "" if ran.returncode else ran.stdout.decode(errors="replace")


def changed_files(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """A file that was only added or removed does not count: using it takes an edit to another."""
    return sorted(name for name in before if after.get(name, before[name]) != before[name])


def looks_like_code(path: Path) -> bool:
    return bool(SOURCE.search(path.name) or _CONFIG.search(path.name))


def hashes_of(folder: Path, names: Iterable[str]) -> dict[str, str]:
    hashes = {}
    for name in names:
        with suppress(OSError, ValueError):
            file = folder / name
            if file.is_file() and file.stat().st_size <= _LARGEST_COPIED_BYTES:
                hashes[name] = hashlib.sha256(file.read_bytes()).hexdigest()[:32]
    return hashes


def files_under(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        yield from (Path(parent, name) for name in names)


def is_environment(path: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta")
    return path.name == "node_modules" or any((path / mark).exists() for mark in marks)
