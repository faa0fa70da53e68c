"""The `monitor.csv` of Stable-Baselines3: a row for each episode, and a file for each worker."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from contlab.formats import tabular
from contlab.training.log import Log, LogFiles, NotALogError, Points
from contlab.training.readers.tables import cell_number

_FILE = re.compile(r"monitor\.csv(\.gz)?$", re.IGNORECASE)
_COLUMNS = ("r", "l", "t")  # return, length, and seconds since the start
_START = re.compile(r"t_start\W+(\d+\.?\d*)")


def find(files: list[Path]) -> Iterator[LogFiles]:
    runs: dict[tuple[Path, str], list[Path]] = {}
    for file in files:
        if _FILE.search(file.name) and _is_monitor(file):
            runs.setdefault((file.parent, re.sub(r"^\d+\.", "", file.name)), []).append(file)
    return (LogFiles(found[0], found) for found in runs.values())


def _is_monitor(file: Path) -> bool:
    with tabular.opened(file) as opened:
        return b"t_start" in opened.read(512)


def read(source: LogFiles) -> Log:
    """Steps are the time steps of all workers, with episodes in the order in which they ended."""
    log = Log()
    rows = [row for file in source.files for row in _episodes(file, log)]
    returns, lengths, ends = np.reshape(rows, (-1, 3)).T
    order = np.argsort(ends, kind="stable")
    steps, written = np.cumsum(lengths[order]), np.arange(len(order), dtype=float)
    log.points = {
        "episode_reward": Points(steps, returns[order], written),
        "episode_length": Points(steps, lengths[order], written),
    }
    log.reading.format, log.reading.step_name = "stable_baselines3", "timesteps"
    return log


def _episodes(file: Path, log: Log) -> Iterator[tuple[float, float, float]]:
    with tabular.opened(file) as opened:
        start = _START.search(opened.read(512).decode(errors="replace"))
    table = tabular.read_table(file, _COLUMNS.__contains__)
    names, unread = [name.lower() for name in table.header[1]], []
    if not set(_COLUMNS) <= set(names):
        raise NotALogError(f"{file} lacks a monitor's columns r, l and t.")
    places = [names.index(name) for name in _COLUMNS]
    for line, cells in table.rows:
        cells += [""] * len(names)
        match [cell_number(cells[at], names[at] == "l") for at in places]:
            case [float(reward), float(length), float(time)] if length.is_integer():
                yield reward, length, time + float(start[1] if start else 0)
            case _:
                unread.append(line)
    log.note_unread(file, unread)
