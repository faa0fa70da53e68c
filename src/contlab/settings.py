"""Where the lab lives, and settings from the environment or `.env`."""

import os
import re
import stat
from contextlib import suppress
from functools import lru_cache
from io import StringIO
from pathlib import Path

from contlab.errors import InputError
from contlab.system.paths import expanded

_LAB = ".contlab"
_PATH_SETTINGS = ("CONTLAB_HOME", "CONTLAB_CORPUS", "CONTLAB_PRESETS")
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_KEY_NAME = re.compile(r"\w+_API_KEY|CONTLAB_\w*(KEY|TOKEN)|HF_TOKEN")
_SHORTEST_SECRET = 8  # anything shorter turns up by chance in ordinary text
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{2})|(?<=\\[nt]))"  # also after an escape
_SECRET_TEXT = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|\Z)"
    r"|\b(?:sk-|hf_|gh[pousr]_|github_pat_|xox[abp]-|AKIA|AIza)[\w-]{16,}"
    r"|(?<=://)[^\s/:@]{1,200}:[^\s/@]{1,200}(?=@)",
    re.DOTALL,
)
_SECRET_VALUE = re.compile(
    r"""((?:key|token|secret|passw(?:or)?d)["'\]]{0,2}[ \t]{0,9}[=:][ \t]{0,9})"""
    r"""("[^"\s]{8,}"|'[^'\s]{8,}'|[\w+/=-]{16,})""",
    re.IGNORECASE,
)


def workspace() -> Path:
    """Where relative paths start, and all that the server or an agent may reach.

    Finding a lab further up does not widen it: that lab may be in the user's home folder.
    """
    return Path.cwd()


def project() -> Path:
    """The nearest folder at or above the workspace that holds a lab, else the workspace."""
    here = workspace()
    for folder in (here, *here.parents):
        with suppress(PermissionError):
            if (folder / _LAB).is_dir() and (folder == here or _is_trusted(folder, here)):
                return folder
    return here


def _is_trusted(folder: Path, here: Path) -> bool:
    """Not a shared folder such as /tmp, nor a stranger's lab: its `.env` could redirect keys."""
    owners = (here.stat().st_uid, os.getuid() if hasattr(os, "getuid") else 0)
    return not folder.stat().st_mode & stat.S_ISVTX and (folder / _LAB).stat().st_uid in owners


def values() -> dict[str, str]:
    """Every setting that has a value: the environment's, else the workspace's, else inherited."""
    merged = {**inherited(), **_saved(workspace()), **os.environ}
    return {name: value.strip() for name, value in merged.items() if value and value.strip()}


def inherited() -> dict[str, str | None]:
    """In a subfolder, the project's `.env`. Paths in it start from the project."""
    folder = project()
    saved = {} if folder == workspace() else _saved(folder)
    for name in _PATH_SETTINGS:
        if value := (saved.get(name) or "").strip():
            saved[name] = str(folder / expanded(value))
    return saved


def _saved(folder: Path) -> dict[str, str | None]:
    file = folder / ".env"
    if not os.path.exists(file) or file.is_dir():  # noqa: PTH110  it may be a virtual environment
        return {}
    try:
        return dict(_parsed(file.read_text("utf-8-sig")))
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{file} cannot be read as UTF-8 text: {error}.") from error


@lru_cache(maxsize=4)
def _parsed(text: str) -> dict[str, str | None]:
    from dotenv import dotenv_values

    return dotenv_values(stream=StringIO(text), interpolate=False)


def get(name: str) -> str | None:
    value = os.environ.get(name)
    if value is None:
        value = (inherited() | _saved(workspace())).get(name)
    return (value or "").strip() or None


def home() -> Path:
    named = get("CONTLAB_HOME")
    return workspace() / expanded(named) if named else project() / _LAB


def user_folder(setting: str, usual: str) -> Path:
    """The folder that `setting` names, else the one called `usual` in the lab's home."""
    named = get(setting)
    if named is None:
        return home() / usual
    folder = workspace() / expanded(named)
    if not folder.is_dir():
        raise InputError(f"{setting} names {folder}, which is not a folder.")
    return folder


def secrets(*, short_keys: bool = False) -> list[str]:
    """The values of all settings that are named like secrets, longest first.

    `short_keys` is for messages only: in data, a placeholder key such as `1` would hide results.
    """
    saved = inherited() | _saved(workspace())
    found = {
        value
        for name in filter(_SECRET_NAME.search, {*saved, *os.environ})
        if (value := (os.environ.get(name, saved.get(name)) or "").strip())
        and (len(value) >= _SHORTEST_SECRET or (short_keys and _KEY_NAME.fullmatch(name)))
    }
    return sorted(found, key=len, reverse=True)


def redact(text: str, hidden: list[str] | None = None) -> str:
    """A message without secrets. For data, or in a loop, pass `secrets()` as `hidden`."""
    for secret in secrets(short_keys=True) if hidden is None else hidden:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[hidden]")
        else:
            text = re.sub(rf"{_WORD_START}{re.escape(secret)}(?![A-Za-z0-9])", "[hidden]", text)
    return text


def without_secrets(text: str) -> str:
    """For text that goes to an agent: also hides whatever is written like a key."""
    return _SECRET_VALUE.sub(r"\1[hidden]", _SECRET_TEXT.sub("[hidden]", redact(text)))
