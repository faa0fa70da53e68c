"""The demo's story, with stand-in models. The real ones run in tests/test_installed.py."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from contlab import confinement
from contlab.agent.referee.records import Change, Confirmation
from contlab.cli.demo import _Story
from contlab.evaluation.datasets import open_dataset
from contlab.lab import demo
from contlab.models.calls import DownloadError

TARGETS = {item.input: item.target for _, item in open_dataset(demo.DATASET).items()}


def wordy(prompt):
    return f"That is {TARGETS[prompt]}."


def terse_but_only_adds(prompt):
    return TARGETS[prompt] if "+" in prompt else "0"


@pytest.fixture
def no_training(monkeypatch):
    """Those parts take seconds, and have tests of their own."""
    monkeypatch.setattr(demo, "_train", lambda *_: None)
    monkeypatch.setattr(demo, "_referee", lambda *_: None)


@pytest.fixture
def models(monkeypatch):
    def use(**functions):
        for name in list(demo.MODELS):
            monkeypatch.delitem(demo.MODELS, name)
        for name, function in functions.items():
            monkeypatch.setitem(demo.MODELS, name, function)

    return use


def test_the_shipped_targets_are_right():
    operations = {"+": int.__add__, "minus": int.__sub__, "times": int.__mul__}
    for question, target in TARGETS.items():
        if question.startswith("Message"):
            assert f"order {target}" in question.lower()
        else:
            left, operation, right = question.partition("?")[0].split()[2:]
            assert operations[operation](int(left), int(right)) == int(target)


def test_rescoring_can_overturn_the_first_verdict_with_no_new_call(cli, models, no_training):
    models(wordy=wordy, terse=terse_but_only_adds)
    made = cli("demo", "--json").json
    compared, rescored = made["compared"], made["rescored"]
    assert (compared["calls"], compared["winner"]) == (96, "terse")
    assert (rescored["calls"], rescored["winner"]) == (0, "wordy")
    assert (rescored["run_id"], rescored["parent_id"]) == (made["run_id"], compared["run_id"])
    assert [(each["kind"], each["model"], each["got"]) for each in made["examples"]] == [
        ("format", "wordy", "That is 85."),
        ("wrong_answer", "terse", "0"),
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_the_story_follows_the_replies(cli, server, models, no_training, order):
    functions = {"wordy": wordy, "terse": terse_but_only_adds}
    server.respond = lambda call: functions[call.model](call.prompt)
    models(**{name: f"{name}@{server.url}" for name in [*functions][::order]})
    ran = cli("demo")
    said = " ".join(ran.out.split())
    assert ran.code == 0
    assert "48 of the 82 failures are right answers in the wrong form" in said
    assert "with 0 new model calls" in said
    assert "They disagree on 34 questions: wordy is right on 34, terse on 0." in said
    assert "exact match -29.2" in said
    assert "final number +70.8" in said
    assert "wordy beats terse by 70.8 points" in said


def test_with_no_git_python_or_network_the_training_part_still_shows(cli, monkeypatch):
    def unreachable(name):
        raise DownloadError("There is no network.")

    monkeypatch.setattr("contlab.models.local.open_local", unreachable)
    monkeypatch.setenv("PATH", "")
    ran = cli("demo")
    assert ran.code == 2 and "contlab demo --offline" in ran.err and "needs git" in ran.err
    said = " ".join(ran.out.split())
    assert "Overfit after epoch" in said and "Confirmed on 3 fresh seeds" in said
    assert "The fix does better." in said and "referee" not in said
    assert max(map(len, ran.out.splitlines())) <= 80


@pytest.mark.integration
def test_its_own_code_needs_no_consent_where_none_can_be_confined(store, workspace, monkeypatch):
    def absent(_):
        raise confinement.UnavailableError("it is not here")

    monkeypatch.setattr(confinement, "METHODS", (confinement.Method("none", absent),))
    monkeypatch.setattr(demo, "CHANGES", {"More context": "helpful-context"})
    monkeypatch.setattr(demo, "_RUNS_TO_CONFIRM", 2)
    made = demo._referee(store, workspace / "code", demo.Audience())
    assert made.confirmation.gain > 0.3
    assert "unconfined" in {each.code for each in made.confirmation.warnings}


def test_each_demo_has_a_folder_of_its_own(cli, models, no_training):
    models(wordy=wordy, terse=terse_but_only_adds)
    Path("contlab-demo").write_text("mine")
    folders = [Path(cli("demo", "--json").json["folder"]).name for _ in range(2)]
    assert folders == ["contlab-demo-2", "contlab-demo-3"]
    assert Path("contlab-demo").read_text() == "mine"


def test_a_request_to_the_server_leaves_no_code_that_it_could_edit(store, models, monkeypatch):
    models(wordy=wordy, terse=terse_but_only_adds)
    monkeypatch.setattr(demo, "_train", lambda *_: None)
    made = demo.run_demo(store)
    assert made.rescored and not made.referee and not (made.folder / "research").exists()


@pytest.mark.parametrize(
    ("verdict", "interval", "said"),
    [
        ("removed", (-2, -1), "won by luck. It makes the model worse"),
        ("removed", (-2, 1), "showed no gain on fresh seeds"),
        ("unproven", (-1, 2), "do not prove its gain. On this machine, the referee found no lucky"),
        ("confirmed", (1, 2), "is a real gain. On this machine, the referee found no lucky"),
    ],
)
def test_the_story_follows_the_referee(capfd, verdict, interval, said):
    found = {"verdict": verdict, "effect": sum(interval) / 2, "interval": interval}
    _Story().confirmed(Confirmation(changes=[Change(run_id="", message="It", number=1, **found)]))
    assert said in " ".join(capfd.readouterr().out.split())


def test_failed_calls_are_not_told_as_a_result(cli, models, no_training, quick_retries):
    models(wordy=wordy, broken=lambda prompt: 1 / 0)
    ran = cli("demo")
    assert ran.code == 4
    assert "contlab resume" in ran.out
    assert "beats" not in ran.out


def test_with_no_network_it_says_what_it_needs(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HOME": str(tmp_path / "hub"),
            "NO_PROXY": "127.0.0.1",
        }
        ours = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        only_models = "from contlab.lab import demo; demo._train = demo._referee = lambda *_: None"
        start = f"{only_models}; from contlab.cli.main import main; main()"
        command = [sys.executable, "-c", start, "demo", "--json"]
        ran = subprocess.run(command, env=ours | hub, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert "The demo needs the network once" in ran.stderr
    assert "Traceback" not in ran.stderr
