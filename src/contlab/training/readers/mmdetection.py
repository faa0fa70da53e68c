"""OpenMMLab's JSON logs: `*.log.json` from MMDetection 2, and `scalars.json` from 3."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from contlab import workspace
from contlab.training.log import Floats, Log, LogFiles, Sheet, split_in, to_number
from contlab.training.readers.jsonlines import Lines

_STAMP = re.compile(r"\d{8}_\d{6}")
_BOOKKEEPING = ("time", "data_time", "memory")
_SETTINGS = {
    "lr": r"^\s*(?:optimizer ?=|optim_wrapper =).{0,600}?\blr=([\d.e-]+)",
    "weight_decay": r"^\s*(?:optimizer ?=|optim_wrapper =).{0,600}?\bweight_decay=([\d.e-]+)",
    "max_epochs": r"\b(?:max_epochs|total_epochs) ?= ?(\d+)",
    "max_iters": r"\bmax_iters ?= ?(\d+)",
    "batch_size": r"(?:\bsamples_per_gpu=|^train_dataloader =.{0,300}?\bbatch_size=)(\d+)",
}


class _Place(NamedTuple):
    training: bool
    epoch: float
    position: float
    """`step` where the log has it, else `iter`."""


def recognises(head: str) -> bool:
    keys = set(re.findall(r'"([^"]+)":', head))
    if "env_info" in keys or {"data_time", "coco/bbox_mAP"} <= keys:
        return True
    names_sides = any(map(split_in, keys))
    return {"data_time", "lr", "loss"} <= keys and bool({"iter", "step"} & keys) and not names_sides


def find(files: list[Path]) -> Iterator[LogFiles]:
    """A resumed run starts a new log, so the stamped logs of one work folder are read in turn."""
    runs: dict[Path, list[Path]] = {}
    for file in files:
        if file.name.endswith((".log.json", ".log.json.gz")):
            stamped = _STAMP.fullmatch(file.name.partition(".log.json")[0])
            runs.setdefault(file.parent if stamped else file, []).append(file)
        elif file.name == "scalars.json" and file.parent.name == "vis_data":
            stamped = _STAMP.fullmatch(file.parents[1].name)
            runs.setdefault(file.parents[2 if stamped else 1], []).append(file)
    return (LogFiles(anchor, sorted(logs)) for anchor, logs in runs.items())


def read(source: LogFiles) -> Log:
    sheet, places, params = Sheet(), list[_Place](), dict[str, Any]()
    files = [Lines(file) for file in source.files]
    for lines in files:
        if workspace.may_read(config := lines.file.with_name("config.py")):
            params = _settings(config.read_text("utf-8", errors="replace"))
        for row in lines:
            if "env_info" in row or "config" in row:
                params = {**_settings(str(row.get("config"))), "seed": row.get("seed")}
                continue
            places.append(place := _place(row))
            left_out = _BOOKKEEPING if place.training else (*_BOOKKEEPING, "lr")
            measured = {name: value for name, value in row.items() if name not in left_out}
            sheet.add(measured, "train" if place.training else "validation")
    log = sheet.log(_axis(places, own_step="step" in sheet.names))
    log.reading.format = "mmdetection"
    log.params = {name: value for name, value in params.items() if value is not None}
    for lines in files:
        lines.add_notes(log)
    return log


def _place(row: dict[str, Any]) -> _Place:
    training = (
        row.get("mode", "train") == "train"
        and "loss" in row
        and ("lr" in row or "mode" in row or "iter" in row)
    )
    count = to_number(row.get("step", row.get("iter")))
    return _Place(training, to_number(row.get("epoch")) or 0, count or 0)


def _axis(places: list[_Place], own_step: bool) -> tuple[str, Floats]:
    """Epochs for a run that is validated by epoch, else iterations."""
    epochs, iterations, last = [], [], _Place(True, 0, 0)
    rows_into_epoch, evaluated_at = 0, []
    for place in places:
        if place.training:
            goes_on = place.epoch == last.epoch and place.position > last.position
            rows_into_epoch, last = rows_into_epoch + 1 if goes_on else 1, place
            epochs.append((place.epoch - 1, rows_into_epoch))
            iterations.append(place.position)
        else:
            # Version 2 puts the size of the validation set in `iter`; 3 puts the epoch in `step`.
            epoch = place.position if own_step else place.epoch
            epochs.append((epoch, 0))
            iterations.append(place.position if own_step and place.position else last.position)
            evaluated_at.append((epoch, last))
    if not _by_epoch(evaluated_at, places):
        return "iter", np.array(iterations, dtype=float)
    whole, rows = np.array(epochs, dtype=float).reshape(-1, 2).T
    return "epoch", (whole + rows / rows.max(initial=1)).round(6)


def _by_epoch(evaluated_at: list[tuple[float, _Place]], places: list[_Place]) -> bool:
    training = [place for place in places if place.training]
    if not training:
        return True
    if not all(place.epoch for place in training):
        return False
    if any(b.epoch > a.epoch and b.position <= a.position for a, b in pairwise(training)):
        return True
    moments = {(epoch, last.position) for epoch, last in evaluated_at}
    once_each = len({epoch for epoch, _ in moments}) == len(moments)
    return once_each and all(epoch < last.position for epoch, last in evaluated_at if last.position)


def _settings(config: str) -> dict[str, Any]:
    """The config is Python, so it is searched and never run."""
    found = {name: re.search(text, config, re.M | re.S) for name, text in _SETTINGS.items()}
    numbers = {name: to_number(match[1]) for name, match in found.items() if match}
    return {k: int(v) if v.is_integer() else v for k, v in numbers.items() if v is not None}
