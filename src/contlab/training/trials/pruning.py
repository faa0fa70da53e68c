"""Read a trial's curve while it runs, and stop the trial once it cannot win."""

import contextvars
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from contlab.errors import InputError
from contlab.registry import Run, Series, Store
from contlab.training.cleaning import clean
from contlab.training.stored import PRUNED, Training
from contlab.training.trials import following

_SHORTEST_PAUSE_SECONDS = 0.02


@contextmanager
def pruning(
    store: Store, run: Run, metric: str, is_hopeless: Callable[[Series], bool]
) -> Iterator[None]:
    """Inside the block, a thread stops the trial as pruned once its curve so far is hopeless."""
    training, over = Training(store, run), threading.Event()
    launch, job = training.launch, training.job
    assert launch

    def should_stop() -> bool:
        with suppress(InputError, OSError):
            points = clean(following.fresh_log(launch, job)[1]).get(metric)
            # The newest point may be half written.
            return bool(points and is_hopeless(Series(points[0][:-1], points[1][:-1])))
        return False

    def look() -> None:
        began, pause, has_begun = time.monotonic(), _SHORTEST_PAUSE_SECONDS, False
        while not (over.wait(pause) or job.exit_file.exists()):
            worked = time.thread_time()
            if has_begun and should_stop() and not job.exit():
                with suppress(OSError):
                    job.request_stop(PRUNED)
                return
            # Read only from the next look on, since a command that has just begun has no curve.
            has_begun = has_begun or job.heartbeat.exists()
            # Often at first, for a trial of a second, and seldom in one of hours.
            pause = max(
                _SHORTEST_PAUSE_SECONDS,
                (time.monotonic() - began) / 100,
                (time.thread_time() - worked) / following.READ_SHARE / 2,
            )

    watcher = threading.Thread(target=contextvars.copy_context().run, args=(look,), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
