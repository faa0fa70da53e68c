import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import contlab
from contlab.errors import InputError
from contlab.evaluation.imported.importing import import_logs
from contlab.server.intake import take_in
from tests.support import eval_logs as logs
from tests.support.eval_logs import KEY, counts, inspect_log, sample

WRITERS = {
    "inspect": lambda: inspect_log("log/a.json", [sample(1), sample(2, "I", reply="no")]),
    "promptfoo": lambda: logs.promptfoo_log(
        "log/a.json", [logs.promptfoo_row(0), logs.promptfoo_row(1, 0, False)]
    ),
    "lm-eval": lambda: logs.lm_eval_log(
        "log", {"t": [logs.lm_row(0, acc=1.0), logs.lm_row(1, reply="5", acc=0.0)]}
    ),
}


@pytest.fixture(params=WRITERS)
def log(request):
    Path("log").mkdir()
    return Path(WRITERS[request.param]())


def test_every_way_in_gives_one_comparison_and_no_curve(cli, store, log):
    files = [Path("log"), *Path("log").iterdir()]
    ids = {cli("review", path, "--json").json["run_id"] for path in files}
    ids |= {take_in(store, path).run_id for path in files[1:]}
    ids |= {contlab.import_log(log).run_id}
    assert [store.get(id).kind for id in ids] == ["compare"]
    assert cli("continue", log, "--budget", 1, "--yes").code == 0
    assert all("no curve to watch" in cli("watch", path).err for path in files)
    assert cli("runs", "--kind", "training", "--json").json == []


def test_it_can_be_explained_and_rescored_but_not_asked_again(cli, driver, log):
    run = cli("import", log, "--json").json["run_id"]
    assert len(cli("failures", run, "--json").json["failures"]) == 1
    assert all(cli("export", run, "--format", to).code == 0 for to in ("csv", "html", "junit"))
    refused = cli("resume", run)
    assert refused.code == 2 and "cannot be resumed" in refused.err
    for flags in (("--verifier", "contains"), ("--metric", "has=contains")):
        again = cli("rescore", run, *flags, "--json").json
        assert list(counts(again).values()) == [(1, 2, 0)]
    cli("cohort", "save", run)
    assert "without all that it takes" in cli("cohort", "run", "latest").err


def test_one_that_is_cut_off_says_so(cli, log):
    log.write_text(log.read_text()[:-9])
    assert "Was it copied whole?" in cli("review", log).err


def test_no_key_of_a_logs_config_is_stored(cli, driver, log):
    assert KEY in log.read_text() and cli("import", log).code == 0
    kept = (path for path in Path(".contlab").rglob("*") if path.is_file())
    assert not any(KEY.encode() in path.read_bytes() for path in kept)


def test_a_judge_can_vote_on_imported_replies(cli, server):
    for model in "ab":
        inspect_log(f"logs/{model}.eval", [sample(1, reply=f"It is {model}.")], model=model)
    cli("import", "logs")
    server.respond = lambda call: '{"reason": "", "winner": "tie"}'
    cli("vote", "latest", "--judge", server.model("judge"))
    assert all(text in server.calls[0].prompt for text in ("Question 1?", "It is a.", "It is b."))


def test_a_folder_gives_a_comparison_for_each_task(cli):
    rows = [sample(1), sample(2, "I")]
    inspect_log("logs/a.eval", rows, model="a")
    inspect_log("logs/a.json", rows, model="a")  # a copy
    inspect_log("logs/b1.eval", rows, model="b", created="2025-02-01T10:00:00")
    inspect_log("logs/b2.eval", rows[:1], model="b", created="2025-03-01T10:00:00")
    inspect_log("logs/other.eval", rows, task="other")
    inspect_log("logs/other_items.eval", [sample(9)])
    Path("logs/broken.eval").write_bytes(b"PK")
    Path("logs/summary.csv").write_text("model,accuracy\na,0.5\nb,0.6\n")
    ran = cli("import", "logs", "--json")
    assert list(counts(ran.json)) == ["a", "b (2025-02-01 10:00)", "b (2025-03-01 10:00)"]
    assert len(ran.json["runs"]) == 3 and "broken.eval" in ran.err
    assert cli("show", "latest", "--json").json["run_id"] == ran.json["run_id"]
    cli("import", "logs")
    assert len(cli("runs", "--json").json) == 3


def test_a_training_runs_folder_stays_a_training_run(cli, log):
    Path("log/metrics.csv").write_text("step,loss\n1,0.9\n2,0.5\n")
    ran = cli("import", "log", "--json")
    assert ran.json["primary"]["metric"] == "loss" and "also holds an evaluation" in ran.err


def test_an_inspect_log_pairs_with_a_run_of_its_dataset_once_scored_alike(cli):
    cli("import", inspect_log("a.eval", [sample(1), sample(2, "I", reply="no")]))
    old = cli("rescore", "latest", "--verifier", "exact", "--json").json["run_id"]
    rows = [{"input": f"Question {id}?", "target": "yes"} for id in (1, 2)]
    new = contlab.compare(rows, {"m": lambda _: "yes"})
    gated = contlab.gate(new.run_id, baseline=old)
    assert gated.passed and (gated.models[0].n, gated.models[0].fixed) == (2, 1)


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@settings(max_examples=15)
@given(st.data())
def test_a_log_with_any_value_changed_is_read_or_refused(store, log, data):
    lines = next(Path("log").glob("samples*"), None)
    path = lines or log
    original = path.read_text()
    document = [json.loads(text) for text in (original.splitlines() if lines else [original])]
    holder, key = data.draw(st.sampled_from(list(places(document))))
    holder[key] = data.draw(st.sampled_from([None, "", "x", -1, 1e308, [], [[]], {}, {"a": 1}]))
    path.write_text("\n".join(map(json.dumps, document)))
    try:
        with suppress(InputError):
            for made in import_logs(store, [log]):
                assert contlab.show(made.run.run_id).items == len(made.items)
                assert contlab.export(made.run.run_id).text.count("\n") == len(made.results)
    finally:
        path.write_text(original)


@pytest.mark.parametrize("name", ["inspect-log", "lm-eval-log", "promptfoo-log"])
def test_published_logs_keep_their_verdicts(cli, shared_data, name):
    index = json.loads((shared_data / "replies/index.json").read_text())
    due = next(each for each in index if each["name"] == name)
    models = cli("import", shared_data / "replies" / due["log"], "--json").json["models"]
    assert [sum(each[key] for each in models) for key in ("passed", "n")] == [
        due["passed"],
        due["n"],
    ]
