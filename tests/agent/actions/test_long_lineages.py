"""What a follow-up reads and stores does not grow with its lineage, or with the lab."""

import random

from contlab.agent.actions import priors
from contlab.agent.review import records, stored
from contlab.agent.review.subjects import RunTree
from contlab.registry import Run
from tests.agent.actions.test_searching import continued, experiment, sweep

LAUNCHED = {"versions": {}, "commit": None, "scripts": {}}


def test_a_tree_catches_up_by_reading_only_what_is_new_or_was_active(store, monkeypatch):
    draw, runs = random.Random(0), [store.create("training", provenance=LAUNCHED)]
    tree = RunTree.around(store, runs[0])
    read, parse = [], Run.model_validate_json
    monkeypatch.setattr(Run, "model_validate_json", lambda body: read.append(1) or parse(body))
    for _ in range(30):
        parent_id = draw.choice([None, *(run.run_id for run in runs * 3)])
        with store.start("training", parent_id=parent_id, provenance=LAUNCHED) as run:
            tree.refresh(store)
            runs.append(store.update(run.run_id, status="done"))
        store.create("compare", parent_id=run.run_id, provenance={"versions": {}, "commit": None})
        read.clear()
        tree.refresh(store)
        assert len(read) <= 4
        assert tree.lineage(runs[0]) == RunTree.around(store, runs[0]).lineage(runs[0])
    assert len(tree.lineage(runs[0])) > 20


def test_of_many_other_runs_the_best_and_the_newest_are_read(cli, store, monkeypatch):
    monkeypatch.setattr(priors, "_MOST_READ", 2)
    monkeypatch.setattr(records, "_NEWEST_KEPT", 1)
    sweep(cli)
    newest = store.find("latest", ["training"])
    cli("run", experiment())
    made = continued(cli, "--budget", 3, "--no-prune")
    learned = {store.get(run_id).params["x"] for run_id in made["learned_from"]}
    assert learned == {0.68, newest.params["x"]} and len(learned) == 2
    known = stored.latest_checkpoint(store).lineage
    assert known == [made["start"]["run_id"], made["runs"][1]["run_id"]]
