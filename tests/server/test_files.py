import json
import os

import pytest

ROWS = "question,answer\nWhat is 1 + 1?,2\n"
LOG = json.dumps({"log_history": [{"step": n, "loss": 1 / n} for n in range(1, 9)]})


@pytest.fixture
def outside(workspace, tmp_path_factory):
    path = tmp_path_factory.mktemp("outside") / "private.csv"
    path.write_text(ROWS)
    (workspace / "link.csv").symlink_to(path)
    (workspace / ".hidden.csv").write_text(ROWS)
    return path


def upload(api, name, text):
    return api.post("/api/uploads", params={"name": name}, content=text)


def test_no_route_reads_outside_the_workspace(api, outside):
    beside = f"../{outside.parent.name}/private.csv"
    for path in (str(outside), beside, "link.csv", ".hidden.csv", "~/a.csv", "a\0.csv", "a" * 999):
        asked = {"dataset": path, "models": ["local/x"]}
        for answer in (
            api.get("/api/compare/preview", params={"dataset": path}),
            api.post("/api/compare/estimate", json=asked),
            api.post("/api/compare", json=asked),
            api.post("/api/files/open", json={"path": path}),
        ):
            assert answer.status_code == 400
            assert any(word in answer.text for word in ("not inside the workspace", "is hidden"))


def test_a_model_or_a_verifier_is_no_way_out_either(api, workspace, outside):
    (workspace / "a.csv").write_text(ROWS)
    for more, said in (
        ({"verifier": str(outside)}, "not inside the workspace"),
        ({"models": [f"local/{outside.parent}"]}, "not inside the workspace"),
        ({"models": [f"LOCAL/../{outside.parent.name}"]}, "not inside the workspace"),
    ):
        asked = {"dataset": "a.csv", "models": ["local/x"], **more}
        assert said in api.post("/api/compare/estimate", json=asked).text


@pytest.mark.parametrize(
    "name", ["../a.csv", "/tmp/a.csv", "a\\b.csv", ".env", "", "a\nb", "é" * 120]
)
def test_an_upload_takes_only_a_plain_name(api, workspace, name):
    assert upload(api, name, ROWS).status_code == 400
    assert not (workspace / "uploads").exists()


def test_an_upload_replaces_nothing(api, workspace):
    paths = [upload(api, "a.csv", text).json()["path"] for text in (ROWS, ROWS + "x,y\n", ROWS)]
    assert paths == ["uploads/a/a.csv", "uploads/a-2/a.csv", "uploads/a/a.csv"]
    assert (workspace / paths[0]).read_text() == ROWS
    assert paths[1] in api.get("/api/compare/choices").json()["datasets"]


def test_a_dropped_file_is_taken_for_what_it_is(api, store):
    def drop(name, text):
        return api.post("/api/files/open", json=upload(api, name, text).json()).json()

    assert drop("a.csv", ROWS)["dataset"] == "uploads/a/a.csv"
    assert drop("b.csv", "text,label\nGood,yes\n")["dataset"] == "uploads/b/b.csv"
    assert store.get(drop("trainer_state.json", LOG)["run_id"]).kind == "training"
    assert "As a log" in drop("c.txt", "Dear diary")["detail"]


def test_a_link_met_in_a_folder_of_logs_is_not_followed_out(api, cli, workspace, outside, store):
    (outside.parent / "log.json").write_text(LOG)
    (workspace / "linked").mkdir()
    (workspace / "linked/trainer_state.json").symlink_to(outside.parent / "log.json")
    (workspace / "linked/more").symlink_to(outside.parent)
    assert api.post("/api/files/open", json={"path": "linked"}).status_code == 400
    assert store.runs() == []
    assert cli("import", "linked").code == 0  # the user's own shell may


@pytest.mark.parametrize(
    ("log", "text", "beside", "private"),
    [
        ("trainer_state.json", LOG, "hparams.yaml", "lr: 0.123"),
        ("metrics/loss", "1700000000000 1.0 0\n1700000000001 0.5 1\n", "params/lr", "0.123"),
        (
            "a.log.json",
            '{"mode": "train", "epoch": 1, "iter": 1, "loss": 1.0}\n',
            "config.py",
            "optimizer = dict(type='SGD', lr=0.123)",
        ),
    ],
)
@pytest.mark.parametrize("leads_out", [True, False])
def test_settings_beside_a_log_are_read_through_a_link_only_inside_the_workspace(
    api, workspace, outside, store, log, text, beside, private, leads_out
):
    target = (outside.parent if leads_out else workspace) / "private"
    target.write_text(private)
    for name in (log, beside):
        (workspace / "run" / name).parent.mkdir(parents=True, exist_ok=True)
    (workspace / "run" / log).write_text(text)
    (workspace / "run" / beside).symlink_to(target)
    run = store.get(api.post("/api/files/open", json={"path": "run"}).json()["run_id"])
    assert (0.123 in run.params.values()) is not leads_out


def test_a_linked_file_of_a_model_is_no_way_out(api, workspace, outside):
    (workspace / "a.csv").write_text(ROWS)
    (workspace / "model").mkdir()
    (workspace / "model/config.json").symlink_to(outside)
    asked = {"dataset": "a.csv", "models": ["local/model"]}
    assert "not inside the workspace" in api.post("/api/compare/estimate", json=asked).text


@pytest.mark.linux
def test_only_files_that_the_page_can_open_are_offered(api, workspace, outside):
    for name in ("a.csv", os.fsdecode(b"caf\xe9.csv")):
        (workspace / name).write_text(ROWS)
    offered = api.get("/api/compare/choices").json()["datasets"]
    assert [name for name in offered if not name.startswith("builtin:")] == ["a.csv"]
