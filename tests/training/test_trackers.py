"""W&B, MLflow and Hydra: their files as laid down here, and as those libraries write them."""

import math
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.agent.review.logs import import_path
from contlab.errors import InputError
from contlab.training.readers import read_all, read_log
from contlab.training.stored import Training
from contlab.training.sweeps.refreshing import refresh
from tests.support.trackers import BLOCK, STORE, database, exit_record, field, items, wandb_file

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nMemoryError: no room\n'


AXES = {
    "its own step": ([{"iter": n * 50, "val": n} for n in range(3)], "iter", [0, 50, 100]),
    "epochs": ([{"epoch": n + 1, "val": n} for n in range(3)], "epoch", [1, 2, 3]),
    "batches with no step": (
        [row for n in range(2) for row in [{"loss": 1}] * 4 + [{"epoch": n, "val": n}]],
        "_step",
        [4, 9],
    ),
    "a step that starts again": (
        [{"step": n % 2, "val": n} for n in range(6)],
        "_step",
        [0, 1, 2, 3, 4, 5],
    ),
}


@pytest.mark.parametrize("kind", AXES)
def test_steps_are_the_scripts_own_where_it_counts_throughout(kind):
    rows, name, steps = AXES[kind]
    log = read_log(wandb_file(rows))[1]
    assert (log.reading.step_name, log.points["val"].steps.tolist()) == (name, steps)
    assert log.params == {"optim.lr": 0.1}


@pytest.mark.parametrize(
    ("records", "outcome"),
    [
        ([exit_record(0)], ("finished", None)),
        ([exit_record(1)], ("failed", None)),
        ([exit_record(255)], ("stopped", None)),
        ([field(13, field(3, TRACEBACK)), exit_record(1)], ("failed", "out_of_memory")),
        ([field(4, field(3, TRACEBACK))], ("failed", "out_of_memory")),
        ([], ("running", None)),
    ],
)
def test_a_wandb_run_says_how_it_ended(records, outcome):
    found = read_log(wandb_file([{"loss": 1}], *records))[1].reading.outcome
    assert (found.state, found.cause) == outcome


def test_a_score_in_the_summary_alone_is_kept_and_an_image_is_no_series():
    rows = [{"loss": 1, "picture": {"_type": "image-file", "width": 9}}] * 2
    log = read_log(wandb_file(rows, field(3, items({"test_acc": 0.9, "loss": 7}))))[1]
    assert {k: v.values.tolist() for k, v in log.points.items()} == {
        "loss": [1, 1],
        "test_acc": [0.9],
    }


def test_a_wandb_run_that_died_early_is_one_run_with_its_output():
    for name, rows in {"a": [{"loss": 1}], "b": []}.items():
        file = wandb_file(rows, exit_record(1), path=f"wandb/run-1-{name}/run-{name}.wandb")
        (files := file.with_name("files")).mkdir()
        (files / "output.log").write_text(TRACEBACK)
    runs = read_all(Path("wandb")).runs
    assert [run.log.reading.outcome.cause for run in runs] == ["out_of_memory"] * 2


def test_a_resumed_wandb_run_is_one_run():
    wandb_file([{"loss": 3}], exit_record(1), path="wandb/run-20250101_1-a/run-a.wandb")
    wandb_file([{"loss": 2}], exit_record(0), path="wandb/run-20250102_1-a/run-a.wandb", start=1)
    (run,) = read_all(Path("wandb")).runs
    assert run.log.points["loss"].values.tolist() == [3, 2]
    assert run.log.reading.outcome.state == "finished"


@given(st.lists(st.integers(0, 40_000), min_size=1, max_size=5), st.floats(0, 1), st.booleans())
def test_a_cut_or_damaged_wandb_file_gives_only_values_that_were_logged(sizes, share, is_cut):
    file = wandb_file([{"loss": at, "text": "x" * size} for at, size in enumerate(sizes)])
    assert read_log(file)[1].points["loss"].values.tolist() == list(range(len(sizes)))
    data = file.read_bytes()
    at = int(share * (len(data) - 1))
    file.write_bytes(data[:at] + (b"" if is_cut else bytes([data[at] ^ 1]) + data[at + 1 :]))
    try:
        steps, values, _ = read_log(file)[1].points["loss"]
    except InputError:
        return
    assert steps.tolist() == values.tolist()


def test_a_changed_digit_is_noticed():
    file = wandb_file([{"loss": 1}, {"loss": 777}, {"text": "x" * BLOCK}, {"loss": 3}])
    file.write_bytes(file.read_bytes().replace(b"777", b"177"))
    log = read_log(file)[1]
    assert log.points["loss"].values.tolist() == [1, 3]
    assert [note.code for note in log.reading.notes] == ["unreadable"]


def test_watching_one_run_of_a_database_stays_with_it(cli, store):
    _, older = import_path(store, database(STORE))
    assert cli("watch", older.run_id, "--json").json["run_id"] == older.run_id


def test_a_database_gives_its_runs_but_the_deleted_and_is_left_as_it_was(store):
    before = database(STORE).read_bytes()
    two, one = import_path(store, Path("mlflow.db"))
    assert (one.name, one.params, two.name) == ("one", {"lr": 0.001}, "two")
    assert math.isnan(Training(store, one).series["loss"].values[-1])
    abandoned = Training(store, two).reading.outcome
    assert abandoned.state == "stopped" and "logged since 1970-01-01" in abandoned.line
    assert Path("mlflow.db").read_bytes() == before
    database("INSERT INTO metrics VALUES ('loss', 1, 4000, 'b', 1, 0)")
    assert [refresh(store, run).summary["primary"]["best_value"] for run in (one, two)] == [2, 1]


def test_another_database_is_refused_and_never_stands_in_the_way_of_a_log(cli):
    database("CREATE TABLE notes (text)").rename("notes.db")
    Path("broken.db").write_text("not a database " * 20)
    assert "not MLflow's" in cli("import", "notes.db").err.replace("\n", " ")
    assert cli("import", "broken.db").code == 2
    Path("metrics.csv").write_text("step,loss\n1,2\n")
    assert cli("import", ".").code == 0


def python(script, *arguments, check=True):
    Path("train.py").write_text(script)
    quiet = {
        "HOME": str(Path("home").resolve()),
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "DO_NOT_TRACK": "true",
    }
    Path("home").mkdir(exist_ok=True)
    command = [sys.executable, "train.py", *arguments]
    ran = subprocess.run(command, env={"PATH": os.defpath, **quiet}, capture_output=True, text=True)
    assert not (check and ran.returncode), ran.stderr


WANDB = """
import wandb

for name, typed in (("whole", False), ("dies", True)):
    settings = wandb.Settings(
        x_disable_stats=True,
        x_disable_meta=True,
        x_history_value_encoding_typed=typed,
        x_history_value_encoding_json=not typed,
    )
    run = wandb.init(name=name, config={"optim": {"lr": 0.1}, "api_key": "k"}, settings=settings)
    run.define_metric("*", step_metric="tokens")
    run.config["depth"] = 3
    for at, loss in enumerate([3, 1.5, 2.5]):
        run.log({"tokens": at * 64, "val": {"loss": loss}, "seen": wandb.Histogram([1, 2])})
    if name == "dies":
        raise MemoryError("no room")
    run.summary["test_accuracy"] = 0.75
    run.finish()
"""


@pytest.mark.integration
def test_what_wandb_writes_offline_is_read_back(store):
    python(WANDB, check=False)
    dies, whole = (Training(store, run) for run in import_path(store, Path("wandb")))
    for each in (dies, whole):
        steps, values = each.series["val/loss"]
        assert (steps.tolist(), values.tolist()) == ([0, 64, 128], [3, 1.5, 2.5])
        assert each.params == {"optim.lr": 0.1, "depth": 3}
    assert (whole.run.name, whole.reading.outcome.state) == ("whole", "finished")
    assert list(whole.series) == ["val/loss", "test_accuracy"]
    assert (dies.reading.outcome.state, dies.reading.outcome.cause) == ("failed", "out_of_memory")


MLFLOW = """
import mlflow

mlflow.set_tracking_uri("sqlite:///mlflow.db")
for name, status in (("a", "FINISHED"), ("b", "FAILED"), ("gone", "FINISHED")):
    mlflow.set_experiment(name)
    run = mlflow.start_run(run_name=name)
    mlflow.log_params({"optim": {"lr": 1e-5}, "shuffle": True})
    for step, loss in enumerate([3, 1, float("inf" if name == "a" else "nan")]):
        mlflow.log_metric("val_loss", loss, step=step * 10)
    mlflow.end_run(status)
mlflow.delete_run(run.info.run_id)
"""


@pytest.mark.integration
def test_what_mlflow_writes_to_its_database_is_read_back(store):
    python(MLFLOW)
    b, a = (Training(store, run) for run in import_path(store, Path()))
    assert (a.run.name, a.params) == ("a", {"optim.lr": 1e-5, "shuffle": True})
    assert [each.tolist() for each in a.series["val_loss"]] == [[0, 10, 20], [3, 1, math.inf]]
    assert b.reading.outcome.state == "failed" and math.isnan(b.series["val_loss"].values[-1])


HYDRA = """
import logging
import hydra

@hydra.main(config_path=".", config_name="config")
def main(config):
    for epoch in range(4):
        logging.info("epoch %d val_loss %.3f", epoch, config.optim.lr + 1 / (epoch + 1))

main()
"""


@pytest.mark.integration
def test_a_hydra_multirun_is_a_sweep_with_each_jobs_settings(cli):
    Path("config.yaml").write_text("base: 9\noptim:\n  lr: ${base}\n")
    python(HYDRA, "--multirun", "base=0.1,1e-2,0.5")
    made = cli("import", "multirun", "--json").json
    found = {run["params"]["optim.lr"]: run["primary"]["best_value"] for run in made["runs"]}
    assert found == {0.1: 0.35, 0.01: 0.26, 0.5: 0.75} and made["sweep_id"]
