"""The first view of a run waits neither for the list of all runs, nor for its index."""

import threading

from starlette.testclient import TestClient

from contlab.analyze import finishing, outcomes
from contlab.server import run_feed
from tests.support.stored_runs import stored_run


def test_in_a_large_lab_the_open_run_comes_ahead_of_the_list(api, store, monkeypatch):
    training, sweep = (store.create(kind).run_id for kind in ("training", "sweep"))

    def sent(first):
        changes = api.get(f"/api/live?first={first}").json()["changes"]
        return bool(changes["revision"]), sorted(run["run_id"] for run in changes["runs"])

    whole = True, sorted([training, sweep])
    assert sent(training) == whole
    monkeypatch.setattr(run_feed, "_MANY_RUNS", 1)
    assert [sent(each) for each in (training, sweep, "runs")] == [(False, [training]), whole, whole]


def test_a_run_without_its_index_gets_one_as_the_server_starts(app, store, monkeypatch):
    monkeypatch.setattr(outcomes, "_FEWEST_RESULTS_KEPT", 1)
    run, done, prepare = stored_run(store, {"m": "PF"}).run, threading.Event(), finishing._prepare
    monkeypatch.setattr(finishing, "_prepare", lambda each: (prepare(each), done.set()))
    with TestClient(app):
        assert done.wait(60)
    assert store.artifacts(run.run_id) == ["index.npz"]
