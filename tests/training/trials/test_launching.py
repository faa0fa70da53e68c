import json
import signal
from pathlib import Path

import pytest

from tests.support.logs import experiment
from tests.support.processes import contlab, is_running, wait_until

LINGER = (
    "import subprocess; sleep = [sys.executable, '-c', 'import time; time.sleep(600)']; "
    "worker = subprocess.Popen(sleep); "
    "open('worker.txt', 'w').write(str(worker.pid)); time.sleep(600)"
)


def worker():
    return int(Path("worker.txt").read_text() or 0) if Path("worker.txt").exists() else 0


def test_a_run_keeps_its_parameters_output_and_log(driver, cli):
    ran = cli("run", experiment("print('[bold]hello')"), "--set", "lr=5e-3", "epochs=4", "--json")
    assert (ran.code, ran.json["params"]) == (0, {"lr": 0.005, "epochs": 4, "seed": 0})
    assert ran.json["primary"]["best_step"] == 4
    assert "[bold]hello" in cli("show", "latest", "--json").json["output"]


@pytest.mark.parametrize("change", ["lr=2", "epochs=1.5", "rate=0.1", "lr=$(ls)", "lr"])
def test_a_bad_parameter_starts_nothing(cli, change):
    assert cli("run", experiment(), "--set", change).code == 2
    assert not Path("started.txt").exists()


@pytest.mark.parametrize(
    ("written", "typed", "said"),
    [
        ("role: seed", "role: sead", "'sead' is no role"),
        ("'{lr}'", "'{lrr}'", "{lrr} is not under"),
    ],
)
def test_a_slip_in_the_file_is_named_with_its_line(cli, written, typed, said):
    path = Path(experiment())
    before, _, after = path.read_text().partition(written)
    path.write_text(before + typed + after)
    refused, line = cli("run", path), before.count("\n") + 1
    assert refused.code == 2 and f"experiment.yaml, line {line}: {said}" in refused.err
    assert not Path("started.txt").exists()


@pytest.mark.parametrize(
    ("fault", "code"),
    [("1 / 0", "crashed"), ("sys.exit('RuntimeError: CUDA out of memory')", "out_of_memory")],
)
def test_a_crash_is_a_failed_run_that_can_be_reviewed(cli, fault, code):
    ran = cli("run", experiment(fault), "--json")
    assert (ran.code, ran.json["status"], ran.json["primary"]["best_step"]) == (4, "failed", 3)
    assert cli("review", "latest", "--json").json["findings"][0]["code"] == code


def test_a_time_out_ends_the_whole_process_group(cli):
    assert cli("run", experiment(LINGER, timeout=2), "--json").json["status"] == "failed"
    wait_until(lambda: not is_running(worker()))
    assert cli("review", "latest", "--json").json["findings"][0]["code"] == "timed_out"


@pytest.mark.linux
def test_the_log_is_followed_live_and_ctrl_c_ends_the_group(cli):
    process = contlab("run", experiment(LINGER), "--json")
    wait_until(worker)
    wait_until(lambda: cli("show", "latest", "--json").json["primary"])
    assert cli("runs", "--json").json[0]["status"] == "running"
    process.send_signal(signal.SIGINT)
    assert json.loads(process.communicate()[0])["status"] == "interrupted"
    assert process.returncode == 130
    wait_until(lambda: not is_running(worker()))


def test_diff_shows_only_what_differs_with_best_and_last(cli):
    ids = [
        cli("run", experiment(), "--set", f"epochs={n}", "--json").json["run_id"] for n in (30, 8)
    ]
    changed = cli("diff", *ids, "--json").json
    assert changed["params"] == [{"name": "epochs", "before": 30, "after": 8}]
    before, after = (changed["metrics"][0][side] for side in ("before", "after"))
    assert before["best_value"] == after["best_value"] < before["last_value"]
