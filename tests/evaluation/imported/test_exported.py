import json
from pathlib import Path

import pytest

import contlab
from contlab.errors import InputError

RELEASED = (
    *("model", "item_id", "sample", "input", "target", "reply", "status", "passed", "score"),
    *("kind", "classified_as", "reason", "cluster", "tags", "dimensions", "transcript"),
)
ROWS = [{"question": f"Say {n}", "answer": f"-{n}", "cluster": f"c{n // 2}"} for n in range(40)]


def run(rows=ROWS, right=40, **options):
    def model(asked):
        number = int("".join(filter(str.isdigit, asked)))
        return f"-{number}" if number < right else f"It is -{number}"

    return contlab.compare(rows, {"m": model}, **options).run_id


def exported(run_id, form):
    path = Path("base.csv" if form == "csv" else "base.jsonl")
    contlab.export(run_id, out=path)
    if form == "released":
        edit(path, lambda row: {key: row[key] for key in RELEASED if key in row})
    return path


def edit(path, change):
    rows = [change(json.loads(line)) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def codes(notices):
    return [each.code for each in notices]


forms = pytest.mark.parametrize("form", ["jsonl", "csv", "released"])


@forms
def test_a_file_gates_as_its_run_does_and_leaves_no_run(form, monkeypatch):
    old = run(prompt="Old: {question}", samples=2)
    path, options = exported(old, form), {"right": 24, "prompt": "New: {question}", "samples": 2}
    due = contlab.gate(run(**options), baseline=old)
    monkeypatch.setenv("CONTLAB_HOME", "fresh")
    new = run(**options)
    gated = contlab.gate("latest", baseline=path)
    assert codes(gated.reasons) == ["regression"]
    assert gated.models[0].pair == due.models[0].pair
    assert [each.run_id for each in contlab.runs()] == [new]


@forms
def test_items_pair_by_content_and_not_by_their_row_numbers(form):
    path = exported(run(right=20, prompt="Q: {question}"), form)
    rows = [*ROWS[:4:-1], {"question": "Say 99", "answer": "-99"}]
    changed = contlab.diff(path, run(rows, right=20, prompt="Q: {question}")).models[0]
    assert (changed.n, changed.broke, changed.fixed) == (35, 0, 0)


@forms
def test_a_changed_verifier_is_noticed(form):
    path = exported(run(right=20), form)
    gated = contlab.gate(run(right=20, verifier="contains"), baseline=path)
    assert codes(gated.reasons) == ["verifier_differs"]


def test_an_earlier_releases_verdicts_are_checked_again():
    path = exported(old := run(right=20), "jsonl")
    path.write_text(path.read_text().replace('"verifier_version":', '"verifier_version":0,"_":'))
    assert contlab.gate(old, baseline=path).passed
    edit(path, lambda row: row | {"reply": "other"})
    assert codes(contlab.gate(old, baseline=path).reasons) == ["verifier_differs"]


@pytest.mark.parametrize("dataset", ["builtin:multi-turn", "builtin:tool-routing"])
def test_what_cannot_be_checked_pairs_with_a_warning(dataset):
    made = contlab.compare(dataset, {"m": lambda _: "Hello."}, limit=12)
    gated = contlab.gate(made.run_id, baseline=exported(made.run_id, "released"))
    assert gated.passed and gated.models[0].n == 12
    assert "scoring_unknown" in codes(gated.warnings)


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_an_imported_export_reports_the_same(form):
    old = contlab.show(run(right=30, metrics={"has": "contains"}))
    new = contlab.import_log(exported(old.run_id, form))
    same = {"n", "passed", "interval", "kinds", "metrics", "latency_p50"}
    assert new.models[0].model_dump(include=same) == old.models[0].model_dump(include=same)
    assert contlab.failures(new.run_id).failures[0].expected == "-30"


def test_nothing_that_a_file_names_is_run(store):
    Path("app.py").write_text("open('ran', 'w')\ndef fn(*_): return True")
    path = exported(run(), "jsonl")

    def naming(row):
        if plan := row.get("run", {}).get("plan"):
            plan |= {"verifier_function": "fn", "verifier_reference": "app.py:fn"}
            plan["metrics"] = {"own": {"function": "fn", "reference": "app.py:fn"}}
        return row | {"model": "app.py:fn"}

    edit(path, naming)
    made = contlab.import_log(path)
    contlab.rescore(made.run_id, metrics={"has": "contains"})
    contlab.rescore(made.run_id, "contains")
    assert not Path("ran").exists()
    plan = store.get(made.run_id).params
    assert not (plan["verifier_reference"] or plan["metrics"]["own"]["reference"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: row | {"score": 7}, "line 1: `score`"),
        (lambda row: row | {"item_id": "1"}, "two results of m for item"),
        (lambda row: row | {"run": {"version": 99}}, "newer contlab"),
        (lambda row: {"input": "a dataset"}, "is not an Inspect log"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(change, message):
    edit(path := exported(old := run(), "jsonl"), change)
    with pytest.raises(InputError, match=message):
        contlab.gate(old, baseline=path)
