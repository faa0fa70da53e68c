"""Long work reports here; a surface decides how that is shown. By default it is not."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(slots=True, eq=False)
class Task:
    """The worker changes these fields and the display polls them, so a step costs nothing."""

    label: str
    total: float | None = None
    done: float = 0
    detail: str = ""

    @property
    def count(self) -> str:
        if self.total:
            return f"{self.done:,.0f}/{self.total:,.0f}"
        return f"{self.done:,.0f}" if self.done else ""


class Display:
    def start(self, task: Task) -> None: ...

    def finish(self, task: Task) -> None: ...

    def note(self, message: str) -> None: ...

    def running(self, run_id: str) -> None: ...

    def stop_event(self) -> threading.Event:
        return threading.Event()

    def is_closing(self) -> bool:
        return False


class Leaving(BaseException):
    """The surface is shutting down. A job that was being followed goes on without it."""


_SILENT = Display()
_display: ContextVar[Display] = ContextVar("display", default=_SILENT)


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def task(label: str, total: float | None = None) -> Iterator[Task]:
    display, started = _display.get(), Task(label, total)
    display.start(started)
    try:
        yield started
    finally:
        display.finish(started)


def note(message: str) -> None:
    """Tell the user something now, without waiting for the result."""
    _display.get().note(message)


def running(run_id: str) -> None:
    """The work has started this run, or taken it up again."""
    _display.get().running(run_id)


def stop_event() -> threading.Event:
    """Set when the user cancels the work. A terminal never sets it, since it has Ctrl+C."""
    return _display.get().stop_event()


def check_stop() -> None:
    """Work on a thread gets no Ctrl+C, so its surface asks for one here."""
    if stop_event().is_set():
        raise KeyboardInterrupt


def check_leaving() -> None:
    if _display.get().is_closing():
        raise Leaving
