import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import contlab
from contlab.evaluation.metrics.retrieval import Retrieved
from contlab.evaluation.stored import Evaluation
from contlab.verifiers import VerifierError

PARIS, ROME = "Paris has been the capital of France since 987.", "Rome is the capital of Italy."


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def results(store):
    return list(Evaluation.find(store, "latest").results.values())


@pytest.fixture
def answers(workspace):
    rows = [
        {"input": "a?", "target": "red fox", "said": "red fox", "size": 3},
        {"input": "b?", "target": "blue whale", "said": "a grey whale", "size": 9},
        {"input": "c?", "target": "owl", "said": "", "size": 1},
    ]
    return write(workspace / "d.jsonl", rows)


def compare(cli, dataset, *metrics, more=()):
    flags = [word for each in metrics for word in ("--metric", each)]
    return cli("compare", dataset, "-m", "column/said", *flags, *more, "--json")


def test_each_metric_scores_the_same_replies_and_only_the_verifier_passes_them(cli, store, answers):
    whale = "whale={type: contains, expected: whale}"
    (model,) = compare(cli, answers, "overlap=f1", whale, "latency").json["models"]
    assert model["passed"] == 1
    assert [each.metrics for each in results(store)] == [
        {"overlap": 1, "whale": 0},
        {"overlap": 0.5, "whale": 1},
        {"overlap": 0, "whale": 0},
    ]
    assert (model["metrics"]["overlap"]["mean"], model["metrics"]["overlap"]["n"]) == (0.5, 3)


def test_a_function_gets_what_it_names_and_its_fault_spoils_no_other_figure(
    cli, store, answers, workspace
):
    (workspace / "m.py").write_text(
        "def size(out, row): return {'twice': 2 * row['size'], 'skipped': None}\n"
        "def ratio(out, gold): return len(gold) / len(out)\n"
    )
    ran = compare(cli, answers, "m.py:size", "m.py:ratio")
    assert (ran.code, ran.json["models"][0]["n"]) == (4, 3)
    first, _, last = results(store)
    assert first.metrics == {"size.twice": 6, "ratio": 1}
    assert last.metrics == {"size.twice": 2, "ratio": None}
    assert "ZeroDivisionError" in last.detail["metric_errors"]["ratio"]
    (workspace / "m.py").write_text("def size(out): return 1\ndef ratio(out): return 1\n")
    assert "has changed since the run started" in " ".join(cli("resume", "latest").err.split())


def test_metrics_from_python(answers):
    report = contlab.compare(answers, "column/said", metrics={"words": lambda r: len(r.split())})
    assert report.models[0].metrics["words"].mean == pytest.approx(5 / 3)


def test_a_verifier_may_be_a_function_in_a_file(cli, answers, workspace):
    (workspace / "m.py").write_text("def last(r, t): return r.split()[-1] == t.split()[-1]\n")
    assert compare(cli, answers, more=("--verifier", "m.py:last")).json["models"][0]["passed"] == 2
    (workspace / "m.py").write_text("def last(r, t): return True\n")
    assert "has changed" in " ".join(cli("resume", "latest").err.split())
    compare(cli, answers, more=("--verifier", "m.py:last"))
    gated = cli("gate", "latest", "--baseline", "previous", "--json").json
    assert [reason["code"] for reason in gated["reasons"]] == ["verifier_differs"]


def verdict(word):
    return json.dumps({"reason": "so it is", "verdict": word})


def test_a_rescore_keeps_what_it_is_not_asked_to_change(cli, store, answers, server):
    server.respond = lambda request: verdict("pass")
    judged = ("--judge", f"j@{server.url}")
    assert compare(cli, answers, "relevance", more=judged).json["calls"] == 2
    assert cli("rescore", "latest", "--metric", "f1", "--json").json["calls"] == 0
    assert [each.passed for each in results(store)] == [True, False, False]
    assert cli("rescore", "latest", "--verifier", "chrf", "--json").json["calls"] == 0
    assert results(store)[1].metrics == {"relevance": 1, "f1": 0.5}
    Path("m.py").write_text("def nothing(reply): ...")
    cli("rescore", "latest", "--metric", "f1=m.py:nothing")
    assert results(store)[1].metrics == {"relevance": 1}


def test_a_ruling_that_is_unusable_is_no_score_and_resume_asks_again(cli, store, answers, server):
    server.respond = lambda request: "Hard to say."
    spec = f"right={{judge: 'j@{server.url}', rubric: correctness}}"
    assert compare(cli, answers, spec).code == 4
    assert [each.metrics["right"] for each in results(store)] == [None, None, 0]
    server.respond = lambda request: verdict("pass")
    ran = cli("resume", "latest", "--json")
    assert (ran.code, ran.json["calls"]) == (0, 2)
    assert [each.metrics["right"] for each in results(store)] == [1, 1, 0]


@pytest.mark.parametrize(
    ("metrics", "said"),
    [
        (["f2"], "'f2' is unknown"),
        (["f1", "f1"], "that name is taken"),
        (["cost=f1"], "that name is taken"),
        (["faithfulness"], "Name one with --judge"),
        (["recall"], "needs a column of gold passages"),
        (["x={verifier: f1, target: sise}"], "Did you mean 'size'?"),
        (["x={verifer: f1}"], "Did you mean 'verifier'?"),
        (["number"], "d.jsonl, line 1: the metric number: The target 'red fox' has no number"),
        (["x={type: python_unittest, test_source: assert f()}"], "--allow-code"),
    ],
)
def test_a_bad_metric_is_refused_before_the_run(cli, answers, metrics, said):
    ran = compare(cli, answers, *metrics)
    assert ran.code == 2
    assert said in " ".join(ran.err.split())


def test_the_classes_are_those_of_the_whole_dataset(cli, store, workspace):
    rows = [
        {"input": str(n), "target": c, "said": "not a1 but b2"} for n, c in enumerate(["a1"] * 30)
    ]
    data = write(workspace / "d.jsonl", [*rows, {"input": "x", "target": "b2", "said": "b2"}])
    (model,) = compare(cli, data, more=("--verifier", "label", "--limit", 3)).json["models"]
    assert model["confusion"]["a1"]["b2"] == 3


def test_fields_from_several_columns_beside_a_label(cli, store, workspace):
    (workspace / "t.csv").write_text(
        "input,Team,total,said\n"
        'x,sales,12.50,"{""team"": ""sales"", ""total"": 12.5}"\n'
        'y,legal,3,"{""team"": ""sales"", ""total"": 3}"\n'
    )
    more = ("--target", "team,total", "--verifier", "fields")
    (model,) = compare(cli, "t.csv", "team={type: label, field: team}", more=more).json["models"]
    means = {name: each["mean"] for name, each in model["metrics"].items()}
    assert (means["field.team"], means["field.total"], model["passed"]) == (0.5, 1, 1)
    assert model["confusion"]["legal"]["sales"] == 1


@pytest.fixture
def capitals(workspace):
    def row(target, said, contexts):
        return {"input": f"{said}?", "target": target, "gold_passages": [PARIS]} | {
            "said": {"reply": said, "contexts": contexts}
        }

    rows = [row("Paris", "Paris", [ROME, PARIS]), row("Paris", "Rome", [ROME])]
    return write(workspace / "d.jsonl", [*rows, row("Paris", "Lyon", [f"Facts. {PARIS} More."])])


@pytest.mark.parametrize("metrics", [[], ["recall", "mrr"]])
def test_failures_say_whether_retrieval_or_generation_failed(cli, store, capitals, metrics):
    compare(cli, capitals, *metrics)
    assert [(each.kind, each.metrics) for each in results(store)] == [
        (None, {"recall": 1, "mrr": 0.5}),
        ("retrieval", {"recall": 0, "mrr": 0}),
        ("generation", {"recall": 1, "mrr": 1}),
    ]
    assert cli("failures", "latest", "--json").json["counts"] == {"retrieval": 1, "generation": 1}


def test_faithfulness_is_judged_by_the_passages_and_never_by_the_target(cli, capitals, server):
    server.respond = lambda request: verdict("pass")
    compare(cli, capitals, "faithfulness", more=("--judge", f"j@{server.url}"))
    shown = [str(request.body["messages"]) for request in server.calls]
    assert sorted(each.count("<<<PASSAGE") for each in shown) == [1, 1, 2]
    assert not any("<<<REFERENCE" in each for each in shown)


@pytest.mark.parametrize(
    ("gold", "retrieved", "ranks"),
    [
        ("doc1; doc2", ["doc10", "DOC2"], [None, 2]),
        ("['7', '8']", [{"id": 8, "text": "Page 7 of the manual"}], [None, 1]),
        ("faq.md", [{"page_content": ROME, "metadata": {"source": "faq.md"}}], [1]),
        (f"Intro. {PARIS} End.", [ROME, PARIS], [2]),
        (
            json.dumps([{"title": "Europe", "text": PARIS}]),
            [{"title": "Europe", "text": ROME}],
            [None],
        ),
        (PARIS, ["the capital"], [None]),
        (PARIS, [], [None]),
    ],
)
def test_a_gold_passage_is_found_by_its_id_or_its_text(gold, retrieved, ranks):
    assert Retrieved.of(gold, retrieved).ranks == ranks


@pytest.mark.parametrize(("gold", "retrieved"), [("doc1", [PARIS]), (PARIS, ["doc1"])])
def test_ids_against_texts_are_no_recall_of_zero(gold, retrieved):
    with pytest.raises(VerifierError, match="are ids"):
        Retrieved.of(gold, retrieved)


@given(st.sets(st.integers(0, 20), min_size=1), st.lists(st.integers(0, 20)), st.integers(1, 9))
def test_recall_and_mrr_follow_their_definitions(gold, retrieved, k):
    found = Retrieved.of(json.dumps(sorted(gold)), list(map(str, retrieved)))
    assert found.recall(k) == len(gold & set(retrieved[:k])) / len(gold)
    assert found.mrr() == next((1 / at for at, n in enumerate(retrieved, 1) if n in gold), 0)
