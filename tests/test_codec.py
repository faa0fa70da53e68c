"""The quick codec writes and reads what pydantic does."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from contlab.evaluation.plan import Notice
from contlab.evaluation.records import Item, Result
from contlab.formats.codec import Codec
from contlab.formats.tabular import NumberText
from contlab.models.calls import Reply, ToolCall
from contlab.verifiers import failed

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)
RESULT = TypeAdapter(Result)


def result(**fields):
    return Result("m", "1", "hash", 0, "scored", **fields)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(VALUES, st.text(), st.floats(allow_nan=False, allow_infinity=False))
def test_any_json_is_stored_as_pydantic_stores_it(value, text, number):
    reply = Reply(text, tool_calls=(ToolCall("", text, "{}"),), latency=number, carried={"": value})
    row = result(score=number, replies=[reply], detail={"verdict": failed("x", text, found=value)})
    ours, theirs = Codec(Result).encode(row), RESULT.dump_json(row)
    assert json.loads(ours) == json.loads(theirs)
    assert Codec(Result).decode(theirs) == RESULT.validate_json(ours)


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
@pytest.mark.parametrize(
    "fields",
    [
        {"score": np.float64(0.5)},
        {"score": True, "dimensions": {"tool": False}},
        {"metrics": {"loss": math.nan, "parts": [1, 0.5]}},
        {"tags": {"price": NumberText("2.50")}},
        {"detail": {"notice": Notice(code="a", message="b")}},
        {"replies": [Reply("", input_tokens=3.0)]},
    ],
)
def test_a_value_of_a_near_type_reads_back_as_it_did(fields):
    codec, row = Codec(Result), result(**fields)
    assert repr(codec.decode(codec.encode(row))) == repr(
        RESULT.validate_json(RESULT.dump_json(row))
    )


def test_an_older_row_gets_defaults_and_a_damaged_one_is_refused():
    assert Codec(Item).decode(b'{"id":"1","hash":"h","input":"q","gone":1}') == Item("1", "h", "q")
    with pytest.raises(ValueError, match="hash"):
        Codec(Item).decode(b'{"id":"1"}')
