"""Further metrics, classes and usage: in the report, `gate`, `diff` and exports."""

import csv
import io
import json
from contextlib import suppress
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import contlab
from contlab.analyze import gate as gating
from contlab.analyze.gate import Thresholds
from contlab.analyze.report import report
from contlab.analyze.tables import metric_tables
from contlab.errors import InputError
from contlab.evaluation.plan import Judge, MetricSpec, Protocol
from contlab.models.calls import Reply
from tests.support.stored_runs import LETTERS, stored_run

ABSENT = object()


def cells(values, name="f1", letter="P"):
    return [{**LETTERS[letter], "metrics": {} if v is ABSENT else {name: v}} for v in values]


def labels(due, got):
    pairs = zip(due, ("(none)" if each == "-" else each for each in got), strict=True)
    return [{**LETTERS["P" if a == b else "F"], "label": (a, b)} for a, b in pairs]


@pytest.fixture
def gate(cli, store):
    def ask(before, after, *flags, old=None, new=None, **shape):
        runs = [
            stored_run(store, {"m": made}, **shape, **(own or {})).run.run_id
            for made, own in ((before, old), (after, new))
        ]
        ran = cli("gate", runs[1], "--baseline", runs[0], "--json", *flags)
        ask.last = ran
        return ran.code, ran.out and [reason["code"] for reason in ran.json["reasons"]]

    return ask


PASSED, REGRESSION, TOO_FEW = (0, []), (1, ["regression"]), (1, ["too_many_errors"])
GOOD, BAD = cells([0.8] * 100), cells([0.8] * 70 + [0.3] * 30)


def test_a_metric_is_tested_as_the_verdict_is_with_samples_clusters_and_copies(store):
    rng = np.random.default_rng(0)
    outcomes = {
        model: [
            {**LETTERS["P" if passed else "F"], "metrics": {"again": float(passed)}}
            for passed in rng.random(120) < rate
        ]
        for model, rate in (("a", 0.8), ("b", 0.5), ("c", 0.6))
    }

    def item(at):
        return {
            "cluster": str(at // 2),
            "input": f"Q{at % 50}",
            "target": "1",
            "tags": {"t": "xy"[at % 2]},
        }

    made = report(stored_run(store, outcomes, samples=2, item=item), by="t")
    for part in (made, *made.slices):
        for model in part.models:
            found = model.metrics["again"]
            assert (found.mean, found.interval, found.n) == (
                model.accuracy,
                model.interval,
                model.n,
            )
        for ours, theirs in zip(part.metric_pairs["again"], part.pairs, strict=True):
            assert (ours.p_holm, ours.interval) == (theirs.p_holm, theirs.interval)


def test_parts_are_pooled_but_are_not_independent(store):
    pooled = report(stored_run(store, {"m": cells([[1.0] * 9, [0.0], ABSENT, None] * 10)}))
    found = pooled.models[0].metrics["f1"]
    assert (found.mean, found.n, found.errors) == (0.9, 100, 10)
    assert found.interval[0] < 0.8  # 100 independent parts would give 0.826
    assert pooled.unfinished == 10 and "metric_errors" in [w.code for w in pooled.warnings]


def test_a_run_with_only_metrics_has_a_verdict_and_heeds_their_direction(cli, store):
    outcomes = {
        "long": cells(np.arange(100.0, 130).tolist(), "size", "U"),
        "short": cells(np.arange(30.0).tolist(), "size", "U"),
    }
    made = report(stored_run(store, outcomes, metrics={"size": MetricSpec(direction="min")}))
    low, high = made.models[0].metrics["size"].interval
    assert made.winner == "short" and 110 < low < 114.5 < high < 119
    assert "114.500" in cli("show", "latest").out


@pytest.mark.parametrize(
    ("after", "flags", "expected"),
    [
        (BAD, [], PASSED),
        (BAD, ["--metric", "f1"], REGRESSION),
        (BAD, ["--metric", "all"], REGRESSION),
        (BAD, ["--metric", "accuracy"], PASSED),
        (cells([0.8] * 100, letter="F"), ["--metric", "f1"], PASSED),
        (cells([0.8] * 97 + [0.1] * 3), ["--metric", "f1"], PASSED),
        (
            cells([0.8] * 97 + [0.1] * 3),
            ["--metric=f1", "--max-drop=.02"],
            (1, ["drop_not_ruled_out"]),
        ),
        (cells([0.9] * 90 + [None] * 10), ["--metric", "f1"], TOO_FEW),
        (cells([0.9] * 90 + [ABSENT] * 10), ["--metric", "f1"], TOO_FEW),
        (
            cells([0.8] * 94 + [0.7] * 2 + [None] * 4),
            ["--metric=f1"],
            (1, ["errors_could_hide_drop"]),
        ),
        (cells([None] * 100), ["--metric", "f1"], (1, ["missing_metric"])),
        ("P" * 100, ["--metric", "all"], (1, ["missing_metric"])),
        (GOOD, ["--min", "f1=0.8"], PASSED),
        (GOOD, ["--min", "f1=0.81"], (1, ["below_minimum"])),
        (GOOD, ["--max", "f1=0.7"], (1, ["above_maximum"])),
        (cells([0.8] * 98 + [None] * 2), ["--min", "f1=0.79"], (1, ["errors_could_hide_drop"])),
        (GOOD, ["--max", "cost=1"], TOO_FEW),
        (GOOD, ["--metric", "f2"], (2, "")),
        (GOOD, ["--min", "f1=nan"], (2, "")),
        (GOOD, ["--min", "f1"], (2, "")),
        (GOOD, ["--max-increase", "0.1"], (2, "")),
        (GOOD, ["--metric", "latency", "--max-drop", "0.1"], (2, "")),
    ],
)
def test_the_gate_on_a_metric(gate, after, flags, expected):
    assert gate(GOOD, after, *flags) == expected


def test_a_plain_gate_shows_the_other_metrics_and_gates_them_where_there_is_no_verdict(gate):
    assert gate(GOOD, BAD) == PASSED
    shown = gate.last.json
    assert (shown["others"][0]["metric"], shown["others"][0]["change"]) == ("f1", "worse")
    assert "other_metric_worse" in [warning["code"] for warning in shown["warnings"]]
    assert gate(cells([9.0] * 30, letter="U"), cells([7.0] * 30, letter="U")) == REGRESSION
    lower = {"f1": MetricSpec(direction="min")}
    assert (
        gate(cells([9.0] * 30, letter="U"), cells([7.0] * 30, letter="U"), metrics=lower) == PASSED
    )


def test_many_metrics_are_corrected_for_but_hide_no_clear_regression(gate):
    def many(lost, noise):
        others = [{f"m{n}": float(noise and at == n) for n in range(60)} for at in range(60)]
        return [
            {**LETTERS["U"], "metrics": {"f1": float(at >= lost), **others[at]}} for at in range(60)
        ]

    assert gate(many(0, False), many(7, False)) == REGRESSION
    assert gate(many(0, False), many(7, True)) == PASSED
    flags = "--metric=all", "--metric=latency_p50"
    assert gate(many(0, False), many(0, True), *flags, old=timed(1), new=timed(4)) == REGRESSION


def test_a_baseline_that_was_hardly_measured_vouches_for_nothing(gate):
    assert gate(cells([0.8] * 3 + [None] * 97), BAD, "--metric", "f1") == TOO_FEW


def test_a_failed_metric_counts_against_each_of_its_figures(gate):
    whole = cells([1.0] * 100, "tone.warmth")
    assert gate(whole, whole[:90] + cells([None] * 10, "tone"), "--min=tone.warmth=0") == TOO_FEW
    assert gate(whole, whole[:99] + cells([None], "tone"), "--metric", "tone") == PASSED


def test_samples_and_clusters_of_a_metric_are_one_piece_of_evidence(gate):
    before, after = cells([0.9] * 40), cells([0.2] * 8 + [0.9] * 32)
    assert gate(before, after, "--metric=f1") == REGRESSION
    assert gate(before, after, "--metric=f1", samples=4) == PASSED
    assert gate(before, after, "--metric=f1", item=lambda at: {"cluster": str(at // 4)}) == PASSED


def judged(rubric="Be fair.", **more):
    return MetricSpec(judge=Judge(model="j", rubric=rubric, **more))


@pytest.mark.parametrize(
    ("old", "new", "alike"),
    [
        (MetricSpec(verifier="contains"), MetricSpec(verifier="chrf"), False),
        (MetricSpec(verifier="contains"), MetricSpec(verifier={"type": "contains"}), True),
        (judged(), judged("Be harsh."), False),
        (judged(), judged("Be  fair.", api_key_env="OTHER"), True),
        (MetricSpec(retrieval="recall"), MetricSpec(retrieval="recall", k=3), False),
        (MetricSpec(function="f", source="1"), MetricSpec(function="f", source="2"), False),
        (MetricSpec(function="f", reference="/a.py:f"), MetricSpec(function="f"), True),
    ],
)
def test_a_metric_that_was_defined_otherwise_is_not_compared(gate, old, new, alike):
    plans = {"old": {"metrics": {"f1": old}}, "new": {"metrics": {"f1": new}}}
    assert gate(GOOD, BAD, "--metric=f1", **plans) == (
        REGRESSION if alike else (1, ["metric_differs"])
    )
    assert gate(GOOD, BAD, **plans) == PASSED


def test_other_gold_passages_make_another_metric(gate):
    old, new = ({"item": lambda at, gold=gold: {"tags": {"gold": gold}}} for gold in "ab")
    recall = {"f1": MetricSpec(retrieval="recall", target="gold")}
    found = gate(GOOD, GOOD, "--metric=f1", old=old, new=new, metrics=recall)
    assert found == (1, ["metric_differs"])


def test_diff_lists_a_metrics_largest_changes_first(store):
    old, new = (
        stored_run(store, {"m": cells(v)}).run.run_id for v in ([5.0] * 4, [4.0, 1.0, 5.0, 8.0])
    )
    (row,) = contlab.diff(old, new, metrics="f1").models
    assert [(each.item_id, each.values) for each in row.broken_items] == [
        ("q1", (5, 1)),
        ("q0", (5, 4)),
    ]
    assert (row.before, row.after, row.fixed) == (5, 4.5, 1)


def timed(factor, seed=0, **more):
    seconds = np.random.default_rng(seed).lognormal(0, 0.3, 100) * factor
    return {"reply": lambda at: {"latency": seconds[at], **more}}


@pytest.mark.parametrize(
    ("old", "new", "flags", "expected"),
    [
        (timed(1), timed(1.3), [], PASSED),
        (timed(1), timed(1.3), ["--max-increase", 0.1], (1, ["regression"] * 2)),
        (timed(1), timed(3, 1), [], (1, ["regression"] * 2)),
        (timed(3), timed(1, 1), [], PASSED),
        (timed(0.001), timed(0.005), [], PASSED),
        (timed(1), timed(1), ["--max", "latency_p95=1.2"], (1, ["above_maximum"])),
        (timed(1), timed(1, cached=True), [], (1, ["missing_metric"] * 2)),
        (timed(0), timed(1), [], (1, ["missing_metric"] * 2)),
    ],
)
def test_latency_is_gated_with_a_margin(gate, old, new, flags, expected):
    assert gate("P" * 100, "P" * 100, "--metric", "latency", *flags, old=old, new=new) == expected


def test_tokens_and_cost_are_gated_for_each_item_even_when_cached(gate):
    old, new = (
        timed(1, input_tokens=n, output_tokens=10, cost=n / 1e8, cached=True) for n in (100, 110)
    )
    for flags, expected in (([], REGRESSION), (["--max-increase", 0.2], PASSED)):
        for name in ("tokens", "cost"):
            assert gate("P" * 30, "P" * 30, "--metric", name, *flags, old=old, new=new) == expected
    assert gate.last.json["models"][0]["after"] == pytest.approx(1.1e-6)


def test_an_unknown_latency_is_never_shown_as_zero(cli, store):
    made = report(stored_run(store, {"m": cells([1.0] * 4)}, reply=lambda at: {"latency": 0}))
    assert (made.models[0].latency_p50, made.models[0].usage) == (None, {})
    assert " ms" not in cli("show", "latest").out + cli("export", "latest", "--format", "md").out


def test_an_items_latency_is_that_of_all_its_steps_but_a_conversations_is_each_replys(store):
    steps = [{**LETTERS["P"], "replies": [Reply("", latency=1.0)] * 3}]
    runs = [stored_run(store, {"m": steps}, suite=suite) for suite in ("text", "multi-turn")]
    assert [report(run).models[0].latency_p50 for run in runs] == [3, 1]


def test_classes_and_their_matrix(cli, store):
    stored_run(store, {"m": labels("aaaabbbc", "aab-bbdb")})
    (row,) = cli("show", "latest", "--json").json["models"]
    assert row["confusion"] == {
        "a": {"a": 2, "b": 1, "(none)": 1},
        "b": {"b": 2, "d": 1},
        "c": {"b": 1},
    }
    assert row["macro_f1"] == pytest.approx((2 / 3 + 4 / 7 + 0 + 0) / 4)
    assert (row["classes"]["b"]["precision"]["value"], row["classes"]["c"]["precision"]) == (
        0.5,
        None,
    )
    lines = [line.split() for line in cli("show", "latest").out.splitlines()]
    assert ["a", "2", "1", "·", "·", "1"] in lines


@pytest.mark.parametrize("size", [12, 77])
def test_many_classes_fit_a_terminal(cli, store, monkeypatch, size):
    due = [f"a_rather_long_intent_{at}" for at in range(size)] * 2
    stored_run(store, {"m": labels(due, due[:size] + due[1 : size + 1])})
    monkeypatch.setattr("contlab.terminal.out.width", 80)
    shown = cli("show", "latest").out
    assert len(shown.splitlines()) < 75 and shown.count("a_rather_long_intent_0") >= 2


def test_macro_f1_sees_a_lost_rare_class_that_accuracy_does_not(gate):
    due = "a" * 190 + "b" * 10 + "c" * 100
    before, after = "c" * 10 + due[10:], "a" * 200 + "c" * 100
    assert gate(labels(due, before), labels(due, after)) == PASSED
    assert gate(labels(due, before), labels(due, after), "--metric", "macro_f1") == REGRESSION


def test_exports_hold_the_metrics(cli, store):
    stored_run(store, {"m": cells([[1.0, 0.0], None, 7.0])})

    def exported(format):
        return cli("export", "latest", "--format", format).out

    assert [json.loads(line)["metrics"]["f1"] for line in exported("jsonl").splitlines()] == [
        [1, 0],
        None,
        7,
    ]
    assert [row["metric:f1"] for row in csv.DictReader(io.StringIO(exported("csv")))] == [
        "0.5",
        "",
        "7.0",
    ]
    found = ElementTree.fromstring(exported("junit")).findall(".//property[@name='f1']")
    assert [float(each.get("value")) for each in found] == pytest.approx([8 / 3, 0.5, 7])


def test_a_report_says_whose_verdicts_it_has_and_does_not_second_guess_them(cli, store):
    protocol = Protocol(name="sums", summary="Zero-shot", source="A paper")
    for plan, said in (
        ({"protocol": protocol}, "Protocol sums"),
        ({"imported_from": "Inspect"}, "from Inspect"),
    ):
        assert report(stored_run(store, {"m": "Pff"}, **plan)).rescore_with is None
        assert said in cli("show", "latest").out
    assert report(stored_run(store, {"m": "Pff"})).rescore_with == "number"


def test_a_metrics_judge_is_counted(store):
    run = stored_run(store, {"m": GOOD}, metrics={"f1": judged()})
    run.rulings.put_all((str(at), Reply("", cost=0.5)) for at in range(3))
    use = report(run).judge
    assert (use.calls, use.cost, use.metrics, use.gives_verdicts) == (3, 1.5, ["f1"], False)


_VALUE = st.one_of(st.none(), st.floats(-50, 50), st.lists(st.floats(0, 1), max_size=3))
_CELL = st.one_of(
    st.sampled_from("E."),
    st.builds(
        lambda letter, metrics, label: {**LETTERS[letter], "metrics": metrics, "label": label},
        st.sampled_from("PFU"),
        st.dictionaries(st.sampled_from(["x", "x.y"]), _VALUE),
        st.none() | st.tuples(st.sampled_from("ab"), st.sampled_from(["a", "c", "(none)"])),
    ),
)


@settings(max_examples=15)
@given(st.lists(_CELL, min_size=12, max_size=12), st.sampled_from([1, 2, 6]))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_results_give_finite_figures_and_no_regression_against_themselves(store, made, samples):
    run = stored_run(store, {"a": made[:6], "b": made[6:]}, samples=samples)
    json.dumps(report(run).model_dump(), allow_nan=False)
    assert all(table.columns for table in metric_tables(report(run)))
    with suppress(InputError):  # nothing was measured
        limits = Thresholds(metrics=["all", "latency"], max={"latency": 1}, max_errors=1)
        found = gating.gate(run, run, limits)
        assert "regression" not in [reason.code for reason in found.reasons]
        assert all(row.before == row.after for row in found.models)
        crossed = gating.gate(run, run, limits, "a", "b")
        json.dumps(crossed.model_dump(), allow_nan=False)
