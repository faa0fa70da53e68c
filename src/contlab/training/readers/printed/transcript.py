"""All that a job has printed so far. It takes more at any time, and reads nothing twice."""

import re
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from contlab.execution.output import GAP
from contlab.training.log import Log
from contlab.training.readers.printed import names, params, unnamed
from contlab.training.readers.printed.curves import log_of
from contlab.training.readers.printed.kinds import has_values
from contlab.training.readers.printed.outcome import COLOUR, outcome_of
from contlab.training.readers.printed.patterns import Matcher
from contlab.training.readers.printed.places import Places
from contlab.training.readers.printed.rows import MAX_ROWS, Rows
from contlab.training.readers.printed.scanning import Scanner
from contlab.training.readers.printed.series import Found, series_in, without_settings
from contlab.training.readers.printed.shapes import LONGEST_LINE
from contlab.training.stored import EPOCHS, Outcome

FORMAT = "printed"
_HEAD_BYTES = 262_144  # room for settings and a model's summary
_TAIL_BYTES = 131_072  # room for the tracebacks of many processes
_OVERLAP_BYTES = 4096
_LONGEST_UNENDED = 2**20
_COLOUR = re.compile(COLOUR.pattern.encode())
_GAP = GAP.strip()
_LAST_NUMBER = re.compile(rb"([^\d.\n]{1,12})([\d.]{1,7})\Z")
_BEST_METRIC = re.compile(rb"\*\*\* Best metric: (\d+\.?\d*)")
_NAMED = 12
_SIGNS = {"\N{MINUS SIGN}".encode(): b"-", "\N{NO-BREAK SPACE}".encode(): b" "}


class Transcript:
    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self.has_patterns = bool(patterns)
        self._reader = Matcher(patterns) if patterns else Scanner()
        self._rows, self._lines = Rows(), 0
        self._head = self._tail = self._unended = b""
        self._dumped: dict[str, Any] = {}
        self._has_gap = False

    def feed(self, data: bytes) -> None:
        data = self._unended + data
        # A last carriage return may be half of a line's end.
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        self._unended = data[end:].lstrip(b"\0")[:_LONGEST_UNENDED]
        if not end:
            return
        text = _plain(data[:end])
        if not self._lines:
            text = text.removeprefix(b"\xef\xbb\xbf")
        self._lines += self._reader.scan(text, self._lines, self._rows)
        self._rows.thin()
        self._has_gap |= _GAP in text
        if len(self._head) >= _HEAD_BYTES and (at := text.rfind(b"Namespace(")) >= 0:
            self._dumped |= params.dumped(
                text[at : at + params.LONGEST_DUMP].decode(errors="replace")
            )
        self._head += text[: _HEAD_BYTES - len(self._head)]
        self._tail = (self._tail + text[-_TAIL_BYTES:])[-_TAIL_BYTES:]

    def after_gap(self, output: bytes) -> "Transcript":
        """A copy that goes on with the lines after the gap in `output`, but for those it has."""
        made, ending = self._copy(), output.rpartition(_GAP)[2]
        _, seen, new = _plain(ending).partition(self._tail[-_OVERLAP_BYTES:])
        made._unended, made._has_gap = b"", not seen
        made.feed(new if seen else ending[1:].partition(b"\n")[2])
        return made

    def _copy(self) -> "Transcript":
        made = copy(self)
        made._rows, made._dumped = self._rows.copy(), dict(self._dumped)
        return made

    def read(self, metric: str | None = None) -> tuple[Log, list[Found]]:
        whole, is_cut = self, self._is_cut_short()
        if self._unended and not is_cut:
            whole = self._copy()
            whole.feed(b"\n")
        log, found = whole._read(metric)
        if is_cut:
            log.reading.note("half_written", "The last line is half-written, and is left out.")
        return log, found

    def _read(self, metric: str | None) -> tuple[Log, list[Found]]:
        with np.errstate(all="ignore"):
            places = Places((rows := self._rows.evenly()).tables())
            found = series_in(places, metric)
            if not self.has_patterns:
                found = without_settings(unnamed.named(found, metric), metric)
            log = log_of(places, found)
        reading, head = log.reading, self._head.decode(errors="replace")
        reading.format = FORMAT
        reading.outcome = outcome_of(self._tail.decode(errors="replace").split("\n"))
        _add_length(log, places)
        _add_choice(log, self._tail)
        reading.outcome = reading.outcome or _tested(found)
        start = min((each.printed.lines[0] for each in found if each.is_metric), default=np.inf)
        # Where the log starts again, what it began with may be an earlier run's settings.
        if not any((np.diff(marks.values) < 0).any() for marks in (places.epochs, places.steps)):
            log.params = params.listed(head.split("\n")[: int(min(start, self._lines))])
        log.params |= params.dumped(head) | self._dumped
        self._add_notes(log, rows)
        return log, found

    def _is_cut_short(self) -> bool:
        """Whether the last number has fewer digits than all before it under its name."""
        last = _LAST_NUMBER.search(self._unended[-20:])
        if not last:
            return False
        earlier = re.findall(re.escape(last[1]) + rb"([\d.]+)", self._tail)
        decimals = [len(b"".join(number.partition(b".")[1:])) for number in (last[2], *earlier)]
        return decimals[0] < min(decimals[1:], default=0)

    def _add_notes(self, log: Log, rows: Rows) -> None:
        reading, read = log.reading, [name for name in log.points if name != EPOCHS]
        more = f" and {len(read) - _NAMED} more" if read[_NAMED:] else ""
        if read:
            how = "by the pattern" if self.has_patterns else "from printed lines"
            reading.note(
                "series_read",
                f"Read {how}, by {reading.step_name}: {', '.join(read[:_NAMED])}{more}.",
            )
        if any(map(has_values, rows.thinned)):
            kept = "The first, last, highest and lowest values are kept, with their printed steps."
            reading.note(
                "thinned",
                f"A kind of line was printed over {MAX_ROWS:,} times, so its curves are thinned. "
                + ("The best value may be among those left out." if rows.is_rough else kept),
            )
        if rows.overflowed:
            reading.note(
                "too_varied",
                "Thousands of different lines hold numbers, so some rare ones are left out. "
                "--pattern picks the lines to read.",
            )
        if rows.lacks_long_lines:
            reading.note(
                "too_long",
                f"Lines of over {LONGEST_LINE:,} characters are left out, and some name a metric.",
            )
        if self._has_gap:
            reading.note(
                "output_left_out",
                "The middle of the output was not kept, so the curves lack its points, and the "
                "best value may have been among them.",
            )


def _plain(text: bytes) -> bytes:
    """Each drawing of a progress bar is a line of its own."""
    text = text.replace(b"\0", b"")  # a file that was emptied under its writer is padded with them
    if b"\x1b" in text:
        text = _COLOUR.sub(b"", text)
    if b"\r" in text or b"\b" in text:
        text = re.sub(rb"\x08++\r?", b"\r", text) if b"\b" in text else text
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    for sign, plain in _SIGNS.items():
        text = text.replace(sign, plain) if sign[-1:] in text else text  # one byte is found quicker
    return text


def _tested(found: list[Found]) -> Outcome | None:
    """A test that follows all the curves shows that training ended, if only by stopping early."""
    metrics = [each for each in found if each.is_metric]
    ends = [each.printed.lines[-1] for each in metrics if len(each.printed) > 1]
    for each in metrics:
        is_test = (each.side or names.side_of(each.name)) == "test"
        if is_test and ends and each.printed.lines[0] > max(ends):
            return Outcome(state="finished", line=f"{each.name} was measured after training.")
    return None


def _add_choice(log: Log, tail: bytes) -> None:
    """timm keeps its checkpoints by the averaged weights, if it has any. Its last word tells."""
    for said in _BEST_METRIC.findall(tail)[-1:]:
        for name, points in log.points.items():
            if name.endswith("(EMA)") and abs(points.values.max() - float(said)) < 1e-3:
                log.reading.facts.setdefault("chosen_by", name)


def _add_length(log: Log, places: Places) -> None:
    """`Epoch 3/10` says how long the run was to be. At `10/10` with a result, it has finished."""
    reading = log.reading
    planned = places.planned(reading.step_name)
    ends = [points.steps[-1] for name, points in log.points.items() if name != EPOCHS]
    if planned is None or not ends:
        return
    reading.facts["num_train_epochs" if reading.step_name == EPOCHS else "max_steps"] = planned
    if reading.outcome is None and planned in ends:
        line = f"{reading.step_name} {planned} of {planned}"
        reading.outcome = Outcome(state="finished", line=line)
