"""A lab that is read-only, full, damaged or further up than the current folder."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest

from contlab import saved_settings, settings
from contlab.errors import StoreError
from contlab.registry import SeriesTable, Table, open_store
from contlab.registry import sqlite as sqlite_driver
from tests.promises.labs import LABS

LOG = "epoch,loss,val_loss\n0,3,4\n1,2,3\n2,1,2\n"
NOBODY = 65534


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def add_run(store, kilobytes):
    run_id = store.create("k").run_id
    Table(store, run_id, "t", str).put_all((str(n), "x" * 1000) for n in range(kilobytes))
    return run_id


def test_a_subfolder_finds_the_lab_and_its_settings_but_keeps_its_own_paths(
    cli, workspace, monkeypatch
):
    (workspace / ".env").write_text(
        "CONTLAB_STORE=files\nCONTLAB_CORPUS=notes\nCONTLAB_PRESETS=ours\nA=1\nB=1\n"
    )
    (workspace / "notes").mkdir()
    cli("runs")
    below = workspace / "a" / "b"
    below.mkdir(parents=True)
    monkeypatch.chdir(below)
    Path(".env").write_text("B=2\n")
    Path("log.csv").write_text(LOG)
    run_id = cli("import", "log.csv", "--json").json["run_id"]
    assert (workspace / ".contlab" / "runs" / run_id / "run.json").exists()
    assert not Path(".contlab").exists() and settings.workspace() == below
    assert [settings.get(name) for name in "AB"] == ["1", "2"]
    assert settings.get("CONTLAB_CORPUS") == str(workspace / "notes")
    assert settings.get("CONTLAB_PRESETS") == str(workspace / "ours")


def test_the_nearest_lab_wins_and_the_setting_outranks_it(workspace, monkeypatch):
    for folder in (".contlab", "a/.contlab", "a/b"):
        (workspace / folder).mkdir(parents=True)
    monkeypatch.chdir("a/b")
    assert settings.home() == workspace / "a/.contlab"
    monkeypatch.setenv("CONTLAB_HOME", "lab")
    assert settings.home() == workspace / "a/b/lab"


@pytest.mark.linux
def test_a_lab_in_a_folder_that_everyone_shares_is_not_adopted(workspace, monkeypatch):
    for folder in ("tmp/.contlab", "tmp/mine"):
        (workspace / folder).mkdir(parents=True)
    (workspace / "tmp").chmod(0o1777)
    monkeypatch.chdir("tmp/mine")
    assert settings.home() == workspace / "tmp/mine/.contlab"


def test_a_key_removed_in_a_subfolder_stays_in_the_project(workspace, monkeypatch):
    for folder in (".contlab", "a"):
        (workspace / folder).mkdir()
    (workspace / ".env").write_text("OPENAI_API_KEY=the-projects-key\n")
    monkeypatch.chdir("a")
    saved_settings.save({"OPENAI_API_KEY": None})
    assert settings.get("OPENAI_API_KEY") is None
    assert "the-projects-key" in (workspace / ".env").read_text()


@pytest.mark.parametrize("released", [False, True])
def test_deleting_gives_the_space_back_while_the_lab_is_open_elsewhere(driver, released):
    if released:
        shutil.unpack_archive(LABS / f"0.1.0-{driver}.zip")
    with open_store() as store, open_store() as other:
        kept = add_run(store, 10)
        runs, before = other.runs(), size(store.home)
        store.delete(add_run(store, 3000))
        assert size(store.home) < before + 100_000
        assert other.runs() == runs and other.count_rows(kept, "t") == 10


@pytest.fixture
def no_room_to_delete(monkeypatch):
    """The lab's own database has no room for the log of a deletion; one elsewhere has."""
    delete = sqlite_driver._delete

    def fail_in_the_lab(db, run_id):
        if ".contlab" in db.execute("PRAGMA database_list").fetchone()[2]:
            with closing(sqlite3.connect(":memory:")) as tiny:
                tiny.executescript("PRAGMA max_page_count = 1; CREATE TABLE t (a)")
        delete(db, run_id)

    monkeypatch.setattr(sqlite_driver, "_delete", fail_in_the_lab)


def test_without_room_a_run_is_deleted_from_a_copy(no_room_to_delete, store):
    kept, large = add_run(store, 10), add_run(store, 3000)
    store.delete(large)
    assert size(store.home) < 200_000
    assert [run.run_id for run in store.runs()] == [kept] and store.count_rows(kept, "t") == 10
    assert store.tag(kept, ["writable"]).tags == ["writable"]


def test_a_database_that_is_open_elsewhere_is_never_replaced(no_room_to_delete, store):
    run_id = add_run(store, 10)
    with open_store() as other:
        with pytest.raises(StoreError, match="another contlab has the lab open"):
            store.delete(run_id)
        assert other.count_rows(run_id, "t") == store.count_rows(run_id, "t") == 10


@pytest.mark.integration
@pytest.mark.parametrize("filled_by", ["the lab", "another file"])
@pytest.mark.parametrize("released", [False, True])
def test_a_really_full_disk_can_be_listed_and_freed(driver, released, filled_by, workspace):
    mount = 'mount -t tmpfs -o size=8m tmpfs "$PWD" && cd "$PWD" && exec "$@"'
    call = f"from {__name__} import fill_and_free as f; f({released}, {filled_by!r})"
    root = str(Path(__file__).parents[2])
    paths = os.pathsep.join([root, os.environ.get("PYTHONPATH", root)])
    command = ["unshare", "-rm", "sh", "-c", mount, "sh", sys.executable, "-c", call]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": paths, "PWD": workspace})


def fill_and_free(released, filled_by):
    if released:
        shutil.unpack_archive(LABS / f"0.1.0-{os.environ['CONTLAB_STORE']}.zip")
    with open_store() as store:
        kept = add_run(store, 10)
        with suppress(StoreError):
            add_run(store, 20_000 if filled_by == "the lab" else 2000)
    with pytest.raises(OSError, match="No space"):
        Path("filler").write_bytes(bytes(10**7))
    with open_store() as store:
        large, *others = store.runs()
        store.delete(large.run_id)
    assert shutil.disk_usage(".").free > 1_900_000
    with open_store() as store:
        assert store.runs() == others and store.count_rows(kept, "t") == 10
        add_run(store, 10)


@pytest.fixture
def open_folder(monkeypatch):
    """Unlike `tmp_path`, one that another user can enter."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        monkeypatch.chdir(folder)
        yield Path(folder)


@pytest.fixture
def read_only(open_folder):
    """Makes the lab read-only. Permissions do not bind root, so root becomes another user."""
    is_root = os.getuid() == 0

    def begin():
        subprocess.run(["chmod", "-R", "a-w,a+rX", ".contlab"], check=True)
        if is_root:
            os.setresuid(NOBODY, NOBODY, 0)

    yield begin
    if is_root:
        os.setresuid(0, 0, 0)
    subprocess.run(["chmod", "-R", "u+w", open_folder], check=True)


@pytest.mark.linux
@pytest.mark.parametrize("state", ["closed", "open", "copied while open"])
def test_a_read_only_lab_is_listed_and_shown(driver, state, read_only, cli):
    Path("log.csv").write_text(LOG)
    with open_store() as writer:
        run_id = cli("import", "log.csv", "--json").json["run_id"]
        shown = cli("show", run_id, "--json").json
        cli("runs"), cli("tag", run_id, "a"), cli("rm", "none")  # imports what they need
        if state == "copied while open":
            shutil.copytree(".contlab", "copy", ignore=shutil.ignore_patterns("*-shm", "leases"))
        if state != "open":
            writer.close()
        if state == "copied while open":
            shutil.rmtree(".contlab")
            Path("copy").rename(".contlab")
        read_only()
        assert [run["tags"] for run in cli("runs", "--json").json] == [["a"]]
        assert cli("show", run_id, "--json").json["primary"] == shown["primary"]
        for write in (["rm", run_id, "-y"], ["tag", run_id, "b"], ["import", "log.csv"]):
            refused = cli(*write)
            assert refused.code == 2 and "permissions" in refused.err


@pytest.mark.linux
def test_a_read_only_lab_tells_a_live_run_from_a_dead_one(driver, read_only):
    with open_store() as writer, writer.start("k"):
        dead = writer.create("k", status="running")
        (writer.home / "leases" / f"{dead.run_id}.lock").touch()
        read_only()
        with open_store() as reader:
            assert [run.status for run in reader.runs()] == ["interrupted", "running"]
            assert len(reader.stamps()) == 2


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 100])
def test_a_lost_database_beside_artifacts_is_damage_and_stays_as_it_is(content, cli):
    with open_store() as store:
        store.artifact(store.create("k").run_id, "model.bin").write_text("weights")
    database = store.home / "registry.db"
    database.unlink() if content is None else database.write_bytes(content)
    for _ in range(2):
        refused = cli("runs")
        assert refused.code == 2 and "registry.db is damaged" in refused.err
    assert (database.read_bytes() if database.exists() else None) == content


def test_an_empty_database_alone_is_a_new_lab(cli):
    Path(".contlab").mkdir()
    Path(".contlab/registry.db").touch()
    assert cli("runs", "--json").json == []


def test_the_folders_of_the_files_driver_are_not_damage():
    with open_store("files") as store:
        store.artifact(store.create("k").run_id, "model.bin").write_text("weights")
    with open_store("sqlite") as store:
        assert store.runs() == []


@pytest.mark.linux
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("refreshing", [False, True])
def test_a_killed_import_is_interrupted_and_importing_again_mends_it(driver, refreshing, cli):
    Path("log.csv").write_text(LOG)
    if refreshing:
        cli("import", "log.csv")
    Path("log.csv").write_text(LOG + "3,0.5,1\n")
    if not (child := os.fork()):
        put = SeriesTable.put
        SeriesTable.put = lambda *arguments: (put(*arguments), os._exit(9))
        cli("import", "log.csv")
        os._exit(0)
    os.waitpid(child, 0)
    [killed] = cli("runs", "--json").json
    assert killed["status"] == "interrupted"
    assert cli("show", killed["run_id"], "--json").json["status"] == "interrupted"
    refused = cli("review", killed["run_id"])
    assert refused.code == 2 and "contlab import" in refused.err
    mended = cli("import", "log.csv", "--json").json
    assert (mended["run_id"], mended["status"]) == (killed["run_id"], "done")
    assert mended["primary"]["last_value"] == 1
