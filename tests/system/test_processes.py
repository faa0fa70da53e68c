"""Each runs on every system. On Linux, `without_proc` takes the way that macOS does."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock

from contlab import confinement
from contlab.confinement import programs
from contlab.system import processes
from tests.support.processes import is_running, wait_until

SLEEP = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]
PARENT = f"import subprocess; print(subprocess.Popen({SLEEP}).pid, flush=True); input()"


@pytest.fixture
def without_proc(monkeypatch):
    monkeypatch.setattr(processes, "_HAS_PROC", False)


def python(code, **options):
    return processes.Group([sys.executable, "-c", code], stdout=subprocess.PIPE, **options)


def test_a_group_is_ended_whole():
    group = python(PARENT, stdin=subprocess.PIPE)
    with group.leader as leader:
        child = int(leader.stdout.readline())
        assert not processes.can_read(leader.stdout, 0.01)
        group.kill()
        assert processes.can_read(leader.stdout, 60)
    wait_until(lambda: not is_running(child), 30)


def test_a_lock_lasts_as_long_as_the_process_that_it_was_handed_to():
    path = Path("lock")
    assert not processes.is_held(path)
    with processes.holding(path) as lock:
        waiting = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
        holder = processes.start_apart(waiting, lock=lock, stdin=subprocess.PIPE)
    assert processes.is_held(path)
    holder.communicate()
    wait_until(lambda: not processes.is_held(path), 30)
    with FileLock(path):
        assert processes.is_held(path)


def test_only_what_has_the_mark_is_ended(without_proc, tmp_path):
    ready = [sys.executable, "-S", "-c", "print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    marked, other = (
        subprocess.Popen(ready, env=os.environ | {"A_MARK": f"{tmp_path}{end}"}, **pipes)
        for end in ("", "2")
    )
    with marked, other:
        marked.stdout.readline(), other.stdout.readline()
        processes.end_marked("A_MARK", str(tmp_path))
        assert marked.wait(30) != 0 and other.poll() is None


def test_cpu_time_is_told_from_waiting_without_proc(without_proc):
    busy = "import time\nwhile time.process_time() < 0.2: pass\nprint(flush=True); input()"
    began, group = time.monotonic(), python(busy, stdin=subprocess.PIPE)
    with group.leader as leader:
        before = processes.times(leader.pid)
        leader.stdout.readline()
        after = processes.times(leader.pid)
        group.kill()
    assert 0.15 < sum(ran for ran, _ in after.values()) < 2
    assert -0.05 < after["machine"][1] - before["machine"][1] < time.monotonic() - began + 0.05


def test_a_closed_pipe_is_the_same_error_everywhere():
    code = (
        "import os, sys; from contlab.system import streams; streams.as_on_posix()\n"
        "print(flush=True); sys.stdin.readline()\n"
        "try: print('→', flush=True)\nexcept BrokenPipeError: os._exit(7)"
    )
    group = python(code, stdin=subprocess.PIPE)
    with group.leader as leader:
        leader.stdout.readline()
        leader.stdout.close()
        leader.stdin.write(b"\n")
    assert leader.returncode == 7


@pytest.mark.parametrize("packages", ["lib/site-packages", "lib/python3.11/site-packages"])
def test_an_editable_install_is_found_in_each_systems_conda_environment(tmp_path, packages):
    (tmp_path / "env" / packages).mkdir(parents=True)
    (tmp_path / "env" / packages / "own.pth").write_text(f"import x\n{tmp_path / 'src'}\n")
    assert (tmp_path / "src").resolve() in programs.import_paths([tmp_path / "env"])


def test_windows_is_told_of_wsl_and_the_flag(monkeypatch):
    monkeypatch.setattr(confinement, "in_force", lambda: None)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        said = confinement.refusal()
    assert "WSL" in said and "--allow-unconfined-code" in said and "kernel" not in said
