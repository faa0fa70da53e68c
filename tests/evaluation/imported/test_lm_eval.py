import json
from pathlib import Path

from tests.support.eval_logs import counts, lm_eval_log, lm_row, warnings

ROWS = [lm_row(at, exact_match=float(at < 3)) for at in range(4)]


def test_the_results_the_samples_and_the_folder_are_one_run(cli):
    results = lm_eval_log("out", {"sums": ROWS}, results={"sums": {"exact_match,none": 0.75}})
    paths = (results, next(Path("out").glob("samples*")), "out")
    made = [cli("import", path, "--json").json for path in paths]
    assert [counts(each) for each in made] == [{"org/a": (3, 4, 0)}] * 3
    assert len(cli("runs", "--json").json) == 1 and "headline_differs" not in warnings(made[0])


def test_models_pair_whatever_their_examples_which_failures_leave_out(cli):
    lm_eval_log("out/a", {"sums": ROWS})
    shots = [lm_row(at, before="Q: One?\nA: 1\n\n", exact_match=0.0) for at in range(4)]
    lm_eval_log("out/b", {"sums": shots}, model="org/b", config={"num_fewshot": 1})
    pair = cli("import", "out", "--json").json["pairs"][0]
    assert (pair["n"], pair["a_only"] + pair["b_only"]) == (4, 3)
    failed = cli("failures", "latest", "--model", "org/b", "--json").json["failures"]
    assert failed[0]["asked"] == "Q: What is the sum number 0?\nA:"


def test_filters_and_lists_are_metrics_and_the_first_gives_the_verdict(cli):
    rows = [
        lm_row(0, filter=name, exact_match=value, parts=[True, bool(value)])
        for name, value in (("strict", 0.0), ("loose", 1.0))
    ]
    results = lm_eval_log("out", {"sums": rows})
    model = cli("import", results, "--json").json["models"][0]
    assert (model["passed"], model["n"]) == (0, 1)
    assert model["metrics"]["exact_match,loose"]["mean"] == 1
    assert model["metrics"]["parts,strict"]["mean"] == 0.5
    loose = cli("import", results, "--metric", "exact_match,loose", "--json").json
    assert counts(loose) == {"org/a": (1, 1, 0)}


def test_numpys_numbers_are_read_from_their_text(cli):
    rows = [lm_row(0, acc="True"), lm_row(1, acc="0.0")]
    assert counts(cli("import", lm_eval_log("out", {"t": rows}), "--json").json) == {
        "org/a": (1, 2, 0)
    }


def test_a_choice_is_shown_in_words(cli):
    asked = {
        f"gen_args_{at}": {"arg_0": "Sky?", "arg_1": c} for at, c in enumerate([" red", " blue"])
    }
    weighed = {"arguments": asked, "resps": [[["-0.5", "False"]], [["-2", "False"]]], "target": "1"}
    cli("import", lm_eval_log("out", {"sky": [lm_row(0, acc=0.0) | weighed]}))
    failed = cli("failures", "latest", "--json").json["failures"][0]
    assert (failed["expected"], failed["got"]) == ("blue", "red")


def test_corpus_metrics_and_missing_samples_are_named_with_the_logs_figure(cli):
    tasks = {"sums": ROWS, "translate": [lm_row(9, bleu=["a", "b"], perplexity=0.5)]}
    results = {
        "sums": {"exact_match,none": 0.5},
        "translate": {"bleu,none": 31.5},
        "absent": {"acc,none": 0.9},
    }
    sizes = {"n-samples": {"sums": {"effective": 100}, "absent": {"effective": 7}}}
    made = cli("import", lm_eval_log("out", tasks, results=results, **sizes), "--json").json
    assert counts(made) == {"org/a": (3, 4, 0)} and made["models"][0]["unscored"] == 1
    assert "4 of 100 for sums, 0 of 7 for absent" in warnings(made)["incomplete"]
    said = warnings(made)["headline_differs"]
    assert all(part in said for part in ("0.5 in the log, and 0.75 here", "31.5", "0.9"))
    slices = cli("show", "latest", "--by", "task", "--json").json["slices"]
    assert [each["value"] for each in slices] == ["sums", "translate"]


def test_a_task_whose_name_ends_as_anothers_keeps_its_own_samples(cli):
    made = cli("import", lm_eval_log("out", {"sums": ROWS, "hard_sums": ROWS[:1]}), "--json").json
    assert counts(made) == {"org/a": (4, 5, 0)}


def test_the_layout_before_0_4_3_and_pythons_are_read(cli):
    bare = [{k: v for k, v in row.items() if k not in ("filter", "metrics")} for row in ROWS]
    bare = [row | {"arguments": [["Q?", {}]]} for row in bare]
    totals = {"results": {"sums": {}}, "versions": {}, "config": {"model_args": "pretrained=old"}}
    Path("results.json").write_text(json.dumps(totals))
    assert "--log_samples" in cli("import", "results.json").err
    Path("pretrained__old_sums.jsonl").write_text(json.dumps(bare, indent=2))
    Path("whole.json").write_text(json.dumps(totals | {"samples": {"sums": bare}}))
    for path in ("results.json", "whole.json"):
        assert counts(cli("import", path, "--json").json) == {"old": (3, 4, 0)}
