"""Commands as this system's users type them, and the programs that they name."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

_IS_WINDOWS = sys.platform == "win32"
_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-][\w+=:./\\@-]*")
# Inside double quotes, cmd or PowerShell would act on these.
_ACTIVE_ON_WINDOWS = re.compile(r'[$`%"“”„]|\\$|^$')


def join(words: Iterable[str]) -> str:
    """Ready to paste. On Windows: into PowerShell, and into cmd where one spelling suits both."""
    return " ".join(map(_for_windows, words)) if _IS_WINDOWS else shlex.join(words)


def _for_windows(word: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    if not _ACTIVE_ON_WINDOWS.search(word):
        return f'"{word}"'
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def split(command: str) -> list[str]:
    """On Windows a backslash belongs to a path, and escapes nothing. Raises ValueError."""
    reader = shlex.shlex(command, posix=True)
    reader.whitespace_split, reader.commenters = True, ""
    if _IS_WINDOWS:
        reader.escape = ""
    return list(reader)


def find_program(word: str, cwd: str | Path, search: str | None = None) -> str | None:
    """The file that a command's first word names, in `cwd` or in the folders of a PATH."""
    if not os.path.dirname(word):  # noqa: PTH120  a Path drops the dot of ./train
        found = shutil.which(word, path=search)
    else:
        path = Path(cwd, word).absolute()
        # Python 3.11 tries `.exe` only on a bare name.
        found = shutil.which(str(path)) or (shutil.which(f"{path}.exe") if _IS_WINDOWS else None)
    return found and str(Path(found).absolute())
