import json

import pytest

from contlab.evaluation.imported import inspect_ai
from tests.support.eval_logs import KEY, counts, headline, inspect_log, sample, warnings

MIXED = [sample(1), sample(2, "I", reply="no"), sample(3)]


@pytest.mark.parametrize(("name", "method"), [("a.eval", 8), ("a.eval", 93), ("a.json", None)])
def test_every_packing_gives_the_same_verdicts_and_usage(cli, name, method):
    log = inspect_log(name, MIXED, method=method, results=headline(2 / 3))
    made = cli("import", log, "--json").json
    assert counts(made) == {"m": (2, 3, 0)}
    row = made["models"][0]
    assert (row["input_tokens"], row["cost"], row["latency_p50"]) == (45, 1.5, 0.25)
    assert "headline_differs" not in warnings(made)
    assert made == cli("show", made["run_id"], "--json").json


def test_epochs_are_samples_and_another_reducer_is_named_with_both_figures(cli):
    tries = [sample(id, "CI"[epoch - 1], epoch=epoch) for id in (1, 2) for epoch in (1, 2)]
    made = cli("import", inspect_log("a.eval", tries, results=headline(1, reducer="max")), "--json")
    assert (made.json["items"], made.json["samples"]) == (2, 2)
    said = warnings(made.json)["headline_differs"]
    assert "is 1 in the log, and 0.5 here" in said and "by max" in said


def test_errors_no_verdict_and_partial_credit_each_stay_what_they_are(cli):
    down = sample(4, "I", error={"message": f"500 for {KEY}"}, output={"choices": []})
    broken_scorer = sample(5, scores=None, error={"message": "KeyError"})
    rows = [sample(1), sample(2, "P"), sample(3, float("nan")), down, broken_scorer]
    row = cli("import", inspect_log("a.eval", rows), "--json").json["models"][0]
    assert (row["passed"], row["n"], row["errors"], row["unscored"]) == (1, 2, 2, 1)
    assert row["mean_score"] == 0.75
    kinds = cli("failures", "latest", "--json").json["counts"]
    assert kinds == {"partial_answer": 1, "call_error": 1, "verifier_error": 1}


def test_further_scorers_are_metrics_and_the_headline_or_a_flag_picks_the_verdict(cli):
    scores = {"words": {"value": 12}, "f1": {"value": 0.4}, "parts": {"value": {"right": "C"}}}
    rows = [sample(1, scores=scores)]
    row = cli("import", inspect_log("a.eval", rows), "--json").json["models"][0]
    assert (row["accuracy"], row["mean_score"]) == (None, 0.4)
    means = {name: each["mean"] for name, each in row["metrics"].items()}
    assert means.items() >= {"words": 12, "f1": 0.4, "parts.right": 1}.items()
    named = inspect_log("b.eval", rows, results={"headline": {"scorer": "parts", "score": "right"}})
    assert counts(cli("import", named, "--json").json) == {"m": (1, 1, 0)}
    assert counts(cli("import", "a.eval", "--metric", "parts.right", "--json").json)["m"][0] == 1
    assert "does not run from 0 to 1" in cli("import", "a.eval", "--metric", "words").err


def test_shuffled_choices_pair_and_each_model_keeps_its_own_letter(cli):
    for model, choices, letter in (("a", ["red", "blue"], "A"), ("b", ["blue", "red"], "B")):
        rows = [sample(1, choices=choices, target=letter, reply=f"ANSWER: {letter}")]
        inspect_log(f"logs/{model}.eval", rows, model=model)
    assert cli("import", "logs", "--json").json["pairs"][0]["n"] == 1
    again = cli("rescore", "latest", "--verifier", "choice", "--json").json
    assert counts(again) == {"a": (1, 1, 0), "b": (1, 1, 0)}


def test_samples_that_differ_only_in_their_files_are_not_copies(cli):
    rows = [sample(id, input="Find the flag.", files={"flag": str(id)}) for id in range(3)]
    made = cli("import", inspect_log("a.eval", rows), "--json").json
    assert made["items"] == 3 and "repeated_items" not in warnings(made)


def test_attachments_reasoning_and_half_a_character_are_read(cli):
    parts = [{"type": "reasoning", "reasoning": "hm"}, {"type": "text", "text": "attachment://k"}]
    log = inspect_log("a.eval", [sample(1, reply=parts, attachments={"k": "long \ud83d"})])
    cli("import", log)
    assert json.loads(cli("export", "latest").out)["reply"] == "long ?"


def test_a_log_that_grows_updates_its_run(cli):
    planned = {"dataset": {"sample_ids": [1, 2, 3]}}
    first = cli("import", inspect_log("a.eval", MIXED[:1], status="started", **planned), "--json")
    assert first.json["status"] == "interrupted" and "1 of 3" in warnings(first.json)["incomplete"]
    later = cli("import", inspect_log("a.eval", MIXED, **planned), "--json").json
    assert (later["run_id"], later["status"], later["items"]) == (first.json["run_id"], "done", 3)
    assert len(cli("runs", "--json").json) == 1


def test_another_scorer_or_its_options_fail_a_gate(cli):
    inspect_log("old.eval", MIXED, scorers=[{"name": "match", "options": {"numeric": True}}])
    cli("import", inspect_log("new.eval", MIXED))
    gated = cli("gate", "latest", "--baseline", "old.eval", "--json")
    assert [each["code"] for each in gated.json["reasons"]] == ["verifier_differs"]


@pytest.mark.parametrize("limit", ["MAX_ENTRY_BYTES", "MAX_UNPACKED_BYTES"])
def test_a_log_that_unpacks_past_a_limit_is_refused(cli, monkeypatch, limit):
    monkeypatch.setattr(inspect_ai, limit, 5000)
    ran = cli("import", inspect_log("a.eval", [sample(1, reply="x" * 6000)]))
    assert ran.code == 2 and "over the limit" in ran.err


@pytest.mark.parametrize("name", ["a.eval", "a.json"])
def test_a_log_that_is_cut_off_or_has_no_samples_says_so(cli, name):
    log = inspect_log(name, MIXED)
    log.write_bytes(log.read_bytes()[:-90])
    assert "Was it copied whole?" in cli("import", log).err
    assert "holds no samples" in cli("import", inspect_log(name, [])).err
    assert cli("runs", "--json").json == []
