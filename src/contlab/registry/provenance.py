"""What is needed to repeat a run: code, versions and the machine's kind. Never who ran it."""

import os
import platform
import re
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from contlab import settings

_PACKAGES = ("contlab", "aiohttp", "ctranslate2", "genai-prices", "numpy", "tokenizers")


def provenance() -> dict[str, Any]:
    return {**_git_state(settings.workspace(), "-uno"), **installation()}


def state_of(file: Path) -> dict[str, Any]:
    """The commit of the file's repository. It is dirty also if the file is in no commit."""
    state = _git_state(file.parent, "-uno")
    if state["dirty"] is False:
        state = _git_state(file.parent, "-unormal", "--", f":(literal){file.name}")
    return state


def _git_state(folder: Path, *options: str) -> dict[str, Any]:
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", *options]
    try:
        status = subprocess.run(command, cwd=folder, capture_output=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return {"commit": None, "dirty": None}
    lines = status.stdout.decode(errors="replace").splitlines()
    commit = lines[0].removeprefix("# branch.oid ")
    return {
        "commit": None if commit == "(initial)" else commit,
        "dirty": any(not line.startswith("#") for line in lines),
    }


def _version(package: str) -> str:
    """Not `metadata.version`, which parses the package's whole README as an email."""
    found = re.search(
        r"^Version: *(\S+)", metadata.distribution(package).read_text("METADATA") or "", re.M
    )
    return found[1] if found else metadata.version(package)


@cache
def installation() -> dict[str, Any]:
    versions = {name: _version(name) for name in _PACKAGES}
    return {
        "versions": {"python": platform.python_version(), **versions},
        "machine": {
            "system": platform.system(),
            "architecture": platform.machine(),
            "cpus": os.cpu_count(),
        },
    }
