"""A call that our own limit held back is no error of the model's, nor of its provider's."""

import json

from contlab.analyze.grid import GridFilter, grid
from contlab.models.budget import NOT_ASKED
from tests.support.stored_runs import stored_run

HELD = {"status": "error", "kind": "call_error", "error": f"{NOT_ASKED} the budget is spent."}


def test_it_has_a_kind_of_its_own_everywhere(store, cli):
    run = stored_run(store, {"m": ["P", "F", "E", HELD, HELD]})
    found = cli("failures", "latest", "--json").json
    assert found["counts"] == {"not_asked": 2, "wrong_answer": 1, "call_error": 1}
    assert (found["errors"], found["not_asked"]) == (3, 2)
    assert {each["by"] for each in found["patterns"]} == {"kind"}
    for kind, items in {"call_error": ["q2"], "not_asked": ["q3", "q4"]}.items():
        listed = cli("failures", "latest", "--kind", kind, "--json").json["failures"]
        assert [(each["item_id"], each["kind"]) for each in listed] == [(i, kind) for i in items]
    for command in ("show", "failures"):
        assert "higher --max-cost: contlab resume" in cli(command, "latest").out
    assert grid(run, GridFilter(view="errors")).positions == [2]
    rows = map(json.loads, cli("export", "latest", "--format", "jsonl").out.splitlines())
    assert [row["kind"] for row in rows][2:] == ["call_error", "not_asked", "not_asked"]
    assert cli("cohort", "save", "latest", "--json").json["items"] == 1
