"""The settings that a surface may show and change. They are kept in the workspace's `.env`."""

import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dotenv import set_key, unset_key
from pydantic import BaseModel

from contlab import settings
from contlab.errors import InputError, StoreError, explained, suggest
from contlab.system import paths

_LONGEST_VALUE = 4096  # longer than any key or address
_SHORTEST_WITH_A_TAIL = 12  # so that the four characters shown are at most a third of a key
_ENDPOINT = re.compile(r"CONTLAB_ENDPOINT_(?P<name>[A-Z0-9][A-Z0-9_]{0,39})_(URL|KEY)")
_ADDRESS = re.compile(r"https?://[^\s/@?#]+(/[^\s?#]*)?")
_RUNTIME = re.compile(r"rules|codex|claude|\w+/\S+|[^\s@]+@https?://\S+")
_LOGIN_OR_QUERY = re.compile(r"(?<=://)[^/]*@|\?.*")
_saving = threading.Lock()


@dataclass(frozen=True)
class _Known:
    section: str
    secret: bool = False
    choices: tuple[str, ...] = ()


_KNOWN = {
    "OPENAI_API_KEY": _Known("providers", secret=True),
    "ANTHROPIC_API_KEY": _Known("providers", secret=True),
    "GEMINI_API_KEY": _Known("providers", secret=True),
    "OPENROUTER_API_KEY": _Known("providers", secret=True),
    "TOGETHER_API_KEY": _Known("providers", secret=True),
    "FIREWORKS_API_KEY": _Known("providers", secret=True),
    "HF_TOKEN": _Known("providers", secret=True),
    "CONTLAB_SLOT_KEY": _Known("providers", secret=True),
    "OPENAI_BASE_URL": _Known("endpoints"),
    "ANTHROPIC_BASE_URL": _Known("endpoints"),
    "OLLAMA_BASE_URL": _Known("endpoints"),
    "CONTLAB_RUNTIME": _Known("agent"),
    "CONTLAB_RUNTIME_CONTEXT": _Known("agent"),
    "CONTLAB_CODEX_MODEL": _Known("agent"),
    "CONTLAB_CLAUDE_MODEL": _Known("agent"),
    "CONTLAB_IMAGES": _Known("appearance", choices=("on", "off")),
}


class Setting(BaseModel):
    name: str
    section: str
    secret: bool
    choices: list[str]
    is_set: bool
    value: str | None
    """Of a secret, only the last four characters, and none of a short one."""
    from_environment: bool
    """The environment outranks `.env`, so saving would not change it."""


def shown() -> list[Setting]:
    values = settings.values()
    stems = sorted({name[:-4] for name in values if _ENDPOINT.fullmatch(name)})
    names = [*_KNOWN, *(f"{stem}_{part}" for stem in stems for part in ("URL", "KEY"))]
    return [_shown(name, values.get(name)) for name in names]


def save(changes: Mapping[str, str | None], providers: Collection[str] = ()) -> None:
    """All or none. A blank value removes its line; every other line of the file stays.

    An endpoint may not take the name of one of the `providers`, which would be asked in its place.
    """
    for name, value in changes.items():
        if value and (match := _ENDPOINT.fullmatch(name)) and match["name"].lower() in providers:
            raise InputError(
                f"{match['name'].lower()} is the name of a built-in provider. "
                "Give the endpoint another name."
            )
    checked = {name: _checked(name, (value or "").strip()) for name, value in changes.items()}
    path = (settings.workspace() / ".env").resolve()
    saved, inherited = settings.values(), settings.inherited()
    with (
        explained(f"{path} cannot be written", StoreError),
        _saving,
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".env-") as folder,
    ):
        draft = Path(folder, ".env")
        draft.write_text(path.read_text("utf-8-sig") if path.exists() else "", "utf-8")
        for name, value in checked.items():
            if value or name in inherited:  # a blank line outranks the project's value
                set_key(draft, name, value, quote_mode="auto")
            elif name in saved:
                unset_key(draft, name)
        draft.chmod(0o600)
        _keep_out_of_git()
        paths.replace(draft, path)


def _known(name: str) -> _Known:
    if match := _ENDPOINT.fullmatch(name):
        return _Known("endpoints", secret=match[2] == "KEY")
    if name not in _KNOWN:
        raise InputError(
            f"{name[:80]!r} is not a setting that can be saved.{suggest(name, _KNOWN)}"
        )
    return _KNOWN[name]


def _shown(name: str, value: str | None) -> Setting:
    known, visible = _known(name), None
    if value and not known.secret:
        visible = settings.redact(_LOGIN_OR_QUERY.sub("", value))
    elif value and len(value) >= _SHORTEST_WITH_A_TAIL:
        visible = value[-4:]
    return Setting(
        name=name,
        section=known.section,
        secret=known.secret,
        choices=list(known.choices),
        is_set=value is not None,
        value=visible,
        from_environment=name in os.environ,
    )


def _checked(name: str, value: str) -> str:
    """The messages never quote the value, which may be a key pasted in the wrong place."""
    known = _known(name)
    if name in os.environ:
        raise InputError(f"{name} is set in the environment, which outranks .env. Change it there.")
    if not value.isprintable() or "\\" in value or len(value) > _LONGEST_VALUE:
        raise InputError(
            f"{name} must be one line of at most {_LONGEST_VALUE:,} characters, with no backslash."
        )
    if value and known.choices and value not in known.choices:
        raise InputError(f"{name} must be one of {', '.join(known.choices)}.")
    if value and name == "CONTLAB_RUNTIME" and not _RUNTIME.fullmatch(value):
        raise InputError(f"{name} must be one of rules, codex, claude, or a model's name.")
    if value and name.endswith("_URL") and not _ADDRESS.fullmatch(value):
        raise InputError(f"{name} must look like http://127.0.0.1:8000/v1, with no login or query.")
    return value


def _keep_out_of_git() -> None:
    workspace = settings.workspace()
    ignore = workspace / ".gitignore"
    lines = ignore.read_bytes().splitlines() if ignore.exists() else []
    if b".env" not in lines and not _git_ignores_it(workspace):
        with ignore.open("ab") as file:
            file.write(b"\n.env\n" if lines else b".env\n")


def _git_ignores_it(workspace: Path) -> bool:
    command = ["git", "check-ignore", "--quiet", ".env"]
    with suppress(subprocess.SubprocessError):
        if shutil.which("git"):
            subprocess.run(command, cwd=workspace, capture_output=True, timeout=10, check=True)
            return True
    return False
