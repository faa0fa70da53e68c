"""Metrics on the layouts, replies and functions that people really have."""

import json
import threading

import pytest

import contlab
from contlab.errors import InputError
from contlab.evaluation.judge.builtin import judge_with
from contlab.evaluation.judge.grading import _passages
from contlab.evaluation.metrics.retrieval import Retrieved
from contlab.evaluation.passages import passages
from contlab.evaluation.records import Item
from contlab.models.answers import as_reply
from contlab.models.calls import Reply
from contlab.verifiers import VerifierError, build

A, B = "Refunds are paid within thirty days of a return.", "Gift cards are never paid back."
C = "Shipping is free above fifty euros in all of the Union."
TEAMS = ["billing", "technical", "account", "shipping"]


@pytest.mark.parametrize(
    ("gold", "retrieved", "ranks"),
    [
        ("faq.pdf", [{"text": A, "source": "data/docs/faq.pdf"}], [1]),
        ("faq; docs/faq.pdf", [{"text": A, "source": "C:\\my files\\docs\\faq.pdf"}], [1, 1]),
        ("eu/faq.pdf; q.pdf", [{"text": A, "source": "us/faq.pdf"}], [None, None]),
        ("faq.pdf", [{"text": A, "metadata": {"file_name": "faq.pdf"}}], [1]),
        ("Gift cards; Late returns", [{"text": A, "title": "Late returns"}], [None, 1]),
        (f"{A}; {B}", [f"{A}; {B}"], [1]),
        (json.dumps([{"id": "p1", "text": A}]), [{"id": "p1", "text": B}], [1]),
        (json.dumps([{"doc_id": "d", "text": A}]), [{"doc_id": "d", "text": B}], [None]),
        (json.dumps([f"<1-hop>\n\n{B}"]), [f"{A} {B} {C}"], [1]),
        (f"{B} {C}", [f"{A} {B}", f"{C} {A}"], [2]),
        (f"{C} {B}", [f"{A} {C}"], [1]),
        (f"In Spain, {A}", [f"In Italy, {A}"], [None]),
    ],
)
def test_gold_passages_as_loaders_name_and_cut_them(gold, retrieved, ranks):
    assert Retrieved.of(gold, retrieved).ranks == ranks


def test_passages_as_pandas_saves_them():
    assert passages(str([{"id": 1, "text": A}, {"id": 2}])) == [{"id": "1", "text": A}, {"id": "2"}]


def test_a_passage_keeps_its_text_under_any_key():
    found = [{"id": 1, "snippet": A, "lang": "en"}]
    assert as_reply({"reply": "x", "contexts": found}).contexts == [{"id": "1", "text": A}]


def test_an_answer_beside_one_context_is_the_reply():
    reply = as_reply({"answer": "30 days", "context": A})
    assert (reply.text, reply.contexts) == ("30 days", [A])


@pytest.mark.parametrize("found", [["doc1"], [{"title": "Late returns"}]])
def test_faithfulness_is_not_judged_against_ids(found, workspace):
    judge = judge_with("openai/m", workspace / "faithfulness", None)
    with pytest.raises(VerifierError, match="only ids"):
        _passages(judge, Item("1", "", "q"), Reply("x", contexts=found))


def test_retrieved_contexts_are_not_their_own_gold():
    rows = [{"question": "q", "answer": "no", "contexts": [A], "ground_truth": "yes"}]
    with pytest.raises(InputError, match="gold passages"):
        contlab.compare(rows, "column/answer", target="ground_truth", metrics=["recall"])


@pytest.mark.parametrize(("name", "warned"), [("7f3a-11", True), ("d1", False)])
def test_a_recall_of_zero_throughout_is_doubted(name, warned):
    rows = [{"input": "q", "target": "a", "gold_ids": "d1"}]
    report = contlab.compare(rows, lambda _: {"reply": "a", "contexts": [{"id": name, "text": A}]})
    assert ("no_gold_retrieved" in [each.code for each in report.warnings]) == warned


def test_init_takes_ground_truth_for_the_target_where_answer_is_the_reply(cli, workspace):
    (workspace / "d.csv").write_text(f"question,contexts,answer,ground_truth\nq,{A},no,yes\n")
    cli("init")
    written = (workspace / "eval.yaml").read_text()
    assert "target: ground_truth" in written
    assert "column/answer" in written


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        ("This is a billing issue, since the account was charged twice.", "billing"),
        ("Since the account was charged, billing or not, I cannot say.", "(none)"),
        ("<category>billing</category>\n<why>The account was charged.</why>", "billing"),
        ("{'category': 'billing', 'reason': 'account charged'}", "billing"),
        ('{"result": {"team": "billing", "why": "the account was charged"}}', "billing"),
        ('{"first": "billing", "second": "account"}', "(none)"),
        ('[{"label": "billing", "score": 0.9}, {"label": "account", "score": 0.1}]', "billing"),
        ("Department: billing\nReason: the account was charged", "billing"),
        ("Options: billing, technical, account", "(none)"),
        ("Billing (the account was charged twice)", "billing"),
        ("I would classify this ticket as **billing**. The account was charged.", "billing"),
        ("I would not classify this as billing. It is technical.", "technical"),
        ("It's not about shipping, it's billing", "billing"),
        ('This is not "billing".', "(none)"),
        ("Category: billing\nSecondary category: account", "billing"),
        ("billing\n\nText: my app crashes\nCategory: technical", "billing"),
        ("billing\n\nWait, no.\nCategory: technical", "technical"),
    ],
)
def test_the_class_in_a_reply_that_says_more(reply, named):
    assert build({"type": "label", "classes": TEAMS}, "billing").check(reply).label[1] == named


@pytest.mark.parametrize(
    ("classes", "reply", "named"),
    [
        (["正面", "负面"], "这条评论是正面的", "正面"),
        (["正面", "负面"], "这条评论不是正面的", "(none)"),
        (["4", "5"], "4 out of 5 stars", "4"),
        (["yes", "no"], "No it is not", "no"),
    ],
)
def test_other_classes(classes, reply, named):
    assert build({"type": "label", "classes": classes}, classes[0]).check(reply).label[1] == named


@pytest.mark.parametrize(
    ("target", "reply", "passes"),
    [
        ('{"total": "1,234.50"}', {"total": 1234.5}, True),
        ('{"total": "1,234"}', {"total": 1.234}, False),
        ('{"total": 0.3}', {"total": 0.1 + 0.2}, True),
        ('{"card": 12345678901234567}', {"card": 12345678901234568}, False),
        ('{"Order ID": "A1"}', {"order_id": "A1"}, True),
        ('{"to.city": "Oslo"}', {"to": {"city": "Oslo"}}, True),
        (json.dumps({"tags": "['a', 'b']"}), {"tags": ["a", "b"]}, True),
        (json.dumps({"tags": '["a", "b"]'}), {"tags": ["a"]}, False),
        ('{"tags": ""}', {"tags": []}, True),
        ("{'paid': True, 'po': None}", {"paid": True}, True),
    ],
)
def test_fields_as_a_spreadsheet_holds_them(target, reply, passes):
    assert build("fields", target).check(json.dumps(reply)).passed == passes


ROWS = [{"Question": "q", "Answer": "gold", "Topic": "tax", "said": "mine"}]


@pytest.mark.parametrize(
    "function",
    [
        lambda reply, row: row["Topic"] == "tax",
        lambda *, reply, target: (reply, target) == ("mine", "gold"),
        lambda expected, output: (output, expected) == ("mine", "gold"),
        lambda question, answer: (question, answer) == ("q", "mine"),
        lambda reply, answer, prompt="p": (answer, prompt) == ("gold", "p"),
    ],
)
def test_a_metric_function_gets_what_its_parameters_mean(function):
    (model,) = contlab.compare(ROWS, "column/said", metrics={"m": function}).models
    assert model.metrics["m"].mean == 1


def test_a_reason_beside_a_score_is_no_figure():
    metrics = {"m": lambda reply: {"score": 0.5, "reason": "so so"}}
    (model,) = contlab.compare(ROWS, "column/said", metrics=metrics).models
    assert {name: each.mean for name, each in model.metrics.items()} == {"m.score": 0.5}


def test_a_metric_function_that_hangs_is_given_up():
    over = threading.Event()
    metrics = {"m": lambda reply: over.wait(5)}
    report = contlab.compare(ROWS, "column/said", metrics=metrics, timeout=0.05)
    over.set()
    assert (report.models[0].n, report.models[0].metrics["m"].errors) == (1, 1)


def test_accuracy_may_be_listed_among_the_metrics():
    assert list(
        contlab.compare(ROWS, "column/said", metrics=["accuracy", "f1"]).models[0].metrics
    ) == ["f1"]


def test_a_run_with_no_verdicts_has_a_headline():
    contlab.compare(ROWS, "column/said", verifier="f1")
    contlab.compare([{"input": "q", "said": "ab"}], "column/said", metrics={"size": len})
    assert [run.headline for run in contlab.runs()] == ["size 2", "score 0"]


def test_a_shared_sqlite_connection_is_explained(cli, workspace):
    (workspace / "d.csv").write_text("input,target\nq,a\n")
    (workspace / "app.py").write_text(
        "import sqlite3\ndb = sqlite3.connect(':memory:')\ndef f(q): db.execute('select 1')\n"
    )
    assert "check_same_thread=False" in cli("compare", "d.csv", "-m", "app.py:f", "--json").out


def test_a_metric_named_accuracy_is_shown_beside_the_verdict(cli):
    contlab.compare(ROWS, "column/said", metrics={"accuracy": lambda reply: 0.325})
    assert "0.325" in cli("gate", "latest", "--baseline", "latest", "--metric", "all").out


def test_a_missing_stored_reply_is_no_failed_call(cli, workspace):
    (workspace / "d.csv").write_text("id,input,target\n1,q,a\n2,r,b\n")
    (workspace / "r.csv").write_text("id,reply\n1,a\n")
    ran = cli("compare", "d.csv", "-m", "file/r.csv")
    assert (ran.code, "1 item has no reply" in ran.out, "resume" in ran.out) == (4, True, False)


def test_a_function_that_trips_on_a_chat_is_told_why():
    report = contlab.compare(ROWS, lambda question: question.upper(), system="Be brief.")
    assert "list of chat messages" in report.warnings[0].message


def test_one_reply_that_names_no_class_is_a_pattern():
    rows = [{"input": team, "target": team} for team in TEAMS]
    report = contlab.compare(rows, lambda _: "Service unavailable, try later.", verifier="label")
    assert "reply" in [each.by for each in contlab.failures(report.run_id).patterns]
