"""A lab that any release wrote opens whole, wherever it has been moved to."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from contlab.models.cache import ReplyCache
from tests.promises.labs import LABS, SAID, STALLED
from tests.support import lines

ALL = sorted(path.stem for path in LABS.glob("*.zip"))


@pytest.fixture(params=ALL)
def old_lab(request, monkeypatch):
    shutil.unpack_archive(LABS / f"{request.param}.zip")
    monkeypatch.setenv("CONTLAB_STORE", request.param.rpartition("-")[2])


def since(*versions):
    """For what only the labs of these versions hold."""
    names = [name for name in ALL if name.rpartition("-")[0] in versions]
    return pytest.mark.parametrize("old_lab", names, indirect=True)


MAY_CHANGE = ("/message", "/verdict", "/detail", "/picked", "/artifact")


def facts(value, place=""):
    """Each leaf by its place. Sentences and paths may change, so only their presence counts."""
    if isinstance(value, list):
        yield place, len(value)
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from facts(inner, f"{place}/{key}")
    elif place.endswith(MAY_CHANGE) or "/commands" in place:
        yield place, bool(value)
    elif place.endswith("/headline"):  # it may go on to give the last value too
        yield place, value.partition(", last ")[0]
    elif isinstance(value, str) and value.startswith("/"):
        yield place, "a path"
    else:
        yield place, pytest.approx(value) if isinstance(value, float) else value


def test_there_is_a_lab_for_each_store():
    assert {path.stem.rpartition("-")[2] for path in LABS.glob("*.zip")} == {"sqlite", "files"}


@pytest.mark.linux
def test_every_command_still_says_all_that_it_said(old_lab, cli):
    for line, then in json.loads(Path(SAID).read_text()).items():
        now = dict(facts(cli(*line.split(), "--json").json))
        expected = dict(facts(then))
        assert {place: now.get(place, "missing") for place in expected} == expected, line


def test_its_cache_still_holds_the_replies(old_lab, store):
    with closing(ReplyCache(store.home)) as cache:
        assert cache.clear() >= 16


@pytest.mark.linux
def test_work_goes_on_from_it(old_lab, cli):
    def oldest(*filters):
        return cli("runs", *filters, "--json").json[-1]["run_id"]

    rescored = cli("rescore", oldest("--tag", "baseline"), "--verifier", "contains", "--json").json
    assert [model["passed"] for model in rescored["models"]] == [8, 8]
    trained = [
        run for run in cli("runs", "--kind", "training", "--json").json if run["name"] == "curves"
    ]
    continued = cli("continue", trained[-1]["run_id"], "--budget", 1, "--yes", "--json").json
    assert [run["primary"]["metric"] for run in continued["runs"]] == ["val_loss"]
    assert Path("started.txt").read_text().splitlines()[-1].startswith(str(Path.cwd()))


@since("6c4a6f9", "0.2.0")
def test_a_killed_comparison_resumes_without_asking_again(old_lab, cli, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.origin)
    server.respond = lambda call: call.prompt.split()[-1]
    (killed,) = cli("runs", "--tag", "killed", "--json").json
    (model,) = cli("resume", killed["run_id"], "--json").json["models"]
    assert (killed["status"], model["model"], model["passed"]) == ("interrupted", STALLED, 20)
    assert len(server.calls) == 10


@pytest.mark.linux
@since("0.2.0")
def test_changes_to_the_code_go_on_from_it(old_lab, cli):
    Path("wider.diff").write_text(lines.diff("WIDTH = 0", "WIDTH = 9"))
    tried = cli(
        "try", "line/experiment.yaml", "-m", "wider", "--patch", "wider.diff", "--json"
    ).json
    assert (tried["verdict"], tried["value"]) == ("kept", pytest.approx(50 + 9 + 9, abs=4))
    ledger = cli("ledger", "line/experiment.yaml", "--json").json
    assert [each["message"] for each in ledger] == ["worse", "better", "wider"]
