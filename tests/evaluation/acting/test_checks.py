import json
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.evaluation.acting.checks import calls_fault, state_differences
from contlab.evaluation.acting.dialogue import calls_in
from contlab.evaluation.acting.trajectory import NOT_JSON, ToolUse
from contlab.evaluation.routing.contract import Offer
from contlab.evaluation.routing.decisions import Call
from contlab.evaluation.routing.tools import Tool
from contlab.models.calls import Reply
from contlab.verifiers import VerifierError

TOOLS = (Tool("a", "", {"properties": {"n": {"default": 0}}}), Tool("b", "", {"properties": {}}))
KEYS = st.sampled_from(["tool", "arguments", "a.b", "{", "한"])
VALUES = st.recursive(
    st.booleans() | st.integers() | st.text('{}[]"\n a한', max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=6,
)


def kind(due, made, matching="includes", status="ok"):
    uses = [(at, ToolUse(name, given, "", status)) for at, (name, given) in enumerate(made, 1)]
    fault = calls_fault([Call(*each) for each in due], uses, TOOLS, matching)
    return fault and fault.kind


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from([None, {"n": 1}])), max_size=4),
    st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from([{"n": 1}, {"n": 2}])), max_size=5),
)
def test_each_way_of_matching_agrees_with_a_search_of_all_pairings(due, made):
    pairings = [
        places
        for places in permutations(range(len(made)), len(due))
        if all(
            name == made[at][0] and wanted in (None, made[at][1])
            for (name, wanted), at in zip(due, places, strict=True)
        )
    ]
    in_order = any(list(places) == sorted(places) for places in pairings)
    no_extra = len(due) == len(made)
    assert {m: not kind(due, made, m) for m in ("includes", "ordered", "only", "exact")} == {
        "includes": bool(pairings) and (no_extra or bool(due)),
        "ordered": in_order and (no_extra or bool(due)),
        "only": bool(pairings) and no_extra,
        "exact": in_order and no_extra,
    }


def test_the_kind_of_a_mismatch():
    a, b = ("a", {}), ("b", {})
    assert kind([("a", {"n": 0})], [a]) is None  # the default stands in
    assert kind([("a", {"n": 1})], [("a", {"n": True})]) == "bad_arguments"
    assert kind([a], [a], status="invalid") == "bad_arguments"
    assert kind([], [a], status="invalid") == "extra_call"
    assert kind([a, b], [b, a], "ordered") == "wrong_order"
    assert kind([a, a], [a]) == "missing_call"


@pytest.mark.parametrize(
    ("due", "state", "said"),
    [
        ({"cash": 0.3}, {"cash": 0.1 + 0.2, "log": [1]}, []),
        ({"cash": 1000000.01}, {"cash": 1000000.02}, ["cash is 1000000.02, not 1000000.01"]),
        ({"paid": True}, {"paid": 1}, ["paid is 1, not true"]),
        ({"cart": {}}, {"cart": {"tea": 1}}, ["cart.tea is 1, not absent"]),
        ({"cart.jam": None, "cart.tea": 1}, {"cart": {"tea": 1, "milk": 2}}, []),
        ({"files.a.txt.0": "x"}, {"files": {"a.txt": ["y"]}}, ['files.a.txt.0 is "y", not "x"']),
        ({"cart": ["a"]}, {}, ['cart is absent, not ["a"]']),
    ],
)
def test_where_an_end_state_differs(due, state, said):
    assert state_differences(due, state) == said


def test_a_value_that_could_not_be_stored_is_no_failure_of_the_model():
    with pytest.raises(VerifierError):
        state_differences({"db.rows": 1}, {"db": NOT_JSON})


@given(VALUES, VALUES)
def test_two_values_differ_exactly_where_their_json_does(one, other):
    same = json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
    assert not state_differences({"x": one}, {"x": one})
    assert (not state_differences({"x": one}, {"x": other})) == same


def read(text, earlier=()):
    found = calls_in(Reply(text), Offer(TOOLS, False), earlier)
    return ["invalid" if use.status == "invalid" else (use.tool, use.arguments) for use in found]


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ('I will look.\n```json\n{"tool": "a", "arguments": {"n": 1}}\n```', [("a", {"n": 1})]),
        ('[{"tool": "b"}, {"tool": "b", "arguments": {}}]', [("b", {}), ("b", {})]),
        ('<tool_call>{"name": "a", "arguments": "{\\"n\\": 1}"}</tool_call>', [("a", {"n": 1})]),
        ('{"tool": "a", "n": 1}', [("a", {"n": 1})]),
        ('{"tool": "b"}\n{"tool": "a", "arguments": {"n": ', [("b", {}), "invalid"]),
        ("{'tool': 'a', 'arguments': {}}", ["invalid"]),
        ('{"tool": "a", "arguments": {"n": 1e999}}', ["invalid"]),
        ('{"tool": "a", "arguments": {"n": "\\ud83d"}}', ["invalid"]),
        ('{"name": "Ann", "action": "BLOCK"}', []),
        ('{"tool": "hammer", "price": 3}', []),
        ("a(1) gave 3.", []),
    ],
)
def test_calls_are_told_from_answers(text, calls):
    assert read(text) == calls


def test_an_answer_that_quotes_a_call_does_not_run_it_again():
    earlier = [ToolUse("b", {}, "3", "ok")]
    assert read('I ran {"tool": "b", "arguments": {}} and got 3.', earlier) == []
    assert read('{"tool": "b", "arguments": {}}', earlier) == [("b", {})]


@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=2), min_size=1, max_size=3))
def test_calls_in_the_contracts_form_are_read_back_as_written(arguments):
    text = "\n".join(json.dumps({"tool": "a", "arguments": each}) for each in arguments)
    assert read(text) == [("a", each) for each in arguments]
