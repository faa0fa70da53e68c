import json
import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from contlab.cli.main import run
from contlab.registry import open_store
from tests.support.installed import Installed, build_wheel, commit_copy
from tests.support.server import ModelServer

SHARED = Path(__file__).resolve().parents[2] / "shared"

# A shell's background job ignores Ctrl+C, and so would every command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    if sys.platform != "linux":
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("linux")])
        items[:] = [each for each in items if not each.get_closest_marker("linux")]


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Every test starts in an empty workspace, with none of the developer's keys or settings."""
    for name in list(os.environ):
        if name.startswith(
            ("CONTLAB_", "ANTHROPIC_", "OPENAI_", "CODEX_", "CLAUDE", "OLLAMA_")
        ) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR"):  # or the developer's sign-ins would be found
        monkeypatch.setenv(name, str(tmp_path / "no-sign-in"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def store():
    """The store that commands in this test use too."""
    with open_store() as opened:
        yield opened


@pytest.fixture(params=["sqlite", "files"])
def driver(request, monkeypatch):
    """Runs the test on both stores. List it before `store`."""
    monkeypatch.setenv("CONTLAB_STORE", request.param)
    return request.param


@pytest.fixture(scope="session")
def shared_data():
    """Other people's data, which is kept beside the project and not in it."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs ../shared/data")
    return SHARED / "data"


@pytest.fixture
def server():
    """A model server that echoes the prompt, until the test sets `server.respond`."""
    with ModelServer() as started:
        yield started


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("contlab.models.client.FIRST_PAUSE", 0.001)
    monkeypatch.setattr("contlab.models.client.LONGEST_PAUSE", 0.005)


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} in JSON"))


@pytest.fixture
def cli(capfd):
    """Runs a command line in this process."""

    def invoke(*arguments):
        capfd.readouterr()
        code = run([str(argument) for argument in arguments])
        return Ran(code, *capfd.readouterr())

    return invoke


@pytest.fixture(scope="session")
def llama_server():
    """The real `llama-server`, with SmolLM2-135M."""
    from tests.support.llama import LlamaServer

    with LlamaServer() as started:
        yield started


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    return commit_copy(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="session")
def from_wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return Installed.of(build_wheel(repository, folder / "dist"), folder / "venv")


@pytest.fixture(scope="session")
def from_git(repository, tmp_path_factory):
    return Installed.of(f"git+{repository.as_uri()}", tmp_path_factory.mktemp("git") / "venv")


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    from tests.support.sshd import Host

    with Host(tmp_path_factory.mktemp("host")) as started:
        yield started


@pytest.fixture
def host(sshd, monkeypatch):
    """A host with no slot, whose key is not known yet."""
    monkeypatch.setenv("HOME", str(sshd.client_home))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.delenv("HF_TOKEN", raising=False)
    (sshd.client_home / ".ssh/known_hosts").unlink(missing_ok=True)
    sshd.set_cards(1)
    yield sshd
    sshd.clear()
