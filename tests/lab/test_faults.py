"""Whatever goes wrong, a run ends with the true accuracy or with its errors counted apart."""

import asyncio
import json
import random
import signal
import socket
from collections import Counter
from pathlib import Path

import pytest

from contlab.registry import Store
from tests.lab.test_compare import counts
from tests.support.datasets import echoes
from tests.support.processes import SIGKILL, contlab, wait_until
from tests.support.server import Say, refuse

pytestmark = pytest.mark.usefixtures("quick_retries")


def tenth(call):
    return call.prompt.endswith("0")


def hanging_after(answered):
    async def respond(call):
        if call.number > answered:
            await asyncio.Event().wait()
        return call.prompt

    return respond


def test_random_rate_limits_cost_nothing(driver, cli, server):
    chance = random.Random(0)
    server.respond = lambda call: refuse(429) if chance.random() < 0.1 else call.prompt
    ran = cli("compare", echoes(300), "-m", server.model(), "--json")
    assert (ran.code, counts(ran.json)) == (0, [(300, 300, 0)])


def test_passing_server_errors_cost_nothing(driver, cli, server):
    server.respond = lambda call: refuse(500) if call.number % 10 == 0 else call.prompt
    ran = cli("compare", echoes(100), "-m", server.model(), "--json")
    assert (ran.code, counts(ran.json)) == (0, [(100, 100, 0)])
    assert ran.json["calls"] == len(server.calls) > 100


def test_items_that_always_fail_are_errors_until_a_resume_mends_them(driver, cli, server):
    server.respond = lambda call: refuse(500) if tenth(call) else call.prompt
    ran = cli("compare", echoes(100), "-m", server.model(), "--json")
    assert (ran.code, counts(ran.json)) == (4, [(90, 90, 10)])
    assert "provider_errors" in [warning["code"] for warning in ran.json["warnings"]]
    server.respond = lambda call: call.prompt
    ran = cli("resume", "latest", "--json")
    assert (ran.code, counts(ran.json), ran.json["calls"]) == (0, [(100, 100, 0)], 10)


def test_replies_emptied_by_reasoning_get_room_to_answer(driver, cli, server):
    spent = Say(None, "length", message={"reasoning": "…"})
    server.respond = lambda c: spent if tenth(c) and c.body["max_tokens"] == 1024 else c.prompt
    report = cli("compare", echoes(100), "-m", server.model(), "--json").json
    assert (counts(report), report["calls"]) == ([(100, 100, 0)], 110)


def test_a_call_that_hangs_is_an_error_and_not_a_failure(cli, server):
    server.respond = hanging_after(0)
    ran = cli("compare", echoes(1), "-m", server.model(), "--timeout", "0.02", "--json")
    assert (ran.code, counts(ran.json), ran.json["status"]) == (4, [(0, 0, 1)], "failed")


@pytest.mark.parametrize("status", [401, 404])
def test_a_model_that_cannot_answer_is_stopped_and_the_other_goes_on(
    cli, server, monkeypatch, status
):
    # The first calls' head start ends with their refusals here, however late those come.
    monkeypatch.setattr("contlab.models.health._HEAD_START_SECONDS", 600)
    server.respond = lambda call: refuse(status, "Nope") if call.model == "bad" else call.prompt
    ran = cli("compare", echoes(100), "-m", server.model("bad"), "-m", server.model(), "--json")
    assert (ran.code, counts(ran.json)) == (4, [(0, 0, 100), (100, 100, 0)])
    assert sum(call.model == "bad" for call in server.calls) <= 10
    assert ran.json["winner"] is None
    assert str(ran.json["warnings"]).count("Nope") == 1


def test_a_dead_server_gets_one_clear_message(cli):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening.getsockname()[1]}/v1"
        ran = cli("compare", echoes(100), "-m", f"m@{url}", "--json")
    assert (ran.code, counts(ran.json)) == (4, [(0, 0, 100)])
    assert "Is the server running?" in str(ran.json["warnings"])


@pytest.mark.linux
@pytest.mark.parametrize(("stop", "code"), [(SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_repeats_only_the_calls_in_flight(driver, cli, server, stop, code):
    server.respond = hanging_after(50)
    process = contlab("compare", echoes(100), "-m", server.model(), "--concurrency=8", "--json")
    try:
        wait_until(lambda: len(server.calls) == 58)
        assert "still running" in cli("resume", "latest").err
    finally:
        process.send_signal(stop)
        printed, _ = process.communicate()
    assert process.returncode == code
    assert stop == SIGKILL or counts(json.loads(printed)) == [(50, 50, 0)]
    assert cli("runs", "--json").json[0]["status"] == "interrupted"
    server.respond = lambda call: call.prompt
    report = cli("resume", "latest", "--json").json
    assert (counts(report), report["calls"], report["status"]) == ([(100, 100, 0)], 50, "done")
    assert Counter(Counter(call.prompt for call in server.calls).values()) == {1: 92, 2: 8}


@pytest.mark.linux
def test_a_full_disk_stops_the_calls_and_leaves_the_run_resumable(driver, cli, server):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    server.respond = lambda call: Say(call.prompt, message={"reasoning": "x" * 20_000})
    arguments = ("compare", echoes(100), "-m", server.model(), "--concurrency=4", "--json")
    process = contlab(*arguments, preexec_fn=small_disk)
    report = json.loads(process.communicate()[0])
    assert (process.returncode, report["warnings"][0]["code"]) == (4, "store_error")
    assert 0 < report["models"][0]["n"] <= len(server.calls) < 50
    assert counts(cli("resume", "latest", "--json").json) == [(100, 100, 0)]
    assert len(server.calls) <= 104


def test_a_reply_is_not_paid_for_twice_when_scoring_is_what_died(cli, server, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr("contlab.evaluation.scoring._outcome", lambda *_: 1 / 0)
        assert counts(cli("compare", echoes(3), "-m", server.model(), "--json").json) == [(0, 0, 3)]
    report = cli("resume", "latest", "--json").json
    assert (counts(report), report["calls"]) == ([(3, 3, 0)], 0)


class TestResumeRefuses:
    @pytest.fixture(autouse=True)
    def unfinished(self, cli, server, monkeypatch):
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        server.respond = lambda call: refuse(400)
        cli("compare", echoes(2), "-m", "openai/x")
        yield
        assert len(server.calls) == 2

    def test_a_changed_dataset(self, cli):
        echoes(3)
        ran = cli("resume", "latest")
        assert ran.code == 2 and "data.jsonl has changed" in ran.err

    def test_a_changed_endpoint(self, cli, server, monkeypatch):
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.origin}/other")
        ran = cli("resume", "latest")
        assert ran.code == 2 and "openai/x has changed" in ran.err

    def test_changed_parameters(self, cli, store: Store):
        run = store.find("latest")
        edited = run.model_copy(update={"params": run.params | {"samples": 2}})
        store._modify(run.run_id, lambda _: edited)
        ran = cli("resume", "latest")
        assert ran.code == 2 and "parameters of run" in ran.err


def test_a_run_resumes_without_its_dataset_file(cli, server):
    server.respond = lambda call: refuse(400) if call.number == 1 else call.prompt
    cli("compare", echoes(2), "-m", server.model())
    Path("data.jsonl").unlink()
    assert counts(cli("resume", "latest", "--json").json) == [(2, 2, 0)]
