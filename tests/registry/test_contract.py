"""The promises of a store. Every test runs on both drivers."""

import math
import multiprocessing
import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.errors import ConflictError, InputError, NotFoundError, StoreError
from contlab.registry import RunFilter, SeriesTable, Table, open_store
from contlab.registry.records import new_id

pytestmark = [
    pytest.mark.usefixtures("driver"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
processes = multiprocessing.get_context("fork" if sys.platform == "linux" else None)


def in_processes(work, count=4):
    """What `work(number)` returned in each of several processes that started together."""
    answers, together = processes.SimpleQueue(), processes.Barrier(count)

    def run(number):
        together.wait()
        try:
            answers.put(work(number))
        except Exception as error:
            answers.put(repr(error))

    started = [processes.Process(target=run, args=(number,)) for number in range(count)]
    for process in started:
        process.start()
    found = [answers.get() for _ in started]
    for process in started:
        process.join()
    return found


def test_a_run_reads_back_whole_after_reopening():
    with open_store() as store:
        made = store.create("compare", name="한글", tags=["b", "a"], params={"x": (1, math.nan)})
    with open_store() as store:
        assert store.get(made.run_id) == made
    assert (made.tags, made.params) == (["a", "b"], {"x": [1, None]})


def test_the_hash_of_parameters_ignores_their_order(store):
    hashes = [
        store.create("k", params=params).params_hash
        for params in ({"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 1, "b": 3})
    ]
    assert hashes[0] == hashes[1] != hashes[2]


def test_ids_of_one_burst_are_distinct_and_sort_by_time():
    ids = [new_id() for _ in range(5000)]
    assert ids == sorted(set(ids))


@pytest.mark.linux
def test_processes_that_open_a_new_store_together_lose_no_run():
    def create(_):
        with open_store() as store:
            return [store.create("k").run_id for _ in range(5)]

    made = sorted(run_id for ids in in_processes(create) for run_id in ids)
    with open_store() as store:
        assert [run.run_id for run in store.runs()] == made[::-1]
    assert len(set(made)) == 20


@pytest.mark.linux
def test_processes_lose_no_event_row_or_tag():
    with open_store() as store:
        run_id = store.create("k").run_id

    def write(number):
        with open_store() as store:
            for step in range(20):
                store.append_event(run_id, "step", {"by": number, "step": step})
                Table(store, run_id, "t", int).put(f"{number}/{step}", step)
                store.tag(run_id, [f"{number}/{step}"])

    assert in_processes(write) == [None] * 4
    with open_store() as store:
        events = store.events(run_id)
        assert [event.seq for event in events] == list(range(1, 81))
        assert [e.data["step"] for e in events if e.data["by"] == 2] == list(range(20))
        assert store.count_rows(run_id, "t") == len(store.get(run_id).tags) == 80


def test_threads_share_one_store(store):
    table = Table(store, store.create("k").run_id, "t", int)
    with ThreadPoolExecutor(4) as pool:
        read = pool.map(lambda n: (table.put(str(n), n), table.get(str(n)))[1], range(100))
        assert list(read) == list(range(100))


@pytest.mark.linux
def test_a_run_whose_process_was_killed_is_interrupted_and_keeps_its_rows():
    started = processes.SimpleQueue()

    def work():
        with open_store() as store, store.start("k") as run:
            Table(store, run.run_id, "t", str).put("key", "kept")
            started.put(run.run_id)
            signal.pause()

    process = processes.Process(target=work)
    process.start()
    run_id = started.get()
    with open_store() as store:
        assert store.get(run_id).status == "running"
        with pytest.raises(ConflictError, match="still running"):
            store.delete(run_id)
        os.kill(process.pid, signal.SIGKILL)
        process.join()
        assert [run.run_id for run in store.runs(RunFilter(status="interrupted"))] == [run_id]
        assert store.runs(RunFilter(status="running")) == []
        assert Table(store, run_id, "t", str).get("key") == "kept"


def test_every_query_means_what_the_reference_filter_says(store):
    first = store.create("a", tags=["x"], models=["m"])
    made = [
        first,
        store.create("a", status="failed", parent_id=first.run_id, tags=["x", "%"]),
        store.create("b", status="running", models=["m", "it's"]),
        store.create("b", parent_id=first.run_id, tags=["xy"], models=["mm"]),
    ]
    everything = [store.get(run.run_id) for run in made][::-1]

    @given(
        st.builds(
            RunFilter,
            kinds=st.sampled_from([None, [], ["a"], ["a", "b"]]),
            status=st.sampled_from([None, None, "done", "failed", "interrupted", "running"]),
            tag=st.sampled_from([None, None, "x", "%"]),
            model=st.sampled_from([None, None, "m", "it's"]),
            parent_id=st.sampled_from([None, first.run_id]),
            id_part=st.sampled_from([None, None, first.run_id[-6:], "%"]),
        )
    )
    def agrees(query):
        assert store.runs(query) == list(filter(query.matches, everything))

    agrees()


def test_a_run_is_found_by_part_of_its_id_or_as_the_latest_of_a_kind(store):
    older, newer = store.create("compare"), store.create("train")
    assert store.find(older.run_id[-7:].upper()) == older
    assert (store.find("latest"), store.find("latest", ["compare"])) == (newer, older)
    with pytest.raises(InputError, match="several run ids"):
        store.find("-")
    with pytest.raises(InputError, match="is a train run, not a compare run"):
        store.find(newer.run_id, ["compare"])
    for unknown in ("", "nope", "../.."):
        with pytest.raises(NotFoundError):
            store.find(unknown)


TEXT = st.text('ab/",:}\\\n\u2028한🙂', max_size=4)


@given(st.lists(st.tuples(TEXT, TEXT)))
def test_rows_behave_as_a_sorted_dict(store, writes):
    run_id = new_id()
    table = Table(store, run_id, "t", str)
    table.put_all(writes)
    assert list(table.items()) == sorted(dict(writes).items())
    assert all(table.get(key) == value for key, value in dict(writes).items())


def test_rows_stream_by_prefix_while_more_are_written(store):
    table = Table(store, store.create("k").run_id, "t", int)
    table.put_all((f"a/{n:04d}", n) for n in range(600))
    for key, value in table.items("a/"):
        table.put(f"b{key}", value)
    assert list(table.values("ba/")) == list(range(600))


def test_a_series_keeps_what_json_cannot_and_can_grow_or_shrink(store):
    series = SeriesTable(store, store.create("k").run_id)
    for length in (3000, 3500, 10):
        series.put("loss/val", range(length), [math.inf, math.nan, *range(2, length)])
        steps, values = series.get("loss/val")
        assert steps.tolist() == list(range(length))
        assert math.isinf(values[0]) and math.isnan(values[1]) and values[-1] == length - 1
    with pytest.raises(NotFoundError, match="Did you mean 'loss/val'"):
        series.get("loss/va")


def test_deleting_a_run_takes_all_that_it_holds_and_leaves_its_child(store):
    run_id = store.create("k").run_id
    child = store.create("k", parent_id=run_id)
    Table(store, run_id, "t", int).put("k", 1)
    store.append_event(run_id, "e")
    store.artifact(run_id, "out/log.txt").write_text("x")
    assert store.artifacts(run_id) == ["out/log.txt"]
    store.delete(run_id)
    assert store.runs() == [child]
    assert (store.count_rows(run_id, "t"), store.events(run_id)) == (0, [])
    assert store.artifacts(run_id) == []


@pytest.mark.parametrize("name", ["../run.json", "/etc/passwd", ".", "a/../.."])
def test_an_artifact_stays_inside_its_run(store, name):
    with pytest.raises(InputError):
        store.artifact(store.create("k").run_id, name)


def test_provenance_names_the_code_and_not_the_person(store, workspace):
    def git(*arguments):
        identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.org"]
        return subprocess.check_output(["git", *identity, *arguments], text=True).strip()

    git("init", "-q")
    (workspace / "train.py").write_text("1")
    git("add", "train.py")
    git("commit", "-qm", "first")
    clean = store.create("k").provenance
    (workspace / "train.py").write_text("2")
    assert (clean["commit"], clean["dirty"]) == (git("rev-parse", "HEAD"), False)
    assert store.create("k").provenance["dirty"] is True
    assert {"python", "contlab"} <= clean["versions"].keys()
    assert not any(private in str(clean) for private in ("Ada", str(workspace)))


def test_a_store_from_a_newer_version_is_refused_untouched(driver):
    with open_store() as store:
        store.create("k")
    if driver == "files":
        (store.home / "format.json").write_text('{"version": 99}')
    else:
        db = sqlite3.connect(store.home / "registry.db")
        db.execute("PRAGMA user_version = 99")
        db.close()

    def contents():
        files = (path for path in store.home.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files if "leases" not in path.parts}

    before = contents()
    with pytest.raises(StoreError, match="newer contlab"):
        open_store()
    assert contents() == before


def test_a_home_that_cannot_be_made_is_a_clear_error(workspace, monkeypatch):
    (workspace / "taken").write_text("")
    monkeypatch.setenv("CONTLAB_HOME", "taken")
    with pytest.raises(StoreError, match="cannot be used"):
        open_store()


def test_a_detached_run_stays_active_with_no_process(driver, store):
    with store.start("k") as run:
        store.detach(run.run_id)
    assert (store.get(run.run_id).status, store.detached()) == ("running", [run.run_id])
    with pytest.raises(ConflictError):
        store.delete(run.run_id)
    store.attach(run.run_id)
    assert (store.get(run.run_id).status, store.detached()) == ("interrupted", [])


def test_what_a_process_depends_on_cannot_be_deleted(driver, store):
    root = store.create("k").run_id
    child = store.create("k", parent_id=root).run_id
    with store.depending_on(root), store.depending_on(root), pytest.raises(ConflictError):
        store.delete(child)
    store.delete(child)


def test_a_query_finds_what_its_filter_defines(store):
    """Over several pages, and with text that JSON escapes."""
    made = []
    for at in range(60):
        log = ['/a/"é"\\1', "/a/b", "/c/a/b", None][at % 4]
        run = store.create(
            ["x", "y", "turn"][at % 3],
            parent_id=made[at // 4].run_id if at > 3 else None,
            summary={"domain": ["vision", "speech", None][at % 5]} if at % 5 < 3 else {},
            params={"log": "/a/b"},
            provenance={"log": log} if log else {"scripts": {}},
        )
        made.append(run)
    counts = {
        40: RunFilter(not_kind="turn"),
        48: RunFilter(domain="vision"),
        30: RunFilter(provenance={"log": "/a/"}),
        15: RunFilter(provenance={"log": '/a/"é"\\'}),
        5: RunFilter(kinds=["x"], provenance={"scripts": ""}),
        8: RunFilter(parents={made[1].run_id, made[5].run_id}),
        0: RunFilter(parents=[]),
    }
    for _ in range(2):  # a driver may remember what it has read
        for count, query in counts.items():
            assert store.runs(query) == list(filter(query.matches, reversed(made))), query
            assert len(store.runs(query)) == count, query


def test_a_root_is_the_oldest_ancestor_that_is_left(store):
    line = [store.create("k")]
    for _ in range(3):
        line.append(store.create("k", parent_id=line[-1].run_id))
    assert store.root(line[3]) == line[0]
    store.delete(line[1].run_id)
    assert store.root(line[3]) == line[2]


def test_rows_are_found_across_the_runs_of_a_kind(store):
    for kind, value in (("a", b"[1]"), ("a", b"[2]"), ("a", b"[3,1]"), ("b", b"[1,4]")):
        store.put_rows(store.create(kind).run_id, [("t", "k", value), ("other", "k", b"[1,5]")])
    assert sorted(store.rows_by_kind("a", "t", b"1")) == [b"[1]", b"[3,1]"]
