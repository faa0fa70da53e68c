"""The summary that COCO's evaluator prints, once or many times, among any other text."""

import io
import re
from pathlib import Path

from contlab.formats import tabular
from contlab.training.log import Log, LogFiles, Sheet

SUMMARY_NAMES = (
    *("AP50-95", "AP50", "AP75", "AP_small", "AP_medium", "AP_large"),
    *("AR1", "AR10", "AR100", "AR_small", "AR_medium", "AR_large"),
)
_LINE = re.compile(
    r"Average (Precision|Recall)[ (APR)@]*\[ *IoU= *([\d.:]+) *\| *area= *(\w+) *\| *"
    r"maxDets= *(\d+) *\] *= *(-?\d+(?:\.\d+)?|nan)"
)
_TASK = re.compile(r"(?:IoU metric: |annotation type \*)(bbox|segm|keypoints)")
_EPOCH = re.compile(r"\bepoch(?:\(\w+\))?[ :=\[]*(\d+)\b", re.IGNORECASE)


def holds_summary(file: Path) -> bool:
    with tabular.opened(file) as opened:
        # A summary has twelve such lines, so one that lies across two blocks is no loss.
        return any(b"maxDets=" in block for block in iter(lambda: opened.read(2**20), b""))


def read(source: LogFiles) -> Log:
    """Each summary is a point: at the epoch named above it if all have their own, else in turn."""
    rows: list[dict[str, str]] = []
    epochs: list[str | None] = []
    epoch, prefix, cut_short = None, "", False
    with tabular.opened(source.files[0]) as opened:
        for line in io.TextIOWrapper(opened, "utf-8-sig", errors="replace"):
            if found := _LINE.search(line):
                if not line.endswith("\n") and len(found[5].partition(".")[2]) < 3:
                    cut_short = True
                    continue
                name = prefix + _name(*found.groups()[:4])
                if not rows or name in rows[-1]:
                    rows.append({})
                    epochs.append(epoch)
                rows[-1][name] = found[5]
            elif task := _TASK.search(line):
                prefix = "" if task[1] == "bbox" else f"{task[1]}_"
            elif named := _EPOCH.search(line):
                epoch = named[1]
    sheet, by_epoch = Sheet(), None not in epochs and len(set(epochs)) > max(1, len(epochs) / 2)
    for row, epoch in zip(rows, epochs, strict=True):
        sheet.add({**row, "epoch": epoch if by_epoch else None}, "validation")
    log = sheet.log()
    log.reading.format = "coco"
    if cut_short:
        log.note_cut_short(source.files[0])
    return log


def _name(measure: str, overlap: str, area: str, detections: str) -> str:
    name = "AP" if measure == "Precision" else "AR"
    if ":" not in overlap:
        name += ("@" if name == "AR" else "") + overlap.partition(".")[2].ljust(2, "0")
    elif area == "all":
        name += detections if name == "AR" else "50-95"
    return name if area == "all" else f"{name}_{area}"
