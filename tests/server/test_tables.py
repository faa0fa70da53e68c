"""The runs table's data, and names and notes."""

import pytest

from contlab.lab import run_tables
from tests.support.logs import csv_log
from tests.support.sweeps import run_folder, seeded


def feed(api):
    return {run["name"]: run for run in api.get("/api/live").json()["changes"]["runs"]}


def tables(api, **asked):
    run_ids = [run["run_id"] for run in feed(api).values()]
    answer = api.post("/api/tables", json={"run_ids": [*run_ids, "deleted"], **asked})
    assert answer.status_code == 200, answer.text
    return answer.json()


def best(api):
    return api.post("/api/tables/best", json={"run_ids": feed(api)["sweep"]["members"]}).json()


def test_the_page_ranks_as_the_command_does_and_a_lucky_seed_is_not_best(api, cli):
    seeded({0.1: 0.5, 0.01: 0.4})
    run_folder("lr0.1-3", 0.3, lr=0.1, seed=3)
    expected = cli("table", "sweep", "--json").json
    (table,) = tables(api)
    assert table == expected | {"bare": []}
    assert table["rows"][0]["name"] == "lr0.1-3"
    leader = feed(api)["lr0.01-2"]["run_id"]
    assert best(api) == {"run_id": leader, "metric": "val_loss", "keep": "best", "seeds": 3}

    chosen = [feed(api)[name]["run_id"] for name in ("lr0.1-0", "lr0.1-1", "lr0.01-1")]
    (part,) = tables(api, only=chosen)
    assert [(group["n"], round(group["mean"], 3)) for group in part["groups"]] == [
        (1, 0.41),
        (2, 0.505),
    ]
    assert (part["rows"], part["leader"]["ahead"]) == ([], None)
    assert tables(api, only=[]) == []


def test_runs_of_different_metrics_are_ranked_apart(api, cli):
    cli("import", seeded({0.1: 0.5}))
    cli("import", csv_log("other/metrics.csv", val_accuracy=[0.1, 0.2, 0.3]))
    found = {table["metric"]: len(table["rows"]) for table in tables(api)}
    assert found == {"val_loss": 3, "val_accuracy": 1}
    (one,) = tables(api, metric="val_accuracy:max")
    assert [row["state"] for row in one["rows"]] == ["finished", *["no_metric"] * 3]


def test_a_tie_or_an_only_finisher_has_no_best(api, cli, store):
    cli("import", seeded({0.1: 0.5, 0.01: 0.5}, offsets=[0]))
    assert best(api) is None
    run_folder("lucky", 0.1, lr=1, seed=0)
    cli("import", "sweep")
    lucky = feed(api)["lucky"]["run_id"]
    assert best(api)["run_id"] == lucky
    store.update(lucky, status="failed")
    assert best(api) is None


def test_only_a_run_that_changed_is_read_again(api, cli, monkeypatch):
    cli("import", seeded({0.1: 0.5, 0.01: 0.4}))
    read, measure = [], run_tables.measure
    monkeypatch.setattr(
        run_tables, "measure", lambda *given: read.append(given[2].name) or measure(*given)
    )
    assert tables(api) == tables(api)
    assert best(api) and len(read) == 6
    run_folder("lr0.1-0", 0.2, epochs=9, lr=0.1, seed=0)
    cli("import", "sweep/lr0.1-0")
    assert tables(api)[0]["rows"][0]["value"] == pytest.approx(0.2)
    assert read[6:] == ["lr0.1-0"]


def test_a_name_and_a_note_outlive_an_import_and_change_no_group(driver, api, cli):
    for seed in range(2):
        run_folder(f"wide_seed{seed}", 0.5 + seed / 100)
        run_folder(f"deep_seed{seed}", 0.4 + seed / 100)
    cli("import", "sweep")
    run_id, before = feed(api)["deep_seed1"]["run_id"], tables(api)[0]["groups"]
    assert [group["n"] for group in before] == [2, 2]

    def label(**asked):
        return api.post(f"/api/runs/{run_id}/label", json=asked)

    assert label(name=" the\none ").json()["name"] == "the one"
    assert label(note="<b>Keep</b>\n이것").json()["name"] == "the one"
    cli("import", "sweep")
    assert feed(api)["the one"]["note"] == "<b>Keep</b>\n이것"
    assert tables(api)[0]["groups"] == before
    read = api.post("/api/lab/label", json={"run": run_id}).json()
    assert (read["name"], read["note"]) == ("the one", "<b>Keep</b>\n이것")
    assert "at most 200" in label(name="x" * 201).json()["detail"]
    label(name="again")
    label(name="", note="")
    assert feed(api)["deep_seed1"]["note"] == ""


def test_the_best_run_is_no_repeat_that_only_checked_it(api, cli, store):
    cli("import", seeded({0.1: 0.5, 0.01: 0.4}))
    luckiest = best(api)["run_id"]
    store.tag(luckiest, add=["seed-check"])
    found = best(api)
    assert found["run_id"] != luckiest and store.get(found["run_id"]).params["lr"] == 0.01
    assert found["seeds"] == 3
