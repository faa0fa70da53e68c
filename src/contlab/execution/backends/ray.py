"""A Ray cluster, whose machines need share no disk.

A job's supervisor runs on a node, in a folder of its own. A daemon on the lab's machine, the
relay, sends the code out and mirrors that folder into the job's.
"""

import logging
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contlab import settings
from contlab.errors import InputError, missing_extra
from contlab.execution import shipping, supervisor
from contlab.execution.backends import MOST_AT_ONCE, local
from contlab.execution.jobs import Exit, Job, Spec, Step
from contlab.system import processes

# All of it goes out with every job, through Ray's object store.
MAX_SENT_BYTES = 2 * 2**30
# Logs come back as they grow, and checkpoints once, at the end.
_LARGEST_LIVE_BYTES = 16 * 2**20
# As often as the lab reads a live log.
_SECONDS_BETWEEN_SYNCS = 1.0

_joining = threading.Lock()


@dataclass(frozen=True)
class Needs:
    cpus: float = 1
    gpus: float = 0

    def __str__(self) -> str:
        return f"{self.cpus:g} CPUs and {self.gpus:g} GPUs"

    def fit_in(self, node: "Needs") -> int:
        """How many at once."""
        shares = [node.cpus / self.cpus, *([node.gpus / self.gpus] if self.gpus else [])]
        return int(min(shares) + 1e-9)


class Cluster:
    """The one that RAY_ADDRESS names. Our own package goes along, so every node runs this code."""

    def __init__(self) -> None:
        # Under `uv run`, Ray would upload the project and build it again for each worker.
        os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError as error:
            raise missing_extra("--executor ray", "ray") from error
        self.ray: Any = ray
        with _joining:
            if not ray.is_initialized():
                self._join(_address())

    def nodes(self) -> list[Needs]:
        alive = (node["Resources"] for node in self.ray.nodes() if node["Alive"])
        return [Needs(each.get("CPU", 0), each.get("GPU", 0)) for each in alive]

    def capacity(self, needs: Needs) -> int:
        """How many could run at once. Ray itself would wait for ever where that is none."""
        nodes = self.nodes()
        if total := sum(map(needs.fit_in, nodes)):
            return total
        offered = "; ".join(sorted(set(map(str, nodes))))
        raise InputError(f"No node of the cluster has {needs}. Its nodes have {offered}.")

    def actor(self, kind: type, needs: Needs, *arguments: Any) -> Any:
        """It ends with this process. Ray repeats nothing: what to try again is ours to decide."""
        options = {"num_cpus": needs.cpus, "num_gpus": needs.gpus, "max_restarts": 0}
        return self.ray.remote(**options)(kind).remote(*arguments)

    def _join(self, address: str) -> None:
        code = {"py_modules": [str(Path(__file__).parents[2])], "excludes": ["_web"]}
        # Even without `log_to_driver`, a worker's death would be printed on stdout, amid our JSON.
        self.ray._private.worker._worker_logs_enabled = False
        try:
            self.ray.init(
                address, runtime_env=code, log_to_driver=False, logging_level=logging.ERROR
            )
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise InputError(f"The Ray cluster at {address} cannot be joined: {error}") from error


def _address() -> str:
    if not (address := settings.get("RAY_ADDRESS")):
        raise InputError(
            "--executor ray needs RAY_ADDRESS, as in 10.0.0.5:6379. `ray start --head` prints it."
        )
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if port.isdecimal():  # Ray would go on trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"Nothing answers at RAY_ADDRESS, {address}. Is Ray running?") from error
    return address


def check(spec: Spec) -> int:
    room = Cluster().capacity(Needs(spec.cpus, spec.gpus))
    if spec.keep:
        raise InputError("Only {run_dir} comes back from a cluster, so `logs` must lie inside it.")
    sent = shipping.listing(Path(spec.cwd), without=settings.home().resolve())
    if sum(size for size, _ in sent.values()) > MAX_SENT_BYTES:
        raise InputError(
            f"{spec.cwd} is over the limit of {MAX_SENT_BYTES >> 30} GB for a "
            "cluster. Keep large data on the nodes, and name it by its full path."
        )
    return min(room, MOST_AT_ONCE)


def submit(job: Job) -> None:
    local.start_daemon(job, supervisor.command_for(job, __name__))


poll, cancel = local.poll, local.cancel


class Trainer:
    """The actor on the node. The supervisor that it starts does not outlive it."""

    def __init__(self) -> None:
        self._place = tempfile.TemporaryDirectory("-contlab")
        self._code, self._job = Path(self._place.name, "code"), Job(Path(self._place.name, "job"))
        self._sent: shipping.Listing = {}
        self._parcels: Iterator[list[shipping.Piece]] = iter(())
        for folder in (self._code, self._job.folder / "run"):
            folder.mkdir(parents=True)

    def receive(self, parcel: list[shipping.Piece]) -> None:
        shipping.unpack(self._code, parcel)

    def start(self, spec: Spec, home_folder: str) -> None:
        def here(command: list[str]) -> list[str]:
            return [part.replace(home_folder, str(self._job.folder)) for part in command]

        then = []
        for step in spec.then:
            cwd, is_apart = self._code, step.cwd != spec.cwd
            if is_apart:
                cwd = shutil.copytree(self._code, self._job.copy_for(step.name))
            outputs = str(self._code) if step.outputs else None
            then.append(Step(step.name, here(step.command), str(cwd), outputs=outputs))
        self._job.write_spec(
            Spec(here(spec.command), str(self._code), timeout=spec.timeout, then=then)
        )
        self._supervisor = subprocess.Popen(supervisor.command_for(self._job))

    def wait(self, seconds: float, stop: str | None) -> Exit | None:
        if stop:
            self._job.request_stop(stop)
        try:
            self._supervisor.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        return self._job.exit() or Exit("lost")

    def pack(self, largest: float) -> None:
        """Get ready to send the output, and what has changed in the run's folder."""
        found = shipping.listing(self._job.folder, everything=True)
        due = {
            name: state
            for name, state in found.items()
            if _is_printed(name) or (name.startswith("run/") and state[0] <= largest)
            if state != self._sent.get(name)
        }
        self._sent |= due
        self._parcels = shipping.parcels(shipping.pieces(self._job.folder, due))

    def parcel(self) -> list[shipping.Piece]:
        return next(self._parcels, [])

    def tidy(self) -> None:
        self._place.cleanup()


def _is_printed(name: str) -> bool:
    return "/" not in name and name.endswith(".txt") and not name.endswith("-whole.txt")


def relay(job: Job) -> Exit:
    try:
        cluster, spec = Cluster(), job.spec()
    except InputError as error:
        return Exit("never_started", detail=str(error))
    ray, actor = cluster.ray, cluster.actor(Trainer, Needs(spec.cpus, spec.gpus))
    try:
        ready = actor.__ray_ready__.remote()
        while not ray.wait([ready], timeout=0.2)[0]:
            if reason := job.stop_request():
                return Exit("stopped", detail=reason)
        for parcel in shipping.parcels(shipping.pieces(Path(spec.cwd), spec.files)):
            ray.get(actor.receive.remote(parcel))
        ray.get(actor.start.remote(spec, str(job.folder)))
        job.heartbeat.write_text(socket.gethostname())
        # Here and not on the node, since it needs the lab's corpus.
        with supervisor.monitoring(spec, job):
            return _mirror(ray, actor, job)
    except ray.exceptions.RayError as error:
        reason = str(error).strip().splitlines()[-1]
        return Exit("preempted", detail=f"Its Ray worker was lost. {reason}")
    finally:
        with suppress(ray.exceptions.RayError):
            ray.get(actor.tidy.remote(), timeout=5 if job.heartbeat.exists() else 0)
        ray.kill(actor)


def _mirror(ray: Any, actor: Any, job: Job) -> Exit:
    """Until the job has ended and all of it is here. A full disk only makes that wait."""
    pause = _SECONDS_BETWEEN_SYNCS
    parcel: list[shipping.Piece] = []
    while True:
        record: Exit | None = ray.get(actor.wait.remote(pause, job.stop_request()))
        began = time.monotonic()
        if not parcel:
            ray.get(actor.pack.remote(float("inf") if record else _LARGEST_LIVE_BYTES))
        try:
            behind = bool(parcel)
            while parcel := parcel or ray.get(actor.parcel.remote()):
                shipping.unpack(job.folder, parcel)
                parcel = []
            job.heartbeat.touch()
            if record and not behind:
                return record
        except OSError:
            time.sleep(_SECONDS_BETWEEN_SYNCS)
        # However large the files, copying them takes a tenth of the time.
        pause = max(_SECONDS_BETWEEN_SYNCS, min(10 * (time.monotonic() - began), 10))


if __name__ == "__main__":
    # Ray must find Trainer under its module's real name.
    from contlab.execution.backends import ray as this

    processes.become_daemon()
    relayed = Job(Path(sys.argv[1]))
    relayed.reserve_exit()
    relayed.write_exit(this.relay(relayed))
