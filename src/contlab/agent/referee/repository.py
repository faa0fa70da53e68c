"""Versions of a line's files, as trees in a git repository of the lab's own."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from contlab.errors import InputError, StoreError

FILE, PROGRAM = "100644", "100755"
_SPACER = b"\x1e\n"


class Blob(NamedTuple):
    mode: str
    id: str


Files = dict[str, Blob]


class GitError(StoreError):
    """Its text is git's own."""


def git(*words: str, cwd: Path, given: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    """Where the caller's GIT_ variables would point it at another repository, they are dropped."""
    kept = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG", "GIT_CEILING_", "GIT_EXEC_PATH")
    ours = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(kept)}
    command = ["git", "--no-optional-locks", "--literal-pathspecs", *words]
    try:
        ran = subprocess.run(
            command, cwd=cwd, input=given, capture_output=True, env={**ours, **(env or {})}
        )
    except FileNotFoundError as error:
        raise InputError(
            "The referee needs the git program, though your folder need not be a repository."
        ) from error
    if ran.returncode:
        raise GitError(ran.stderr.decode(errors="replace").strip())
    return ran.stdout


def names_in(listing: bytes) -> list[str]:
    return [os.fsdecode(name) for name in listing.split(b"\0") if name]


@contextmanager
def own_index() -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory("-contlab") as folder:
        yield {"GIT_INDEX_FILE": f"{folder}/index"}


def index_entries(files: Mapping[str, Blob | None]) -> bytes:
    """As `update-index -z --index-info` reads them. None removes a file."""
    blobs = {name: blob or Blob("0", "0" * 40) for name, blob in files.items()}
    return b"".join(os.fsencode(f"{b.mode} {b.id}\t{name}\0") for name, b in blobs.items())


class Repository:
    """It keeps bytes as they are, whatever the user's settings for git say."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._env = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}
        self._trees: dict[str, Files] = {}
        self._contents: dict[str, bytes] = {}
        if not (folder / "refs").exists():  # a lab that is kept in git loses its empty folders
            folder.mkdir(parents=True, exist_ok=True)
            git("init", "--quiet", "--bare", "--template=", cwd=folder, env=self._env)

    def files(self, tree: str) -> Files:
        if tree not in self._trees:
            rows = (row.split("\t", 1) for row in names_in(self._git("ls-tree", "-rz", tree)))
            self._trees[tree] = {name: Blob(*about.split()[::2]) for about, name in rows}
        return dict(self._trees[tree])

    def tree(self, files: Mapping[str, Blob | None]) -> str:
        with own_index() as index:
            self._git("update-index", "-z", "--index-info", given=index_entries(files), env=index)
            return self._git("write-tree", env=index).decode().strip()

    def content(self, blob: Blob) -> bytes:
        if blob.id not in self._contents:
            self._contents[blob.id] = self._git("cat-file", "blob", blob.id)
        return self._contents[blob.id]

    def text(self, blob: Blob | None) -> str:
        return self.content(blob).decode("utf-8-sig", errors="replace") if blob else ""

    def blob(self, content: bytes, mode: str = FILE) -> Blob:
        return Blob(mode, self._git("hash-object", "-w", "--stdin", given=content).decode().strip())

    def read(self, top: Path, names: Iterable[str]) -> Files:
        """Those of `names` that are files under `top` now."""
        paths = {n: top / n for n in names if "\n" not in n and os.path.isfile(top / n)}  # noqa: PTH113
        paths = {name: path for name, path in paths.items() if os.access(path, os.R_OK)}
        given = b"".join(os.fsencode(f"{path.as_posix()}\n") for path in paths.values())
        ids = self._git("hash-object", "-w", "--no-filters", "--stdin-paths", given=given).split()
        return {
            name: Blob(PROGRAM if path.stat().st_mode & 0o100 else FILE, id.decode())
            for (name, path), id in zip(paths.items(), ids, strict=True)
        }

    def check_out(self, tree: str, place: Path) -> None:
        place.mkdir(parents=True, exist_ok=True)
        with own_index() as index:
            self._git(
                f"--work-tree={place.resolve()}", "read-tree", "-u", "--reset", tree, env=index
            )

    def changed(self, before: str, after: str) -> list[str]:
        old, new = self.files(before), self.files(after)
        return sorted(name for name in old | new if old.get(name) != new.get(name))

    def diff(self, before: str, after: str, *options: str) -> bytes:
        return self._git("diff-tree", "-p", "-M", "--binary", *options, before, after)

    def touched(self, patch: bytes, strip: int) -> list[str]:
        """The paths that a patch names, a renamed file's old one too."""
        listing = ("apply", "--numstat", "-z", f"-p{strip}")
        both = self._git(*listing, given=patch) + self._git(*listing, "-R", given=patch)
        return sorted({row.split("\t", 2)[-1] for row in names_in(both)} - {""})

    def apply(self, tree: str, patch: bytes, *options: str) -> str:
        with own_index() as index:
            self._git("read-tree", tree, env=index)
            self._git("apply", "--cached", "--whitespace=nowarn", *options, given=patch, env=index)
            return self._git("write-tree", env=index).decode().strip()

    def carry(self, before: str, after: str, onto: str) -> str | None:
        """The change from `before` to `after`, made in another tree. None if they conflict."""
        if before == onto:
            return after
        old, new = self.files(before), self.files(after)
        files: dict[str, Blob | None] = {**self.files(onto)}
        for name in self.changed(before, after):
            base, theirs, ours = old.get(name), new.get(name), files.get(name)
            if ours in (base, theirs):
                files[name] = theirs
            elif base and ours and theirs and (merged := self._merge(ours, base, theirs)):
                files[name] = merged
            else:
                return None
        return self.tree(files)

    def _merge(self, ours: Blob, base: Blob, theirs: Blob) -> Blob | None:
        """Git takes edits to neighbouring lines for a conflict, unless lines are spaced apart."""
        mode = ours.mode if theirs.mode == base.mode else theirs.mode
        with tempfile.TemporaryDirectory("-contlab") as folder:
            paths = [Path(folder, str(place)) for place in range(3)]
            for spacer in (b"", _SPACER):
                for path, blob in zip(paths, (ours, base, theirs), strict=True):
                    path.write_bytes(self.content(blob).replace(b"\n", b"\n" + spacer))
                try:
                    merged = self._git("merge-file", "--stdout", *map(str, paths))
                except GitError:
                    continue
                return self.blob(merged.replace(b"\n" + spacer, b"\n"), mode)
        return None

    def _git(self, *words: str, given: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        ours = {**self._env, "GIT_DIR": str(self._folder), **(env or {})}
        return git("-c", "core.quotePath=false", *words, cwd=self._folder, given=given, env=ours)
