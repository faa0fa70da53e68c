"""Run follow-ups side by side."""

import contextvars
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from contlab.agent.review.subjects import Subject, TrainingSubject
from contlab.errors import InputError
from contlab.execution.jobs import Executor
from contlab.training.trials.launching import capacity

T = TypeVar("T")


@dataclass(frozen=True)
class WorkerPool:
    """Where follow-ups run, and how many at once."""

    stop: threading.Event
    executor: Executor | None = None
    size: int = 1

    @classmethod
    def of(
        cls, subject: Subject, stop: threading.Event, executor: Executor | None, size: int | None
    ) -> "WorkerPool":
        experiment = subject.experiment if isinstance(subject, TrainingSubject) else None
        if size is not None and size < 1:
            raise InputError("--parallel is a number of runs at once, so it must be at least 1.")
        if experiment is None and (executor or size):
            raise InputError(
                "--executor and --parallel are for runs of an experiment.yaml. "
                "A comparison's follow-ups run where it did."
            )
        if experiment and (place := executor or experiment.executor) != "local":
            most = capacity(experiment.model_copy(update={"executor": place}))
            size = size or most
        return cls(stop, executor, size or 1)

    def run(self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """After a stop, those that have not begun are left out."""
        if self.size == 1:
            return [job() for job in jobs if not self.stop.is_set()]

        def unless_stopped(job: Callable[[], T]) -> list[T]:
            return [] if self.stop.is_set() else [job()]

        with ThreadPoolExecutor(self.size) as pool:
            started = [
                pool.submit(contextvars.copy_context().run, unless_stopped, job) for job in jobs
            ]
            try:
                while wait(started, timeout=0.1).not_done:
                    pass
            except KeyboardInterrupt:
                self.stop.set()
        return [result for each in started for result in each.result()]


class Workers(Generic[T]):
    """Jobs in flight, each with a key. A pool of one runs each job at once, on this thread."""

    def __init__(self, pool: WorkerPool) -> None:
        self._pool, self._threads = pool, ThreadPoolExecutor(pool.size)
        self._busy: dict[Future[None], T] = {}

    @property
    def keys(self) -> list[T]:
        return list(self._busy.values())

    def start(self, key: T, job: Callable[[], None]) -> None:
        if self._pool.size == 1:
            job()
        else:
            self._busy[self._threads.submit(contextvars.copy_context().run, job)] = key

    def wait(self, most_busy: int) -> None:
        """Until no more than so many are in flight. Raises what a job raised."""
        while True:
            for each in [each for each in self._busy if each.done()]:
                del self._busy[each]
                each.result()
            if len(self._busy) <= most_busy:
                return
            wait(self._busy, timeout=0.1, return_when=FIRST_COMPLETED)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is KeyboardInterrupt:
            self._pool.stop.set()
        try:
            self.wait(0)
        except KeyboardInterrupt:
            self._pool.stop.set()
            raise
        finally:
            self._threads.shutdown()
