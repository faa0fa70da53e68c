"""The routes behind the Jobs, Research and home pages."""

import io
from pathlib import Path

import pytest

from contlab.execution import output
from contlab.lab import jobs
from contlab.registry import RunFilter
from contlab.training.stored import job_of
from tests.support import nights
from tests.support.logs import experiment, held
from tests.support.processes import wait_until


def launch(api, ended, **asked):
    body = {"experiment": "experiment.yaml"} | asked
    (run_id,) = ended(api.post("/api/experiments/launch", json=body))["run_ids"]
    return run_id


def status(api, run_id):
    return api.get(f"/api/runs/{run_id}/record").json()["status"]


def test_experiments_are_found_with_their_bounds_and_an_upload_is_never_one(api):
    text = Path(experiment()).read_text()
    for name, content in {
        "b/small.yml": text,
        "b/experiment.yaml": "command: python train.py",
        "compose.yaml": "command: up\nimage: x",
        "uploads/x/experiment.yaml": text,
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    good, broken, other = api.get("/api/experiments").json()
    assert [good["path"], other["path"]] == ["experiment.yaml", "b/small.yml"]
    assert [(p["name"], p["min"], p["max"]) for p in good["params"]] == [
        ("epochs", 1, 60),
        ("lr", 1e-5, 0.1),
        ("seed", None, None),
    ]
    assert "line 1" in broken["problem"]

    for asked, said in (
        ({"experiment": "uploads/x/experiment.yaml"}, "An uploaded experiment"),
        ({"experiment": "b/../uploads/x"}, "An uploaded experiment"),
        ({"experiment": "../experiment.yaml"}, "not inside the workspace"),
        ({"experiment": ".", "command": ["true"]}, "command: Extra inputs"),
        ({"experiment": ".", "params": {"lr": "5"}}, "above its max"),
    ):
        assert said in api.post("/api/experiments/launch", json=asked).json()["detail"]
    assert api.get("/api/runs").json() == []


def test_output_is_read_from_where_the_reader_stopped(api, ended, store, monkeypatch):
    experiment(held("print('first', flush=True)"))
    run_id = launch(api, ended, params={"lr": "0.02"})
    file = job_of(store, run_id).output
    wait_until(lambda: file.exists() and file.read_text())
    cursor = ""

    def read(added=b""):
        nonlocal cursor
        with file.open("ab") as opened:
            opened.write(added)
        piece = api.get(f"/api/training/{run_id}/output", params={"cursor": cursor}).json()
        cursor = piece["cursor"]
        return piece["text"], piece["follows"], piece["cut"]

    assert read() == ("first\n", False, False)
    assert read() == ("", True, False)
    assert read("é한".encode()[:-1]) == ("é", True, False)
    assert read("한\n".encode()[-2:]) == ("한\n", True, False)
    monkeypatch.setattr(jobs, "PIECE_BYTES", 12)
    assert read(b"far behind\nthe end\n") == ("the end\n", False, True)
    monkeypatch.setattr(output, "MAX_BYTES", 24)
    output._drop_middle(file)
    assert read()[1:] == (False, True)

    Path("hold").unlink()
    wait_until(lambda: not api.get(f"/api/training/{run_id}/output").json()["growing"])
    assert api.get(f"/api/training/{run_id}/output.txt").text == file.read_text()
    (again,) = ended(api.post(f"/api/training/{run_id}/again"))["run_ids"]
    wait_until(lambda: status(api, again) == "done")
    assert store.get(again).params["lr"] == 0.02


def test_a_decision_is_made_once_and_only_the_current_night_resumes(
    api, cli, server, store, monkeypatch
):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    server.respond = lambda _: nights.MOMENTUM
    flags = ["--budget", 12, "--runtime", server.model(), "--allow-unconfined-code", "--json"]
    night = cli("research", nights.experiment(), *flags).json
    (waiting,) = api.get("/api/ideas/waiting").json()
    assert "+MOMENTUM = 0.6" in waiting["idea"]["diff"]
    assert api.get("/api/decisions").json()["unfinished"] == [
        {"run_id": night["run_id"], "why": "interrupted"}
    ]

    address = f"/api/research/{night['run_id']}"
    assert api.post(f"{address}/ideas/2", json={"approve": True}).status_code == 404
    assert api.post(f"{address}/ideas/1", json={"approve": False, "note": "no"}).status_code == 200
    assert api.post(f"{address}/ideas/1", json={"approve": True}).status_code == 409
    assert [(i["state"], i["note"]) for i in api.get(address).json()["ideas"]] == [
        ("rejected", "no")
    ]

    cli("research", "experiment.yaml", *flags, "--restart")
    trials = len(store.runs(RunFilter(kinds=["training"])))
    for path in (f"{address}/resume", f"/api/lines/{night['line_id']}/confirm"):
        refused = api.post(path, json={"budget": "12"})
        assert (refused.status_code, "was restarted" in refused.text) == (409, True)
    assert "was restarted" in cli("resume", night["run_id"]).err
    (trial, *_) = store.runs(RunFilter(kinds=["training"]))
    assert "changed copy" in api.post(f"/api/training/{trial.run_id}/again").text
    assert len(store.runs(RunFilter(kinds=["training"]))) == trials
    assert [each["why"] for each in api.get("/api/decisions").json()["unfinished"]] == [
        "interrupted"
    ]


@pytest.mark.parametrize(
    ("kind", "fields", "why"),
    [
        ("compare", {"summary": {"models": [{"errors": 2, "not_asked": 2}]}}, "capped"),
        ("compare", {"summary": {"models": [{"errors": 2}]}}, "errors"),
        ("compare", {"summary": {"models": [{"errors": 2}], "imported_from": "a"}}, None),
        ("compare", {"summary": {"models": [{"errors": 0}]}}, None),
        ("compare", {"status": "cancelled"}, None),
        ("evolve", {"status": "running"}, "interrupted"),
        ("vote", {"status": "interrupted"}, "ballot"),
        ("vote", {"status": "interrupted", "params": {"judge": "a/b"}}, "interrupted"),
    ],
)
def test_what_can_be_resumed_is_named_with_its_reason(api, store, kind, fields, why):
    store.create(kind, **fields)
    found = api.get("/api/decisions").json()["unfinished"]
    assert [each["why"] for each in found] == [why] * bool(why)


def test_only_a_current_review_offers_its_follow_ups(api, cli, ended):
    def offered():
        return api.get("/api/decisions").json()["follow_ups"]

    experiment(held())
    Path("train.py").write_text(Path("train.py").read_text().replace("epoch == 3", "epoch == 29"))
    run_id = launch(api, ended)
    wait_until(lambda: any(Path("held").iterdir()))
    wait_until(lambda: cli("review", run_id, "--json").code == 0 and offered())
    Path("hold").unlink()
    wait_until(lambda: status(api, run_id) == "done")
    assert offered() == []

    cli("review", run_id)
    review = cli("review", run_id, "--json").json
    (first,) = offered()
    assert first["checkpoint_id"] == review["checkpoint_id"]
    api.post(f"/api/checkpoints/{review['checkpoint_id']}/actions/{first['action']['id']}/dismiss")
    assert first["action"] not in [each["action"] for each in offered()]
