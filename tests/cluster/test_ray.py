"""On a real cluster of two nodes. Drivers are processes of their own, as a user's are."""

import asyncio
import json
import os
import signal
from collections import Counter
from pathlib import Path

import pytest
from huggingface_hub import constants

from tests.support.cluster import TwoNodes
from tests.support.datasets import echoes
from tests.support.logs import experiment
from tests.support.processes import contlab, is_running, wait_until
from tests.support.soak import timeless
from tests.support.tiny_llama import TinyLlama

pytestmark = pytest.mark.integration
ON_RAY = ("--executor", "ray", "--json")


@pytest.fixture(scope="module")
def cluster():
    with TwoNodes() as started:
        yield started


@pytest.fixture
def driver_of(cluster):
    return lambda *words: contlab(*words, env=os.environ | cluster.environment)


@pytest.fixture
def drive(driver_of):
    def run(*words, code=0):
        process = driver_of(*words)
        out, err = process.communicate(timeout=300)
        assert process.returncode == code, out + err
        return json.loads(out) if out else err

    return run


def rows(cli):
    return timeless(cli("export", "latest", "--format", "jsonl").out)


def actors(cluster, name):
    """Our own cluster's, known by the home that it was given."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_named = (process / "cmdline").read_bytes().startswith(f"ray::{name}".encode())
            if is_named and (process / "cwd").resolve().is_relative_to(cluster.place):
                found.append(int(process.name))
        except OSError:
            continue
    return found


def test_the_same_results_as_the_local_executor(cli, cluster, drive, server, monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    TinyLlama().save(tmp_path / "tiny", shards=2)
    code = {"type": "python_unittest", "test_source": TESTS}
    items = [{"input": f"def f(): return {n % 3}", "verifier": code} for n in range(6)]
    items += [{"input": f"{n}", "target": f"{n % 7}"} for n in range(30)]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, items)))
    talks = Path(__file__).parents[2] / "examples/datasets/conversations.jsonl"
    for words in (["a.jsonl", "-m", "local/./tiny", "--max-tokens", 6], [talks]):
        words = ["compare", *words, "-m", server.model(), "--allow-code", "--no-cache"]
        assert cli(*words).code == 0
        here = rows(cli)
        drive(*words, *ON_RAY)
        assert rows(cli) == here and '"passed":true' in here.replace(" ", "")
    assert list(cluster.place.glob("[hs]e*/assets/contlab/*/*/model.bin"))


TESTS = """\
import unittest

class T(unittest.TestCase):
    def test(self):
        self.assertEqual(f(), 1)
"""


def test_a_killed_worker_and_a_killed_driver_lose_nothing(
    cli, cluster, driver_of, drive, server, monkeypatch
):
    allowed = 20

    async def respond(call):
        while call.number > allowed:
            await asyncio.sleep(0.01)
        return call.prompt

    server.respond = respond
    monkeypatch.setenv("CONTLAB_LIMITS", f"{server.origin.removeprefix('http://')}=3")
    driver = driver_of("compare", echoes(200), "-m", server.model(), *ON_RAY)
    wait_until(lambda: len(server.calls) == 23 and len(actors(cluster, "Worker")) == 2)
    for worker in actors(cluster, "Worker"):
        os.kill(worker, signal.SIGKILL)
    allowed = 120
    wait_until(lambda: len(server.calls) == 123)
    driver.kill()
    assert "worker was lost" in driver.communicate()[1]
    wait_until(lambda: not actors(cluster, "Worker"))
    # Checked now, since a resume would mend the errors of cells that no other worker took over.
    [model] = cli("show", "latest", "--json").json["models"]
    assert model["errors"] == 0 < model["n"]

    allowed = 1000
    [model] = drive("resume", "latest", "--json")["models"]
    assert (model["n"], model["passed"], model["errors"]) == (200, 200, 0)
    assert Counter(Counter(call.prompt for call in server.calls).values()) == {1: 197, 2: 3}
    assert server.most_in_flight == 3


def test_two_follow_ups_side_by_side(cluster, drive, store, tmp_path):
    # Each follow-up waits until it has seen the other alive.
    meeting = tmp_path / ".meeting"
    meeting.mkdir()
    fault = (
        "import os; open('made.txt', 'w')\n"
        "print('on', os.environ['NODE'], sorted(os.listdir()), flush=True)\n"
        f"open({str(meeting)!r} + '/' + str(os.getpid()), 'w')\n"
        f"while len(os.listdir({str(meeting)!r})) == 2: time.sleep(0.05)"
    )
    Path(".env").write_text("OPENAI_API_KEY=stays-at-home\n")
    first = drive("run", experiment(fault, timeout=120), *ON_RAY)
    made = drive("continue", "latest", "--budget", 2, "--yes", "--json")
    assert [(run["status"], run["parent_id"]) for run in made["runs"]] == [
        ("done", first["run_id"])
    ] * 2
    assert made["best"]["primary"]["last_value"] < first["primary"]["last_value"]
    outputs = sorted(
        store.artifact(run["run_id"], "output.txt").read_text() for run in made["runs"]
    )
    files = "['experiment.yaml', 'made.txt', 'started.txt', 'train.py']"
    assert outputs == [f"on head {files}\n", f"on second {files}\n"]
    assert not Path("made.txt").exists()


def test_resources_are_given_or_refused_at_once(cli, drive, store):
    shown = "import os; print(os.environ['NODE'], os.environ['CUDA_VISIBLE_DEVICES'])"
    run = drive("run", experiment(shown, resources={"gpus": 1}), *ON_RAY)
    assert store.artifact(run["run_id"], "output.txt").read_text() == "second 0\n"
    refusal = drive("run", experiment(resources={"cpus": 2}), *ON_RAY, code=2)
    assert "No node of the cluster has 2 CPUs" in refusal and len(store.runs()) == 1


def test_a_lost_node_is_not_held_against_the_experiment(cluster, driver_of, tmp_path):
    pid = tmp_path / ".pid"
    fault = f"import os; open({str(pid)!r}, 'w').write(str(os.getpid())); time.sleep(600)"
    driver = driver_of("run", experiment(fault), *ON_RAY)
    wait_until(lambda: pid.exists() and pid.read_text())
    os.kill(*actors(cluster, "Trainer"), signal.SIGKILL)
    run = json.loads(driver.communicate(timeout=120)[0])
    assert run["status"] == "interrupted"
    wait_until(lambda: not is_running(int(pid.read_text())))
