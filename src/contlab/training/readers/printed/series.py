"""Which printed numbers are a run's series: one for each pass over the data, and no settings."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contlab.training.log import plain_name
from contlab.training.readers.printed import names
from contlab.training.readers.printed.kinds import HELD_OUT
from contlab.training.readers.printed.places import Piece, Places, Printed, distinct
from contlab.training.stored import Split

_LINES_OF_A_SUMMARY = 15
_HALF_A_DECIMAL = 0.051
_LINES_OF_A_DUMP, _SETTINGS_OF_A_DUMP = 25, 10


class Found(NamedTuple):
    name: str
    side: Split | None
    """Where the lines give one that the name does not."""
    printed: Printed
    is_metric: bool
    is_plain: bool
    """Its lines hold a metric, or nothing but pairs."""
    is_bare: bool
    """Its lines hold nothing but pairs, as no sentence does."""

    @property
    def is_held_out(self) -> bool:
        return (self.side or names.side_of(self.name)) in HELD_OUT


def series_in(places: Places, metric: str | None) -> list[Found]:
    """In the order of their first lines. `metric` is one whatever its name."""
    groups = defaultdict[tuple[str, Split | None], list[Piece]](list)
    for piece in places.pieces():
        groups[piece.name, piece.side].append(piece)
    found = []
    for name, side, pieces in (each for group in groups.values() for each in _by_title(group)):
        is_metric = _is_asked(name, metric) or (names.is_metric(name) and not names.is_record(name))
        is_bare = any(piece.kind.label for piece in pieces)
        beside = (f.name for piece in pieces for f in piece.kind.fields if f.role == "value")
        is_plain = is_bare or any(map(names.is_metric, beside))
        for suffix, printed in _merged(places, pieces).items():
            if len(printed):
                found.append(Found(name + suffix, side, printed, is_metric, is_plain, is_bare))
    return sorted(_as_asked(_summed_up(found), metric), key=lambda each: each.printed.lines[0])


def _summed_up(found: list[Found]) -> list[Found]:
    """`* Acc@1 83.3` is the result of the pass above it, whose `acc1` may be of one batch."""
    summaries = {
        _letters(each.name): each.printed
        for each in found
        if each.is_metric and len(each.printed) > 1 and not each.printed.is_counted.any()
    }

    def result(each: Found) -> Found:
        passes, summary = each.printed, summaries.get(_letters(each.name))
        if summary is None or not each.is_held_out or np.isnan(passes.batches).any():
            return each
        above = np.searchsorted(passes.lines, summary.lines)
        follows = np.array_equal(above, 1 + np.arange(len(summary)))
        is_result = follows and len(passes) <= len(summary) + 1
        return each._replace(printed=summary) if is_result else each

    return list(map(result, found))


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _as_asked(found: list[Found], metric: str | None) -> list[Found]:
    """`val_loss` names `Val loss` or `mean val_loss`, if there is no doubt which is meant."""
    if metric is None or any(_is_asked(each.name, metric) for each in found):
        return found
    wanted = plain_name(metric)
    spelled = [plain_name(each.name) for each in found]
    meant = [at for at, name in enumerate(spelled) if name == wanted] or [
        at
        for at, each in enumerate(found)
        if each.name.endswith(f" {metric}") and not names.is_record(each.name)
    ]
    if len(meant) != 1:
        return found
    side = found[meant[0]].side or names.side_of(found[meant[0]].name)
    renamed = found[meant[0]]._replace(name=metric, side=side, is_metric=True)
    return [renamed if at == meant[0] else each for at, each in enumerate(found)]


def without_settings(found: list[Found], metric: str | None) -> list[Found]:
    """Numbers printed before training are settings, and so are those that never change."""
    found = _without_listing([_from_first_count(each) for each in _without_dumps(found, metric)])
    metrics = [each.printed for each in found if each.is_metric]
    curves = [printed for printed in metrics if len(printed) > 1]
    counted = [each.printed.lines[each.printed.is_counted][:1] for each in found]
    start = np.concatenate([[np.inf], *counted, *(printed.lines[:1] for printed in curves)]).min()
    end = max((printed.lines[-2] for printed in curves), default=-np.inf)
    if not curves and metrics:
        start = min(start, min(printed.lines[0] for printed in metrics) - _LINES_OF_A_SUMMARY)
    kept = []
    for each in found:
        if names.is_record(each.name) and not _is_asked(each.name, metric):
            is_result = not metrics and len(each.printed) == 1 and names.is_metric(each.name)
            kept += [each._replace(is_metric=True)] * is_result
            continue
        printed = each.printed
        if not _is_asked(each.name, metric) and printed.lines[0] < start:
            printed = printed[printed.lines >= start]
        if len(printed) and (each.is_metric or _is_measured(printed, each.is_plain, end)):
            kept.append(each._replace(printed=printed))
    curves_by_name = {each.name: each for each in kept if each.is_metric and len(each.printed) > 1}
    return [e for e in kept if _is_asked(e.name, metric) or not _is_said_better(e, curves_by_name)]


def _is_said_better(each: Found, curves: dict[str, Found]) -> bool:
    """`Accuracy of the network: 70.1%` rounds the `Acc@1 70.123` above it."""
    if each.name.endswith(names.SAVED):
        return each.name.removesuffix(names.SAVED) in curves
    values = each.printed.values
    if not (each.is_metric and each.is_held_out and len(values) > 2) or _is_fixed(each.printed):
        return False
    return np.array_equal(values, values.round(1)) and any(
        other.is_held_out
        and len(other.printed) == len(values)
        and 0 < np.abs(other.printed.values - values).max() < _HALF_A_DECIMAL < np.ptp(values) / 20
        for other in curves.values()
    )


def _without_dumps(found: list[Found], metric: str | None) -> list[Found]:
    """Among dozens of settings, `iou=0.7` is one too."""
    lone = [each for each in found if not each.printed.is_counted.any() and _is_fixed(each.printed)]
    lines = np.sort([each.printed.lines[0] for each in lone if _is_a_setting(each.name)])

    def is_dumped(each: Found) -> bool:
        near = each.printed.lines[0] + np.array([-_LINES_OF_A_DUMP, _LINES_OF_A_DUMP])
        is_result = each.is_metric and (each.is_held_out or _is_asked(each.name, metric))
        return not is_result and np.ptp(np.searchsorted(lines, near)) >= _SETTINGS_OF_A_DUMP

    dumped = {id(each) for each in lone if is_dumped(each)}
    return [each for each in found if id(each) not in dumped]


def _is_a_setting(name: str) -> bool:
    return not (names.is_metric(name) or names.side_of(name) or "/" in name)


def _is_fixed(printed: Printed) -> bool:
    return bool((printed.values == printed.values[0]).all())


def _from_first_count(each: Found) -> Found:
    """Far above a counted curve, its name is in a listing of the script or of its settings."""
    printed, is_counted = each.printed, each.printed.is_counted
    if is_counted.sum() < len(printed) / 2:
        return each
    first = printed.lines[is_counted.argmax()] - _LINES_OF_A_DUMP
    return each._replace(printed=printed[np.searchsorted(printed.lines, first) :])


def _without_listing(found: list[Found]) -> list[Found]:
    """Nor is a name a series, if it is not printed again once the counted curves have begun."""
    curves = [each for each in found if each.is_metric and each.printed.is_counted.sum() > 2]
    start = min((each.printed.lines[0] for each in curves), default=0) - _LINES_OF_A_DUMP
    return [
        each
        for each in found
        if each.printed.lines[-1] >= start
        or (each.is_metric and (each.is_held_out or len(each.printed) > 2))
    ]


def _by_title(pieces: list[Piece]) -> list[tuple[str, Split | None, list[Piece]]]:
    """Lines that take turns under different titles measure different things by one name."""
    name, side = pieces[0][:2]
    titled = defaultdict[str, list[Piece]](list)
    for piece in pieces:
        titled[piece.kind.title].append(piece)
    if len(titled) == 1:
        return [(name, side, pieces)]
    joined = {title: Printed.joined([p.printed for p in some]) for title, some in titled.items()}
    first, *others = sorted(joined, key=lambda t: (len(joined[t]) < 2, joined[t].lines[0]))
    apart = [
        title
        for title in others
        if len(joined[title]) > 1
        and _way(titled[title][0]) == _way(titled[first][0]) != "passes"
        and _take_turns(joined[first], joined[title])
    ]
    rest = [piece for piece in pieces if piece.kind.title not in apart]
    return [
        (name, side, rest),
        *((f"{name} ({title or 2})", side, titled[title]) for title in apart),
    ]


def _take_turns(first: Printed, second: Printed) -> bool:
    """Whether each of `second` lies between its own number in `first` and the next."""
    bounds = np.append(first.counts, first.counts[-1] + 1)
    above = np.searchsorted(bounds, second.counts, "right")
    return np.array_equal(np.searchsorted(first.lines, second.lines), above)


def _is_measured(printed: Printed, is_plain: bool, end: float) -> bool:
    varies = not _is_fixed(printed)
    if printed.is_counted.any():
        return is_plain or (varies and len(printed) > 2)
    if printed.lines[0] > end:
        return is_plain and (len(printed) == 1 or end < 0)
    return is_plain and varies and len(printed) > 2


def _is_asked(name: str, metric: str | None) -> bool:
    return metric is not None and metric.lower() in (name.lower(), f"train:{name.lower()}")


def _merged(places: Places, pieces: list[Piece]) -> dict[str, Printed]:
    """By a suffix to the name: a loss printed for batches and for epochs is two series."""
    is_held_out = (pieces[0].side or names.side_of(pieces[0].name)) in HELD_OUT
    ways = defaultdict[str, list[Printed]](list)
    for piece in pieces:
        ways[_way(piece)].append(piece.printed)
    parts = {way: _results(places, way, Printed.joined(found)) for way, found in ways.items()}
    summary = parts.pop("summary", None)
    if summary is None or not parts:
        return {"": Printed.joined([*parts.values()]) if summary is None else summary}
    detail = Printed.joined(list(parts.values()))
    if is_held_out and "stepped" not in parts and len(summary) >= len(detail) - 1:
        return {"": summary}
    if not is_held_out and 1 < len(summary) <= len(detail) + 1 and len(detail) > 1:
        return {"": summary, " (batch)": detail}
    if len(summary) == 1 and len(detail) and summary.lines[0] < detail.lines[0] and not is_held_out:
        return {"": detail}
    return {"": Printed.joined([detail, summary])}


def _way(piece: Piece) -> str:
    kind, printed = piece.kind, piece.printed
    has_batches = not np.isnan(printed.batches[0])
    is_testing = kind.side in HELD_OUT or (
        piece.side in HELD_OUT
        and len(kind.fields) == sum(field.role in ("value", "mean") for field in kind.fields)
    )
    if kind.style == "keras" or (has_batches and is_testing):
        return "passes"
    if kind.style == "tqdm":
        return "bar"
    if has_batches:
        return "batches" if np.isnan(printed.means).all() else "running"
    return "summary" if np.isnan(printed.steps[0]) else "stepped"


def _results(places: Places, way: str, printed: Printed) -> Printed:
    if way == "bar":
        return _as_drawn(places, printed)
    epochs = distinct(places.epochs.turns(printed.lines))
    if way == "passes" or (way == "running" and epochs > 1):
        return _last_of_passes(places, _as_means(printed))
    return _as_means(printed) if way == "summary" else printed


def _as_means(printed: Printed) -> Printed:
    """`0.31 (0.35)` is a batch and the mean so far, but `0.31 (0.02)` is a mean and its spread."""
    known = np.isfinite(printed.means) & np.isfinite(printed.values)
    values, means = (np.abs(column[known]).sum() for column in (printed.values, printed.means))
    if not known.any() or means < values / 3:
        return printed
    return replace(printed, values=np.where(np.isnan(printed.means), printed.values, printed.means))


def _last_of_passes(places: Places, printed: Printed) -> Printed:
    """A pass that was cut short has no result. One of another length is on other data."""
    epochs, steps = places.epochs.turns(printed.lines), places.steps.turns(printed.lines)
    is_new = (np.diff(printed.batches) < 0) | (np.diff(printed.totals) > 0) | (np.diff(steps) > 0)
    is_new |= np.diff(printed.totals) < 0
    last = np.append(is_new | (np.diff(epochs) > 0), True)
    printed, epochs = printed[last], epochs[last]
    if len(places.epochs.lines):
        first = np.searchsorted(epochs, epochs)
        printed = printed[~(np.abs(printed.totals - printed.totals[first]) > 0)]
    is_cut = len(printed) > 1 and printed.batches[-1] < printed.batches[-2]
    return printed[:-1] if is_cut and printed.totals[-1] == printed.totals[-2] else printed


def _as_drawn(places: Places, printed: Printed) -> Printed:
    """A bar repeats each value until the next. An epoch's own is on its last, full bar."""
    epochs = places.epochs.turns(printed.lines)
    changes = _differs(printed.values)
    count = distinct(epochs)
    if not len(places.epochs.lines) or changes.sum() > 2 * count:
        fresh = printed[changes]
        return fresh[np.append(_differs(fresh.steps)[1:] | np.isnan(fresh.steps[1:]), True)]
    # Before it takes the next epoch's name, a bar is drawn empty once more.
    last = np.flatnonzero(printed.batches != 0)
    last = last[np.append(np.diff(epochs[last]) > 0, True)[: len(last)]]
    is_stale = (printed.batches < printed.totals)[last] & ~_differs(printed.values[last])
    return printed[last[~is_stale]]


def _differs(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """From the one before. The first does, and NaN after NaN does not."""
    is_nan = np.isnan(values)
    differs = (values[1:] != values[:-1]) & ~(is_nan[1:] & is_nan[:-1])
    return np.append(True, differs)[: len(values)]
