"""What a job prints: `name value` pairs among any other text."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from contlab import progress
from contlab.errors import InputError
from contlab.formats import tabular
from contlab.training.log import Log, LogFiles, NotALogError
from contlab.training.readers.printed import names
from contlab.training.readers.printed.outcome import outcome_of
from contlab.training.readers.printed.patterns import EXAMPLE
from contlab.training.readers.printed.series import Found
from contlab.training.readers.printed.transcript import FORMAT, Transcript
from contlab.training.stored import Reading

__all__ = ["FORMAT", "outcome_of"]

_OUTPUT = re.compile(r".*\.(out|log|err|stdout|stderr|[oe]\d+)(\.\d+)?|std(out|err)", re.IGNORECASE)
_DOCUMENT = re.compile(
    r"(read_?me|licen[cs]e|change(s|log)|requirements|notes?|todo)\b.*|"
    r".*\.(md|markdown|rst|tex|html?|ipynb|py|sh|[cR]|cpp|js|ts|ya?ml|toml|cfg|ini|diff|patch)",
    re.IGNORECASE,
)
_BLOCK_BYTES = 2**20
_SAMPLE_BYTES = 262_144
_CHECKED_BYTES = 4096
_SLOW_BYTES = 16 * 2**20
_REMEMBERED = 16  # more than the trials that one process follows
_CURVE_POINTS = 3


class _Bookmark(NamedTuple):
    """How far a file was read, and a checksum of its start and of the bytes before there."""

    offset: int
    checksum: int


_transcripts: dict[tuple[Path, tuple[str, ...]], tuple[_Bookmark, Transcript]] = {}


def find(files: list[Path], patterns: Sequence[str] = ()) -> Iterator[LogFiles]:
    """With `patterns`, any text may be a log."""
    for file in files:
        is_text = is_output(file) or tabular.unzipped(file).suffix.lower() == ".txt"
        if len(files) == 1 or (is_text if patterns else is_log(file)):
            yield LogFiles(file, [file])


def is_output(file: Path) -> bool:
    """By its name."""
    return bool(_OUTPUT.fullmatch(tabular.unzipped(file).name))


def is_log(file: Path) -> bool:
    """For a file in a folder. Text that is not named as output must begin with a curve."""
    name = tabular.unzipped(file).name
    if _DOCUMENT.fullmatch(name) or not (is_output(file) or name.lower().endswith(".txt")):
        return False
    with tabular.opened(file) as opened:
        sample = opened.read(_SAMPLE_BYTES)
    if is_output(file):
        return bool(sample)
    text = sample.decode(errors="replace")
    is_likely = names.may_hold_metrics(text) or name.lower() == "log.txt"
    if "\0" in text or "\n```" in text or not is_likely:
        return False
    (transcript := Transcript()).feed(sample)
    with suppress(InputError):
        return any(_is_curve(each) for each in transcript.read()[1] if each.is_metric)
    return False


def read(source: LogFiles, patterns: Sequence[str] = ()) -> Log:
    """Of a file that may be anything, so it has to look like a job's output."""
    file = source.files[0]
    name = tabular.unzipped(file).name
    if not patterns and _DOCUMENT.fullmatch(name):
        raise NotALogError(f"{file} is a document or source code, and not what a job printed.")
    log, found = _read(file, patterns, None)
    if not (log.size and (patterns or any(map(_shows_training, found)))):
        raise NotALogError(_why_not(str(file), log, patterns))
    return log


def read_output(
    file: Path, patterns: Sequence[str] = (), metric: str | None = None, ending: Path | None = None
) -> Log:
    """Of a file that is known to be a job's output: one value will do.

    Where `file` stops short, `ending` is the output with its middle left out.
    """
    log, _ = _read(file, patterns, metric, ending)
    if not log.size or _DOCUMENT.fullmatch(file.name):
        raise NotALogError(_why_not("The output", log, patterns))
    return log


def read_lines(lines: Iterable[str], patterns: Sequence[str] = ()) -> Log:
    """The log may have no series."""
    transcript, left = Transcript(patterns), iter(lines)
    while some := list(islice(left, 10_000)):
        text = "".join(line.removesuffix("\n") + "\n" for line in some)
        transcript.feed(text.encode(errors="replace"))
    return transcript.read()[0]


def follows_on(log: Log, earlier: Reading) -> bool:
    """Whether the file of a printed `log` begins with all that an `earlier` reading saw."""
    if log.reading.format != FORMAT or "bookmark" not in earlier.facts:
        return False
    bookmark = _Bookmark(*earlier.facts["bookmark"])
    with suppress(OSError, InputError), tabular.opened(Path(log.reading.files[0])) as opened:
        return _bookmark(opened, bookmark.offset) == bookmark
    return False


def _read(
    file: Path, patterns: Sequence[str], metric: str | None, ending: Path | None = None
) -> tuple[Log, list[Found]]:
    """Only what is new, if this process has read the file before."""
    key = file, tuple(patterns)
    known = _transcripts.pop(key, None)
    with tabular.opened(file) as opened:
        goes_on = known and _bookmark(opened, known[0].offset) == known[0]
        offset, transcript = (known[0].offset, known[1]) if known and goes_on else (0, None)
        transcript = transcript or Transcript(patterns)
        opened.seek(offset)
        bookmark = _feed(transcript, opened, file)
    whole = transcript.after_gap(ending.read_bytes()) if ending else transcript
    log, found = whole.read(metric)
    log.reading.facts["bookmark"] = list(bookmark)
    _transcripts[key] = bookmark, transcript
    for oldest in list(_transcripts)[:-_REMEMBERED]:
        _transcripts.pop(oldest, None)
    return log, found


def _feed(transcript: Transcript, opened: IO[bytes], file: Path) -> _Bookmark:
    size = file.stat().st_size
    is_slow = size - opened.tell() > _SLOW_BYTES
    total = size / 2**20 if tabular.unzipped(file) == file else None
    with progress.task("Megabytes read", total) if is_slow else nullcontext() as task:
        while block := opened.read(_BLOCK_BYTES):
            transcript.feed(block)
            if task:
                task.done = opened.tell() / 2**20
    return _bookmark(opened, opened.tell())


def _bookmark(opened: IO[bytes], offset: int) -> _Bookmark:
    checksum, length = 0, min(offset, _CHECKED_BYTES)
    for start in (0, offset - length):
        opened.seek(start)
        checksum = zlib.crc32(opened.read(length), checksum)
    return _Bookmark(offset, checksum)


def _is_curve(each: Found) -> bool:
    return len(each.printed) >= _CURVE_POINTS and each.is_plain


def _shows_training(each: Found) -> bool:
    """A metric by a counter, time and again, or on a line of its own; or a curve with a side."""
    is_counted = bool(each.printed.is_counted.any())
    if each.is_metric:
        return is_counted or _is_curve(each) or each.is_bare
    return is_counted and len(each.printed) >= _CURVE_POINTS and bool(names.side_of(each.name))


def _why_not(what: str, log: Log, patterns: Sequence[str]) -> str:
    if patterns:
        return f"{what} has no line in which the pattern finds a number."
    if log.size:
        return (
            f"{what} has no usual metric among its numbers ({', '.join(list(log.points)[:10])}); "
            "if one is a metric, name it with --metric."
        )
    return (
        f"{what} holds no metric printed as `name value`, such as `epoch 3 val_loss 0.41`. "
        f"--pattern reads other lines, as in {EXAMPLE}."
    )
