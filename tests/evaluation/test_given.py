import gzip
import json

import pytest


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def sums(workspace):
    rows = [
        {"id": f"q{n}", "input": f"{n} + 1?", "target": str(n + 1), "Old": "0", "new": str(n + 1)}
        for n in range(12)
    ]
    return write(workspace / "sums.jsonl", rows)


def exported(cli, run="latest"):
    return [json.loads(line) for line in cli("export", run, "--format", "jsonl").out.splitlines()]


def test_columns_are_compared_with_no_call(cli, sums):
    ran = cli("compare", sums, "-m", "column/new", "-m", "column/OLD", "--json")
    assert (ran.code, ran.json["calls"], ran.json["winner"]) == (0, 0, "column/new")
    assert [(m["model"], m["passed"]) for m in ran.json["models"]] == [
        ("column/new", 12),
        ("column/OLD", 0),
    ]
    assert ran.json["pairs"][0]["p"] == pytest.approx(2 * 0.5**12)
    assert exported(cli)[0]["tags"] == {}


def test_runs_of_two_columns_pair_in_a_gate(cli, sums):
    good = cli("compare", sums, "-m", "column/new", "--json").json["run_id"]
    cli("compare", sums, "-m", "column/old")
    assert cli("gate", "latest", "--baseline", good).code == 1


def test_a_file_is_joined_by_id_and_a_missing_row_is_an_error(cli, sums, workspace):
    rows = [{"id": f"q{n}", "reply": str(n + 1)} for n in reversed(range(10))]
    write(workspace / "r.jsonl", [*rows, {"id": "q10", "reply": None}, {"id": "x", "reply": "1"}])
    ran = cli("compare", sums, "-m", "file/r.jsonl", "--json")
    (model,) = ran.json["models"]
    assert (ran.code, model["n"], model["passed"], model["errors"]) == (4, 10, 10, 2)
    assert "unmatched_replies" in [warning["code"] for warning in ran.json["warnings"]]
    assert cli("failures", "latest", "--json").json["counts"] == {"call_error": 2}
    (workspace / "r.jsonl").unlink()
    assert cli("rescore", "latest", "--verifier", "number", "--json").json["models"][0]["n"] == 10


def test_a_compressed_csv_of_replies_with_other_names(cli, sums, workspace):
    text = "\ufeffTask_ID;Completion\r\n" + "".join(f"q{n};{n + 1}\r\n" for n in range(12))
    (workspace / "r.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert cli("compare", sums, "-m", "file/r.csv.gz", "--json").json["models"][0]["passed"] == 12


def test_a_file_with_no_ids_is_joined_by_the_prompt(cli, sums, workspace):
    rows = [{"prompt": f"{n} + 1?", "response": str(n + 1)} for n in reversed(range(12))]
    write(workspace / "r.jsonl", rows)
    assert cli("compare", sums, "-m", "file/r.jsonl", "--json").json["models"][0]["passed"] == 12


def test_replies_numbered_from_zero_are_not_scored_against_the_next_item(cli, workspace):
    data = write(workspace / "d.jsonl", [{"input": f"{n}?", "target": str(n)} for n in range(5)])
    for first in (0, 1):
        write(workspace / "r.jsonl", [{"id": n + first, "reply": str(n)} for n in range(5)])
        assert cli("compare", data, "-m", "file/r.jsonl", "--json").json["models"][0]["passed"] == 5


def test_ids_that_all_repeat_are_samples_and_one_that_repeats_is_refused(cli, sums, workspace):
    rows = [{"id": f"q{n}", "reply": reply} for n in range(12) for reply in (str(n + 1), "no")]
    write(workspace / "r.jsonl", rows)
    report = cli("compare", sums, "-m", "file/r.jsonl", "--json").json
    assert (report["samples"], report["models"][0]["accuracy"]) == (2, 0.5)
    assert report["models"][0]["tries"][0]["pass_at_k"]["value"] == 1
    write(workspace / "r.jsonl", [*rows[::2], rows[1]])
    ran = cli("compare", sums, "-m", "file/r.jsonl")
    assert ran.code == 2
    assert "r.jsonl, line 13: the id 'q0' is also on line 1" in " ".join(ran.err.split())


def test_predictions_need_no_input_and_are_no_copies_of_each_other(cli, workspace):
    (workspace / "p.csv").write_text("target,pred\n" + "a,a\n" * 30 + "b,\n")
    report = cli("compare", "p.csv", "-m", "column/pred", "--json").json
    assert (report["models"][0]["passed"], report["models"][0]["n"]) == (30, 31)
    codes = [warning["code"] for warning in report["warnings"]]
    assert "empty_replies" in codes
    assert "repeated_items" not in codes


def test_a_column_of_replies_may_have_a_target_s_name(cli, workspace):
    write(workspace / "d.jsonl", [{"question": "?", "answer": "<think>b</think>a", "gold": "a"}])
    assert cli("compare", "d.jsonl", "-m", "column/answer", "--json").json["models"][0]["passed"]


@pytest.mark.parametrize(
    ("model", "rows", "said"),
    [
        ("column/neww", [], "Did you mean 'new'?"),
        ("file/r.jsonl", [{"id": "a", "reply": "1"}], "No id of r.jsonl is an item's"),
        ("file/r.jsonl", [{"reply": "1"}], "r.jsonl, line 1: no id"),
        (
            "file/r.jsonl",
            [{"id": "q1", "said": "1"}],
            "no column `reply`; the columns are id, said",
        ),
        ("file/r.jsonl", [{"id": "q1", "reply": "1", "model": m} for m in "ab"], "several models"),
        ("file/gone.jsonl", [], "gone.jsonl is not there"),
    ],
)
def test_what_cannot_be_joined_is_refused(cli, sums, workspace, model, rows, said):
    write(workspace / "r.jsonl", rows)
    ran = cli("compare", sums, "-m", model)
    assert ran.code == 2
    assert said in " ".join(ran.err.split())
    assert cli("runs", "--json").json == []


def test_stored_replies_stand_beside_a_model_that_is_asked(cli, sums, server):
    report = cli("compare", sums, "-m", "column/new", "-m", f"m@{server.url}", "--json").json
    assert (report["calls"], report["pairs"][0]["a_only"]) == (12, 12)
    planned = cli("compare", sums, "-m", "column/new", "--dry-run", "--json").json
    assert (planned["planned_calls"], planned["cost"]) == (0, 0)
