import io
import os

import pytest

from tests.support.datasets import echoes
from tests.support.processes import contlab


def test_runs_are_listed_newest_first_and_filtered(cli, store):
    first = store.create("compare", models=["a"]).run_id
    second = store.create("train", status="failed", parent_id=first).run_id
    cli("tag", first, "base", "[bold]x")

    def listed(*flags):
        return [run["run_id"] for run in cli("runs", *flags, "--json").json]

    assert listed() == [second, first]
    assert listed("--kind", "train") == listed("--status", "failed") == [second]
    assert listed("--tag", "base") == listed("--model", "a") == [first]
    assert "#[bold]x" in cli("runs").out


@pytest.mark.parametrize(("answer", "left"), [("", 1), ("n\n", 1), ("y\n", 0)])
def test_rm_asks_first(cli, store, monkeypatch, answer, left):
    store.create("compare")
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    assert "[y/N]" in cli("rm", "latest").err
    assert len(store.runs()) == left


def test_doctor_says_what_is_ready_and_shows_no_key(cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-dummy-0123456789")
    ran = cli("doctor", "--json")
    checks = {check["name"]: check for check in ran.json["checks"]}
    assert (ran.code, checks["openai"]["ready"], checks["anthropic"]["ready"]) == (0, True, False)
    assert "ANTHROPIC_API_KEY" in checks["anthropic"]["detail"]
    assert "sk-dummy" not in ran.out + cli("doctor").out


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_is_harmless(server, flags):
    reading, writing = os.pipe()
    os.close(reading)
    process = contlab("compare", echoes(2), "-m", server.model(), *flags, stdout=writing)
    os.close(writing)
    assert (process.communicate()[1], process.returncode) == ("", 0)
