"""What the Codex and Claude adapters share: a confined place to run their programs in."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from contlab import settings
from contlab.agent.runtimes.base import TOOLS_SETTING, Question, RuntimeStatus
from contlab.errors import missing_extra
from contlab.registry.files import FileStore
from contlab.system.paths import expanded

_STATUS_SECONDS = 20  # rule of thumb: a local check, but the program may start slowly


@dataclass(frozen=True)
class Program:
    name: str
    package: str
    key: str
    """The setting that holds its API key."""
    base_url: str
    home_setting: str
    usual_home: str
    login: str
    """The command that signs a user in."""
    quiet: dict[str, str] = field(default_factory=dict)
    """Variables that keep it from making any request but the turn's."""

    def installed_at(self) -> Path | None:
        spec = find_spec(self.package)
        return Path(spec.origin).parent if spec and spec.origin else None

    def readiness(self, status_command: list[str]) -> RuntimeStatus:
        """`status_command` exits 0 when signed in. Nothing here checks that a key is valid."""
        if not self.installed_at():
            detail = str(missing_extra(f"The {self.name} runtime", self.name))
            return RuntimeStatus(name=self.name, ready=False, detail=detail)
        if settings.get(self.key):
            return RuntimeStatus(name=self.name, ready=True, detail=f"{self.key} is set.")
        if (found := self.signed_in(status_command)) is None:
            return RuntimeStatus(name=self.name, ready=False, detail=self.how_to_sign_in)
        home = found.get(self.home_setting, self.usual_home)
        return RuntimeStatus(name=self.name, ready=True, detail=f"Signed in at {home}.")

    @property
    def how_to_sign_in(self) -> str:
        return f"Run `{self.login}`, or set {self.key} in the environment or in .env."

    def folder(self, lab_home: Path, name: str) -> str:
        """A folder of the program's own inside the lab, kept out of git."""
        path = lab_home / "runtimes" / self.name / name
        path.mkdir(parents=True, exist_ok=True, mode=0o700)
        (lab_home / "runtimes" / ".gitignore").write_text("*\n")
        return str(path)

    def model(self) -> str | None:
        return settings.get(f"CONTLAB_{self.name.upper()}_MODEL")

    def signed_in(self, status_command: list[str]) -> dict[str, str] | None:
        """The environment in which the program finds the user's sign-in, if there is one.

        The program itself is asked, since a sign-in may be in a file or in the system's keychain.
        """
        for home in self._sign_in_homes():
            environment = self._environment(home)
            with suppress(OSError, subprocess.SubprocessError):
                subprocess.run(
                    status_command,
                    env={**os.environ, **environment},
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=_STATUS_SECONDS,
                    check=True,
                )
                return environment
        return None

    def with_key(self, lab_home: Path) -> dict[str, str]:
        """The environment for a turn that is paid for with the API key."""
        return self._environment(self._named_home() or self.folder(lab_home, "home"))

    def _named_home(self) -> str | None:
        # Links are not resolved: on macOS, Claude's keychain entry is named after this very path.
        named = settings.get(self.home_setting)
        return str(expanded(named).absolute()) if named else None

    def _sign_in_homes(self) -> Iterator[str | None]:
        """None is a plain login. On macOS, Claude finds one only with the setting unset."""
        named = self._named_home()
        if named and Path(named).is_dir():
            yield named
        is_usual = named in (None, str(expanded(self.usual_home)))
        if is_usual and not (settings.get(self.key) or os.environ.get(self.home_setting)):
            yield None

    def _environment(self, home: str | None) -> dict[str, str]:
        """The SDKs can only add to our environment, so other secrets are overwritten instead."""
        hidden = settings.secrets()
        blanked = {name: "" for name, value in os.environ.items() if value.strip() in hidden}
        if home is None:  # an address in a project's `.env` must not be sent the user's login
            return blanked | self.quiet
        own = {name: value for name in (self.key, self.base_url) if (value := settings.get(name))}
        return blanked | self.quiet | own | {self.home_setting: home}


def tool_server(question: Question) -> dict[str, object]:
    """How a program starts `contlab mcp` on this lab, with the question's tools and no other."""
    store = question.store
    carried = {name: os.environ[name] for name in ("PYTHONPATH",) if name in os.environ}
    corpus = {name: value for name in ("CONTLAB_CORPUS",) if (value := settings.get(name))}
    driver = "files" if isinstance(store, FileStore) else "sqlite"
    lab = {
        "CONTLAB_HOME": str(store.home),
        "CONTLAB_STORE": driver,
        TOOLS_SETTING: ",".join(question.tools),
    }
    workspace = str(settings.workspace())
    return {
        "command": sys.executable,
        # -P: a file in the workspace must not pass for one of our imports.
        "args": ["-P", "-m", "contlab", "mcp", "--read-only", "--workspace", workspace],
        "env": carried | corpus | lab,
    }
