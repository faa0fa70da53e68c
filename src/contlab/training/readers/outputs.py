"""What a job printed, where that is not its log: how it ended, and what it was given."""

import re
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path

from contlab import workspace
from contlab.errors import InputError
from contlab.formats import tabular
from contlab.training.log import Log, split_in
from contlab.training.readers import naming, printed
from contlab.training.stored import Outcome, Reading

_FILE = re.compile(
    r".*\.(out|log|err|stdout|stderr|[oe]\d+)(\.\d+)?|(.*[-_])?(log|output|stdout|stderr)(\.txt)?",
    re.IGNORECASE,
)
_PART_BYTES = 262_144  # room for the tracebacks of many processes
_HEAD_BYTES = 32_768
_EARLIER_SECONDS = 300  # output that ended so long before a log did is of an earlier job


def is_output(file: Path) -> bool:
    """By its name, or as text that is no table. Some scripts write JSON lines to `log.txt`."""
    name = tabular.unzipped(file)
    if not (_FILE.fullmatch(name.name) or name.suffix.lower() == ".txt"):
        return False
    with suppress(InputError), tabular.opened(file) as opened:
        first = opened.read(256).lstrip().partition(b"\n")[0]
        return not (first.startswith(b'{"') or re.fullmatch(rb"[\w/@]+([,;\t][\w/@]*)+\r?", first))
    return True


def beside(log: Path) -> list[Path]:
    """The output named as that log is. Any in its folder, if no run is named in the log's name."""
    label = naming.label(log.name)
    named = (file for file in sorted(log.parent.iterdir()) if _FILE.fullmatch(file.name))
    return [f for f in named if label in ("", naming.label(f.name)) and workspace.may_read(f)]


def beginning(file: Path) -> Log:
    """Enough for the settings that a job prints as it starts."""
    with suppress(InputError), tabular.opened(file) as opened:
        *lines, _ = opened.read(_HEAD_BYTES).decode(errors="replace").split("\n")
        return printed.read_lines(lines)
    return Log()


def failure(file: Path) -> Log | None:
    """A job that died before its first metric is a run too."""
    outcome = _outcome(file)
    if not (outcome and outcome.state == "failed"):
        return None
    reading = Reading(format=printed.FORMAT, outcome=outcome)
    return Log(reading=reading, params=beginning(file).params)


def add_outcome(log: Log, written: float, files: list[Path]) -> None:
    """From the newest of the job's outputs that tells, unless the log says that it finished."""
    known = log.reading.outcome
    if known and (known.state == "finished" or known.cause):
        return
    # `test.log` is of another job, whose failure is not the training's.
    own = (file for file in files if split_in(file.name) in (None, "train"))
    ages = {file: file.stat().st_mtime for file in own}
    since = max([written, *ages.values()]) - _EARLIER_SECONDS
    jobs = sorted(ages, key=ages.__getitem__, reverse=True)
    said = [_outcome(file) for file in jobs if ages[file] > since and file.stem == jobs[0].stem]
    if outcome := max(filter(None, said), key=lambda each: each.state == "failed", default=None):
        log.reading.outcome = outcome if outcome.state != "finished" or not known else known


def _outcome(file: Path) -> Outcome | None:
    with suppress(InputError), tabular.opened(file) as opened:
        if tabular.unzipped(file) == file:
            opened.seek(max(0, file.stat().st_size - _PART_BYTES))
        last = deque(iter(partial(opened.read, _PART_BYTES), b""), maxlen=2)
        return printed.outcome_of(b"".join(last).decode(errors="replace").split("\n"))
    return None
