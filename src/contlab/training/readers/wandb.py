"""A W&B run's `.wandb` file: protocol buffers, framed as in a LevelDB log.

W&B's own package weighs 59 MB and no longer holds a reader in Python. So the few messages that
matter are declared here, by their field numbers, and protobuf parses them.
"""

import re
import struct
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json

from contlab.errors import InputError
from contlab.formats import tabular
from contlab.training.log import Log, LogFiles, Sheet, is_axis, is_epoch, to_number
from contlab.training.readers import printed, tables
from contlab.training.stored import Outcome

_MAGIC = b":W&B\xe1\xbe"
_BLOCK = 32_768
_CHUNK = struct.Struct("<IHB")  # checksum, length and kind; the file's own header is as long
_DAMAGED, _WHOLE, _FIRST, _LAST = 0, 1, 2, 4
_LARGEST_RECORD = 2**28
# Text is declared as bytes, which protobuf would give anyway for text that is not UTF-8.
_MESSAGES = {
    "Item": "1 bytes key, 2 bytes* nested_key, 5 sint64 integer, 6 double number, "
    "16 bytes value_json",
    "Items": "1 Item* items",
    "Step": "1 int64 num",
    "Time": "1 int64 seconds, 2 int32 nanos",
    "History": "1 Item* items, 2 Step step",
    "Output": "3 bytes line",
    "Metric": "4 bytes step_metric",
    "Run": "4 Items config, 8 bytes display_name, 17 Time start_time",
    "Exit": "1 int32 exit_code, 3 bool not_complete",
    "Record": "2 History history, 3 Items summary, 4 Output output, 5 Items config, "
    "12 Metric metric, 13 Output output_raw, 17 Run run, 18 Exit exit",
}
_OUTPUT_KEPT = 20_000  # writes; room for the last lines, drawn over by progress bars
_RECORDS_BEFORE_RUN = 5  # a header, and little else
_NEARLY_ALL = 0.9
_INTERRUPTED = 255


def find(files: list[Path]) -> Iterator[LogFiles]:
    """A resumed run has a folder for each start, with a file of the same name in each."""
    runs: dict[tuple[Path, str], list[Path]] = {}
    for file in files:
        if tabular.unzipped(file).suffix == ".wandb":
            is_own = re.match(r"(offline-)?run\b", file.parent.name)
            runs.setdefault((file.parents[bool(is_own)], file.name), []).append(file)
    for found in runs.values():
        found.sort(key=lambda file: file.parent.name.removeprefix("offline-"))
        yield LogFiles(found[0], found, "", *_name_and_start(found[-1]))


def _name_and_start(file: Path) -> tuple[str, float | None]:
    """An offline run has a name only if its script gave one."""
    with suppress(InputError):
        for record in islice(_records(file, Log()), _RECORDS_BEFORE_RUN):
            if record.HasField("run"):
                start = record.run.start_time
                return _text(record.run.display_name), start.seconds + start.nanos / 1e9 or None
    return "", None


def read(source: LogFiles) -> Log:
    run, notes = _Run(), Log()
    for file in source.files:
        run.exit = None
        run.output.clear()
        for record in _records(file, notes):
            run.take(record)
    run.add_summary()
    log = run.sheet.log(counted_by=run.step_column())
    lines = _text(b"".join(run.output)).split("\n")
    if not log.size and len(run.output) < _OUTPUT_KEPT:
        shown = printed.read_lines(lines)
        log = shown if any(map(tables.METRIC_NAME.search, shown.points)) else log
    log.params |= run.config
    log.reading.notes += notes.reading.notes
    log.reading.format, log.reading.modified = "wandb", run.clock
    said = printed.outcome_of(lines)
    if not said and "train/train_runtime" in log.points:
        said = Outcome(state="finished", line="The Trainer logged its closing summary.")
    log.reading.outcome = _outcome(run.exit, said)
    return log


def _outcome(exit: Any, said: Outcome | None) -> Outcome:
    """A notebook's run ends with code 0 after any error, so a printed failure outranks that."""
    if said and said.state in ("failed", "stopped"):
        return said
    if exit is None or exit.not_complete:
        return said or Outcome(state="running", line="W&B has not recorded an exit.")
    line = f"W&B recorded exit code {exit.exit_code}."
    if exit.exit_code == _INTERRUPTED:
        return Outcome(state="stopped", line=line)
    return Outcome(state="failed" if exit.exit_code else "finished", line=line)


class _Run:
    def __init__(self) -> None:
        self.sheet, self.output = Sheet(), deque[bytes](maxlen=_OUTPUT_KEPT)
        self.config: dict[str, Any] = {}
        self.summary: dict[str, Any] = {}
        self.step_metrics: list[str] = []
        self.clock: float | None = None
        self.exit: Any = None

    def take(self, record: Any) -> None:
        for field, message in record.ListFields():
            match field.name:
                case "history":
                    self._take_row({"_step": message.step.num} | _values(message, "/"))
                case "summary":
                    self.summary |= _measured(_values(message, "/"))
                case "config" | "run":
                    self.config |= _values(getattr(message, "config", message), ".")
                case "output" | "output_raw":
                    self.output.append(message.line)
                case "metric" if message.step_metric:
                    self.step_metrics.append(_text(message.step_metric))
                case "exit":
                    self.exit = message

    def _take_row(self, row: dict[str, Any]) -> None:
        self.clock = to_number(row.get("_timestamp")) or self.clock
        # A row of images alone has no use for a step, and must not count against one.
        if measured := _measured(row):
            self.sheet.add(measured | {"_step": row["_step"]})

    def add_summary(self) -> None:
        """A final score is often put there alone. It joins the last row."""
        logged, last = set(self.sheet.names), max(self.sheet.rows - 1, 0)
        for name, value in self.summary.items():
            is_own = name not in logged and name.rpartition("/")[0] not in logged
            if is_own and type(value) in (int, float) and tables.METRIC_NAME.search(name):
                self.sheet.extend(name, [last], [value])
                self.sheet.rows = last + 1

    def step_column(self) -> str:
        """The script's own count if it gives one throughout, else W&B's count of calls to `log`."""
        sheet = self.sheet
        names = sorted(filter(is_axis, sheet.names), key=lambda n: (is_epoch(n), "global" not in n))
        for name in dict.fromkeys([*self.step_metrics, *names]):
            if name != "_step" and name in sheet.names and self._counts_all(name):
                return name
        return "_step"

    def _counts_all(self, name: str) -> bool:
        """Whether it is logged with nearly every value, and gives each a step of its own."""
        rows, counts = self.sheet.column(name)
        steps = np.full(self.sheet.rows, np.nan)
        steps[rows] = counts
        advanced = total = 0
        for other in self.sheet.names:
            if not is_axis(other):
                moves = np.diff(steps[self.sheet.column(other)[0]])
                # Lightning counts the batches of validation apart, under the same name.
                if not re.fullmatch(r"(val|test).*_step", other):
                    advanced, total = advanced + int((moves > 0).sum()), total + len(moves)
        return advanced >= _NEARLY_ALL * total - (total > 4) and len(rows) > self.sheet.rows / 2


def _measured(row: dict[str, Any]) -> dict[str, Any]:
    """Without W&B's own entries, and without the parts of its images, tables and histograms."""
    media = tuple(name.removesuffix("_type") for name in row if name.endswith("/_type"))
    return {
        name: value
        for name, value in row.items()
        if not name.startswith(("_", *media))
        and (to_number(value) is not None or (type(value) is dict and "_type" not in value))
    }


def _values(message: Any, joint: str) -> dict[str, Any]:
    values = {}
    for item in message.items:
        name = _text(item.key or joint.encode().join(item.nested_key))
        if item.value_json:
            with suppress(ValueError):
                values[name] = from_json(item.value_json)
        elif item.HasField("number") or item.HasField("integer"):
            values[name] = item.number or item.integer
    return values


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _records(file: Path, log: Log) -> Iterator[Any]:
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    parse = _record_type().FromString
    for data in _unframed(file, log):
        with suppress(DecodeError):
            yield parse(data)


def _unframed(file: Path, log: Log) -> Iterator[bytes]:
    """A record may span blocks. After damage, reading goes on at the next block."""
    record, damaged, kind = None, 0, _WHOLE
    for kind, data in _chunks(file):
        if kind in (_WHOLE, _FIRST):
            record = bytearray()
        elif kind == _DAMAGED or len(record or b"") > _LARGEST_RECORD:
            record, damaged = None, damaged + 1
        if record is not None:
            record += data
            if kind in (_WHOLE, _LAST):
                yield bytes(record)
                record = None
    if kind not in (_WHOLE, _LAST):
        log.note_cut_short(file)
    if damaged > (kind == _DAMAGED):
        log.reading.note("unreadable", f"{file.name} is damaged in parts, which are left out.")


def _chunks(file: Path) -> Iterator[tuple[int, bytes]]:
    with tabular.opened(file) as opened:
        for number, block in enumerate(iter(partial(opened.read, _BLOCK), b"")):
            if not (number or _MAGIC.startswith(block[: len(_MAGIC)])):
                raise InputError(f"{file} does not begin as a W&B file does. Copy it again.")
            at = 0 if number else _CHUNK.size
            while at + _CHUNK.size <= len(block):
                checksum, length, kind = _CHUNK.unpack_from(block, at)
                at += _CHUNK.size + length
                # The checksum covers the kind, which is the byte before the data.
                if at > len(block) or zlib.crc32(block[at - length - 1 : at]) != checksum:
                    yield _DAMAGED, b""
                    break
                yield kind, block[at - length : at]


@cache
def _record_type() -> Any:
    from google.protobuf import (  # type: ignore[import-untyped]
        descriptor_pb2,
        descriptor_pool,
        message_factory,
    )

    file = descriptor_pb2.FileDescriptorProto(name="wandb.proto")
    for title, fields in _MESSAGES.items():
        message = file.message_type.add(name=title)
        for number, kind, many, name in re.findall(r"(\d+) (\w+)(\*?) (\w+)", fields):
            typed = {"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
            label = "LABEL_REPEATED" if many else "LABEL_OPTIONAL"
            message.field.add(name=name, number=int(number), label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Record"))
