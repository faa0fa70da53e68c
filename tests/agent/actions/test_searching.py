"""`continue` as a search: its budget, fresh seeds, pruning, constraints and sweeps."""

import json
import math
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from contlab.agent.actions.budget import Budget
from contlab.agent.actions.relatives import Relatives
from contlab.agent.actions.seeds import Confirmation, judge_unpaired
from contlab.errors import InputError
from contlab.lab import api, remote

SCRIPT = """
import os, sys, time
x, seed, out = float(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
with open({calls!r}, "a") as calls:
    print(x, seed, file=calls)
with open(out + "/metrics.csv", "w", buffering=1) as log:
    print("epoch,val_loss,size", file=log)
    for epoch in range(1, 41):
        loss = (0.1 + (x - 0.7) ** 2 + 0.5**epoch) * (1 + 0.002 * (seed % 3))
        print(epoch, loss, 100 * x, sep=",", file=log)
        {each_epoch}
"""


def experiment(each_epoch="pass", x=None, **more):
    calls = str(Path("calls.txt").resolve())
    Path("train.py").write_text(SCRIPT.format(calls=calls, each_epoch=each_epoch))
    content = {
        "command": [sys.executable, "-S", "train.py", "{x}", "{seed}", "{run_dir}"],
        "logs": "{run_dir}/metrics.csv",
        "metric": {"name": "val_loss", "direction": "min"},
        "params": {"x": x or {"value": 0.0, "min": 0.0, "max": 1.0}, "seed": 0},
    }
    Path("experiment.yaml").write_text(yaml.safe_dump(content | more))
    return "experiment.yaml"


def calls():
    return [tuple(map(float, line.split())) for line in Path("calls.txt").read_text().splitlines()]


def continued(cli, *flags, run="latest"):
    return cli("continue", run, "--yes", "--json", *flags).json


def test_the_winner_is_confirmed_on_fresh_seeds_inside_the_budget(cli):
    cli("run", experiment())
    made = continued(cli, "--budget", 6, "--no-prune")
    best = made["best"]["params"]["x"]
    assert (len(made["runs"]), made["spent"], len(calls())) == (4, 6, 7)
    assert calls()[-2:] == [(best, 1), (best, 2)] and made["confirmed"]
    assert made["best"]["value"] not in made["confirmation"]["best"]


@pytest.mark.parametrize("fresh_starts", [0, 1])
@pytest.mark.parametrize(("start_noise", "shared"), [(0.3, 0), (1, 0), (2, 0), (1, 3)])
def test_the_short_interval_covers_though_the_best_run_was_picked(
    fresh_starts, start_noise, shared
):
    rng, covered, claimed, trials = np.random.default_rng(0), 0, 0, 300
    for _ in range(trials):
        of_seed = rng.normal(0, shared, 3)
        start = (of_seed + rng.normal(0, start_noise, 3))[: 1 + fresh_starts]
        best, chosen = of_seed[1:] + rng.normal(size=2), of_seed[0] + rng.normal(size=6).max()
        found = Confirmation(seeds=[1, 2], start=list(start), best=list(best))
        judge_unpaired(found, chosen, lower_is_better=False)
        covered += found.interval[0] <= 0 <= found.interval[1]
        claimed += found.confirmed
    assert covered / trials >= 0.93 and claimed / trials <= 0.04


def test_a_start_without_a_value_gives_no_interval_and_so_confirms_nothing():
    found = Confirmation(seeds=[1, 2], start=[None], best=[0.1, 0.11])
    judge_unpaired(found, 0.1, lower_is_better=True)
    assert (found.confirmed, found.interval) == (False, None)


def test_a_hopeless_trial_is_stopped_marked_and_never_the_best(cli):
    waits = "if x != 0.7 and epoch == 20: time.sleep(20)"
    cli("run", experiment(waits, x={"value": 0.7, "choices": [0.0, 0.7]}))
    made = continued(cli, "--budget", 3)
    (run,) = made["runs"]
    assert (run["pruned"], run["status"], run["value"]) == (True, "cancelled", None)
    assert made["best"]["run_id"] == made["start"]["run_id"] and run["helped"] is None
    assert made["stopped"] == "nothing_to_try" and "every combination" in made["reason"]


def test_a_run_outside_a_constraint_is_not_the_best(cli):
    choices = {"value": 0.0, "choices": [0.0, 0.4, 0.7]}
    cli("run", experiment(x=choices, constraints={"size": {"max": 50}}))
    made = continued(cli, "--budget", 2, "--no-prune")
    assert made["best"]["params"]["x"] == 0.4
    assert {run["params"]["x"]: run["broken_limits"] for run in made["runs"]}[0.7] == ["size"]


def test_a_free_worker_is_refilled_while_another_is_busy_and_no_point_is_tried_twice(cli):
    calls_file = repr(str(Path("calls.txt").resolve()))
    waits = (
        f"while x and open({calls_file}).read().split()[2] == str(x) "
        f"and len(open({calls_file}).readlines()) < 4: time.sleep(0.02)"
    )
    cli("run", experiment(waits, timeout=20))
    made = continued(cli, "--budget", 3, "--parallel", 2, "--no-prune")
    assert [run["status"] for run in made["runs"]] == ["done"] * 3 and len(set(calls())) == 4


def test_a_time_ends_the_search_and_its_running_trial(cli):
    cli("run", experiment("if x: time.sleep(60)"))
    made = continued(cli, "--budget", "2s")
    assert (made["stopped"], made["reason"]) == ("budget", "The time is up.")
    assert [run["status"] for run in made["runs"]] in ([], ["cancelled"])


@pytest.mark.parametrize(
    ("given", "runs", "seconds"),
    [
        (8, 8, None),
        ("8", 8, None),
        ("2h", None, 7200),
        ("1H 30min", None, 5400),
        ("1.5s", None, 1.5),
    ],
)
def test_a_budget_is_runs_or_a_time(given, runs, seconds):
    assert (Budget.of(given).runs, Budget.of(given).seconds) == (runs, seconds)


@pytest.mark.parametrize("given", [-1, "", "2.5", "h", "2 months", "2h5"])
def test_any_other_budget_is_refused(given):
    with pytest.raises(InputError, match="--budget"):
        Budget.of(given)


def sweep(cli):
    """Its values are far better than the script's own, as after a change of data."""
    for place, x in enumerate([0.1, 0.3, 0.5, 0.68, 0.9]):
        folder = Path("sweep", f"run{place}")
        folder.mkdir(parents=True)
        rows = (f"{n},{0.01 + (x - 0.7) ** 2 / 10 + math.exp(-n)}" for n in range(1, 21))
        (folder / "metrics.csv").write_text("\n".join(["epoch,val_loss", *rows, ""]))
        (folder / "config.json").write_text(json.dumps({"x": x}))
    return cli("import", "sweep", "--json").json["sweep_id"]


def test_a_sweep_needs_an_experiment_and_then_its_best_is_measured_and_built_on(cli):
    imported = sweep(cli)
    without = continued(cli, "--budget", 2, run=imported)
    assert without["stopped"] == "no_experiment" and without["starter_path"]
    experiment()
    made = continued(cli, "--budget", 2, run=imported)
    assert (made["start"]["params"]["x"], len(calls()), len(made["learned_from"])) == (0.68, 2, 5)
    assert made["runs"][0]["parent_id"] == made["start"]["run_id"] and made["best"]["value"] > 0.09


def test_a_run_learns_from_an_imported_sweep_and_says_so(cli):
    sweep(cli)
    cli("run", experiment())
    ran = cli("continue", "latest", "--budget", 1, "--yes")
    assert "learned from other runs in this lab: 5" in ran.out
    assert calls()[-1][0] == pytest.approx(0.7, abs=0.1)


def test_a_remote_caller_cannot_run_an_experiment_found_outside_the_workspace(
    cli, store, monkeypatch
):
    imported = sweep(cli)
    experiment()
    Path("inner").mkdir()
    monkeypatch.setattr("contlab.settings.workspace", lambda: Path("inner").resolve())
    work = remote.prepare(store, api.USE_CASES["continue_run"], {"run": imported, "budget": 1})
    with pytest.raises(InputError, match="not inside the workspace"):
        work()
    assert not Path("calls.txt").exists()


def test_a_model_proposes_first_and_the_search_fills_in(cli, server):
    action = {"kind": "experiment.queue_run", "params": {"x": 0.25}, "rationale": "A hunch."}
    answer = {"message": "Try.", "findings": [], "citations": [], "commands": []}
    server.respond = lambda call: json.dumps(answer | {"actions": [action] * (len(calls()) == 1)})
    cli("run", experiment())
    first, second = continued(cli, "--budget", 2, "--runtime", server.model(), "--no-prune")["runs"]
    assert first["params"]["x"] == 0.25 and second["action"]["rationale"].startswith("Exploration")


def test_other_runs_need_not_report_what_a_constraint_names(cli):
    sweep(cli)
    cli("run", experiment(constraints={"size": {"max": 90}}))
    made = continued(cli, "--budget", 1, "--no-prune")
    assert (len(made["runs"]), len(made["learned_from"])) == (1, 5)


@pytest.mark.parametrize(
    ("name", "each_epoch", "state"),
    [
        ("SIZE", "pass", "finished"),
        ("size", "print(epoch + 0.5, 1, 'nan', sep=',', file=log)", "outside_limits"),
    ],
)
def test_the_table_and_the_search_agree_on_a_constraint(cli, name, each_epoch, state):
    cli("run", experiment(each_epoch, constraints={name: {"max": 50}}))
    assert cli("table", "latest", "--json").json["rows"][0]["state"] == state
    assert bool(continued(cli, "--budget", 0)["broken_limits"]) == (state != "finished")


def test_a_constraint_that_is_added_meanwhile_holds_for_the_runs_already_made(cli, store):
    choices = {"value": 0.0, "choices": [0.0, 0.4, 0.7]}
    start = cli("run", experiment(x=choices), "--json").json["run_id"]
    continued(cli, "--budget", 2, "--no-prune")
    relatives = Relatives(store, store.get(start))
    assert relatives.best().params["x"] == 0.7
    experiment(x=choices, constraints={"size": {"max": 50}})
    relatives.refresh()
    assert relatives.best().params["x"] == 0.4


@pytest.mark.parametrize(
    ("fault", "spent", "stopped"), [("import nothere", 1, "error"), ("1 / 0", 2, "budget")]
)
def test_a_missing_module_ends_the_search_and_another_crash_does_not(cli, fault, spent, stopped):
    cli("run", experiment(fault))
    made = continued(cli, "--budget", 2)
    assert (made["spent"], made["stopped"]) == (spent, stopped)
    assert ("nothere" in made["reason"]) == (stopped == "error")
