import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from contlab.verifiers import build, patterns
from tests.support.suites import saved

CLOSED = {
    "properties": {"id": {}},
    "$ref": "#/$defs/extensions",
    "$defs": {"extensions": {"patternProperties": {"^x-": {"type": "string"}}}},
    "anyOf": [{"patternProperties": {"^n": {"type": "integer"}}}, True],
    "unevaluatedProperties": False,
}


def verdict(schema, value):
    return build({"type": "json_schema", "schema": schema}, None).check(json.dumps(value))


@pytest.mark.parametrize(
    ("value", "fits"),
    [
        ({"id": 1, "x-a": "b", "n": 1}, True),
        ({"x-a": 1}, False),
        ({"n": "a branch that fails accounts for nothing"}, False),
        ({"other": 1}, False),
        ([1], True),
    ],
)
def test_pattern_properties_count_as_evaluated(value, fits):
    assert verdict(CLOSED, value).passed is fits


def test_a_runaway_pattern_is_stopped_under_unevaluated_properties(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.05)
    schema = {"unevaluatedProperties": False, "patternProperties": {"^(a|aa)+$": {}}}
    assert verdict(schema, {"a" * 200 + "!": 1}).detail == {"timed_out": True}


_KEYS = st.sampled_from(["a", "ab", "b"])
_LEAVES = st.sampled_from([True, False, {"type": "integer"}])
_SCHEMAS = st.recursive(
    st.fixed_dictionaries(
        {},
        optional={
            "properties": st.dictionaries(_KEYS, _LEAVES),
            "patternProperties": st.dictionaries(_KEYS, _LEAVES, max_size=1),
            "additionalProperties": _LEAVES,
        },
    ),
    lambda inner: st.fixed_dictionaries(
        {},
        optional=dict.fromkeys(("if", "then", "else", "not"), inner)
        | {key: st.lists(inner, min_size=1, max_size=2) for key in ("allOf", "anyOf", "oneOf")}
        | {"dependentSchemas": st.dictionaries(_KEYS, inner), "unevaluatedProperties": _LEAVES},
    ),
    max_leaves=5,
)


@given(_SCHEMAS, st.dictionaries(_KEYS, st.sampled_from([1, "x"])))
def test_verdicts_are_those_of_the_untimed_library(schema, value):
    schema = schema | {"unevaluatedProperties": False}
    assert verdict(schema, value).passed is Draft202012Validator(schema).is_valid(value)


@pytest.mark.parametrize("command", ["compare", "check", "verify"])
@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"type": "strng"}, "not a JSON Schema at $.type"),
        ({"$ref": "#/a/b", "a": [1]}, "is not in this schema"),
        ({"$ref": "#/a", "a": 5}, "is not a schema"),
        ({"allOf": [{"$ref": "#"}]}, "refers to itself"),
    ],
)
def test_a_bad_schema_names_its_row(command, schema, said, cli, server):
    specs = ({"type": "json_schema", "schema": each} for each in (CLOSED, schema))
    file = saved(*({"input": "a", "reply": "{}", "verifier": spec} for spec in specs))
    ran = cli(command, file, *(["-m", server.model()] if command == "compare" else []))
    told = ran.out + ran.err
    assert ran.code and not server.calls
    assert "set.jsonl, line 2" in told and said in told and "line 1" not in told
