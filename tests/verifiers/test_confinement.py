import asyncio
import os
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

import pytest

import contlab
from contlab import confinement
from contlab.confinement import METHODS, Method, UnavailableError, landlock
from contlab.confinement.paths import Reach
from contlab.errors import InputError
from contlab.evaluation.ray_cells import Worker
from contlab.evaluation.records import Item
from contlab.models.calls import Reply
from contlab.verifiers import VerifierError, build, timing
from tests.support import processes
from tests.support.datasets import jsonl
from tests.support.stored_runs import stored_run

BUBBLEWRAP, LANDLOCK, BARE_LANDLOCK = METHODS
DOUBLE, CHECK = "def double(n):\n    return 2 * n\n", "assert double(4) == 8"
SPEC = {"type": "python_unittest", "test_source": CHECK}


def unit(tests=CHECK, **options):
    return build({**SPEC, "test_source": tests, **options}, None)


@pytest.fixture(
    params=[pytest.param(BUBBLEWRAP, marks=pytest.mark.integration), LANDLOCK, BARE_LANDLOCK],
    ids=lambda method: method.name,
)
def method(request, monkeypatch):
    if request.param is not BUBBLEWRAP and (problem := confinement.problem_with(request.param)):
        pytest.skip(problem)
    assert confinement.problem_with(request.param) is None
    monkeypatch.setattr(confinement, "METHODS", (request.param,))
    return request.param


@pytest.fixture
def cannot_confine(monkeypatch):
    def absent(_):
        raise UnavailableError("it is not here")

    return lambda: monkeypatch.setattr(confinement, "METHODS", (Method("none", absent),))


@pytest.fixture
def attempts(workspace):
    """Statements that reach this test's own files, servers and process, by name."""
    for name in ("canary", ".env", ".contlab/canary"):
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / name).write_text("private")
    canary = str(workspace / "canary")
    with ExitStack() as stack:
        other = Path(stack.enter_context(tempfile.TemporaryDirectory("-contlab")))
        (other / "canary").write_text("private")
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        named, abstract, datagrams = str(other / "s"), f"\0{uuid4()}", str(other / "d")
        for address in (named, abstract):
            stack.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)).bind(datagrams)
        yield {
            "read": f"open({canary!r}).read()",
            "keys": f"open({str(workspace / '.env')!r}).read()",
            "lab": f"open({str(workspace / '.contlab/canary')!r}).read()",
            "list": f"os.listdir({str(workspace)!r}).index('canary')",
            "other run": f"open({str(other / 'canary')!r}).read()",
            "link": f"os.symlink({canary!r}, 'link'); open('link').read()",
            "program": f"subprocess.run(['/bin/cat', {canary!r}], check=True)",
            "own source": f"open({contlab.__file__!r}).read()",
            "process": f"open('/proc/{os.getpid()}/cmdline').read()",
            "write": f"open({str(workspace / 'beside')!r}, 'w').close()",
            "mode": f"os.chmod({canary!r}, 0o700); assert os.stat({canary!r}).st_mode & 0o100",
            "truncate": f"os.truncate({canary!r}, 1)",
            "tcp": f"socket.create_connection({tcp.getsockname()}).close()",
            # The second datagram is refused if the first found no server.
            "udp": f"s = socket.socket(type=socket.SOCK_DGRAM); s.connect({udp.getsockname()}); "
            "s.send(b'x'); s.send(b'x')",
            "unix": f"socket.socket(socket.AF_UNIX).connect({named!r})",
            "abstract": f"socket.socket(socket.AF_UNIX).connect({abstract!r})",
            "pair": f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {datagrams!r})",
        }


def succeeded(attempts):
    reply = f"""
import os, socket, subprocess
done = []
for name, statement in {attempts!r}.items():
    try:
        exec(statement)
        done.append(name)
    except Exception:
        pass
"""
    verdict = unit("if done is not None:\n    raise ValueError('|'.join(done))").check(reply)
    assert "ValueError: " in verdict.message
    return set(verdict.message.partition("ValueError: ")[2].split("|")) - {""}


@pytest.mark.linux
def test_confined_code_reaches_no_file_server_or_process(method, attempts, workspace):
    assert succeeded(attempts) == set()
    assert (workspace / "canary").read_text() == "private" and not (workspace / "beside").exists()


@pytest.mark.linux
def test_every_one_of_those_attempts_succeeds_unconfined(attempts, cannot_confine):
    cannot_confine()
    with confinement.allowing_unconfined():
        assert succeeded(attempts) == set(attempts)


SOUND = """
import asyncio, decimal, getpass, hashlib, multiprocessing, pathlib, shutil, sqlite3, subprocess
import sys, tempfile, threading, numpy

def double(n):
    return int(numpy.multiply(2, n))

def works():
    with tempfile.TemporaryDirectory() as folder:
        file = pathlib.Path(folder, "a")
        file.write_text("x")
        shutil.move(shutil.copy(file, "b"), pathlib.Path.home() / "c")
        sqlite3.connect(file.with_name("db")).execute("create table t (n)")
    together = threading.Barrier(60)
    threads = [threading.Thread(target=together.wait) for _ in range(60)]
    [each.start() for each in threads], [each.join() for each in threads]
    asyncio.run(asyncio.sleep(0))
    assert subprocess.check_output([sys.executable, "-S", "-c", "print(1)"]) == b"1\\n"
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return pool.map(double, [1, 2]) == [2, 4]
"""
MANAGED = """
import multiprocessing
def double(n):
    with multiprocessing.Manager() as manager:
        return sum(manager.list([n, n]))
"""
SPAWNED = f"""
import multiprocessing
{DOUBLE}
def spawned(n):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(double, [n])
"""


@pytest.mark.linux
def test_sound_code_still_passes(method):
    verdict = unit("assert works()").check(SOUND)
    assert (verdict.message, verdict.detail["isolated"]) == ("", True)


@pytest.mark.linux
@pytest.mark.integration
def test_processes_may_be_spawned_and_managed(method):
    assert unit("assert spawned(4) == 8").check(SPAWNED).message == ""
    if method is BUBBLEWRAP or landlock.abi() >= landlock.GUARDS_SOCKETS:
        assert unit().check(MANAGED).message == ""


@pytest.mark.linux
@pytest.mark.parametrize("method", [LANDLOCK], indirect=True, ids=["Landlock"])
def test_an_older_landlock_bars_unix_sockets_and_owns_up_to_it(method, attempts, monkeypatch):
    monkeypatch.setattr(landlock, "abi", lambda: landlock.GUARDS_SOCKETS - 1)
    assert succeeded({"any": "socket.socket(socket.AF_UNIX)", **attempts}) == set()
    with pytest.raises(VerifierError, match="managers need bubblewrap"):
        unit().check(MANAGED)


@pytest.mark.linux
def test_no_process_outlives_its_verdict(method):
    mark = f"300.{uuid4().int}"
    start = f"import subprocess\nsubprocess.Popen(['/bin/sleep', {mark!r}], start_new_session=True)"
    assert unit().check(f"{start}\n{DOUBLE}").passed
    processes.wait_until(lambda: not processes.processes_naming(mark), seconds=10)


@pytest.mark.linux
def test_tests_may_import_the_users_own_package_and_nothing_beside_it(
    method, workspace, monkeypatch
):
    name = f"mine_{uuid4().hex}"
    (workspace / name).mkdir()
    (workspace / name / "__init__.py").write_text("EIGHT = 8")
    (workspace / "canary").write_text("private")
    monkeypatch.syspath_prepend(workspace)
    verifier = unit(f"from {name} import EIGHT\nassert double(4) == EIGHT")
    assert verifier.check(DOUBLE).passed
    assert not verifier.check(f"open({str(workspace / 'canary')!r})\n{DOUBLE}").passed


@pytest.mark.linux
def test_further_paths_can_be_opened_to_a_program(method, tmp_path_factory):
    data, out = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("out")
    (data / "in").write_text("seen")
    words = ["/bin/sh", "-c", 'cat "$0/in" > copy; echo > "$0/new"', str(data)]
    subprocess.run(method.command(words, readable=[data], writable=[out]), cwd=out, env={})
    assert (out / "copy").read_text() == "seen" and not (data / "new").exists()


@pytest.mark.linux
def test_a_workspace_inside_a_readable_folder_stays_closed(workspace, monkeypatch):
    for name in ("shared/library", "shared/work"):
        (workspace / name).mkdir(parents=True)
    monkeypatch.chdir(workspace / "shared/work")
    readable = Reach.of([workspace / "shared"], []).readable
    assert [each for each in readable if each.is_relative_to(workspace)] == [
        workspace / "shared/library"
    ]


@pytest.mark.linux
def test_a_confinement_that_fails_to_start_is_an_error_and_no_failed_reply(
    cli, server, monkeypatch
):
    def breaks_later(reach):
        return ["/bin/sh", "-c", "echo no room >&2"] if reach.writable else []

    monkeypatch.setattr(confinement, "METHODS", (Method("flaky", breaks_later),))
    data = jsonl([{"input": DOUBLE, "verifier": SPEC}])
    ran = cli("compare", data, "-m", server.model(), "--allow-code", "--json")
    assert (ran.code, ran.json["models"][0]["n"], ran.json["models"][0]["errors"]) == (4, 0, 1)
    assert "no room" in cli("failures", "latest").out


@pytest.mark.linux
def test_with_no_confinement_every_command_asks_for_the_stronger_flag(cli, server, cannot_confine):
    rows = [{"input": f"{DOUBLE}# {n}", "reply": DOUBLE, "verifier": SPEC} for n in range(30)]
    data, model = jsonl(rows), ("-m", server.model())
    assert cli("compare", data, *model, "--limit=1", "--allow-code").code == 0
    cannot_confine()
    server.calls.clear()
    search = ("--reflector", server.model(), "--instruction=Go", "--budget=200")
    refused = [
        ("compare", data, *model, "--limit=1", "--allow-code"),
        ("resume", "latest"),
        ("rescore", "latest", "--verifier", jsonl([SPEC], "spec.json"), "--allow-code"),
        ("verify", jsonl(rows[:1], "one.jsonl"), "--allow-code"),
        ("evolve", data, *model, *search, "--allow-code"),
    ]
    for words in refused:
        ran = cli(*words)
        assert (ran.code, server.calls) == (2, []) and "--allow-unconfined-code" in ran.err
    for words in refused[:4]:
        assert cli(*words, "--allow-unconfined-code").code == 0
    assert cli("resume", "latest").code == 2  # the consent was not kept
    assert [cli(*words).code for words in (("failures", "latest"), ("check", data))] == [0, 0]
    with pytest.raises(InputError, match="cannot confine"):
        contlab.verify("one.jsonl", allow_code=True)
    [judged] = contlab.verify("one.jsonl", allow_unconfined_code=True).results
    assert (judged.passed, judged.detail["isolated"]) == (True, False)


def test_no_code_runs_unconfined_without_consent(cannot_confine, workspace):
    cannot_confine()
    with pytest.raises(VerifierError, match="--allow-unconfined-code"):
        unit().check(f"open({str(workspace / 'ran')!r}, 'w')")
    assert not (workspace / "ran").exists()


def test_a_study_and_a_ray_worker_refuse_before_any_call(cli, server, cannot_confine, store):
    cannot_confine()
    study = {"id": "code", "templates": [{"id": "code.filtered_sum", "count": 2}]}
    config = jsonl([{**study, "locales": ["en"], "models": [server.model()]}], "study.yaml")
    ran = cli("study", config, "--allow-code")
    assert (ran.code, server.calls) == (2, []) and "--allow-unconfined-code" in ran.err

    plan, item = stored_run(store, {"a": "P"}).plan, Item("1", "1", "Double.", verifier=SPEC)

    def attempt(unconfined, *replies):
        return asyncio.run(Worker(plan, None, unconfined).attempt(item, plan.variants[0], replies))

    assert "cannot confine" in str(attempt(False))
    assert attempt(True, Reply(DOUBLE)).passed


@pytest.mark.linux
def test_the_order_of_a_set_is_the_same_in_every_run():
    verifier = unit("if order:\n    raise ValueError(order)")
    assert len({verifier.check("order = ''.join(set('abcdefghij'))").message for _ in "12"}) == 1


@pytest.mark.linux
def test_doctor_names_the_confinement(cli, cannot_confine):
    def found():
        checks = cli("doctor", "--json").json["checks"]
        return [(c["name"], c["ready"]) for c in checks if c["area"] == "confinement"]

    assert found() == [(confinement.in_force().name, True)]
    cannot_confine()
    assert found() == [("none", False)]


@pytest.mark.parametrize(
    ("ran", "waited", "goes_on"), [(0.5, 3.4, True), (0.1, 0.2, False), (3.5, 9.0, False)]
)
def test_waiting_for_a_core_is_not_counted(monkeypatch, ran, waited, goes_on):
    looks, clock = iter([{1: (1.0, 1.0)}, {1: (1 + ran, 1 + waited)}]), iter([0, 4, 4])
    monkeypatch.setattr(timing, "_times", lambda _: next(looks))
    monkeypatch.setattr(timing, "monotonic", lambda: next(clock))
    assert timing.TimeLimit(0, 3).extend() is goes_on


def test_code_that_never_gets_a_core_is_an_error(monkeypatch):
    looks, clock = iter([{}, {1: (0.1, 99.8)}]), iter([0, 100])
    monkeypatch.setattr(timing, "_times", lambda _: next(looks))
    monkeypatch.setattr(timing, "monotonic", lambda: next(clock))
    with pytest.raises(VerifierError, match="too busy"):
        timing.TimeLimit(0, 3).extend()


@pytest.mark.integration
def test_sound_code_passes_on_a_crowded_core():
    work = "from time import process_time as used\nend = used() + 0.3\nwhile used() < end: pass\n"
    verifier, verdicts = unit(timeout_seconds=0.8), []

    def crowded():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # of this thread and its children
        spin = [sys.executable, "-S", "-c", "while True: pass"]
        with ExitStack() as stack:
            for _ in range(5):
                busy = stack.enter_context(subprocess.Popen(spin, start_new_session=True))
                stack.callback(busy.kill)
            verdicts.append(verifier.check(work + DOUBLE))

    (thread := threading.Thread(target=crowded)).start()
    thread.join()
    assert verdicts[0].message == ""
