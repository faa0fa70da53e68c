import json
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.errors import InputError
from contlab.evaluation.routing.contract import Offer
from contlab.evaluation.routing.decisions import Call, read_expectations
from contlab.evaluation.routing.suite import judge
from contlab.evaluation.routing.tools import read_tools
from contlab.models.calls import Reply
from tests.support.server import Say
from tests.support.suites import FOUR_SEATS, TOOLS, results, saved

OSLO = {"tool": "weather.now", "arguments": {"city": "Oslo"}}
A, B = json.dumps(FOUR_SEATS), json.dumps(OSLO)


def kind_of(expect, text, tools=TOOLS):
    offer, reply = Offer(read_tools(tools), False, isinstance(expect, list)), Reply(text)
    return judge(read_expectations(expect), offer.read(reply), reply).kind


@pytest.mark.parametrize(
    ("arguments", "passes"),
    [
        ({"seats": 4, "name": "Jo"}, True),
        ({"seats": "four"}, True),
        ({"seats": 4, "note": "anything"}, True),
        ({"seats": 4, "name": "Al"}, False),
        ({"seats": 5}, False),
        ({"name": "Jo"}, False),
        ({"seats": 4, "other": 1}, False),
    ],
)
def test_alternative_and_optional_arguments(arguments, passes):
    expect = {
        "tool": "book",
        "arguments": {"seats": 4, "name": "Jo"},
        "alternatives": {"seats": ["four"]},
        "optional": ["name", "note"],
    }
    kind = kind_of(expect, json.dumps({"tool": "book", "arguments": arguments}))
    assert kind == (None if passes else "bad_arguments")


def test_a_list_as_an_argument_is_still_one_value():
    expect = {"tool": "book", "arguments": {"seats": [4, ""]}}
    assert kind_of(expect, A) == "bad_arguments"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (f"{A}\n{B}\n{A}", None),
        (f"```json\n[{B},\n{A},\n{A}]\n```", None),
        (f"First:\n1. {A}\nThen:\n2. {A} {B}\nI did not use {B} twice.", None),
        (f"I call {A} and {B} and {A}.", None),
        (f"{A}\n{B}", "bad_arguments"),
        (f"{A}\n{A}", "wrong_tool"),
        (f'{A}\n{A}\n{B}\n{{"action": "BLOCK"}}', "format"),
        ('{"action": "DEFER"}', "wrong_abstention"),
    ],
)
def test_parallel_calls(text, kind):
    assert kind_of([FOUR_SEATS, FOUR_SEATS, OSLO], text) == kind


_SEATS = st.integers(1, 3)


@given(st.lists(st.tuples(st.lists(_SEATS, min_size=1), _SEATS), min_size=1, max_size=4))
def test_calls_pass_exactly_where_some_order_pairs_them_off(pairs):
    due, made = zip(*pairs, strict=True)
    expect = [
        {"tool": "book", "arguments": {"seats": first}, "alternatives": {"seats": others}}
        for first, *others in due
    ]
    decision = tuple(Call("book", {"seats": seats}) for seats in made)
    fits = any(all(map(list.__contains__, due, order)) for order in permutations(made))
    assert judge(read_expectations(expect), decision, Reply("")).passed is fits


@pytest.mark.parametrize(
    ("expect", "said"),
    [
        ([], "1 to 64 calls"),
        ([FOUR_SEATS, {"action": "BLOCK"}], "Give it alone"),
        (FOUR_SEATS | {"optional": "name"}, "`optional` must list"),
        (FOUR_SEATS | {"alternatives": {"seats": 5}}, "`alternatives` must list"),
        (FOUR_SEATS | {"alternatives": {"seat": [5]}}, "has 'seat'"),
    ],
)
def test_a_bad_expectation_is_refused(expect, said):
    with pytest.raises(InputError, match=said):
        read_expectations(expect)


@pytest.mark.parametrize(
    ("names", "due", "kind"),
    [
        (["functions.sum"], "functions.sum", "envelope"),
        (["sum"], "sum", "envelope"),
        (["sum", "functions.sum"], "functions.sum", "envelope"),
        (["sum", "functions.sum"], "sum", "format"),
    ],
)
def test_a_tool_may_really_be_named_functions_dot_something(names, due, kind):
    assert kind_of({"tool": due}, '{"name": "functions.sum", "arguments": {}}', names) == kind


@pytest.mark.parametrize("mode", ["json", "native"])
def test_only_a_list_tells_the_model_that_it_may_make_several_calls(mode, cli, server, store):
    native = Say(None, tool_calls=[("weather_now", {"city": "Oslo"}), ("book", {"seats": 4})])
    server.respond = lambda call: native if mode == "native" else f"{B}\n{A}"
    expects = {"both": [FOUR_SEATS, OSLO], "none": [{"action": "BLOCK"}], "one": FOUR_SEATS}
    dataset = saved(*({"input": k, "tools": TOOLS, "expect": v} for k, v in expects.items()))
    cli("compare", dataset, "-m", server.model(), "--tools", mode)

    assert [each.kind for each in results(store)] == [None, "missed_abstention", "wrong_tool"]
    told = {call.prompt: "several" in call.body["messages"][0]["content"] for call in server.calls}
    assert told == {"both": True, "none": True, "one": False}


def test_check_holds_each_call_of_a_list_to_its_schema(cli):
    expect = [OSLO, {"tool": "book", "arguments": {"seats": "four"}}]
    ran = cli("check", saved({"input": "a", "tools": TOOLS, "expect": expect}))
    assert ran.code == 1 and "break the schema of book" in ran.out
