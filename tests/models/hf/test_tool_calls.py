import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.models.calls import Reply
from contlab.models.hf.tool_calls import read_calls

CALL = '{"name": "book", "arguments": {"seats": 4}}'
TAGGED = f"<tool_call>\n{CALL}\n</tool_call>"
BROKEN = '<tool_call>{"name": "book", "arguments": {"seats": 4</tool_call>'


def read(text):
    read_calls(reply := Reply(text))
    assert len({call.id for call in reply.tool_calls}) == len(reply.tool_calls)
    return reply.text, [(call.name, call.arguments) for call in reply.tool_calls]


@pytest.mark.parametrize(
    ("text", "left", "calls"),
    [
        (f"On it.\n{TAGGED}\n{TAGGED}", "On it.", 2),
        (f"[TOOL_CALLS] [{CALL}, {CALL}]", "", 2),
        (CALL.replace("arguments", "parameters"), "", 1),
        (f"<think>{TAGGED}</think>{TAGGED}", f"<think>{TAGGED}</think>", 1),
        (BROKEN, BROKEN, 0),
        ('{"name": "Ada"}', '{"name": "Ada"}', 0),
        (f"I could write {CALL}.", f"I could write {CALL}.", 0),
    ],
)
def test_calls_leave_the_text_and_all_else_stays(text, left, calls):
    assert read(text) == (left, [("book", '{"seats": 4}')] * calls)


@given(st.lists(st.sampled_from(["<tool_call>", "</tool_call>", "{", "[", "]", "}", " ", "1"])))
def test_text_with_no_call_is_untouched(pieces):
    assert read("".join(pieces)) == ("".join(pieces), [])
