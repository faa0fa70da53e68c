import io
import json
import os
import signal
import sys
from pathlib import Path

import pytest

from contlab import progress
from contlab.agent.actions import seeds
from contlab.agent.actions.continuing import ContinueOptions, continue_run
from contlab.agent.review import stored
from tests.support.logs import csv_log, experiment, held, held_processes, times_started
from tests.support.processes import contlab, wait_until
from tests.support.server import Say, refuse
from tests.support.suites import saved

WAIT_WHILE_TOLD = (
    "import os; open('pid.txt', 'w').write(str(os.getpid()))\n"
    "while os.path.exists('wait'): time.sleep(0.01)"
)


def continued(cli, run, *flags):
    return cli("continue", run, "--yes", "--json", *flags).json


def test_it_improves_the_run_remembers_and_confirms_on_fresh_seeds(driver, cli, store, overfit):
    made = continued(cli, overfit, "--budget", 2, "--seeds", 3)
    assert len(made["runs"]) == 2 and made["runs"][0]["parent_id"] == overfit
    assert made["best"]["primary"]["last_value"] < 0.6 * made["start"]["primary"]["last_value"]
    assert made["confirmed"] and made["confirmation"]["seeds"] == [1, 2, 3]
    entries = [entry for entry in stored.recall(store) if entry.kind != "review"]
    assert [entry.kind for entry in entries] == ["prediction", "measurement"] * 2
    assert entries[1].after == made["runs"][0]["primary"]["last_value"]


def test_one_seed_confirms_nothing_and_no_configuration_is_repeated(cli, overfit):
    made = continued(cli, overfit, "--budget", 6, "--no-confirm")
    assert not made["confirmed"] and "one seed" in made["verdict"]
    assert (made["stopped"], len(made["runs"]), times_started()) == ("budget", 6, 7)
    assert len({str(run["params"]) for run in made["runs"]}) == len(made["runs"])


def test_a_gain_that_the_seeds_do_not_agree_on_is_not_confirmed():
    assert not seeds.judge([1, 2, 3], [1, 1, 1], [0.5, 1.2, 0.9], lower_is_better=True).confirmed
    assert not seeds.judge([1, 2], [1, 1], [0.5, 0.5], lower_is_better=True).confirmed


@pytest.mark.parametrize(("typed", "runs"), [("", 0), ("n\n", 0), ("y\n", 1)])
def test_nothing_runs_without_approval(cli, overfit, monkeypatch, typed, runs):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert cli("continue", overfit, "--budget", 3, "--json").json["stopped"] == "declined"
    assert times_started() == 1 + runs


@pytest.fixture
def waiting(cli):
    """A process in the middle of a follow-up, and the arguments that started it."""
    run = cli("run", experiment(WAIT_WHILE_TOLD), "--json").json["run_id"]
    action = cli("review", run, "--json").json["actions"][0]["id"]
    Path("wait").touch()
    Path("pid.txt").unlink()
    arguments = ["continue", run, "--action", action, "--yes", "--json"]
    with contlab(*arguments) as process:
        wait_until(lambda: Path("pid.txt").exists() and Path("pid.txt").read_text())
        yield process, arguments
        Path("wait").unlink(missing_ok=True)


def test_an_action_runs_once_when_two_processes_try(driver, cli, waiting):
    process, arguments = waiting
    assert "running already" in cli(*arguments).err
    Path("wait").unlink()
    assert process.wait() == 0
    assert "is done" in cli(*arguments).err and times_started() == 2


def measurements(store):
    return [entry for entry in stored.recall(store) if entry.kind == "measurement"]


def state(cli, run):
    history = cli("lineage", run, "--json").json["history"]
    return [entry["state"] for entry in history if entry["type"] == "follow_up"][-1]


@pytest.mark.linux
@pytest.mark.parametrize(
    ("driver", "ends_first"), [("sqlite", False), ("files", True)], indirect=["driver"]
)
def test_after_kill_9_continue_picks_up_its_trial(driver, cli, store, waiting, ends_first):
    process, (_, run, _, action, *_) = waiting
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    assert state(cli, run) == "running"
    if ends_first:
        Path("wait").unlink()
        assert cli("wait", "latest").code == 0 and state(cli, run) == "done"
    with contlab("continue", "latest", "--budget", 1, "--yes", "--json") as again:
        if "Picking up" not in again.stderr.readline():
            again.send_signal(signal.SIGINT)
            pytest.fail("It did not pick up its trial.")
        Path("wait").unlink(missing_ok=True)
        (child,) = json.loads(again.communicate()[0])["runs"]
    assert (child["action"]["id"], child["status"], child["helped"]) == (action, "done", True)
    assert continued(cli, run, "--budget", 0)["runs"] == []
    assert (times_started(), len(measurements(store))) == (2, 1)


def test_a_stopped_follow_up_runs_again_only_when_asked(cli, waiting):
    process, arguments = waiting
    cli("stop", "latest")
    process.wait()
    Path("wait").unlink()
    assert state(cli, arguments[1]) == "interrupted"
    others = continued(cli, arguments[1], "--budget", 1)["runs"]
    assert arguments[3] not in [run["action"]["id"] for run in others]
    assert cli(*arguments).json["runs"][0]["status"] == "done"


def test_a_follow_up_that_was_killed_before_it_began_is_offered_again(cli, overfit, monkeypatch):
    def killed(job):
        raise progress.Leaving

    with monkeypatch.context() as patched, pytest.raises(progress.Leaving):
        patched.setattr("contlab.execution.backends.local.submit", killed)
        cli("continue", overfit, "--budget", 1, "--yes")
    cut = cli("show", "latest", "--json").json
    (child,) = continued(cli, overfit, "--budget", 1)["runs"]
    assert (cut["status"], child["status"]) == ("interrupted", "done")
    assert child["params"] == cut["params"]


def test_a_kill_just_after_measuring_does_not_measure_twice(cli, store, overfit, monkeypatch):
    with monkeypatch.context() as killed, pytest.raises(SystemExit):
        killed.setattr(stored, "state_from", lambda _: sys.exit())
        continued(cli, overfit, "--budget", 1)
    assert len(measurements(store)) == 1
    assert len(continued(cli, overfit, "--budget", 1)["runs"]) == 1
    assert (times_started(), len(measurements(store))) == (2, 1)


def test_rm_refuses_between_follow_ups_too(cli, store, overfit):
    codes = []

    def approve(_):
        codes.append(cli("rm", overfit, "--yes").code)
        return False

    continue_run(store, ContinueOptions(run=overfit, budget=1), approve)
    assert codes == [2]


def test_rm_refuses_what_a_live_continue_depends_on(cli, waiting):
    process, arguments = waiting
    refused = cli("rm", arguments[1], "--yes")
    assert refused.code == 2 and "depends on" in refused.err
    assert (
        cli("rm", cli("import", csv_log(loss=[2, 1]), "--json").json["run_id"], "--yes").code == 0
    )
    process.kill()
    process.wait()
    assert cli("rm", arguments[1], "--yes").code == 0


def test_an_edit_between_runs_is_not_credited_to_a_parameter(cli, store, overfit):
    script = Path("train.py")
    script.write_text(script.read_text().replace("0.4 + fit", "0.1 + fit"))
    made = continued(cli, overfit, "--budget", 2)
    first, second = made["runs"]
    assert (first["helped"], first["edited"]) == (None, ["train.py"])
    assert (second["parent_id"], second["edited"]) == (first["run_id"], [])
    assert "train.py changed" in made["verdict"]
    assert measurements(store)[0].helped is None and "code changed" in measurements(store)[0].text
    found = cli("review", first["run_id"], "--json").json["findings"]
    assert "train.py" in next(f["summary"] for f in found if f["code"] == "code_changed")


def test_a_scripts_own_output_is_no_change_of_code(cli):
    cli("run", experiment("open('results.json', 'w').write(str(epochs))"))
    assert [run["edited"] for run in continued(cli, "latest", "--budget", 3)["runs"]] == [[]] * 3


def test_parallel_follow_ups_share_no_file_and_no_gpu(cli, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    fault = held("open('model', 'w').write(str(epochs) + str(lr))")
    fault += "\nassert open('model').read() == str(epochs) + str(lr)"
    fault += "\nprint(os.environ['CUDA_VISIBLE_DEVICES'])"
    Path("hold").unlink()
    cli("run", experiment(fault))
    Path("hold").touch()
    with contlab("continue", "latest", "--budget", 2, "--parallel", 2, "--yes", "--json") as driver:
        wait_until(lambda: len(held_processes()) == 3)
        Path("hold").unlink()
        runs = json.loads(driver.communicate()[0])["runs"]
    assert sorted(cli("logs", run["run_id"]).out for run in runs) == ["0\n", "1\n"]


def test_a_killed_confirmation_goes_on_with_its_seeds_and_a_stopped_seed_confirms_nothing(cli):
    fault = held().replace("while ", "while seed and ")
    run = cli("run", experiment(fault), "--json").json["run_id"]
    arguments = ["continue", run, "--seeds", 2, "--yes", "--json", "--budget"]
    with contlab(*arguments, 1) as first:
        wait_until(lambda: len(held_processes()) == 3)
        cli("stop", "latest")
        assert json.loads(first.communicate()[0])["confirmed"] is False
    with contlab(*arguments, 0) as second:
        wait_until(lambda: len(held_processes()) == 4)
        second.kill()
    Path("hold").unlink()
    assert cli(*arguments, 0).json["confirmation"]["seeds"] == [1, 2]
    assert times_started() == 2 + 1 + 4


def sums(count=40):
    return saved(*({"input": str(n), "target": str(n)} for n in range(count)))


def test_format_failures_lead_to_a_rescore_that_calls_no_model(cli, server):
    server.respond = lambda call: f"The answer is {call.prompt}."
    cli("compare", sums(), "-m", server.model())
    assert cli("review", "latest", "--json").json["findings"][0]["code"] == "format_failures"
    (child,) = continued(cli, "latest", "--budget", 1)["runs"]
    assert (child["action"]["kind"], child["before"], child["after"]) == ("eval.rescore", 0, 1)
    assert len(server.calls) == 40


def test_truncation_leads_to_a_rerun_with_a_higher_cap(cli, server):
    server.respond = lambda c: c.prompt if c.body["max_tokens"] > 8 else Say("Well", "length")
    cli("compare", sums(), "-m", server.model(), "--max-tokens", 8)
    (child,) = continued(cli, "latest", "--budget", 1)["runs"]
    assert (child["action"]["params"], child["helped"]) == ({"max_tokens": 32}, True)


def test_a_rerun_of_a_cohort_asks_only_its_items_and_measures_no_effect(cli, server, monkeypatch):
    from contlab.agent.actions.evaluation import Rerun
    from contlab.agent.runtimes.envelope import Proposal

    server.respond = lambda call: "no" if call.number <= 3 else call.prompt
    run = cli("compare", sums(), "-m", server.model(), "--json").json["run_id"]
    changes = {"cohort": cli("cohort", "save", run, "--json").json["run_id"], "instruction": "Try."}
    proposal = Proposal(kind="eval.rerun", params=changes, rationale="A hint.")
    monkeypatch.setattr(Rerun, "suggest", lambda *_: [proposal])
    (child,) = continued(cli, run, "--budget", 1)["runs"]
    assert (len(server.calls), child["helped"]) == (43, None)


def test_a_follow_up_that_is_worse_is_called_so_on_the_items_that_both_scored(cli, server, store):
    def respond(call):
        number = int(call.prompt)
        if call.body["max_tokens"] > 8:
            return call.prompt if number < 20 else "no"
        return refuse(400) if number < 10 else call.prompt if number < 30 else Say("So", "length")

    server.respond = respond
    cli("compare", sums(), "-m", server.model(), "--max-tokens", 8)
    shown = cli("continue", "latest", "--budget", 1, "--yes").out
    (measured,) = measurements(store)
    assert (measured.before, measured.after) == pytest.approx((2 / 3, 1 / 3))
    assert "that is worse" in measured.text and shown


def test_too_few_items_lead_to_more_until_decided_and_nothing_is_asked_twice(cli, server):
    server.respond = lambda call: call.prompt if call.model == "a" or int(call.prompt) % 3 else "no"
    cli("compare", sums(600), "-m", server.model("a"), "-m", server.model("b"), "--limit", 9)
    (child,) = continued(cli, "latest", "--budget", 1)["runs"]
    assert (child["action"]["kind"], child["helped"]) == ("eval.extend", True)
    assert cli("show", child["run_id"], "--json").json["winner"] == server.model("a")
    assert len({(call.model, call.prompt) for call in server.calls}) == len(server.calls) < 300
