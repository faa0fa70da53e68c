"""The example applications on a real model, each with the regression that its README plants."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.integration

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(llama_server, monkeypatch, workspace):
    monkeypatch.setenv("LLM_URL", llama_server.url)
    return lambda name: shutil.copytree(EXAMPLES / name, workspace, dirs_exist_ok=True)


def run_with(cli, sound="", broken=""):
    app = Path("app.py")
    source = app.read_text()
    assert sound in source
    app.write_text(source.replace(sound, broken))
    ran = cli("compare", "eval.yaml", "--json")
    app.write_text(source)
    assert ran.code == 0, ran.err
    return ran.json


def test_a_rag_regression_is_traced_to_the_half_that_broke(cli, example):
    example("rag")
    baseline = run_with(cli)
    assert baseline["models"][0]["accuracy"] > 0.7
    gate = ("gate", "latest", "--baseline", baseline["run_id"])
    assert cli(*gate).code == 0
    for sound, broken, cause, recall in (
        ("reverse=True", "reverse=False", "retrieval", 0),
        ("{notes}", "", "generation", 1),
    ):
        assert run_with(cli, sound, broken)["models"][0]["metrics"]["recall"]["mean"] == recall
        assert cli(*gate).code == 1
        assert cli(*gate, "--metric", "recall").code == 1 - recall
        found = cli("failures", "latest", "--json").json
        assert found["counts"][cause] >= 0.8 * found["total"]


def test_a_ticket_regression_is_traced_to_its_field(cli, example):
    example("tickets")
    (before,) = run_with(cli)["models"]
    assert before["metrics"]["field.order"]["mean"] > 0.9
    assert sum(sum(row.values()) for row in before["confusion"].values()) == 24
    run_with(cli, "LONGEST_TICKET = 2000", "LONGEST_TICKET = 20")
    assert cli("gate", "latest", "--baseline", "previous", "--metric", "field.order").code == 1
    first = cli("failures", "latest", "--json").json["patterns"][0]
    assert "order" in first["summary"]
    assert first["count"] >= 20
