"""`table --where` and the page's filter keep the same runs. Both are held to these cases."""

import json
from pathlib import Path

import pytest

from contlab.training.sweeps.parameters import condition

FILE = Path(__file__).parents[2] / "web/src/pages/runs/conditions.cases.json"
CASES = json.loads(FILE.read_text())


@pytest.mark.parametrize(("text", "places"), CASES["kept"].items())
def test_a_condition_keeps(text, places):
    holds = condition(text, ["x"])
    assert [at for at, value in enumerate(CASES["values"]) if holds({"x": value})] == places
