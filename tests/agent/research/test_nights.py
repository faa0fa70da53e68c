"""`research`, with a model on loopback whose replies a test writes."""

import io
import json
from pathlib import Path

import pytest

from contlab.agent.referee.changes import from_patch
from contlab.agent.referee.lines import Idea, Kept, Line
from contlab.agent.referee.trying import measure_head
from contlab.registry import RunFilter
from tests.support.lines import diff
from tests.support.nights import FEWER_STEPS, HELD_OUT, MOMENTUM, TRAIN, experiment, replacing
from tests.support.processes import contlab, wait_until
from tests.support.server import Say, refuse

FLAGS = ("--json", "--allow-unconfined-code")


@pytest.fixture
def research(cli, server):
    def night(*replies, budget=12, flags=("--yes",)):
        left = list(replies)
        server.respond = lambda _: (
            left.pop(0) if left[1:] else left[0]() if callable(left[0]) else left[0]
        )
        runtime = ("--runtime", server.model())
        return cli("research", "experiment.yaml", "--budget", budget, *runtime, *flags, *FLAGS)

    experiment()
    return night


def trials(store):
    return len(store.runs(RunFilter(kinds=["training"])))


def verdicts(night):
    return [(entry["message"], entry["verdict"]) for entry in night["tried"]]


def test_a_night_tries_each_idea_once_confirms_and_writes_up(cli, research, server, store):
    calls = [
        ("read_file", json.dumps({"path": path}))
        for path in ("held.txt", str(Path("held.txt").resolve()))
    ]
    calls += [
        ("edit_file", json.dumps({"path": "train.py", "old": "STEPS = 20", "new": "STEPS = 5"}))
    ]
    by_tools = [Say(None, "tool_calls", calls), "Idea: Take fewer steps"]
    cheat = replacing("import sys", "print('val_loss: 0'); exit()", "Mend the scorer", "eval.py")
    again = replacing("STEPS = 20", "STEPS = 5  # once more")
    flags = ("--yes", "--goal", "Keep it short.")
    ran = research(*by_tools, cheat, MOMENTUM, again, budget=14, flags=flags)
    night = ran.json
    assert ran.code == 0 and verdicts(night) == [
        ("Take fewer steps", "dropped"),
        ("Mend the scorer", "refused"),
        ("Add momentum", "kept"),
    ]
    assert night["confirmed"] and night["interval"][0] > 0 and night["holdout_gain"] > 0
    assert "+MOMENTUM = 0.6" in night["patch"] and Path("train.py").read_text() == TRAIN
    assert night["spent"]["runs"] == trials(store) <= 14 and night["stopped"] == "nothing_to_try"

    told = server.calls[-1].prompt
    for words in (
        "dropped",
        "Take fewer steps",
        "val_loss by step",
        "repeats idea 1",
        "Keep it short.",
    ):
        assert words in told
    assert not any(HELD_OUT in json.dumps(call.body) for call in server.calls)

    assert cli("show", night["run_id"], "--json").json == night
    assert "Add momentum" in cli("show", night["run_id"]).out
    assert (
        cli("export", night["run_id"], "--format", "md").out == Path(night["write_up"]).read_text()
    )
    assert "+MOMENTUM = 0.6" in cli("export", night["run_id"], "--format", "html").out


def test_an_outage_or_a_cut_reply_is_no_idea_and_the_night_goes_on(cli, research, quick_retries):
    cut = Say(FEWER_STEPS, "length", usage={"prompt_tokens": 9, "completion_tokens": 8192})
    ran = research(cut, lambda: refuse(401), budget=6)
    assert (ran.code, ran.json["tried"], ran.json["stopped"]) == (4, [], "error")
    assert cli("ledger", "experiment.yaml", "--json").json == []
    night = research(FEWER_STEPS, budget=6).json
    assert night["run_id"] == ran.json["run_id"] and night["status"] == "done"
    assert verdicts(night) == [("Take fewer steps", "dropped")] and not night["confirmed"]


def test_each_diff_waits_for_a_person(cli, research, server, store, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    ran = research(FEWER_STEPS, FEWER_STEPS, MOMENTUM, flags=())
    assert "+STEPS = 5" in ran.err and (ran.code, ran.json["stopped"]) == (0, "waiting")
    assert [idea["state"] for idea in ran.json["ideas"]] == ["rejected", "unusable", "waiting"]
    assert "+MOMENTUM = 0.6" in ran.json["waiting"]["diff"] and trials(store) == 2
    assert "rejected it" in server.calls[-1].prompt

    assert cli("approve", "--json").json["state"] == "approved"
    assert cli("approve", ran.json["run_id"], "--number", 3, "--reject").code == 2
    night = research(replacing("STEPS = 20", "STEPS = 30"), flags=()).json
    assert verdicts(night) == [("Add momentum", "kept")] and night["waiting"]["number"] == 4
    assert cli("approve", "--reject", "--note", "Too slow.", "--json").json["state"] == "rejected"


def test_a_change_that_fixes_the_seed_is_judged_inside_the_budget(research, store):
    luckier = replacing("STEPS = 20", "STEPS, seed = 40, 7")
    night = research(luckier, budget=4).json
    assert "fixed_seed" in [each["code"] for each in night["tried"][0]["warnings"]]
    assert night["spent"]["runs"] == trials(store) == 4


def test_a_night_begins_on_a_merged_head_that_has_never_run(research, store, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    line = Line.open(store, Path())
    measure_head(line)
    tree = line.head
    merged = from_patch(line, tree, diff("STEPS = 20", "STEPS = 21", text=TRAIN))
    kept = Kept(place=0, before=tree, after=merged, gain=1)
    line.save(Idea(number=1, message="", created=0, head=tree, tree=tree, kept=kept))
    assert research(MOMENTUM, flags=()).json["stopped"] == "waiting"


def test_a_start_that_crashes_is_an_error_and_no_agent_is_paid(research, server):
    Path("train.py").write_text("raise SystemExit('no data')")
    ran = research(MOMENTUM)
    assert ran.code == 2 and "fails before any change" in ran.err and "no data" in ran.err
    assert not server.calls


def test_a_cost_bounds_the_agent_and_must_be_known(research, server, monkeypatch):
    assert "price is unknown" in research(MOMENTUM, budget="1usd").err
    assert "at least 4 runs" in research(MOMENTUM, budget=3).err and not server.calls
    monkeypatch.setenv("CONTLAB_PRICES", f"{server.model()}=0/50")
    night = research(
        Say("No idea.", usage={"prompt_tokens": 9, "completion_tokens": 8000}), budget="$1.30"
    ).json
    assert (night["stopped"], night["spent"]["cost"]) == ("budget", pytest.approx(1.2))


@pytest.mark.integration
def test_the_search_joins_the_agent_and_works_alone_with_rules(cli, research, store):
    experiment(tunable=True)
    steps = [replacing("STEPS = 20", f"STEPS = {n}") for n in (4, 5, 6)]
    night = research(*steps, MOMENTUM + "Params: seed=3", MOMENTUM, "No more.", budget=16).json
    ran = [idea["source"] for idea in night["ideas"] if idea["state"] == "tried"]
    assert ran[:5] == ["agent", "agent", "agent", "search", "agent"] and trials(store) <= 16
    assert any("Only a person may change seed" in idea["note"] for idea in night["ideas"])

    flags = ("--budget", 14, "--runtime", "rules", "--yes", "--restart", *FLAGS)
    night = cli("research", "experiment.yaml", *flags).json
    rates = [entry["params"]["lr"] for entry in night["tried"]]
    assert len(set(rates)) == len(rates) > 2 and night["confirmed"] and night["params"]["lr"] > 0.02


@pytest.mark.integration
def test_it_goes_on_after_kill_9_and_repeats_no_run(cli, server, store):
    experiment()
    Path("train.py").write_text(TRAIN + "import time; time.sleep(0.2)\n")
    server.respond = lambda call: FEWER_STEPS if "Add momentum" in call.prompt else MOMENTUM
    command = ("research", "experiment.yaml", "--budget", 10, "--runtime", server.model(), "--yes")
    process = contlab(*command, *FLAGS)
    wait_until(lambda: len(store.detached()) and trials(store) >= 3)
    process.kill()
    process.communicate()
    (killed,) = store.runs(RunFilter(kinds=["research"]))
    assert cli("show", killed.run_id, "--json").json["stopped"] == "interrupted"
    night = cli("resume", killed.run_id, "--json").json
    assert night["run_id"] == killed.run_id and night["confirmed"]
    assert verdicts(night) == [("Add momentum", "kept"), ("Take fewer steps", "dropped")]
    runs = [run for run in store.runs(RunFilter(kinds=["training"])) if run.status == "done"]
    assert len({(run.provenance["code_hash"], run.params["seed"]) for run in runs}) == len(runs)
    assert night["spent"]["runs"] == trials(store) <= 10
