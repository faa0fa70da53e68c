"""Delimited text: Ultralytics, Lightning, Keras, sentence-transformers, W&B and plain tables."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import islice, zip_longest
from pathlib import Path

from contlab.errors import InputError
from contlab.formats import tabular, workbooks
from contlab.training.log import (
    Layout,
    Log,
    LogFiles,
    NotALogError,
    Sheet,
    is_axis,
    plain_name,
    split_in,
)

METRIC_NAME = re.compile(
    r"loss|accura|perplex|entropy|ndcg|precision|recall|reward|bleu|rouge|pearson|spearman|"
    r"(?<![a-z])(acc|err|error|m?ap|auc|auroc|f1|mrr|r?mse|mae|ppl|nll|m?iou|dice|[wc]er|psnr|"
    r"bp[bc]|val|valid|eval)(?![a-z])",
    re.IGNORECASE,
)
_SIGNATURES = {
    "ultralytics": r"epoch,(time,)?train/(\w+_)?loss,.*metrics/",
    "stable_baselines3": r"(.*,)?time/total_timesteps(,|$)",
    "sentence_transformers": r"epoch,steps,",
    "wandb": r"(.*,)?_step(,|$)|.*__min,",
    "lightning": r"(?=(.*,)?step(,|$))(?=(.*,)?epoch(,|$))",
    "keras": r"epoch,(.*,)?loss(,|$)",
}
_USUAL_FILE = re.compile(
    r"(results|metrics|progress|.*_results(_@\d+)?)\.csv(\.gz)?", re.IGNORECASE
)
_NO_SERIES = re.compile(r"__M(IN|AX)$| - (_step|epoch|\w+/global_step)$|^Unnamed: \d+$")
_BLANK = frozenset(["", "-", "--", "na", "n/a", "#n/a", "none", "null", "<na>", "no log"])
_WRAPPED = re.compile(r"tensor\(([^,)]+).*\)|np\.float\d+\((.+)\)|\[([^,]+)\]|(.+)%|(\d+)/\d+")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. \u00a0\u202f'’]\d{3})+")
_ROWS_AT_ONCE = 5_000  # enough for NumPy to pay off, in little memory
_TAIL_BYTES = 65_536  # longer than a last row


def find(files: list[Path]) -> Iterator[LogFiles]:
    """Tables under the names that frameworks give them. Others are found by `plain`."""
    return (LogFiles(file, [file]) for file in files if is_usual(file))


def is_usual(file: Path) -> bool:
    return bool(_USUAL_FILE.fullmatch(file.name))


def find_workbooks(files: list[Path]) -> Iterator[LogFiles]:
    """Excel keeps a `~$` file beside one that is open."""
    return (LogFiles(file, [file]) for file in files if is_workbook(file) and file.name[0] != "~")


def read(source: LogFiles) -> Log:
    return read_table(source.files[0])


def is_workbook(file: Path) -> bool:
    return file.suffix.lower() == ".xlsx"


def open_table(file: Path, known: tabular.Known) -> AbstractContextManager[tabular.TextTable]:
    if is_workbook(file):
        return workbooks.read_sheet(file, known)
    return nullcontext(tabular.read_table(file, known))


def read_table(file: Path) -> Log:
    with open_table(file, lambda name: is_axis(name) or is_metric_column(name)) as table:
        return log_of(file, table)


def log_of(file: Path, table: tabular.TextTable) -> Log:
    header = table.header[1]
    if len(header) < 2 and not METRIC_NAME.search(header[0]):
        raise NotALogError(f"{file} is not a table of metrics.")
    reader = _Reader(file, table)
    for batch in reader.batches():
        reader.take(batch)
    log = reader.sheet.log()
    signature = ",".join(map(plain_name, header))
    formats = (name for name, pattern in _SIGNATURES.items() if re.match(pattern, signature))
    log.reading.format = next(formats, "table")
    if log.reading.format == "sentence_transformers" and "loss" not in signature:
        log.reading.splits = {name: "validation" for name in log.points if not is_axis(name)}
    if log.reading.format == "wandb":
        _note_wandb_chart(log)
    log.unended = reader.names[-1] if _unended_line(file) else None
    if reader.cut_short:
        log.note_cut_short(file)
    log.note_unread(file, reader.unread_lines())
    return log


def is_metric_column(name: str) -> bool:
    return " " not in name and bool(METRIC_NAME.search(name))


def _note_wandb_chart(log: Log) -> None:
    """A chart's columns are "RUN - METRIC", and a word in a run's name says nothing of sides."""
    parts = {name: name.rpartition(" - ") for name in log.points if " - " in name}
    for name, (run, _, metric) in parts.items():
        if split_in(run):
            log.reading.splits[name] = split_in(metric) or "train"
    if len(runs := {run for run, _, _ in parts.values()}) > 1:
        log.reading.note(
            "several_runs",
            f"The chart holds {len(runs)} runs, a column each. Pick another with --metric.",
        )


def _series_names(file: Path, header: list[str]) -> list[str]:
    """A name for each column, or nothing for one that is not a series."""
    names = ["" if _NO_SERIES.search(name) else name for name in header]
    if list(map(plain_name, names)) == ["wall_time", "step", "value"]:
        names[2] = tabular.unzipped(file).stem.rpartition("-tag-")[2]  # as TensorBoard saves it
    # Of columns with one name the last keeps it: CatBoost stops on its last evaluation set.
    last = {name: at for at, name in enumerate(names)}
    return [
        f"{name} ({at})" if name and last[name] != at else name for at, name in enumerate(names)
    ]


class _Reader:
    def __init__(self, file: Path, table: tabular.TextTable) -> None:
        self.file, self.table, self.sheet = file, table, Sheet()
        self.names = _series_names(file, table.header[1])
        self.layout = Layout(self.names)
        self.axis = next((at for at, name in enumerate(self.names) if is_axis(name)), None)
        self.cut_short = False
        self._misshapen: list[int] = []
        self._first_text: dict[str, int] = {}

    def batches(self) -> Iterator[list[tabular.Row]]:
        open_line, rows = _unended_line(self.file), self._rows()
        batch = list(islice(rows, _ROWS_AT_ONCE))
        while following := list(islice(rows, _ROWS_AT_ONCE)):
            yield batch
            batch = following
        if open_line and batch and not self.cut_short and self._is_half_written(batch):
            self.cut_short = True
            batch.pop()
        yield batch

    def _rows(self) -> Iterator[tabular.Row]:
        try:
            yield from self.table.rows
        except InputError:
            if _unended_line(self.file).count(b'"') % 2 == 0:
                raise
            self.cut_short = True

    def _is_half_written(self, batch: list[tabular.Row]) -> bool:
        """Whether the last line lacks cells or digits that all above it have."""
        *above, last = (cells for _, cells in batch[-30:])
        if len(last) < min(map(len, above), default=len(self.names)):
            return True
        digits = (len(cells[-1].strip()) for cells in above)
        return len(last[-1].strip()) < min(digits, default=0) - 1

    def take(self, batch: list[tabular.Row]) -> None:
        batch = [row for row in batch if self._is_data(row)]
        if len(self._misshapen) > self.sheet.rows + len(batch):
            raise InputError(
                f"{self.file}, line {self._misshapen[0]}: more cells than the header has names. "
                "Name every column, and write numbers without a separator inside them."
            )
        if self.layout.plain:
            self._take_columns(batch)
            return
        for _, cells in batch:
            row = {name: cell for name, cell in zip_longest(self.names, cells) if name}
            row, split = self.layout.widen(row)  # type: ignore[assignment]
            self.sheet.add({k: cell_number(v or "", is_axis(k)) for k, v in row.items()}, split)

    def _is_data(self, row: tabular.Row) -> bool:
        """Not a repeated header, a total, or two lines run together."""
        line, cells = row
        if len(cells) > len(self.names) and any(map(str.strip, cells[len(self.names) :])):
            self._misshapen.append(line)
            return False
        step = "" if self.axis is None or self.axis >= len(cells) else cells[self.axis]
        return step.isdecimal() or _is_blank(step) or cell_number(step, True) is not None

    def _take_columns(self, batch: list[tabular.Row]) -> None:
        start = self.sheet.rows
        columns = zip_longest(*(cells for _, cells in batch), fillvalue="")
        for name, cells in zip(self.names, columns, strict=False):
            if name:
                self._take_column(name, cells, batch)
        self.sheet.rows = start + len(batch)

    def _take_column(self, name: str, cells: Sequence[str], batch: list[tabular.Row]) -> None:
        start = self.sheet.rows
        places = [at for at, cell in enumerate(cells) if cell]
        try:
            values = list(map(float, filter(None, cells)))
        except ValueError:
            numbers = {at: cell_number(cells[at], is_axis(name)) for at in places}
            for at in (at for at in places if numbers[at] is None and not _is_blank(cells[at])):
                self._first_text.setdefault(name, batch[at][0])
            places = [at for at in places if numbers[at] is not None]
            values = [number for number in numbers.values() if number is not None]
        self.sheet.extend(name, [start + at for at in places], values)

    def unread_lines(self) -> list[int]:
        """Text in a column that otherwise holds numbers counts; a column of remarks does not."""
        texts = (self._first_text[name] for name in self.sheet.names if name in self._first_text)
        return sorted({*self._misshapen, *texts})


def _unended_line(file: Path) -> bytes:
    """What follows the last line end. A packed file was written whole."""
    if is_workbook(file) or tabular.unzipped(file) != file:
        return b""
    with file.open("rb") as opened:
        opened.seek(max(0, file.stat().st_size - _TAIL_BYTES))
        return re.split(rb"[\r\n]", opened.read())[-1]


def _is_blank(cell: str) -> bool:
    return cell.strip().lower() in _BLANK


def cell_number(cell: str, is_count: bool = False) -> float | None:
    """A number as scripts and spreadsheets write it: `0,45`, `tensor(0.45)`, `45%`, `3/10`."""
    cell = cell.strip().replace("−", "-")
    if match := _WRAPPED.fullmatch(cell):
        cell = match[match.lastindex or 0]
    if is_count and "." not in cell and _GROUPED.fullmatch(cell):
        cell = re.sub(r"\D", "", cell)
    try:
        return float(cell.replace(",", "" if 0 <= cell.find(",") < cell.find(".") else "."))
    except ValueError:
        return None
