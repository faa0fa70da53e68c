"""Run one job to its end: `python -m contlab.execution.supervisor FOLDER [--daemon]`.

It is the same on every back end, imports nothing heavy, and writes only to the job's folder.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from contlab import settings
from contlab.execution import output, steps
from contlab.execution.jobs import Ending, Exit, Job, Spec, Step
from contlab.system import processes

# Rare enough to be no load on a network file system.
HEARTBEAT_SECONDS = 5
# A stop should feel immediate, but let a trainer flush its log.
_GRACE_SECONDS = 3
# Slurm's own default between SIGTERM and SIGKILL, which trainers count on to save a checkpoint.
_PREEMPTION_GRACE_SECONDS = 30
_POLL_SECONDS = 0.1  # a stop seems immediate, at no cost to the training
# Logs are smaller than this, and most checkpoints are not.
_LARGEST_KEPT_BYTES = 64 * 2**20
_WEIGHTS = (".pt", ".pth", ".bin", ".ckpt", ".safetensors", ".pkl", ".h5", ".npy", ".npz")
_MARK = "CONTLAB_JOB"
_PRINTING = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8:surrogateescape"}


def command_for(job: Job, module: str = "contlab.execution.supervisor") -> list[str]:
    """With -P, a `random.py` in the user's folder cannot stand in for Python's."""
    return [sys.executable, "-P", "-m", module, str(job.folder)]


def supervise(job: Job, is_evicted: Callable[[], bool]) -> None:
    spec = job.spec()
    with suppress(OSError):
        job.reserve_exit()
    interruption = _wait(job, is_evicted, lambda: _may_start(spec), None)
    record = Exit(interruption) if interruption else _run(job, spec, is_evicted)
    if record.ending == "stopped":
        record = replace(record, detail=job.stop_request() or "")
    job.write_exit(record)


def end_processes(job: Job, pipe: int | None = None) -> None:
    """All that has the job's mark, or prints to its `pipe`."""
    processes.end_marked(_MARK, str(job.folder), pipe)


@contextmanager
def monitoring(spec: Spec, job: Job) -> Iterator[None]:
    env = {**os.environ, _MARK: str(job.folder)}
    monitor = subprocess.Popen(spec.monitor, env=env) if spec.monitor else None
    try:
        yield
    finally:
        if monitor:
            monitor.kill()
            monitor.wait()


def _may_start(spec: Spec) -> bool:
    return not any(Job(Path(folder)).is_locked() for folder in spec.after)


def _run(job: Job, spec: Spec, is_evicted: Callable[[], bool]) -> Exit:
    with suppress(OSError):
        job.heartbeat.write_text(socket.gethostname())
    first = Step("", spec.command, spec.cwd, spec.env, spec.bounds)
    with monitoring(spec, job):
        record = _run_step(job, first, spec.timeout, is_evicted)
    if spec.keep and record.started:
        _keep_log(Path(spec.keep), job, record.started)
    for step in spec.then:
        if record.ending == "finished" and not record.failed:
            later = replace(step, env=spec.env | step.env)
            record = _after(record, step, _run_step(job, later, spec.timeout, is_evicted))
        shutil.rmtree(job.copy_for(step.name), ignore_errors=True)
    return record


def _after(record: Exit, step: Step, ended: Exit) -> Exit:
    """A step's own failure is not the command's."""
    match ended.ending:
        case "finished":
            return record
        case "timed_out":
            return replace(record, failed={step.name: "ran past the time-out"})
        case "crashed":
            how = "did not start" if ended.code is None else f"ended with exit code {ended.code}"
            return replace(record, failed={step.name: how})
    return replace(record, ending=ended.ending, detail=ended.detail)


def _run_step(job: Job, step: Step, timeout: float | None, is_evicted: Callable[[], bool]) -> Exit:
    try:
        with steps.prepared(step, os.environ) as (words, env):
            env |= {**_PRINTING, _MARK: str(job.folder)}
            return _run_process(job, replace(step, command=words, env=env), timeout, is_evicted)
    except steps.UnconfinedError as error:
        return Exit("never_started", detail=str(error))


def _run_process(
    job: Job, step: Step, timeout: float | None, is_evicted: Callable[[], bool]
) -> Exit:
    hidden, started = settings.secrets(), time.time()
    files = [job.printed_by(step.name), job.errors_of(step.name)] if step.name else [job.output]
    try:
        group = processes.Group(
            step.command,
            cwd=step.cwd,
            env=step.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if step.name else subprocess.STDOUT,
        )
    except (OSError, ValueError) as error:
        files[-1].write_text(settings.redact(f"{error}\n", hidden), "utf-8", errors="replace")
        return Exit("crashed", None, started, time.time())
    leader = group.leader
    pipes = [pipe for pipe in (leader.stdout, leader.stderr) if pipe]
    end_all = group.tie_to_us(partial(end_processes, job, os.fstat(pipes[-1].fileno()).st_ino))
    keepers = [
        threading.Thread(target=output.keep, args=(pipe, file, hidden), daemon=True)
        for pipe, file in zip(pipes, files, strict=True)
    ]
    for keeper in keepers:
        keeper.start()
    ending = _wait(job, is_evicted, lambda: _has_ended(leader, _POLL_SECONDS), timeout)
    if ending:
        group.ask_to_end()
        _has_ended(leader, _PREEMPTION_GRACE_SECONDS if ending == "preempted" else _GRACE_SECONDS)
    end_all()
    code, ended = leader.wait(), time.time()
    for keeper in keepers:
        keeper.join(_GRACE_SECONDS)  # a process that escaped may hold the pipe for ever
    return Exit(ending or ("crashed" if code else "finished"), code, started, ended)


def _wait(
    job: Job, is_evicted: Callable[[], bool], is_over: Callable[[], bool], timeout: float | None
) -> Ending | None:
    """Why it cannot wait until `is_over`, if so."""
    began = beaten = time.monotonic()
    while job.stop_request() is None:
        looked, over = time.monotonic(), is_over()
        # Before `over`: a trainer may answer the scheduler's signal by ending with code 0.
        if is_evicted():
            return "preempted"
        if over:
            return None
        if timeout and looked - began > timeout:
            return "timed_out"
        if looked - beaten > HEARTBEAT_SECONDS:
            beaten = looked
            with suppress(OSError):
                os.utime(job.heartbeat)
        time.sleep(max(0, looked + _POLL_SECONDS - time.monotonic()))
    return "stopped"


def _has_ended(process: subprocess.Popen[bytes], wait: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(wait)
    return process.returncode is not None


def _keep_log(log: Path, job: Job, since: float) -> None:
    files = [log]
    for parent, folders, names in os.walk(log):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += (Path(parent, name) for name in names if not name.endswith(_WEIGHTS))
    for file in files:
        with suppress(OSError):
            stat, copy = file.stat(), job.kept / file.relative_to(log.parent)
            fresh = stat.st_mtime >= since - 1  # file times are coarser than the clock
            if file.is_file() and fresh and (file == log or stat.st_size <= _LARGEST_KEPT_BYTES):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, copy)


def main(folder: str, *flags: str) -> None:
    """Unless it is a daemon, it does not outlive what started it."""
    signalled, parent, is_daemon = threading.Event(), os.getppid(), "--daemon" in flags
    # Handled and not ignored, since the command would inherit an ignored signal.
    for number in processes.TERMINAL_SIGNALS:
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: signalled.set())
    if is_daemon:
        processes.become_daemon()
    supervise(
        Job(Path(folder)), lambda: signalled.is_set() or not (is_daemon or os.getppid() == parent)
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
