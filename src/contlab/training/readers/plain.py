"""A file under any name, known by what it holds; and CatBoost's pair of error files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from contlab.errors import InputError
from contlab.formats import tabular
from contlab.training.log import SPLIT_WORD, Log, LogFiles, NotALogError, is_axis, split_in
from contlab.training.readers import coco, huggingface, jsonlines, mmdetection, printed, tables
from contlab.training.stored import EPOCHS, Split

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".txt", ".log", ".out")
_TABLES = (".csv", ".tsv")
_WIDE_TEXT = re.compile("(?:\0[^\0]){8}")  # as against the stray NULs in a job's output
_TITLE_LINES = 40
_CATBOOST = ("learn_error.tsv", "test_error.tsv")
_PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".ckpt", ".bin", ".joblib")
_HEAD_BYTES = 65_536  # enough for a title and a wide header


def find_catboost(files: list[Path]) -> Iterator[LogFiles]:
    for folder in dict.fromkeys(file.parent for file in files if file.name in _CATBOOST):
        yield LogFiles(folder, [folder / name for name in _CATBOOST if (folder / name).is_file()])


def read_catboost(source: LogFiles) -> Log:
    log = _read_sides(source)
    log.reading.format = "catboost"
    return log


def find(files: list[Path]) -> Iterator[LogFiles]:
    """Files whose names differ only in their side, as `train_log.csv` and `val_log.csv`, pair."""
    groups: dict[Path, list[Path]] = {}
    for file in files:
        if len(files) == 1 or _may_be_a_log(file):
            groups.setdefault(file.with_name(SPLIT_WORD.sub("*", file.name)), []).append(file)
    for group in groups.values():
        sides = [split_in(file.name) for file in group]
        if "train" in sides and len(set(sides)) == len(group):
            yield LogFiles(group[sides.index("train")], group)
        else:
            yield from (LogFiles(file, [file]) for file in group)


def _may_be_a_log(file: Path) -> bool:
    """In a folder most tables are data, which must not be read to their end to find that out."""
    if _suffix(file) not in _SUFFIXES:
        return printed.is_log(file)
    head = _head(file)
    if _suffix(file) in _TABLES:
        names = re.split(r"[,;\t|\r\n]", "\n".join(head.splitlines()[:6]).replace('"', ""))
        return any(is_axis(name) or tables.is_metric_column(name.strip()) for name in names)
    if head.lstrip().startswith(("{", "[{", "[\n")) and not _is_printed_json(file, head):
        keys = re.findall(r'"([^"]{1,80})"\s*:\s*["\[{]?\s*[-\dN]', head)
        return '"env_info"' in head or any(map(tables.is_metric_column, keys))
    return printed.is_log(file) or (len(head) > 400 and coco.holds_summary(file))


def read(source: LogFiles) -> Log:
    return _read_sides(source) if len(source.files) > 1 else _read_file(source.files[0])


def _read_file(file: Path) -> Log:
    head, source = _head(file), LogFiles(file, [file])
    first = head.lstrip().partition("\n")[0].strip()
    if _suffix(file) in _PICKLES:
        raise NotALogError(f"{file} is a pickle, which could run code, so it is never loaded.")
    if "\0" in head and printed.is_output(file) and not _WIDE_TEXT.search(head):
        return printed.read(source)
    if _WIDE_TEXT.search(head):
        raise NotALogError(
            f"{file} is not UTF-8 text. If Windows PowerShell's `>` wrote it, convert it there: "
            "`Get-Content FILE | Set-Content -Encoding utf8 NEW_FILE`."
        )
    if "\0" in head or not first:
        raise NotALogError(f"{file} is {'not UTF-8 text' if first else 'empty'}.")
    is_json = first.startswith("{") or re.match(r"\[\s*(\{|$)", first)
    if is_json and not _is_printed_json(file, head):
        if '"log_history"' in head:
            return huggingface.read(source)
        if mmdetection.recognises(head):
            return mmdetection.read(source)
        one_line = "\n" not in head.strip()
        if first.endswith("}") and first.startswith("{") and not (one_line and "[" in first):
            return jsonlines.read_lines(file)
        return jsonlines.read_document(file)
    return tables.read_table(file) if _suffix(file) in _TABLES else _read_text(source, head)


def _read_text(source: LogFiles, head: str) -> Log:
    file = source.anchor
    if coco.holds_summary(file):
        return coco.read(source)
    if not _begins_with_a_table(head):
        return printed.read(source)
    try:
        return tables.read_table(file)
    except InputError:
        with suppress(NotALogError):
            return printed.read(source)
        raise


def _suffix(file: Path) -> str:
    return tabular.unzipped(file).suffix.lower()


def _is_printed_json(file: Path, head: str) -> bool:
    """Output may begin with a Python dict, or with its settings as JSON."""
    if head.lstrip().startswith("{'"):
        return True
    lines = head.splitlines()[:-1]
    others = sum(bool(re.match(r"[^\s{}\[\]\"]|\[\w", line)) for line in lines)
    return "json" not in _suffix(file) and others > len(lines) / 10


def _begins_with_a_table(head: str) -> bool:
    """Whether a row of names, one of them a log's, is followed by a row of numbers."""
    if re.search(r"\d(?:it/s|s/it)", head):
        return False  # a job's output, with progress bars
    rows = [
        [cell.strip(' "') for cell in re.split(r"[,;\t|]| +", line.strip())]
        for line in head.splitlines()[:_TITLE_LINES]
        if re.search(r"\w", line)
    ]
    numbers = [sum(bool(re.match(r"[-+.]?\d|nan$|tensor\(", cell)) for cell in row) for row in rows]
    for at, (names, below) in enumerate(pairwise(rows)):
        is_header = not numbers[at] and any(is_axis(n) or tables.is_metric_column(n) for n in names)
        if is_header and numbers[at + 1] > len(list(filter(None, below))) / 2:
            return True
    return False


def _head(file: Path) -> str:
    with tabular.opened(file) as opened:
        return opened.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace")


def _read_sides(source: LogFiles) -> Log:
    logs: dict[Split, Log] = {split_in(f.name) or "train": _read_file(f) for f in source.files}
    joined = Log(reading=logs.get("train", next(iter(logs.values()))).reading.model_copy())
    joined.reading.notes = [note for log in logs.values() for note in log.reading.notes]
    epochs = [log.points.pop(EPOCHS) for log in logs.values() if EPOCHS in log.points]
    joined.add_sides({split: log.points for split, log in logs.items()})
    if epochs:
        joined.points[EPOCHS] = epochs[0]
    return joined
