"""Progress on stderr: bars on a terminal, and a line now and then elsewhere.

Quick work in a script shows neither, so `rich` loads only when there is something to show.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from contlab import progress

# Short work shows life soon, and long work does not flood a CI log.
_SECONDS_TO_FIRST_LINE = 2
_SECONDS_BETWEEN_LINES = 15


class _Lines(progress.Display):
    def __init__(self) -> None:
        self.tasks: list[progress.Task] = []

    def start(self, task: progress.Task) -> None:
        self.tasks.append(task)

    def finish(self, task: progress.Task) -> None:
        self.tasks.remove(task)

    def note(self, message: str) -> None:
        from contlab.terminal import err, plain

        err.print(plain(message), style="dim", soft_wrap=True)

    def log_until(self, ended: threading.Event) -> None:
        pause = min(_SECONDS_TO_FIRST_LINE, _SECONDS_BETWEEN_LINES)
        while not ended.wait(pause):
            pause = min(2 * pause, _SECONDS_BETWEEN_LINES) if self.tasks else pause
            for task in list(self.tasks):
                state = f"{task.count} {task.detail}".strip()
                self.note(f"{task.label}: {state or 'working'}")


class _Bars(_Lines):
    def __init__(self) -> None:
        from contlab.terminal import live_bars

        super().__init__()
        self._live = live_bars(self.tasks)

    def start(self, task: progress.Task) -> None:
        super().start(task)
        self._live.start()

    def finish(self, task: progress.Task) -> None:
        super().finish(task)
        if not self.tasks:
            self._live.stop()


def _can_redraw() -> bool:
    """A notebook or a CI log forces colour, but cannot move the cursor."""
    if not sys.stderr.isatty():
        return False
    from contlab.terminal import err

    return err.is_terminal and not err.is_dumb_terminal


@contextmanager
def showing_progress() -> Iterator[None]:
    display, ended = _Bars() if _can_redraw() else _Lines(), threading.Event()
    if not isinstance(display, _Bars):
        threading.Thread(target=display.log_until, args=(ended,), daemon=True).start()
    try:
        with progress.shown_on(display):
            yield
    finally:
        ended.set()
