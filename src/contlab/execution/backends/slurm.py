"""Slurm: the supervisor is a batch job. The lab and this Python must be on a shared disk."""

import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from math import ceil

from contlab import settings
from contlab.errors import InputError
from contlab.execution import supervisor
from contlab.execution.backends import MOST_AT_ONCE, State
from contlab.execution.jobs import Ending, Exit, Job, Spec

_ID, _LOG, _STATE = "slurm.id", "slurm.txt", "slurm.state"
# A controller serves a whole cluster, so all processes together ask about a job this rarely.
_SECONDS_BETWEEN_QUERIES = 5
# Slurm's programs give up by themselves before this, unless the machine is stuck.
_ANSWER_SECONDS = 120
# A network file system may show a new file this late.
_FILE_DELAY_SECONDS = 60
_FORGOTTEN, _UNKNOWN = "FORGOTTEN", "UNKNOWN"
_OURS = ("array", "chdir", "error", "output", "parsable", "requeue", "test-only", "wait", "wrap")
_ENDED: dict[str, tuple[Ending, str] | None] = {
    "TIMEOUT": ("timed_out", "Slurm ended it at its time limit."),
    "DEADLINE": ("timed_out", "Slurm ended it at its deadline."),
    "OUT_OF_MEMORY": ("out_of_memory", "It used more memory than Slurm had given it."),
    "PREEMPTED": ("preempted", "Slurm pre-empted it for another job."),
    "NODE_FAIL": ("preempted", "Its Slurm node failed."),
    "BOOT_FAIL": ("preempted", "Its Slurm node failed to boot."),
    "CANCELLED": ("stopped", "cancelled"),
    **dict.fromkeys(("COMPLETED", "FAILED", _FORGOTTEN)),
}
# What Slurm leaves in a job's own log. It is still there when the controller has forgotten.
_LAST_WORDS = {
    "OUT_OF_MEMORY": r"oom[-_]kill|exceeded (job )?memory limit",
    "TIMEOUT": "due to time limit",
    "PREEMPTED": "due to preemption",
    "NODE_FAIL": "due to node failure",
    "CANCELLED": r"cancelled at \S+ \*\*\*",
}


def check(spec: Spec) -> int:
    if sys.platform == "win32":
        raise InputError("--executor slurm does not run on Windows. Use the cluster's login node.")
    for name in _OURS:
        if name in spec.options:
            raise InputError(f"contlab sets sbatch's --{name} itself. Take it out of `slurm`.")
    tried = _call("sbatch", "--test-only", *_flags(spec), "--wrap=true")
    # The test says this of nodes that are only drained, for which a real job would wait.
    if tried.returncode and "not available" not in tried.stderr:
        raise InputError(f"Slurm refuses this job: {tried.stderr.strip()}")
    return MOST_AT_ONCE


def submit(job: Job) -> None:
    ours = [
        f"--job-name=contlab-{job.folder.parent.name}",
        f"--chdir={settings.workspace()}",
        f"--output={str(job.folder / _LOG).replace('%', '%%')}",
        # A second start would find {run_dir} used, and begin again over its log.
        "--no-requeue",
        f"--wrap=exec {shlex.join(supervisor.command_for(job))}",
    ]
    # sbatch writes the id itself and holds the lock, so a kill here cannot orphan the job.
    with job.locked() as lock, (job.folder / _ID).open("w") as file:
        sent = subprocess.run(
            ["sbatch", "--parsable", *ours, *_flags(job.spec())],
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=subprocess.PIPE,
            errors="replace",
            pass_fds=[lock],
            start_new_session=True,
        )
    if sent.returncode:
        raise InputError(f"Slurm refused the job: {sent.stderr.strip()}")


def poll(job: Job) -> State:
    if job.is_locked():
        return "queued"
    if not _selection(job):
        return Exit("never_started")
    record = job.exit()
    # A trainer may answer Slurm's signal with exit code 0, but Slurm writes to the log first.
    if record and record.ending in ("finished", "timed_out", "stopped") and not _last_words(job):
        return record
    if not record and _age(job, job.heartbeat.name) < 3 * supervisor.HEARTBEAT_SECONDS:
        return "running"
    # Only Slurm knows why a job was killed. While it does not answer, nothing is concluded.
    if (state := _state(job)) not in _ENDED:
        return "running" if job.heartbeat.exists() else "queued"
    return _exit(job, state)


def cancel(job: Job) -> None:
    if selection := _selection(job):
        _call("scancel", *selection[1:])
        (job.folder / _STATE).unlink(missing_ok=True)


def _exit(job: Job, state: str) -> State:
    record, said = job.exit(), _read(job, _LOG)
    if state in ("CANCELLED", "FAILED", _FORGOTTEN):
        state = _last_words(job) or state
    if verdict := _ENDED[state]:
        ending, detail = verdict
        detail = (ending == "stopped" and job.stop_request()) or detail
        return replace(record or Exit(ending), ending=ending, detail=detail)
    if record:
        return record
    if reason := job.stop_request():
        return Exit("stopped", detail=reason)
    if (
        min(_age(job, name) for name in (_ID, job.heartbeat.name)) < _FILE_DELAY_SECONDS
        and not said
    ):
        return "running" if job.heartbeat.exists() else "queued"
    detail = f"Slurm's last line: {said.splitlines()[-1]}" if said else ""
    if job.heartbeat.exists():
        return Exit("lost", detail=detail)
    return Exit(
        "never_started", detail=f"{detail} Are the lab and contlab on a disk that the nodes share?"
    )


def _last_words(job: Job) -> str | None:
    said = _read(job, _LOG)
    return next((state for state, text in _LAST_WORDS.items() if re.search(text, said, re.I)), None)


def _state(job: Job) -> str:
    if _age(job, _STATE) < _SECONDS_BETWEEN_QUERIES and (known := _read(job, _STATE)):
        return known
    state = _UNKNOWN
    with suppress(InputError):
        state = _ask(_selection(job))
    with suppress(OSError):
        (job.folder / _STATE).write_text(state)
    return state


def _ask(selection: list[str]) -> str:
    listed = _call("squeue", "--noheader", "--states=all", "--format=%T", *selection)
    if listed.returncode and "invalid job id" not in listed.stderr.lower():
        return _UNKNOWN
    if state := re.search(r"^[A-Z_]+$", listed.stdout, re.MULTILINE):
        return state[0]
    # The controller forgets a job after five minutes. Accounting remembers, where there is any.
    with suppress(InputError):
        kept = _call("sacct", "--noheader", "--allocations", "-P", "--format=State", *selection)
        if (word := next(iter(kept.stdout.split()), "")) in _ENDED:
            return word
    return _FORGOTTEN


def _selection(job: Job) -> list[str]:
    """`-j ID`, and `-M CLUSTER` where sbatch named one. Nothing if it took no job."""
    found = re.search(r"^(\d+)(?:;(\S+))?$", _read(job, _ID), re.MULTILINE)
    return ["-j", found[1], *(["-M", found[2]] if found[2] else [])] if found else []


def _flags(spec: Spec) -> list[str]:
    """The experiment's `slurm` options come last, and so win."""
    options: dict[str, str | bool] = {}
    if spec.cpus > 1:
        options["cpus-per-task"] = str(spec.cpus)
    if spec.gpus and not any(name.startswith(("gres", "gpus")) for name in spec.options):
        options["gres"] = f"gpu:{ceil(spec.gpus)}"
    chosen = (options | spec.options).items()
    return [f"--{name}" if v is True else f"--{name}={v}" for name, v in chosen if v is not False]


def _call(*command: str) -> subprocess.CompletedProcess[str]:
    # A user's own defaults for these programs could hide the job, or change what is printed.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        return subprocess.run(
            command, env=env, capture_output=True, errors="replace", timeout=_ANSWER_SECONDS
        )
    except FileNotFoundError as error:
        raise InputError(
            f"--executor slurm needs {command[0]}. Run it on the cluster's login node."
        ) from error
    except subprocess.TimeoutExpired as error:
        raise InputError(f"{command[0]} gave no answer in {_ANSWER_SECONDS} s.") from error


def _read(job: Job, name: str) -> str:
    try:
        return (job.folder / name).read_text("utf-8", errors="replace").strip()
    except FileNotFoundError:
        return ""


def _age(job: Job, name: str) -> float:
    try:
        return time.time() - (job.folder / name).stat().st_mtime
    except FileNotFoundError:
        return float("inf")
