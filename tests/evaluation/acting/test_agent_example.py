"""examples/agent on a real model, with the regression that its README plants."""

import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples" / "agent"


@pytest.mark.integration
def test_a_tool_that_only_claims_to_work_is_caught_and_traced(cli, llama_server, workspace):
    shutil.copytree(EXAMPLE, workspace, dirs_exist_ok=True)
    compare = ("compare", "eval.yaml", "-m", llama_server.model, "--concurrency", 1, "--json")
    (before,) = cli(*compare).json["models"]
    assert (before["n"], before["passed"] >= 10) == (16, True)
    gate = ("gate", "latest", "--baseline", "previous")
    cli(*compare)
    assert cli(*gate).code == 0

    tools = Path("tools.py")
    tools.write_text(tools.read_text().replace('] = "cancelled"', '] == "cancelled"'))
    (after,) = cli(*compare).json["models"]
    assert after["metrics"]["calls"] == before["metrics"]["calls"]
    assert [cli(*gate, *more).code for more in ((), ("--metric", "state"))] == [1, 1]
    assert cli(*gate, "--metric", "calls").code == 0
    found = cli("failures", "latest", "--kind", "wrong_state", "--json").json
    assert found["total"] == before["passed"] - after["passed"]
    for case in found["failures"]:
        assert 'is "packed", not "cancelled"' in case["reason"]
        call = case["trajectory"][0]["calls"][0]
        assert (call["tool"], call["result"]) == ("cancel_order", "cancelled")
