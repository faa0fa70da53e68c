"""What a large run keeps for its first view is what would be computed, and is never stale."""

import numpy as np
import pytest

from contlab.analyze import annotations, cases, outcomes
from contlab.analyze.failures import failures
from contlab.analyze.finishing import finished
from contlab.analyze.report import report
from contlab.evaluation.running import Ending
from tests.support.stored_runs import stored_run


@pytest.fixture
def run(store):
    return stored_run(store, {"m": "PFfE" * 40})


def test_the_first_page_is_kept_until_a_kind_is_overruled(store, run, monkeypatch):
    pages = [failures(run, limit=limit) for limit in (3, 100, 101, None)]
    monkeypatch.setattr(outcomes, "_FEWEST_RESULTS_KEPT", 1)
    finished(Ending(run))
    with monkeypatch.context() as patched:
        patched.setattr(cases.Cases, "at", None)
        assert [failures(run, limit=limit) for limit in (3, 100)] == pages[:2]
    assert [failures(run, limit=limit) for limit in (101, None)] == pages[2:]
    asked = annotations.AnnotateOptions(run=run.run.run_id, item_id="q1", kind="bad_target")
    annotations.annotate(store, asked)
    assert failures(run, limit=1).failures[0].kind == "bad_target"


def test_an_index_of_an_earlier_version_is_made_anew(store, run, monkeypatch):
    expected = failures(run), report(run)
    monkeypatch.setattr(outcomes, "_FEWEST_RESULTS_KEPT", 1)
    with monkeypatch.context() as earlier:
        earlier.setattr(outcomes, "_VERSION", outcomes._VERSION - 1)
        earlier.setattr(outcomes, "kind_of_error", lambda *_: "as_it_was")
        assert "as_it_was" in failures(run).counts
    assert (failures(run), report(run)) == expected
    with np.load(store.artifact(run.run.run_id, "index.npz")) as kept:
        assert kept["state"][0] == outcomes._VERSION
