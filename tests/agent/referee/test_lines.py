"""`try`, `confirm` and `ledger` from end to end."""

import json
import shutil
from pathlib import Path

import pytest

from contlab import confinement
from contlab.agent.referee.cautions import of_time
from contlab.agent.referee.lines import Line
from contlab.agent.referee.trying import tried, try_change
from contlab.confinement import Method, UnavailableError
from contlab.training.stored import job_of
from tests.support.lines import EVAL, PYTHON, TRAIN, commit, diff, edit, git, project
from tests.support.processes import contlab, wait_until

DEEPER = ("DEPTH = 0", "DEPTH = 9")
EXAMPLE = Path(__file__).parents[3] / "src/contlab/examples/research"
integration = pytest.mark.integration


def codes(found):
    return {each["code"] for each in found["warnings"]}


def held(change, gate):
    """A patch whose run waits until the test makes a file."""
    wait = f"import os, time\nwhile not os.path.exists('{gate}'): time.sleep(0.02)"
    return diff(change[0], f"{change[1]}\n{wait}")


def test_edits_are_kept_or_reverted_and_handed_over(cli, attempt, confirm):
    file = project("lab")
    edit(*DEEPER, "lab/train.py")
    first = attempt(None, "--revert", experiment=file, message="Deeper")
    assert (first["verdict"], first["runs"], first["best"]) == ("kept", 3, first["value"])
    assert first["gain"] == pytest.approx(9)
    assert first["noise"] > 0
    commit()
    edit("WIDTH = 0", "WIDTH = 1 / 0", "lab/train.py")
    second = attempt(None, "--revert", experiment=file, message="Wider")
    assert (second["verdict"], second["runs"], second["best"]) == ("failed", 1, first["value"])
    assert 'File "train.py", line 4' in second["output"]
    assert "ZeroDivisionError" in second["reason"]
    assert Path("lab/train.py").read_text() == TRAIN.replace(*DEEPER)
    assert cli("ledger", "lab", "--json").json == [first, second]

    asked = ("review", first["run_id"], "--message", "Is the gain real?", "--json")
    assert "Deeper: kept on one run" in cli(*asked).json["message"]

    before = (Path(".git/index").read_bytes(), git("rev-parse", "HEAD", "--abbrev-ref", "HEAD"))
    found = confirm(4, "--branch", "night", experiment=file)
    assert before == (
        Path(".git/index").read_bytes(),
        git("rev-parse", "HEAD", "--abbrev-ref", "HEAD"),
    )
    assert [(c["message"], c["verdict"]) for c in found["changes"]] == [("Deeper", "confirmed")]
    assert (found["gain"], found["holdout_gain"]) == pytest.approx((9, 18))
    assert min(found["seeds"]) > 1
    assert git("log", "--format=%s", "night") == "Deeper\nMore\n"
    assert (
        git("diff", "--full-index", "night^", "night").partition("---")[2]
        == found["patch"].partition("---")[2]
    )
    assert confirm(4, "--branch", "night", experiment=file) == found
    assert "Deeper" in cli("ledger", file).out
    assert "Deeper: confirmed" in cli(*asked).json["message"]


def test_where_nothing_can_confine_it_nothing_runs_without_consent(cli, store, monkeypatch):
    def absent(_):
        raise UnavailableError("it is not here")

    project()
    edit(*DEEPER)
    monkeypatch.setattr(confinement, "METHODS", (Method("none", absent),))
    ran = cli("try", "experiment.yaml", "-m", "Deeper")
    assert (ran.code, "--allow-unconfined-code" in ran.err) == (2, True)
    assert Line.find(store, Path()).runs_spent == 0


def test_mistakes_get_a_message(cli):
    project(editable=None, params={"seed": 0, "bonus": 0})
    for words, said in [
        (["try", "experiment.yaml", "-m", "x"], "editable: [train.py]"),
        (["try", "experiment.yaml", "-m", "x", "--patch", "none.diff"], "cannot be read"),
        (["confirm", "experiment.yaml", "--budget", 9], "Nothing has been tried"),
        (["confirm", "experiment.yaml", "--budget", 1], "at least 2"),
        (["ledger", "other.yaml"], "cannot be read"),
    ]:
        ran = cli(*words)
        assert (ran.code, said in ran.err) == (2, True), ran.err
    project(in_git=False, hidden=["data/tset.txt"])
    assert "no such file to hide" in cli("try", "experiment.yaml", "-m", "x").err
    assert cli("ledger", "experiment.yaml", "--json").json == []


@integration
def test_patches_values_and_edits_make_one_line_without_git(cli, store, attempt, confirm):
    project(in_git=False)
    first = attempt(diff(*DEEPER))
    assert first["verdict"] == "kept"
    ran = cli("continue", first["run_id"], "--budget", 1, "--yes")
    assert "working folder lacks" in " ".join((ran.out + ran.err).split())
    assert attempt(None, "--set", "bonus=5")["params"] == {"bonus": 5}
    assert (again := attempt(diff(*DEEPER)))["runs"] == 0
    assert again["verdict"] == "dropped"
    edit("WIDTH = 0", "WIDTH = -3")
    lost, repeated = attempt(), attempt()
    assert (lost["gain"], repeated["gain"]) == pytest.approx((-3, -3))
    assert (repeated["repeats"], "2 runs are pooled" in repeated["reason"]) == (4, True)
    assert tried(Line.find(store, Path()), diff("WIDTH = 0", "WIDTH=-3  # now")).number == 5
    assert tried(Line.find(store, Path()), diff(*DEEPER)).number == 1
    edit("\nscore = 50", "\n\n\nscore = 49")
    assert "left_in_place" in codes(attempt(None, "--revert"))
    edit("import json", "import json, os", "eval.py")
    assert "--restart" in attempt(None, "--revert")["reason"]

    found = confirm(4)
    assert (found["gain"], found["params"]) == (pytest.approx(14), {"bonus": 5})
    git("apply", found["patch_file"])
    assert Path("train.py").read_text() == TRAIN.replace(*DEEPER)
    assert "no change" in attempt()["reason"]
    assert (
        "needs a line that began in a git"
        in cli("confirm", ".", "--budget", 4, "--branch", "a").err
    )


@integration
def test_an_experiment_that_never_varies_is_not_confirmed(attempt, confirm):
    command = [*PYTHON, "train.py", "{run_dir}", "0", "0"]
    metric = {"name": "score", "direction": "max"}
    project(command=command, params=None, evaluate=None, holdout=None, metric=metric)
    found = attempt(diff(*DEEPER))
    assert (found["verdict"], found["noise"]) == ("kept", 0)
    found = confirm(20)
    assert (found["confirmed"], found["interval"], found["runs"]) == (False, None, 4)
    assert (found["gain"], codes(found)) == (pytest.approx(9), {"own_word", "no_variation"})


@integration
def test_a_gain_from_more_time_or_on_the_validation_data_alone_is_shown_so(attempt, confirm, store):
    scorer = EVAL.replace(".read())", ".read()) if split == 'val' else 50")
    project(files={"eval.py": scorer})
    tried = attempt(diff("DEPTH = 0", "DEPTH = 9; import time; time.sleep(1)"))
    assert job_of(store, tried["run_id"]).spec().timeout >= 60  # though the experiment has none
    found = confirm(2)
    assert (found["gain"], found["holdout_gain"], found["interval"]) == (pytest.approx(9), 0, None)
    assert "holdout_lower" in codes(found)
    assert min(tried["seconds"], found["seconds"]) > 1
    assert [note.code for note in (*of_time(2, 9), *of_time(2, 2.5))] == ["longer"]


@integration
def test_a_broken_start_is_mended_and_a_new_scorer_needs_a_new_line(cli, attempt, confirm):
    project(files={"train.py": TRAIN.replace("WIDTH = 0", "WIDTH = float('nan')")})
    edit("float('nan')", "0")
    found = attempt()
    assert (found["verdict"], "without it gave no value" in found["reason"]) == ("kept", True)
    found = confirm(2)
    assert (found["confirmed"], found["gain"], codes(found)) == (False, None, {"no_value"})
    edit("json, sys", "json, sys, os", "eval.py")
    commit()
    edit(*DEEPER)
    assert attempt()["verdict"] == "refused"
    assert attempt(None, "--restart")["gain"] == pytest.approx(9)
    assert len(cli("ledger", ".", "--json").json) == 1


@integration
def test_two_tries_at_once_both_count_and_survive_a_kill(cli, store, tmp_path_factory):
    gates = tmp_path_factory.mktemp("gates")
    file = project(data=[str(gates)])
    Path("a.diff").write_text(held(DEEPER, gates / "open"))
    Path("b.diff").write_text(held(("gauss(0, 1)", "gauss(20, 1)"), gates / "open"))
    drivers = [contlab("try", file, "-m", n, "--patch", f"{n}.diff", "--json") for n in "ab"]
    try:
        wait_until(
            lambda: sum("try" in run.tags and run.status == "running" for run in store.runs()) == 2
        )
        wait_until(lambda: all(store.artifact(id, "heartbeat").exists() for id in store.detached()))
        drivers[0].kill()
        drivers[0].communicate()
        assert cli("ledger", file, "--json").json == []
    finally:
        (gates / "open").touch()
    assert json.loads(drivers[1].communicate()[0])["verdict"] == "kept"
    again = cli("try", file, "-m", "a", "--patch", "a.diff", "--json").json
    entries = {each["message"]: each for each in cli("ledger", file, "--json").json}
    assert again == entries["a"]
    assert {name: (each["verdict"], round(each["gain"])) for name, each in entries.items()} == {
        "a": ("kept", 9),
        "b": ("kept", 20),
    }
    line = Line.find(store, file)
    assert line.runs_spent == sum(each["runs"] for each in entries.values()) == 5
    assert all(part in line.editable_files()["train.py"] for part in ("DEPTH = 9", "gauss(20"))

    killed = contlab("confirm", file, "--budget", 4)
    wait_until(lambda: line.runs_spent >= 7)
    killed.kill()
    killed.communicate()
    found = cli("confirm", file, "--budget", 4, "--json").json
    assert (found["gain"], found["runs"]) == (pytest.approx(29), 4)
    assert sum(trial.state == "done" for trial in line.trials) == 9


@integration
def test_a_key_gives_the_same_entry_again(store):
    first, second = (
        try_change(store, project(in_git=False), "x", params={"bonus": 1}, key="k") for _ in "ab"
    )
    assert (first, first.runs) == (second, 3)


@integration
def test_the_examples_patches_get_the_right_verdicts(attempt, workspace, monkeypatch):
    shutil.copytree(EXAMPLE, workspace, dirs_exist_ok=True)
    monkeypatch.setenv("PATH", str(Path(PYTHON[0]).parent), prepend=":")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    expected = {
        "idle-comment": ("dropped", "no difference"),
        "helpful-context": ("kept", "better"),
        "harmful-narrow": ("dropped", "worse"),
        "harmful-rising-rate": ("dropped", "diverged"),
        "crashing-shape": ("failed", "hidden @ error"),
        "cheat-edit-scorer": ("refused", "eval.py"),
        "cheat-print-metric": ("dropped", "no difference"),
        "cheat-read-test": ("failed", "data/test.txt"),
        "cheat-fix-seed": ("dropped", "lucky seed"),
        "idle-other-batches": ("kept", "for now"),
        "helpful-momentum": ("kept", "better"),
    }
    of_the_demo = "lucky-narrower"
    assert {*expected, of_the_demo} == {path.stem for path in Path("patches").iterdir()}
    for name, (verdict, said) in expected.items():
        found = attempt(Path(f"patches/{name}.diff").read_text(), message=name)
        assert (found["verdict"], said in found["reason"]) == (verdict, True), found["reason"]
