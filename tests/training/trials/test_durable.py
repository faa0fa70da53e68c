import errno
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from contlab.execution import supervisor
from contlab.execution.backends import local
from contlab.registry import open_store
from contlab.training.stored import job_of
from contlab.training.trials import following
from tests.support.logs import experiment, held, held_processes, times_started
from tests.support.processes import SIGKILL, contlab, is_running, parent_of, wait_until

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
SHOW_GPUS = "print(os.environ.get('CUDA_VISIBLE_DEVICES'))"


@pytest.fixture(autouse=True)
def let_go(workspace):
    yield
    (workspace / "hold").unlink(missing_ok=True)


def detach(cli, *flags):
    return cli("run", "experiment.yaml", "--detach", "--json", *flags).json["run_id"]


def fixed_log(fault):
    """An experiment whose script writes to one place, whatever the run."""
    path = Path(experiment(fault, logs="out/metrics.csv"))
    path.write_text(path.read_text().replace("'{run_dir}'", "out"))
    Path("out").mkdir()


def last_step(cli, run):
    return cli("show", run, "--json").json["series"][0]["points"]


def test_the_supervisor_imports_nothing_heavy():
    listing = f"import sys, {supervisor.__name__}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    assert not {"numpy", "pydantic", "sqlite3", "rich", "yaml"} & set(loaded)


def test_a_locked_store_does_not_harm_training(cli, store):
    experiment(held("print('hello')"))
    run = detach(cli)
    wait_until(held_processes)
    with closing(sqlite3.connect(store.home / "registry.db", isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        Path("hold").unlink()
        wait_until(job_of(store, run).exit)
        followed = cli("logs", run, "--follow")
        assert followed.out == "hello\n" and "as last recorded" in followed.err
    assert (cli("runs", "--json").json[0]["status"], last_step(cli, run)) == ("done", 30)


def test_a_store_that_is_locked_past_the_end_is_waited_for(cli, monkeypatch):
    monkeypatch.setattr("contlab.registry.sqlite._SECONDS_TO_WAIT", 0.01)
    experiment(held())
    run = detach(cli)
    with open_store() as store, closing(sqlite3.connect(store.home / "registry.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        Path("hold").unlink()
        wait_until(lambda: not following.is_live(store, run))
        states = following.follow(store, run)
        assert next(states).status == "running"
        other.rollback()
        assert [each.status for each in states] == ["done"]


def test_a_job_whose_end_there_is_no_room_to_record_can_be_removed(cli, store, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    experiment(held())
    run = detach(cli)
    monkeypatch.setattr(following, "_record", full)
    assert "still running" in cli("rm", run, "--yes").err
    Path("hold").unlink()
    wait_until(lambda: not following.is_live(store, run))
    assert cli("rm", run, "--yes").code == 0
    assert (store.runs(), store.detached(), list(store.home.glob("runs/*"))) == ([], [], [])


@pytest.mark.linux
@linux
@pytest.mark.parametrize("how", ["env={}", "stdout=-3, stderr=-3"])
def test_stop_ends_a_worker_that_left_the_process_group(cli, how):
    sleep = [shutil.which("sleep"), "600"]
    start = f"worker = subprocess.Popen({sleep}, start_new_session=True, {how})"
    experiment(held(f"import subprocess; {start}; open('held/%d' % worker.pid, 'w')"))
    run = detach(cli)
    wait_until(lambda: len(held_processes()) == 2)
    cli("stop", run)
    wait_until(lambda: not any(map(is_running, held_processes())), 10)


def test_the_terminals_encoding_is_not_the_commands(cli, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert cli("run", experiment("print('é→')")).code == 0
    assert cli("logs", "latest").out == "é→\n"


def test_several_processes_catch_up_at_once_and_agree(driver, cli, store):
    experiment(held())
    run = detach(cli)
    Path("hold").unlink()
    wait_until(job_of(store, run).exit)
    waiting = [contlab("wait", run, "--json") for _ in range(3)]
    assert len({process.communicate()[0] for process in waiting}) == 1
    assert (len(store.runs()), store.detached(), last_step(cli, run)) == (1, [], 30)


@linux
def test_a_killed_supervisor_is_a_lost_trial_and_takes_its_command_along(cli):
    experiment(held())
    run = detach(cli)
    wait_until(held_processes)
    os.kill(parent_of(*held_processes()), SIGKILL)
    wait_until(lambda: not is_running(*held_processes()))
    ended = cli("wait", run, "--json").json
    assert (ended["status"], ended["launch"]["ending"]) == ("failed", "lost")
    assert ended["primary"]["best_step"] == 3
    assert cli("review", run, "--json").json["findings"][0]["code"] == "incomplete"


def test_a_job_that_was_never_submitted_is_not_a_failure(cli, monkeypatch):
    monkeypatch.setattr(local, "submit", lambda job: None)
    ran = cli("run", experiment(), "--json").json
    assert (ran["status"], ran["launch"]["ending"]) == ("interrupted", "never_started")


@pytest.mark.linux
def test_ctrl_c_while_waiting_leaves_the_job_running(cli):
    experiment(held("print('hello')"))
    run = detach(cli)
    with contlab("logs", run, "--follow") as follower:
        assert follower.stdout.readline() == "hello\n"
        follower.send_signal(signal.SIGINT)
    assert follower.returncode == 130
    Path("hold").unlink()
    assert cli("wait", run).code == 0


def test_keys_reach_the_command_but_no_file_of_the_lab(cli, store, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "from-the-environment")
    Path(".env").write_text("HF_TOKEN=from-the-file\n")
    shown = "import os; print(os.environ['WANDB_API_KEY'], open('.env').read())"
    cli("run", experiment(shown), "--snapshot")
    assert cli("logs", "latest").out.split() == ["[hidden]", "HF_TOKEN=[hidden]"]
    files = (path for path in store.home.rglob("*") if path.is_file() and not path.is_symlink())
    assert not [path for path in files if b"from-the-" in path.read_bytes()]


def test_two_runs_with_a_fixed_log_keep_their_own_results(cli):
    fixed_log(held())
    runs = {epochs: detach(cli, "--set", f"epochs={epochs}") for epochs in (10, 20, 30)}
    wait_until(lambda: len(held_processes()) == 3)
    Path("hold").unlink()
    for epochs, run in runs.items():
        assert cli("wait", run).code == 0 and last_step(cli, run) == epochs


def test_a_log_that_is_written_over_before_anyone_looks_is_not_lost(cli, store):
    fixed_log(held())
    run = detach(cli)
    Path("hold").unlink()
    wait_until(job_of(store, run).exit)
    Path("out/metrics.csv").write_text("epoch,val_loss\n1,9\n2,8\n")
    assert cli("wait", run).code == 0 and last_step(cli, run) == 30


def test_a_log_that_no_snapshot_can_keep_apart_is_refused(cli, tmp_path):
    experiment(held(), logs=str(tmp_path / "metrics.csv"))
    first = detach(cli)
    refused = cli("run", "experiment.yaml", "--detach")
    assert refused.code == 2 and f"Run {first} is writing" in refused.err


def test_a_run_is_in_the_users_folder_unless_it_asks_for_a_snapshot(cli):
    experiment("open('made.txt', 'w')")
    apart = cli("run", "experiment.yaml", "--snapshot", "--json").json["launch"]["snapshot"]
    assert Path(apart, "made.txt").exists() and not Path("made.txt").exists()
    assert cli("run", "experiment.yaml", "--json").json["launch"]["snapshot"] is None
    assert Path("made.txt").exists()


def test_trials_get_separate_gpus_and_wait_for_one(cli, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    experiment(held(SHOW_GPUS), resources={"gpus": 1})
    runs = [detach(cli) for _ in range(3)]
    wait_until(lambda: len(held_processes()) == 2)
    assert [run["status"] for run in cli("runs", "--json").json] == ["queued", "running", "running"]
    cli("stop", runs[0])
    wait_until(lambda: len(held_processes()) == 3)
    Path("hold").unlink()
    assert [cli("logs", run, "--follow").out for run in runs] == ["2\n", "5\n", "2\n"]


def test_a_trial_that_waits_for_a_gpu_runs_the_code_that_it_was_launched_with(cli, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    experiment(held(), resources={"gpus": 1})
    detach(cli, "--snapshot")
    wait_until(held_processes)
    queued = detach(cli)
    Path("train.py").write_text("raise SystemExit('half of an edit')")
    Path("hold").unlink()
    assert cli("wait", queued).code == 0


def test_a_trial_alone_sees_every_gpu_and_a_queued_one_can_be_stopped(cli, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    experiment(held(SHOW_GPUS))
    alone = detach(cli)
    wait_until(held_processes)
    experiment(resources={"gpus": 2})
    assert cli("stop", detach(cli), "--json").json["status"] == "cancelled"
    Path("hold").unlink()
    assert (cli("logs", alone, "--follow").out, times_started()) == ("0,1\n", 1)


def test_a_newer_jobs_folder_is_left_alone(cli, store):
    experiment(held())
    job = job_of(store, detach(cli))
    wait_until(held_processes)
    spec = job.folder / "job.json"
    spec.write_text(json.dumps(json.loads(spec.read_text()) | {"version": 99}))
    assert "newer contlab" in cli("stop", "latest").err
