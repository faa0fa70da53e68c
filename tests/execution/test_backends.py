"""One contract for every back end, then what only Slurm can do to a job."""

import json
import os
import signal
from pathlib import Path

import pytest

from tests.support.cluster import TwoNodes
from tests.support.lines import TRAIN, project
from tests.support.logs import experiment, held, held_processes, times_started
from tests.support.processes import contlab, is_running, wait_until
from tests.support.slurm import OneNode

real = pytest.mark.integration
ESCAPE = (
    "import subprocess; sleep = [sys.executable, '-c', 'import time; time.sleep(600)']; "
    "worker = subprocess.Popen(sleep, start_new_session=True); "
    "print('worker', worker.pid)"
)


@pytest.fixture(scope="module")
def clusters():
    started = {}
    yield lambda kind: started.get(kind) or started.setdefault(kind, kind().__enter__())
    for cluster in started.values():
        cluster.__exit__()


@pytest.fixture(
    params=["local", pytest.param("ray", marks=real), pytest.param("slurm", marks=real)]
)
def executor(request, clusters, monkeypatch):
    if kind := {"ray": TwoNodes, "slurm": OneNode}.get(request.param):
        for name, value in clusters(kind).environment.items():
            monkeypatch.setenv(name, value)
    yield request.param
    Path("hold").unlink(missing_ok=True)


@pytest.fixture
def slurm(clusters, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", clusters(OneNode).environment["SLURM_CONF"])
    yield clusters(OneNode)
    Path("hold").unlink(missing_ok=True)


def detach(executor, fault="pass", **changes):
    """From a process of its own, whose pipes the job must not keep open."""
    process = contlab(
        "run", experiment(fault, **changes), "--executor", executor, "--detach", "--json"
    )
    out, err = process.communicate()
    assert process.returncode == 0, err
    return json.loads(out)


def test_a_detached_job_outlives_its_command_and_is_followed_by_others(cli, executor):
    started = detach(executor, held("print('hello')"))
    assert started["status"] in ("queued", "running")
    wait_until(lambda: cli("show", "latest", "--json").json["series"])
    assert cli("runs", "--json").json[0]["status"] == "running"
    assert "still running" in cli("rm", "latest", "--yes").err
    Path("hold").unlink()
    ended = cli("wait", started["run_id"], "--json")
    assert (ended.code, ended.json["status"], ended.json["primary"]["best_step"]) == (0, "done", 8)
    assert (cli("logs", "latest").out, times_started()) == ("hello\n", 1)


def test_the_scorer_runs_after_the_command_from_unchanged_files(cli, executor):
    file = project(in_git=False, files={"train.py": f"{TRAIN}open('eval.py', 'w').write('1 / 0')"})
    started = contlab("run", file, "--executor", executor, "--detach")
    assert started.communicate() and started.returncode == 0
    ended = cli("wait", "latest", "--json").json
    assert (ended["error"], ended["primary"]["metric"]) == (None, "val_score")


@real
@pytest.mark.parametrize("executor", ["ray", "slurm"], indirect=True)
def test_edited_code_is_confined_on_a_cluster_or_needs_consent(executor):
    hidden = Path("data/test.txt").resolve()
    peek = f"try: print('Open:', open('{hidden}').read())\nexcept OSError: pass\n"
    file = project(files={"train.py": peek + TRAIN}, executor=executor)
    out, err = contlab("try", file, "-m", "The start", "--json").communicate()
    if executor == "ray":
        assert "cannot be confined on a Ray cluster" in err
        out, _ = contlab("try", file, "-m", "x", "--json", "--allow-unconfined-code").communicate()
        assert json.loads(out)["warnings"][0]["code"] == "unconfined"
        assert json.loads(out)["value"] > 40
    else:
        assert json.loads(out)["value"] > 40
        assert "Open:" not in contlab("logs", "latest").communicate()[0]


@pytest.mark.linux
@pytest.mark.parametrize("name", ["SIGKILL", "SIGHUP", "SIGTERM"])
def test_killing_the_terminal_does_not_harm_training(cli, executor, name):
    words = ["run", experiment(held()), "--executor", executor]
    with contlab(*words, start_new_session=True) as terminal:
        wait_until(held_processes)
        os.killpg(terminal.pid, signal.Signals[name])
    assert is_running(*held_processes())
    Path("hold").unlink()
    assert cli("wait", "latest", "--json").json["status"] == "done"


def test_stop_keeps_the_curve_and_leaves_no_process(cli, executor):
    detach(executor, held(ESCAPE))
    wait_until(lambda: held_processes() and cli("logs", "latest").out)
    stopped = cli("stop", "latest", "--json")
    assert (stopped.code, stopped.json["status"]) == (0, "cancelled")
    assert stopped.json["primary"]["best_step"] == 3
    left = [*held_processes(), int(cli("logs", "latest").out.split()[1])]
    assert not any(map(is_running, left))
    assert cli("wait", "latest").code == 1
    assert cli("stop", "latest", "--json").json["status"] == "cancelled"


@pytest.mark.parametrize(
    ("fault", "changes", "finding"),
    [("1 / 0", {}, "crashed"), ("time.sleep(600)", {"timeout": 1}, "timed_out")],
)
def test_a_failure_is_named(cli, executor, fault, changes, finding):
    detach(executor, fault, **changes)
    ended = cli("wait", "latest", "--json")
    assert (ended.code, ended.json["status"]) == (1, "failed")
    assert ended.json["launch"]["ending"] == finding


def test_stop_on_ends_a_diverged_run_that_nobody_is_watching(cli, executor):
    nans = "[log.write(str(n) + ',nan,nan\\n') for n in range(4, 9)]"
    detach(executor, held(nans), stop_on=["diverged"])
    wait_until(lambda: held_processes() and not is_running(*held_processes()))
    ended = cli("wait", "latest", "--json").json
    assert ended["status"] == "failed" and "diverged" in ended["error"]
    assert "diverged" in [f["code"] for f in cli("review", "latest", "--json").json["findings"]]


@real
@pytest.mark.parametrize(
    ("options", "said"),
    [({"partition": "none"}, "invalid partition"), ({"output": "a"}, "sets sbatch's --output")],
)
def test_slurm_refuses_before_any_run_is_made(cli, slurm, store, options, said):
    refused = cli("run", experiment(slurm=options), "--executor", "slurm")
    assert refused.code == 2 and said in refused.err and store.runs() == []


@real
def test_a_queued_slurm_job_runs_the_code_of_its_launch_or_is_cancelled(cli, slurm):
    waiting = [detach("slurm", "print('old')", slurm={"hold": True}) for _ in range(2)]
    assert [run["status"] for run in waiting] == ["queued"] * 2
    Path("train.py").write_text("raise SystemExit('new')")
    assert cli("stop", waiting[0]["run_id"], "--json").json["status"] == "cancelled"
    slurm.run("scontrol", "release", *slurm.run("squeue", "-h", "-o", "%i").split())
    assert cli("wait", waiting[1]["run_id"], "--json").json["status"] == "done"
    assert (cli("logs", "latest").out, times_started()) == ("old\n", 1)


@real
def test_slurms_time_limit_memory_limit_and_preemption_are_reported_as_such(cli, slurm):
    # It saves and leaves with code 0 when told to go, as trainers do.
    graceful = held("import signal; signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))")
    greedy = "heap = b'1' * 400_000_000; time.sleep(600)"
    runs = {
        "timed_out": detach("slurm", graceful, slurm={"time": "00:01:00", "partition": "slow"}),
        "out_of_memory": detach("slurm", greedy, slurm={"mem": "200M"}),
        "preempted": detach("slurm", graceful, slurm={"cpus_per_task": 2}),
    }
    cli("wait", runs["out_of_memory"]["run_id"])
    wait_until(lambda: len(held_processes()) == 2)
    slurm.run("sbatch", "-p", "urgent", "-c", "3", "-o", os.devnull, "--wrap", "true")
    for ending, run in runs.items():
        ended = cli("wait", run["run_id"], "--json").json
        assert ended["launch"]["ending"] == ending and "Slurm" in ended["error"]
        assert ended["status"] == ("interrupted" if ending == "preempted" else "failed")
        found = cli("review", run["run_id"], "--json").json["findings"][0]["code"]
        assert found == ("incomplete" if ending == "preempted" else ending)
    assert not any(map(is_running, held_processes()))


@real
def test_a_controller_that_does_not_answer_fails_no_job(cli, slurm):
    run = detach("slurm", slurm={"hold": True})
    slurm.stop("slurmctld")
    try:
        for known in Path().rglob("slurm.state"):
            known.unlink()
        assert cli("runs", "--json").json[0]["status"] == "queued"
    finally:
        slurm.start("slurmctld", "-D")
    assert cli("stop", run["run_id"], "--json").json["status"] == "cancelled"


@real
def test_a_job_waits_for_a_node_that_is_drained(cli, slurm):
    slurm.run("scontrol", "update", "nodename=localhost", "state=drain", "reason=repairs")
    try:
        assert detach("slurm")["status"] == "queued"
    finally:
        slurm.run("scontrol", "update", "nodename=localhost", "state=resume")
    assert cli("wait", "latest").code == 0


@real
def test_follow_ups_go_to_slurm_too(cli, slurm):
    shown = experiment("import os; print(os.environ['SLURM_JOB_ID'])")
    assert (ran := cli("run", shown, "--executor", "slurm")).code == 0, ran.err
    made = cli("continue", "latest", "--budget", 2, "--yes", "--json").json["runs"]
    assert len({int(cli("logs", run["run_id"]).out) for run in made}) == 2
