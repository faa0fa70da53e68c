import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.evaluation.routing.bfcl.answers import PossibleAnswer
from contlab.evaluation.routing.bfcl.offer import BfclOffer
from contlab.evaluation.routing.bfcl.syntax import python_calls
from contlab.evaluation.routing.decisions import Call
from contlab.evaluation.routing.suite import judge
from contlab.models.calls import Reply
from tests.support.server import Say
from tests.support.suites import explanations, model_on, results, saved


def function(name="geo.area", required=(), **types):
    properties = {key: {"type": v} if isinstance(v, str) else v for key, v in types.items()}
    parameters = {"type": "dict", "properties": properties, "required": list(required)}
    return {"name": name, "description": "It does so.", "parameters": parameters}


def kind_of(functions, due, text, native=False, stored=False):
    reply = Reply(text)
    decision = BfclOffer(functions, native, stored).read(reply)
    return judge(PossibleAnswer.read(functions, due), decision, reply).kind


def list_of(kind, outer="array"):
    return {"type": outer, "items": {"type": kind}}


PLACE = {"city": ["New York"], "zip": ["", 10001]}


@pytest.mark.parametrize(
    ("declared", "possible", "right", "wrong"),
    [
        ("string", ["April 1, 2024", "it's"], ["'april-1/2024'", "'IT\"S'"], ["'April 2'", "1"]),
        ("integer", [1], ["1", "3 - 2", "+1"], ["1.0", "True", "'1'", "-1"]),
        ("float", [2.0], ["2", "2.0", "2**1"], ["'2'", "2.1", "9" * 400]),
        ("boolean", [True], ["True"], ["1", "true"]),
        ("any", ["5"], ["'5'"], ["5"]),
        ("string", ["", None], ["None", "''"], ["'none'"]),
        ("integer", ["data['n']"], ["data['n']"], ["\"DATA['n']\""]),
        (list_of("float"), [[1.0, 3.0]], ["[1.0, 3.0]"], ["[1, 3]", "[3.0, 1.0]", "(1.0, 3.0)"]),
        (list_of("float"), [[1.0, 3.0], ""], ["[1, 3]", "[]"], ["[1.0]"]),
        (list_of("float", "tuple"), [[1.0, 3.0]], ["(1.0, 3.0)", "[1.0, 3.0]"], ["(1.0,)"]),
        (list_of("string"), [["New York"]], ["['newyork']"], ["'New York'"]),
        (list_of("array"), [[["A"]]], ["[['A']]"], ["[['a']]"]),
        ("dict", [PLACE], ["{'city': 'NEW YORK'}"], ["{}", "{'city': 'newyork', 'x': 1}"]),
        (list_of("dict"), [[PLACE]], ["[{'city': 'New York', 'zip': 10001}]"], ["[]", "[1]"]),
    ],
)  # fmt: skip
def test_values(declared, possible, right, wrong):
    functions, due = [function(x=declared)], [{"geo.area": {"x": possible}}]
    kinds = {value: kind_of(functions, due, f"[geo.area(x={value})]") for value in right + wrong}
    assert kinds == dict.fromkeys(right) | dict.fromkeys(wrong, "bad_arguments")


AREA = function(required=["side"], side="integer", unit="string", exact="boolean", spare="string")
DUE = {"geo.area": {"side": [2], "unit": ["cm", ""], "exact": [True]}}
RIGHT = "geo.area(side=2, exact=True)"
AS_JSON = '[{"name": "geo_area", "arguments": {"side": 2, "exact": true}}]'


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (f"[{RIGHT}]", None),
        (f"```\n{RIGHT}\n```", None),
        (AS_JSON, None),
        ('[{"geo_area": "{\\"side\\": 2, \\"exact\\": true}"}]', None),
        ("[geo.area(side=2)]", "bad_arguments"),
        ("[geo.area(2, exact=True)]", "bad_arguments"),
        ("[geo.area(side=2, exact=True, spare='')]", "bad_arguments"),
        (f"[{RIGHT}, {RIGHT}]", "bad_arguments"),
        ("[area(side=2, exact=True)]", "wrong_tool"),
        ("Which unit?", "wrong_abstention"),
        ("[]", "wrong_abstention"),
        (f"Sure: [{RIGHT}]", "format"),
        ('[{"name": "geo_area", "arguments": "{broken"}]', "format"),
        ("[geo.area(side=9**9**9**9)]", "format"),
        (f"[geo.area(side={'-' * 50_000}1)]", "format"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_replies_where_a_call_is_due(text, kind):
    assert kind_of([AREA], [DUE], text) == kind


def test_natively_text_is_a_call_only_in_a_stored_list():
    assert kind_of([AREA], [DUE], AS_JSON, native=True, stored=True) is None
    assert kind_of([AREA], [DUE], AS_JSON, native=True) == "format"
    assert kind_of([AREA], [DUE], RIGHT, native=True, stored=True) == "format"


@pytest.mark.parametrize(
    ("text", "is_call"),
    [("[other(a=1)]", True), ("None fits.", False), ("", False), ("[geo.area(side=", False)],
)
def test_relevance_asks_only_whether_a_call_was_made(text, is_call):
    assert (kind_of([AREA], "any call", text) is None) is is_call
    assert kind_of([AREA], "no call", text) == ("missed_abstention" if is_call else None)


def test_parallel_calls_are_paired_first_come_as_the_official_checker_does():
    functions = [function("f", x="integer"), function("g")]
    due = [{"f": {"x": [1, 2]}}, {"f": {"x": [1]}}, {"g": {}}]
    assert kind_of(functions, due, "[g(), f(x=2), f(x=1)]") is None
    assert kind_of(functions, due, "[g(), f(x=1), f(x=2)]") == "bad_arguments"
    assert kind_of(functions, due, "[f(x=2), f(x=1)]") == "wrong_tool"


_LITERALS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e9, 1e9),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@given(_LITERALS)
def test_a_python_literal_is_read_back(value):
    assert python_calls(f"[a.b(x={value!r})]") == (Call("a.b", {"x": value}),)


@given(st.text("f.=()[]{},:*-1'\\\0 ", max_size=20))
def test_any_text_gets_a_verdict(text):
    assert kind_of([AREA], [DUE], f"geo.area(side={text})") in (
        "format",
        "bad_arguments",
        "wrong_tool",
    )


def published(*rows, name="BFCL.json"):
    """Each row is an id, its functions, and its answer if it has one."""
    Path("possible_answer").mkdir(exist_ok=True)
    answers = [{"id": id, "ground_truth": due} for id, _, due in rows if due]
    if answers:
        saved(*answers, name=f"possible_answer/{name}")
    asked = (
        {"id": id, "question": [[{"role": "user", "content": id}]], "function": functions}
        for id, functions, _ in rows
    )
    return saved(*asked, name=name)


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_native_calling(wire, cli, server, store, monkeypatch):
    odd = function("a.b", at=list_of("float", "tuple"), x="any", o={"type": "dict", "optional": 1})
    dataset = published(("simple_0", [AREA, odd], [DUE]), ("live_irrelevance_1-0-0", [], None))
    call = Say(None, tool_calls=[("geo_area", {"side": 2, "exact": True})])
    server.respond = lambda asked: call if asked.prompt == "simple_0" else "No."
    model = model_on(wire, server, monkeypatch)
    cli("compare", dataset, "--preset", "bfcl", "-m", model, "--tools", "native")

    assert [each.passed for each in results(store)] == [True, True]
    bodies = {call.prompt: call.body for call in server.calls}
    assert "tools" not in bodies["live_irrelevance_1-0-0"]
    assert len(bodies["simple_0"]["messages"]) == 1 and not bodies["simple_0"].get("system")
    declared = bodies["simple_0"]["tools"][1]
    declared = declared.get("function", declared)
    assert declared["name"] == "a_b"
    assert (declared.get("input_schema") or declared["parameters"])["properties"] == {
        "at": {"type": "array", "items": {"type": "number", "description": "The type is float."}},
        "x": {"type": "string"},
        "o": {"type": "object"},
    }


def test_prompt_mode_and_scoring_again(cli, server, store):
    server.respond = lambda call: "[geo.area(side=2.0, exact=True)]"
    dataset = published(("simple_0", [AREA], [DUE]))
    cli("compare", dataset, "--preset", "bfcl", "-m", server.model())
    again = cli("rescore", "latest", "--verifier", "exact", "--json").json

    (call,) = server.calls
    assert "geo.area" in call.body["messages"][0]["content"] and "tools" not in call.body
    assert (again["calls"], again["models"][0]["n"]) == (0, 1)
    said = results(store)[0].detail["verdict"]["message"]
    assert said == "geo.area: side is 2.0, not of the type integer."
    assert explanations(store)[0].expected == 'geo.area(side=2, unit="cm" or absent, exact=true)'


def test_the_first_versions_layout_and_a_misnamed_answer(cli, store):
    twice = {"geo.area_1": DUE["geo.area"], "geo.area_2": DUE["geo.area"]}
    rows = {
        "parallel_function_0": (twice, f"[{RIGHT}, {RIGHT}]"),
        "simple_1": ({"area": DUE["geo.area"]}, RIGHT),
        "relevance_0": (None, "No."),
    }
    dataset = published(*((id, AREA, due) for id, (due, _) in rows.items()))
    saved(*({"id": id, "question": "Well?", "function": AREA} for id in rows), name=dataset)
    replies = saved(*({"id": id, "reply": reply} for id, (_, reply) in rows.items()))
    cli("compare", dataset, "--preset", "bfcl", "-m", f"file/{replies}")
    assert [each.passed for each in results(store)] == [True] * 3


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (("multi_turn_base_0", [AREA], [DUE]), "multi_turn category needs the functions to be run"),
        (("exec_simple_0", [AREA], [DUE]), "exec category"),
        (("memory_0-customer-0", [AREA], [DUE]), "memory category"),
        (("web_search_0", [AREA], [DUE]), "web_search category"),
        (("simple_java_0", [AREA], [DUE]), "java category has its own rules"),
        (("javascript_0", [AREA], [DUE]), "javascript category"),
        (("simple_0", [AREA], None), "possible_answer/BFCL.json"),
        (("mine_0", [function(side="HashMap")], [DUE]), "the type 'HashMap'"),
        (("mine_0", [AREA], [{"geo.area": {"side": 2}}]), "not in BFCL's form"),
    ],
)
def test_what_cannot_be_scored_is_refused(row, said, cli, server):
    ran = cli("compare", published(row), "--preset", "bfcl", "-m", server.model())
    assert (ran.code, server.calls) == (2, [])
    assert "BFCL.json, line 1" in ran.err and said in ran.err


@pytest.mark.parametrize("name", ["simple", "parallel"])
def test_published_verdicts(name, shared_data, cli, store):
    folder = shared_data / f"replies/bfcl-{name}"
    replies = folder / "replies.jsonl"
    cli("compare", next(folder.glob("BFCL*")), "--preset", "bfcl", "-m", f"file/{replies}")
    rows = map(json.loads, replies.read_text().strip().split("\n"))
    assert {r.item_id: r.passed for r in results(store)} == {r["id"]: r["passed"] for r in rows}


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('<tool_call>\n{"name": "geo.area", "arguments": {}}\n</tool_call>', "format"),
        ('<tool_call>{"name":"geo.area","arguments":{"side":4</tool_call>', "format"),
        ('[TOOL_CALLS] [{"name": "geo_area"}]', "format"),
        ("No function fits, so I write no <tool_call> tag.", None),
    ],
)
def test_a_call_in_a_models_own_markup_is_no_abstention(text, kind):
    assert kind_of([AREA], "no call", text, stored=True) == kind
