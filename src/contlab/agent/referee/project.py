"""The user's own git repository. Only `add_branch` writes to it, and it moves nothing."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from contlab.agent.referee.repository import Blob, GitError, git, index_entries, names_in, own_index
from contlab.errors import InputError

UNTRACKED = "??"
Contents = Mapping[Path, tuple[str, bytes] | None]
"""Each file's mode and bytes, or None to remove it."""


@dataclass(frozen=True)
class Project:
    root: Path
    commit: str

    @classmethod
    def of(cls, folder: Path) -> "Project | None":
        """None unless git's HEAD holds something of the folder."""
        with suppress(GitError):
            if git("ls-tree", "HEAD", ".", cwd=folder):
                found = git("rev-parse", "--show-toplevel", "HEAD", cwd=folder).splitlines()
                return cls(Path(os.fsdecode(found[0])).resolve(), found[1].decode())
        return None

    @cached_property
    def committed(self) -> dict[Path, str]:
        """The mode of each file of the commit."""
        rows = (row.split("\t", 1) for row in names_in(self._git("ls-tree", "-rz", self.commit)))
        return {self.root / name: about.split()[0] for about, name in rows}

    def status(self, paths: Iterable[Path]) -> dict[Path, str]:
        """Git's two letters for each file there that is not as committed, nor ignored."""
        inside = [str(path) for path in paths if path.is_relative_to(self.root)]
        listed = self._git("status", "--porcelain", "-z", "-uall", "--no-renames", "--", *inside)
        return {self.root / row[3:]: row[:2] for row in names_in(listed)}

    def content(self, path: Path) -> bytes:
        """As committed, and as a checkout would write it."""
        return self._git("cat-file", "--filters", f"{self.commit}:{self._name(path)}")

    def check_branch(self, name: str) -> None:
        try:
            self._git("check-ref-format", f"refs/heads/{name}")
            self._git("check-ref-format", "--branch", name)
        except GitError as error:
            raise InputError(f"{name!r} is not a name that git takes for a branch.") from error
        branches = self._git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
        for other in os.fsdecode(branches).split():
            if f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/"):
                raise InputError(f"The branch {other} exists, and is left alone. Name a new one.")

    def add_branch(self, name: str, commits: Sequence[tuple[str, Contents]]) -> None:
        """On top of `commit`. One that would change nothing is left out."""
        tip = self.commit
        with own_index() as index:
            env = self._identity() | index
            self._git("read-tree", tip, env=env)
            tree = self._git("write-tree", env=env)
            for message, contents in commits:
                files = {self._name(path): self._blob(path, contents) for path in contents}
                self._git("update-index", "-z", "--index-info", given=index_entries(files), env=env)
                if tree != (tree := self._git("write-tree", env=env)):
                    words = ("commit-tree", tree.decode().strip(), "-p", tip)
                    tip = self._git(*words, given=message.encode(), env=env).decode().strip()
        self._git("update-ref", f"refs/heads/{name}", tip, "")

    def _name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _blob(self, path: Path, contents: Contents) -> Blob | None:
        if (file := contents[path]) is None:
            return None
        id = self._git("hash-object", "-w", "--stdin", f"--path={self._name(path)}", given=file[1])
        return Blob(file[0], id.decode().strip())

    def _identity(self) -> dict[str, str]:
        with suppress(GitError):
            self._git("var", "GIT_AUTHOR_IDENT")
            self._git("var", "GIT_COMMITTER_IDENT")
            return {}
        ours = {"NAME": "contlab", "EMAIL": "contlab@localhost"}
        return {f"GIT_{who}_{key}": ours[key] for who in ("AUTHOR", "COMMITTER") for key in ours}

    def _git(self, *words: str, given: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        return git(*words, cwd=self.root, given=given, env=env)


def place_in_repository(folder: Path) -> str:
    """Its path from the top of the repository around it. Empty at the top, and outside any."""
    with suppress(GitError, OSError):
        return os.fsdecode(git("rev-parse", "--show-prefix", cwd=folder)).rstrip("/\n")
    return ""


def git_folders(folders: Iterable[Path]) -> list[Path]:
    """Where the history of these folders is kept, and of those above them."""
    found = []
    for folder in folders:
        found += [each / ".git" for each in (folder, *folder.parents)]
        with suppress(GitError, OSError):
            if folder.is_dir():
                common = git("rev-parse", "--git-common-dir", cwd=folder)
                found.append(folder / os.fsdecode(common).strip())
    return [each.resolve() for each in dict.fromkeys(found) if each.exists()]
