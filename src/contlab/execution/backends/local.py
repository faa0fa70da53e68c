"""This machine: the supervisor is a daemon, and its GPUs are chosen here."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import ceil
from pathlib import Path

from contlab import progress, settings
from contlab.errors import InputError
from contlab.execution import supervisor
from contlab.execution.backends import State
from contlab.execution.jobs import Exit, Job, Spec
from contlab.system import processes, shell

# Another machine's lock may not show on a shared disk. This allows for its clock and its cache.
_SILENT_SECONDS = 60 * supervisor.HEARTBEAT_SECONDS
_ERRORS = "supervisor.txt"


def check(spec: Spec, key: str = "command") -> int:
    program = spec.command[0]
    if not shell.find_program(program, spec.cwd):
        raise InputError(
            f"The experiment's {key} starts with {program!r}, which is not a program here. "
            f"Activate the environment that has it, or give its path in `{key}`."
        )
    return 1


def submit(job: Job) -> None:
    start_daemon(job, supervisor.command_for(job))


def poll(job: Job) -> State:
    # In this order, since a supervisor writes its exit record and then lets go of its lock.
    if job.is_locked():
        return "running" if job.heartbeat.exists() or not job.spec().may_queue else "queued"
    if record := job.exit():
        return record
    if not job.heartbeat.exists():
        return Exit("never_started", detail=_last_complaint(job))
    elsewhere = job.heartbeat.read_text() != socket.gethostname()
    if elsewhere and time.time() - job.heartbeat.stat().st_mtime < _SILENT_SECONDS:
        return "running"
    supervisor.end_processes(job)
    return Exit("lost")


def cancel(job: Job) -> None:
    """The supervisor runs from the start, and sees the request itself."""


def start_daemon(job: Job, command: list[str]) -> None:
    """`command` must call `become_daemon`. It holds the job's lock, and none of our streams."""
    errors = job.folder / _ERRORS
    with job.locked() as lock, errors.open("wb") as file:
        has_started = processes.start_daemon(
            [*command, "--daemon"],
            cwd=settings.workspace(),
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            lock=lock,
        )
    if not has_started:
        raise InputError(f"The job's supervisor did not start. {errors} says why.")


def _last_complaint(job: Job) -> str:
    with suppress(FileNotFoundError):
        if lines := (job.folder / _ERRORS).read_text("utf-8", errors="replace").splitlines():
            return f"Its supervisor's last line: {settings.redact(lines[-1])[:300]}"
    return ""


def with_gpus(spec: Spec, others: Mapping[Path, Spec], *, parallel: bool) -> Spec:
    """`spec` on the least used GPUs, queued behind the jobs that leave it no room there.

    A job that declares none gets one when it has company, and never waits: it may not use it.
    """
    if not (devices := _devices()):
        return spec
    load = {
        device: sum(_share(other) for other in others.values() if device in other.devices)
        for device in devices
    }
    chosen = sorted(devices, key=load.__getitem__)[: ceil(spec.gpus) or 1]
    if not (spec.gpus or parallel or others):
        return replace(spec, devices=chosen)  # alone, it sees them all and starts with the first
    spec = replace(spec, devices=chosen, env=spec.env | {"CUDA_VISIBLE_DEVICES": ",".join(chosen)})
    if load[chosen[-1]] + _share(spec) <= 1 + 1e-9:
        return spec
    if not spec.gpus:
        progress.note(
            f"Every GPU has a trial, so this one shares GPU {chosen[0]}. "
            "With `resources: {gpus: 1}` it would wait."
        )
        return spec
    ahead = [str(folder) for folder, other in others.items() if {*other.devices} & {*chosen}]
    return replace(spec, after=ahead)


def _share(spec: Spec) -> float:
    return min(spec.gpus or 1, 1)


def _devices() -> list[str]:
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        if not shutil.which("nvidia-smi"):
            return []
        try:
            query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
            listed = subprocess.check_output(
                query, errors="replace", stderr=subprocess.DEVNULL, timeout=30
            )
        except (OSError, subprocess.SubprocessError):
            return []
    return [name for name in listed.replace(",", " ").split() if name != "-1"]
