import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contlab.agent.actions.budget import Budget
from contlab.agent.research.budget import Budget as NightBudget
from contlab.durations import seconds_in


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("1H 30min", 5400), (".5h", 1800), ("2 days  1 sec", 172_801), ("1.5000000000 hrs", 5400)],
)
def test_continue_and_research_read_a_time_alike(text, seconds):
    assert Budget.of(text).seconds == NightBudget.read(text).seconds == seconds


@pytest.mark.parametrize("text", ["", "5", "5ms", "2 months", "-1h", "1.h", "9" * 10_000 + "h"])
def test_anything_else_is_no_time(text):
    assert seconds_in(text) is None


@settings(derandomize=True)
@given(st.text("0123456789. dhmsinec", max_size=12))
def test_a_time_twice_is_twice_as_long(text):
    if (seconds := seconds_in(text)) is not None:
        assert seconds_in(f"{text} {text}") == pytest.approx(2 * seconds)
