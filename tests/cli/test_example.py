"""`example`. The three ways in are walked in tests/test_installed.py, and by the tutorials."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from contlab import confinement
from contlab.lab import example
from contlab.training.experiment import Experiment


def test_it_lists_all_that_ship(cli):
    listed = {each["name"] for each in cli("example", "--json").json}
    assert listed == {path.name for path in example.SOURCE.iterdir()}
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["training", "app"])
def test_the_next_commands_work_as_printed(cli, monkeypatch, name):
    go, first = re.findall(r": (cd .*|contlab .*)", cli("example", name, "a folder/new").out)
    monkeypatch.chdir(shlex.split(go)[1])
    assert cli(*shlex.split(first)[1:]).code == 0


def test_the_next_command_has_the_consent_that_it_needs(cli, monkeypatch):
    for folder, method in (("confined", confinement.METHODS[0]), ("open", None)):
        monkeypatch.setattr(confinement, "in_force", lambda method=method: method)
        said = cli("example", "research", folder).out
        assert ("--allow-unconfined-code" in said) == (method is None)


def test_an_empty_folder_will_do(cli):
    ran = cli("example", "app", ".")
    assert Path("app.py").exists() and "cd " not in ran.out


@pytest.mark.parametrize("taken", ["app", "app/app.py", "app/notes.txt"])
def test_it_overwrites_nothing(cli, taken):
    Path(taken).parent.mkdir(exist_ok=True)
    Path(taken).write_text("mine")
    ran = cli("example", "app")
    assert (ran.code, "Name a new folder" in ran.err) == (2, True)
    assert [path.read_text() for path in Path().rglob("*") if path.is_file()] == ["mine"]


def test_mistakes_get_a_message(cli):
    Path("file").touch()
    for words, said in [
        (["trainng"], "Did you mean 'training'?"),
        (["../lab"], "only training, app, research"),
        (["app", "file/inside"], "cannot be copied"),
    ]:
        ran = cli("example", *words)
        assert (ran.code, said in ran.err) == (2, True)


def test_every_command_of_a_copy_has_the_labs_python(cli, monkeypatch):
    monkeypatch.setattr(sys, "executable", python := 'C:\\Users\\Zoë, "1": #2\\python.exe')
    cli("example", "research", "--json")
    found = Experiment.load(Path("research"))
    assert [each[0] for each in (found.command, found.evaluate, found.holdout)] == [python] * 3


def test_what_an_installer_compiled_is_left_behind(cli, monkeypatch):
    monkeypatch.setattr(example, "SOURCE", Path(shutil.copytree(example.SOURCE, "installed")))
    subprocess.run([sys.executable, "-m", "compileall", "-q", "installed/app"], check=True)
    files = cli("example", "app", "--json").json["files"]
    assert files == ["README.md", "app.py", "messages.csv", "shorter.py"]


def test_the_log_is_what_the_script_prints():
    def figures(text):
        return list(map(float, re.findall(r"[\d.]+", text)))

    folder = example.SOURCE / "training"
    printed = subprocess.check_output([sys.executable, folder / "train.py"], text=True)
    assert figures(printed) == pytest.approx(figures((folder / "train.log").read_text()), abs=2e-3)
