"""Put printed series on one axis, and name them apart."""

import re

import numpy as np

from contlab.training.log import Floats, Log, Points, check_series_count, repeats_in
from contlab.training.readers.printed import names
from contlab.training.readers.printed.kinds import HELD_OUT
from contlab.training.readers.printed.places import Marks, Places, Printed, distinct
from contlab.training.readers.printed.series import Found
from contlab.training.stored import EPOCHS, Split

_UNNAMED_SET = re.compile(r"(validation_\d+(?=-)|valid_\d+(?='s ))(.+)")  # XGBoost's, LightGBM's
_CROSS_VALIDATED = "cv_agg's "  # LightGBM's mean over the held-out folds


def log_of(places: Places, found: list[Found]) -> Log:
    check_series_count(len(found))
    log = Log()
    named = _before_closing(places, _by_name(found, log), log)
    if not named:
        return log
    lead = max(named.values(), key=_fitness_to_lead)
    axis = _Axis(places, lead)
    log.reading.step_name, crowded = axis.name, []
    ended, reached = lead.printed.lines[-1], axis.of(lead)[-1]
    for name, each in named.items():
        points = _in_order(Points(axis.of(each), each.printed.values, each.printed.lines), places)
        if not each.is_metric:
            # A job that was started again may have got no further than its learning rate.
            points = points.where((points.written <= ended) | (points.steps >= reached))
        if axis.name != "row" and len(points.steps):
            points = _with_one_ending(name, points, log) if each.is_held_out else points
            points, is_crowded = _apart(points)
            crowded += [name] * (is_crowded and each.is_held_out and each.is_metric)
        log.points |= {name: points} if len(points.steps) else {}
    if crowded:
        log.reading.note(
            "several_a_step",
            f"{', '.join(crowded[:5])}: printed more than once for each {axis.name}, and read as "
            "one curve. If these are different things, tell them apart with --pattern.",
        )
    if axis.marks is places.steps and places.epoch_name == EPOCHS:
        _add_epochs(places, log)
    _tell_sets_apart(log)
    _mark_records(log)
    return log


def _mark_records(log: Log) -> None:
    for marked in [name for name in log.points if name.endswith(names.SAVED)]:
        name = marked.removesuffix(names.SAVED)
        log.points[name] = log.points.pop(marked)
        log.reading.facts.setdefault("only_records", []).append(name)
        log.reading.note(
            "only_records",
            f"{name} was printed only when a checkpoint was saved. Its best value is known, "
            "but its last is that of the last checkpoint, and its curve is not judged.",
        )


def _fitness_to_lead(each: Found) -> tuple[object, ...]:
    count = len(each.printed)
    is_score = "loss" not in each.name.lower() and not (each.side or names.side_of(each.name))
    is_result = each.is_held_out, is_score, not each.name.endswith("(batch)")
    return count > 1, each.is_metric, *is_result, count


def _by_name(found: list[Found], log: Log) -> dict[str, Found]:
    """Of series with one name, the held-out curve keeps it, and the others get their side."""

    def claim(each: Found) -> tuple[bool, int]:
        rest = ["train", None] if each.name in twins else [None, "train"]
        return len(each.printed) < 2, ["validation", "test", *rest].index(each.side)

    curves = (each for each in found if len(each.printed) > 1)
    is_validated = any((f.side or names.side_of(f.name)) == "validation" for f in curves)
    twins = {each.name for each in found if each.side in HELD_OUT}
    taken: dict[str, Found] = {}
    for each in sorted(found, key=claim):
        side: Split | None = each.side or ("train" if each.name in twins else None)
        name = f"{side or 'other'}:{each.name}" if each.name in taken else each.name
        if name in taken:
            is_batch = not np.isnan(each.printed.batches[0]) and f"{name} (batch)" not in taken
            name = f"{name} ({'batch' if is_batch else len(taken)})"
        taken[name] = each
        if side:
            is_watched = side == "test" and not is_validated and len(each.printed) > 1
            log.reading.splits[name] = "validation" if is_watched else side
    return dict(sorted(taken.items(), key=lambda item: item[1].printed.lines[0]))


def _before_closing(places: Places, named: dict[str, Found], log: Log) -> dict[str, Found]:
    """After its closing line, a Trainer may load the best checkpoint and evaluate that."""
    closings = places.lines_of("closing")
    if not len(closings):
        return named
    # Its table of metrics repeats the closing line, and another run may follow.
    backs = places.epochs.lines[1:][np.diff(places.epochs.values) < 0]
    closings = closings[closings > backs.max(initial=-1)]
    end, kept = closings.min(initial=np.inf), {}
    for name, each in named.items():
        printed = each.printed
        during = printed[
            (printed.lines < end) & ~np.isin(printed.lines, places.lines_of("closing"))
        ]
        if each.is_held_out and not len(during):
            kept[name] = each
        elif len(during):
            kept[name] = each._replace(printed=during)
            if each.is_held_out and each.is_metric and printed.lines[-1] > end:
                _final_evaluation(log, name, printed.values[-1])
    # A short run may log nothing before the mean loss in that line.
    return kept if any(each.is_metric for each in kept.values()) else named


def _final_evaluation(log: Log, name: str, value: float) -> None:
    if np.isfinite(value):
        log.reading.facts.setdefault("final_evaluation", {})[name] = float(value)


class _Axis:
    """Steps if the leading series has them, else epochs, else its points in turn."""

    def __init__(self, places: Places, lead: Found) -> None:
        self.places, self.lead = places, lead.printed
        has_steps, has_epochs = map(self._tells_apart, (places.steps, places.epochs))
        turns = places.epochs.turns(self.lead.lines)
        # Timesteps outrank an environment's episodes.
        is_by_epoch = distinct(turns) > 0.75 * len(turns) and "timesteps" not in places.step_name
        self.marks: Marks | None = None
        self.name = "row"
        if has_steps and not (has_epochs and is_by_epoch and np.isnan(self.lead.steps).all()):
            self.marks, self.name = places.steps, places.step_name
        elif has_epochs:
            self.marks, self.name = places.epochs, places.epoch_name

    def _tells_apart(self, marks: Marks) -> bool:
        turns = marks.turns(self.lead.lines)
        return len(marks.lines) > 0 and distinct(turns) >= min(2, len(self.lead))

    def of(self, each: Found) -> Floats:
        printed = each.printed
        if self.marks is None:
            return self._rows(printed)
        own = printed.steps if self.marks is self.places.steps else printed.epochs
        if not np.isnan(own).any():
            return own
        return np.where(np.isnan(own), self._near(self.marks, each), own)

    def _near(self, marks: Marks, each: Found) -> Floats:
        """The counter above, unless each epoch is named only when it has ended."""
        lines, first = each.printed.lines, marks.values[0]
        early = int((lines < marks.lines[0]).sum())
        is_named_after = early > 1 or (
            early == 1 and lines[-1] < marks.lines[-1] and len(lines) > 1
        )
        if marks is self.places.epochs and is_named_after and not self.places.are_announced():
            below = np.append(marks.values, marks.values[-1] + 1)
            return below[np.searchsorted(marks.lines, lines)]
        return np.nan_to_num(marks.above(lines), nan=max(first - 1, 0) if first > 1 else 0)

    def _rows(self, printed: Printed) -> Floats:
        lead, rows, lines = self.lead.lines, self.lead.counts, printed.lines
        if len(lines) == len(lead):
            return rows
        if len(lines) > len(lead):
            steps = np.append(rows, rows[-1] + 1)[np.searchsorted(lead, lines)]
        elif lines[0] < lead[0]:
            steps = rows.take(np.searchsorted(lead, lines), mode="clip")
        else:
            steps = rows[np.searchsorted(lead, lines, "right") - 1]
        return _apart(Points(steps, lines, lines))[0].steps


def _in_order(points: Points, places: Places) -> Points:
    """A booster's best round goes where it belongs, since it may not have been printed there."""
    is_repeat = np.isin(points.written, places.repeats)
    if not is_repeat.any() or is_repeat.all():
        return points
    rest, step = points.where(~is_repeat), points.steps[-1]
    start = 1 + np.flatnonzero(np.diff(rest.steps) < 0).max(initial=-1)
    if not is_repeat[-1] or step in rest.steps[start:]:
        return rest
    at = start + np.searchsorted(rest.steps[start:], step)
    best = (step, points.values[-1], rest.written[min(at, len(rest.steps) - 1)])
    return Points(*(np.insert(column, at, one) for column, one in zip(rest, best, strict=True)))


def _with_one_ending(name: str, points: Points, log: Log) -> Points:
    """A summary replaces the last evaluation, unless it repeats an earlier checkpoint's."""
    steps, values = points.steps, points.values
    first = 1 + np.flatnonzero(steps != steps[-1]).max(initial=-1)
    if first in (0, len(steps) - 1) or not np.diff(steps[:first]).all():
        return points
    is_same = np.isclose(values[-1], values[: first + 1], rtol=1e-3, atol=0)
    is_earlier = bool(is_same[:-1].any() and not is_same[-1])
    if is_earlier:
        _final_evaluation(log, name, values[-1])
    order = np.arange(len(steps))
    return points.where((order < first) | (order == (first if is_earlier else len(steps) - 1)))


def _apart(points: Points) -> tuple[Points, bool]:
    """Points of one step are spread towards the next, after repeats by other processes go."""
    if np.diff(points.steps).all():
        return points, False
    is_repeat = (np.diff(points.steps) == 0) & (points.values[1:] == points.values[:-1])
    if is_repeat.sum() >= (np.diff(points.steps) == 0).sum() / 2:
        points = points.where(np.append(True, ~is_repeat))
    gaps = np.diff(np.unique(points.steps))
    width = gaps.min() if len(gaps) else 1
    is_crowded = len(repeats_in(points.steps)[0]) <= 0.6 * len(points.steps)
    return points.spread(width if is_crowded else min(width, 1)), is_crowded


def _add_epochs(places: Places, log: Log) -> None:
    steps = places.steps
    epochs = places.epochs.above(steps.lines)
    is_last = np.append(np.diff(steps.values) != 0, True)
    log.points[EPOCHS] = Points(steps.values, epochs, steps.lines).where(
        is_last & ~np.isnan(epochs)
    )


def _tell_sets_apart(log: Log) -> None:
    """Boosters call every set a validation set. The one that moves furthest is for training."""
    for name in log.points:
        if name.startswith(_CROSS_VALIDATED) and not names.side_of(name):
            log.reading.splits[name] = "validation"
    sets = {name: found for name in log.points if (found := _UNNAMED_SET.fullmatch(name))}
    twins = [name for name, found in sets.items() if found[2] == next(iter(sets.values()))[2]]
    if len(twins) < 2 or any(names.side_of(name) == "train" for name in log.points):
        return
    moved = {name: abs(log.points[name].values[-1] - log.points[name].values[0]) for name in twins}
    # The first is the usual place for it, so it needs only to keep up.
    trained = (
        twins[0]
        if moved[twins[0]] >= 0.9 * max(moved.values())
        else max(twins, key=moved.__getitem__)
    )
    prefix = sets[trained][1]
    for name, found in sets.items():
        log.reading.splits[name] = "train" if found[1] == prefix else "validation"
    log.reading.note(
        "training_set_guessed",
        f"The log does not say which set is which, so {prefix} is taken for the training data.",
    )
