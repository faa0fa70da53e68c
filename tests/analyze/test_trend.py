"""`--baseline previous`, a gate on limits alone, and `runs --trend`."""

from tests.support.stored_runs import stored_run


def evaluated(store, cells, file="../eval.yaml", commit="a" * 40, status="done", **plan):
    run = {"provenance": {"commit": commit, "dirty": False}, "status": status}
    return stored_run(store, {"m": cells}, eval_file=file, run=run, **plan).run.run_id


def test_previous_is_the_last_finished_run_of_the_same_eval_file(cli, store):
    first = evaluated(store, "P" * 30)
    assert "came before" in cli("gate", "latest", "--baseline", "previous").err
    evaluated(store, "F" * 30, "../other.yaml")
    evaluated(store, "F" * 30, status="interrupted")
    evaluated(store, "F" * 30, selected_on_failure=True)
    gated = evaluated(store, "F" * 30)
    evaluated(store, "F" * 30)
    ran = cli("gate", gated, "--baseline", "previous", "--json")
    assert (ran.code, ran.json["baseline_id"]) == (1, first)
    assert cli("diff", "previous", "latest", "--json").json["baseline_id"] == gated


def test_a_limit_needs_no_baseline_but_a_gate_needs_one_or_the_other(cli, store):
    evaluated(store, "PPPF")
    flags = (
        ["--min-accuracy=.7"],
        ["--min-accuracy=.8"],
        [],
        ["--min-accuracy=.7", "--max-drop=0"],
    )
    assert [cli("gate", "latest", *each).code for each in flags] == [0, 1, 2, 2]
    evaluated(store, "PPPE")
    assert cli("gate", "latest", "--min-accuracy=.1").code == 1


def test_a_trend_marks_real_changes_and_runs_that_are_not_alike(cli, store):
    evaluated(store, "P" * 40, commit="1" * 40)
    evaluated(store, "P" * 38 + "FF", commit="2" * 40)
    evaluated(store, "P" * 20 + "F" * 20, commit="3" * 40)
    evaluated(store, "P" * 40, verifier="contains")
    evaluated(store, "P" * 50, verifier="contains")
    evaluated(store, "F" * 40, "../other.yaml")
    steps = cli("runs", "--trend", "eval.yaml", "--json").json["runs"]
    found = [(s["metrics"][0]["change"], s["scoring_differs"], s["dataset_differs"]) for s in steps]
    assert found == [
        *[(None, [], False)] * 2,
        ("worse", [], False),
        (None, ["accuracy"], False),
        (None, [], True),
    ]
    shown = cli("runs", "--trend", "eval.yaml").out
    assert next(line for line in shown.splitlines() if "▼" in line).split()[1] == "3333333"
    assert cli("runs", "--json", "--trend").json["source"] == "other.yaml"
    assert len(cli("runs", "--trend", "eval.yaml", "--limit=2", "--json").json["runs"]) == 2
    assert cli("runs", "--trend", "none.yaml").code == 2
    assert len(cli("runs", "--json").json) == 6
