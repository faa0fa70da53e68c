"""`compare`, `resume` and `rescore`."""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from contlab.cli.flags import flattened
from contlab.cli.output import Json, emit, open_lab, print_json
from contlab.evaluation.estimate import Estimate
from contlab.lab import compare as comparing
from contlab.registry import Store

if TYPE_CHECKING:
    from contlab.analyze.finishing import Finished


@flattened()
def compare(
    options: comparing.CompareOptions,
    *,
    dry_run: Annotated[bool, Parameter(name=("--dry-run", "--estimate"))] = False,
    json: Json = False,
) -> int:
    """Score models or your own application on a dataset, and test whether they really differ.

    Args:
        dry_run: Call no model: check the set-up, and estimate the cost and the items needed.
    """
    with lab_with_stdout_kept() as store:
        ended = (comparing.estimate if dry_run else comparing.compare)(store, options)
    if not isinstance(ended, Estimate):
        return report_on(ended, json)
    from contlab.cli.estimate import render

    emit(ended, json, render)
    return 0


@flattened(
    without=("models", "verifier", "metrics"),
    executor=Parameter(show_default=False),
    concurrency=Parameter(show_default=False),
)
def resume(options: comparing.ResumeOptions, *, json: Json = False) -> int:
    """Finish a stopped run, and retry its errors. Limits that are not given stay as they were."""
    from contlab.analyze.finishing import Finished
    from contlab.cli import research

    if (code := research.resume(options.run, json)) is not None:
        return code
    with lab_with_stdout_kept() as store:
        ended = comparing.resume(store, options)
    if isinstance(ended, Finished):
        return report_on(ended, json)
    from contlab.cli import evolve

    return evolve.report_on(ended, json)


@flattened(without=("timeout", "executor", "tags"))
def rescore(options: comparing.RescoreOptions, *, json: Json = False) -> int:
    """Score stored replies again, as a new run. Only a judge is called, if you name one.

    --verifier is used in place of the dataset's own verifiers.
    """
    with lab_with_stdout_kept() as store:
        ended = comparing.rescore(store, options)
    return report_on(ended, json)


@contextmanager
def lab_with_stdout_kept() -> Iterator[Store]:
    """What the user's code prints goes to stderr, even from C, a subprocess or an exit handler."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr), open_lab() as store:
            yield store
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)
        atexit.register(_leave_stdout)  # the last to register is the first to run


def _leave_stdout() -> None:
    with suppress(OSError, ValueError):
        sys.stdout.flush()
        os.dup2(2, 1)


def report_on(finished: "Finished", json: bool) -> int:
    if json:
        print_json(finished.report)
    else:
        from contlab.cli.report import render

        render(finished.report)
    return finished.exit_code
