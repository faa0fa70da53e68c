import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel
from scipy.stats import fisher_exact

from contlab.analyze.failures import Selection, failures
from contlab.analyze.patterns.masks import masked, shared
from contlab.lab.api import USE_CASES
from contlab.lab.remote import json_schema
from contlab.stats.concentration import excesses, fisher_greater
from tests.support.datasets import jsonl
from tests.support.server import Say, refuse
from tests.support.stored_runs import stored_run


def found(patterns, by):
    return {each["summary"]: each["count"] for each in patterns if each["by"] == by}


@pytest.fixture
def patterns_of(cli):
    """Of rows whose `reply` column is scored."""

    def run(rows, *flags):
        rows = [{"input": f"Question {at}", **row} for at, row in enumerate(rows)]
        assert cli("compare", jsonl(rows), "-m", "column/reply", *flags).code == 0
        return cli("failures", "latest", "--json").json["patterns"]

    return run


def in_store(store, outcomes, selection=None, **more):
    return failures(stored_run(store, outcomes, **more), selection).model_dump()["patterns"]


def test_a_confusion_of_labels_comes_first_with_its_examples(patterns_of, cli):
    pairs = [("bug", "bug")] * 3 + [("refund", "billing")] * 4 + [("billing", "bug")]
    patterns = patterns_of([{"target": t, "reply": r} for t, r in pairs], "--verifier=label")
    assert found(patterns, "label") == {"'refund' was due, and 'billing' was given": 4}
    assert [each["item_id"] for each in patterns[0]["examples"]] == ["4", "5", "6"]
    assert sum(found(patterns, "kind").values()) == 5
    assert "4  'refund' was due, and 'billing' was given" in cli("failures", "latest").out


def test_a_wrong_field_is_named_even_where_the_verdict_is_a_pass(patterns_of, cli):
    rows = [
        {
            "target": {"name": f"n{n}", "total": n},
            "reply": json.dumps({"name": f"n{n}", "total": 0}),
        }
        for n in range(4)
    ]
    patterns = patterns_of(rows, "--verifier=fields")
    assert found(patterns, "field") == {"The field total is wrong": 3}
    assert not found(patterns, "message")
    patterns = patterns_of(rows, "--verifier={type: regex, pattern: '.*'}", "--metric=fields")
    assert found(patterns, "metric") == {"Passed, but the field total is wrong": 3}
    assert "the field total is wrong" in cli("failures", "latest").out


def test_one_reply_to_many_items_is_a_pattern_and_a_common_letter_is_not(patterns_of):
    rows = [{"target": "D", "reply": letter} for letter in "ABC" * 3]
    rows += [{"target": "D", "reply": "The index is not available."}] * 2
    assert found(patterns_of(rows), "reply") == {"The same reply: The index is not available.": 2}


def test_a_message_keeps_only_the_particulars_that_all_share(patterns_of):
    schema = {"properties": {"total": {"type": "number"}}}
    spec = json.dumps({"type": "json_schema", "schema": schema})
    patterns = patterns_of(
        [{"reply": f'{{"total": "${n}"}}'} for n in range(3)], "--verifier", spec
    )
    assert found(patterns, "message") == {"At $.total: … is not of type 'number'": 3}


@pytest.mark.linux
def test_code_that_raises_alike_is_a_pattern(patterns_of):
    spec = json.dumps({"type": "python_unittest", "test_source": "assert f() == 1"})
    bodies = ("math.e", "math.pi", "2", "3")
    rows = [{"reply": f"def f(): return {body}"} for body in bodies]
    patterns = patterns_of(rows, "--verifier", spec, "--allow-code")
    assert found(patterns, "error") == {"The code raises NameError: name 'math' is not defined": 2}
    assert found(patterns, "message") == {"The code runs, and a test fails": 2}


def failing(kind, **detail):
    return {"status": "scored", "passed": False, "score": 0.0, "kind": kind, "detail": detail}


def test_errors_and_broken_instructions_are_grouped(store):
    error = {"status": "error", "kind": "call_error"}
    cells = [{**error, "error": f"HTTP 503 from host: req_{n}abcdefghijkl"} for n in range(3)]
    cells += [{**error, "error": "HTTP 429 from host: req_7abcdefghijkl"}]
    for broken in (["no_comma"], ["no_comma", "title"]):
        cells += [failing("wrong_answer", verdict={"message": "…", "detail": {"broken": broken}})]
    patterns = in_store(store, {"a": cells})
    assert found(patterns, "error") == {"HTTP 503 from host: …": 3}
    assert found(patterns, "instruction") == {"Breaks the instruction no_comma": 2}


TOOLS = """
class Shop:
    def __init__(self):
        self.refunded = {}

    def refund(self, order: str, amount: int) -> str:
        "Refund an order."
        self.refunded[order] = amount
        return "done"

    def look_up(self, order: str) -> str:
        "Find an order."
        raise LookupError(f"no order {order!r}")
"""


def test_an_agents_failures_name_the_tool_the_argument_and_the_state(cli, server, workspace):
    def respond(call):
        habit, order = call.body["messages"][-1]["content"].partition(" ")[::2]
        if any(each["role"] == "tool" for each in call.body["messages"]):
            return "Done"
        arguments = {"order": order} | ({"amount": 100} if habit == "refund" else {})
        return Say(None, "tool_calls", [(habit, json.dumps(arguments))])

    (workspace / "shop.py").write_text(TOOLS)
    server.respond = respond
    rows = [
        {
            "input": f"{habit} A{n}",
            "expected_calls": [{"tool": "refund", "arguments": {"order": f"A{n}", "amount": n}}],
            "expected_state": {"refunded": {f"A{n}": n}},
        }
        for n, habit in enumerate(["refund"] * 3 + ["look_up"] * 2)
    ]
    flags = ("--toolbox=shop.py:Shop", "--tools=native")
    assert cli("compare", jsonl(rows), "-m", server.model(), *flags).code == 0
    patterns = cli("failures", "latest", "--json").json["patterns"]
    assert found(patterns, "state") == {"In the end state, refunded.* is wrong": 5}
    assert found(patterns, "tool") == {
        "Called refund(…) where refund(…) was due: amount is 100, not ….": 3,
        "Called look_up(…), and never refund(…).": 2,
        "The tool look_up failed: LookupError: no order …": 2,
    }


def test_samples_and_models_that_fail_one_item_alike_make_no_pattern(store):
    same = {"reply": lambda at: {"text": "I am afraid that I cannot tell."}, "samples": 3}
    assert not found(in_store(store, {"a": "FFFPPP", "b": "FFFPPP"}, **same), "reply")
    assert found(in_store(store, {"a": "FFFFPP", "b": "FFFPPP"}, **same), "reply")


def test_a_tag_is_a_pattern_for_the_model_whose_failures_gather_there(store):
    tagged = {"item": lambda at: {"tags": {"topic": "abc"[at % 3], "half": str(at % 2)}}}
    outcomes = {"old": "PPPPF" * 9, "new": "FPP" * 15}
    summary = "Where topic=a, 100.0% of 15 fail, against 0.0% elsewhere, for new"
    assert found(in_store(store, outcomes, **tagged), "tag") == {summary: 15}
    within = Selection(tags={"topic": ["a"]})
    assert not found(in_store(store, outcomes, within, **tagged), "tag")


def test_many_tags_of_noise_make_no_pattern(store):
    rng = np.random.default_rng(0)

    def item(_):
        return {"tags": {f"t{n}": str(rng.integers(4)) for n in range(40)}}

    cells = "".join(rng.choice(["P", "F"], 300))
    assert not found(in_store(store, {"a": cells}, item=item), "tag")


@pytest.mark.parametrize("shape", ["independent", "samples", "translations"])
def test_noise_is_called_a_pattern_in_under_a_twentieth_of_runs(shape):
    rng, alarms, size = np.random.default_rng(1), 0, 1 if shape == "independent" else 4
    units = np.repeat(np.arange(120), size)
    for _ in range(300):
        failed = rng.random(len(units)) < rng.beta(0.3, 0.6, 120)[units]
        groups = rng.integers(5, size=len(units))
        tested = excesses(units, groups[units] if shape == "samples" else groups, failed)
        alarms += min(each.p for each in tested) * len(tested) < 0.05
    assert alarms <= 15


@given(st.lists(st.integers(0, 400), min_size=4, max_size=4))
def test_fishers_test_equals_scipys(table):
    a, b, c, d = table
    expected = fisher_exact([[a, b], [c, d]], alternative="greater").pvalue
    assert fisher_greater(a, a + b, c, c + d) == pytest.approx(expected, rel=1e-8, abs=1e-300)


@given(st.text("ab1 '\"()[]{}\\-.", max_size=60))
def test_a_message_alone_keeps_all_its_particulars(message):
    assert shared([message]) == message and len(masked(message)) <= len(message)


@pytest.fixture
def explain(cli, store, server):
    stored_run(store, {"a": "FFFFFFPE"})
    return lambda *more: cli("failures", "latest", "--explain-with", server.model(), *more)


def sorter(answers):
    def respond(call):
        if "FAILURE 1" in call.prompt:
            return '{"causes": ["Gives up", "Misreads the sum", "Unused"], "counts": [99, 1, 5]}'
        return answers[int(call.prompt.partition("What is ")[2][0])]

    return respond


def test_a_model_names_the_patterns_and_the_lab_counts_them(explain, server):
    answers = ['{"cause": 2}', '{"cause": "2"}', '{"cause": "gives up"}', '{"cause": 0}']
    server.respond = sorter([*answers, '{"cause": 7}', "No idea"])
    ran = explain("--json")
    assert found(ran.json["patterns"], "model") == {"Misreads the sum": 2, "Gives up": 1}
    tally = {key: ran.json["explained"][key] for key in ("read", "unplaced", "unusable", "calls")}
    assert tally == {"read": 6, "unplaced": 1, "unusable": 2, "calls": 7}
    assert "sorted 4 of 6 failures" in ran.err
    server.respond = sorter([*answers, '{"cause": 1}', '{"cause": 1}'])
    again = explain()
    assert len(server.calls) == 9  # only the unusable answers are asked for again
    assert "Model-written patterns" in again.out and "3  Gives up" in again.out


@pytest.mark.parametrize("answer", ["Hard to say.", '{"causes": []}', refuse(400, "too long")])
def test_a_model_that_names_no_pattern_is_told_and_the_others_stay(explain, server, answer):
    server.respond = lambda call: answer
    ran = explain("--json")
    assert (ran.json["explained"]["unusable"], len(server.calls)) == (6, 1)
    assert "sorted 0 of 6" in ran.err and not found(ran.json["patterns"], "model")
    assert found(ran.json["patterns"], "kind")


def test_no_request_over_http_or_mcp_can_name_a_model_to_explain():
    assert "explain_with" in USE_CASES["failures"].options.model_fields
    assert "explain_with" not in json_schema(USE_CASES["failures"], BaseModel).model_fields
