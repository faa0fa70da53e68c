"""TensorBoard event files, from PyTorch (plain values) and TensorFlow 2 (tensors)."""

import math
import re
import struct
from array import array
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json

from contlab.errors import InputError
from contlab.formats import tabular
from contlab.training.log import SPLITS, Log, LogFiles, Points, check_series_count
from contlab.training.stored import Split

_TENSOR_TYPES = {
    1: ("<f", "float_val"),
    2: ("<d", "double_val"),
    3: ("<i", "int_val"),
    9: ("<q", "int64_val"),
}
_HEADER = struct.Struct("<QI")
_CHECKSUM_BYTES = 4
_LARGEST_EVENT = 2**28  # a longer length is damage
_SETTINGS_AS_TEXT = ("args/text_summary", "hyperparameters/text_summary")
_CLOCK = re.compile(r"\d{10}\.\d+")


def find(files: list[Path]) -> Iterator[LogFiles]:
    events = [file for file in files if "tfevents" in file.name]
    folders = {file.parent for file in events}
    runs: dict[Path, list[Path]] = {}
    for file in events:
        folder = file.parent
        # Inside a run's folder, PyTorch's add_scalars and add_hparams make folders of their own.
        is_own = folder.parent in folders and (_side(folder) or _CLOCK.fullmatch(folder.name))
        is_part = is_own or folder.name.lower() in SPLITS
        runs.setdefault(folder.parent if is_part else _writer_of(file, folders), []).append(file)
    return (LogFiles(anchor, sorted(found)) for anchor, found in runs.items())


def _writer_of(file: Path, folders: set[Path]) -> Path:
    """add_scalars gives each line of a chart a folder, whose name starts with the chart's tag."""
    above = next((up for up in file.parents[1:4] if up in folders), None)
    if above:
        inside = "_".join(file.parent.relative_to(above).parts)
        with suppress(InputError):
            values = (v for event in islice(_events(file, Log()), 3) for v in event.summary.value)
            if any(inside.startswith(value.tag.replace("/", "_") + "_") for value in values):
                return above
    return file.parent


def _side(folder: Path) -> Split | None:
    return SPLITS.get(folder.name.lower().rpartition("_")[2])


def read(source: LogFiles) -> Log:
    log, sides = Log(), dict[Split | None, _Scalars]()
    log.reading.format = "tensorboard"
    for file in source.files:
        side = None if file.parent == source.anchor else _side(file.parent)
        line = "" if side else "_".join(file.parent.relative_to(source.anchor).parts)
        # What add_hparams logs as scalars is a summary of the run, and no part of a curve.
        scalars = _Scalars() if _CLOCK.fullmatch(line) else sides.setdefault(side, _Scalars())
        for event in _events(file, log):
            scalars.take(event, log.params, line)
    log.points = sides.pop(None).points() if None in sides else {}
    if list(sides) in (["train"], ["test"]) and not log.points:
        # A lone folder with such a name is a whole run.
        log.points = sides.popitem()[1].points()
    log.add_sides({side: scalars.points() for side, scalars in sides.items() if side})
    if "time/fps" in log.points:  # Stable-Baselines3, which gives its time steps as the step
        log.reading.step_name = "time/total_timesteps"
    return log


def _events(file: Path, log: Log) -> Iterator[Any]:
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
    from tensorboardX.proto.event_pb2 import Event

    with tabular.opened(file) as opened:
        while len(header := opened.read(_HEADER.size)) == _HEADER.size:
            length, _ = _HEADER.unpack(header)
            data = opened.read(length + _CHECKSUM_BYTES) if length < _LARGEST_EVENT else b""
            if len(data) < length + _CHECKSUM_BYTES:
                break
            try:
                yield Event.FromString(data[:length])
            except DecodeError:
                break
    if header:
        log.note_cut_short(file)


class _Scalars:
    def __init__(self) -> None:
        self._series: dict[str, array[float]] = {}

    def take(self, event: Any, params: dict[str, Any], line: str) -> None:
        for value in event.summary.value:
            kind = value.WhichOneof("value")
            number = value.simple_value if kind == "simple_value" else _scalar(value.tensor)
            if number is not None:
                if (series := self._series.get(tag := line or value.tag)) is None:
                    check_series_count(len(self._series))
                    series = self._series[tag] = array("d")
                series.extend((event.step, number, event.wall_time))
            elif value.metadata.plugin_data.plugin_name == "hparams":
                params |= _hparams(value.metadata.plugin_data.content)
            elif value.tag in _SETTINGS_AS_TEXT:
                params |= _settings(b"".join(value.tensor.string_val).decode(errors="replace"))

    def points(self) -> dict[str, Points]:
        found = {tag: Points(*np.reshape(kept, (-1, 3)).T) for tag, kept in self._series.items()}
        # Lightning logs hp_metric = -1 only to make TensorBoard show the hyperparameters.
        return {k: v for k, v in found.items() if k != "hp_metric" or (v.values != -1).any()}


def _scalar(tensor: Any) -> float | None:
    if tensor.dtype not in _TENSOR_TYPES or math.prod(d.size for d in tensor.tensor_shape.dim) != 1:
        return None
    layout, field = _TENSOR_TYPES[tensor.dtype]
    if len(tensor.tensor_content) == struct.calcsize(layout):
        return float(struct.unpack(layout, tensor.tensor_content)[0])
    return next(map(float, getattr(tensor, field)), None)


def _settings(text: str) -> dict[str, Any]:
    """A Trainer writes JSON, and CleanRL a table in Markdown."""
    with suppress(ValueError, TypeError):
        return dict(from_json(text))
    return dict(re.findall(r"^\|(?!param\|)(\w+)\|(.*)\|$", text, re.MULTILINE))


def _whole(value: Any) -> Any:
    """The format has one kind of number, in which a batch size is 32.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _hparams(content: bytes) -> dict[str, Any]:
    from google.protobuf.message import DecodeError
    from tensorboardX.proto.plugin_hparams_pb2 import HParamsPluginData

    try:
        given = HParamsPluginData.FromString(content).session_start_info.hparams
    except DecodeError:
        return {}
    kinds = {name: value.WhichOneof("kind") or "null_value" for name, value in given.items()}
    return {
        name: _whole(getattr(given[name], kind))
        for name, kind in sorted(kinds.items())
        if kind in ("number_value", "string_value", "bool_value")
    }
