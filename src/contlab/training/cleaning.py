"""From points as they were written to the series of the run that was kept."""

import re

import numpy as np
from numpy.typing import NDArray

from contlab.registry import Series
from contlab.training.log import Floats, Log, Points, is_axis, is_epoch, repeats_in, split_in
from contlab.training.stored import EPOCHS, Mark, Reading

_AVERAGE_PRECISION = re.compile(r"(?<![a-zA-Z])(m?A[PR]|(?i:map|mar)(?![a-z])|a[pr](?![a-z]))")
_TWINS_ON_ANOTHER_AXIS = {
    r"evaluation_(.+)_vs_iterations": r"epoch_\1",  # Keras
    r"batch_(.+)": r"epoch_\1",
    r"((?:val|test).*)_step": r"\1_epoch",  # Lightning counts validation batches apart
}
_BEST_WAS_RELOADED = {"restored_epoch", "best_iteration"}  # MLflow's autologging says so
_FEWEST_VALIDATIONS = 3  # to show how often a run validates
_FEWEST_BATCHES = 5  # fewer values at a step may be validations in the course of an epoch
_LEAP = 3  # times the usual change between validations: noise seldom moves a loss so far
_MARKS_KEPT = 100  # a chart can show no more
_LARGEST_STEP = 2**53  # above it, a float cannot tell one step from the next


def clean(log: Log) -> dict[str, Series]:
    """Steps rise strictly in every series. What was left out, and why, goes in `log.reading`."""
    reading = log.reading
    points = {name: _in_step_order(found) for name, found in _measured(log.points).items()}
    held_out = {name for name in points if _is_held_out(name, reading)}
    if reading.format == "tensorboard":
        points |= _means_of_batches({name: points[name] for name in sorted(held_out)}, reading)
    points = {name: _spread(found) for name, found in points.items()}
    for name in held_out:
        points[name] = _without_final_evaluation(name, points[name], log)
    if any(len(_backs(points[name])) for name in points.keys() - held_out - {EPOCHS}):
        # First, or a run that was appended would pass for validation after the end of training.
        points = _without_abandoned(points, held_out, reading)
    points |= _without_best_revisited(points, held_out & points.keys(), reading)
    points = _without_abandoned(points, held_out, reading)
    points = _without_placeholders(points, held_out, reading)
    return {name: Series(kept.steps, kept.values) for name, kept in points.items()}


def _is_held_out(name: str, reading: Reading) -> bool:
    split = reading.splits.get(name) or split_in(name)
    return split != "train" if split else name.startswith("metrics/")


def _measured(points: dict[str, Points]) -> dict[str, Points]:
    """Without counters, and without copies of a series that count their steps another way."""
    kept = {}
    for name, logged in points.items():
        found = logged.where(np.abs(logged.steps) < _LARGEST_STEP)
        if not len(found.steps):
            continue
        if is_epoch(name):
            kept[EPOCHS] = found
        elif not is_axis(name) and not any(
            (match := re.fullmatch(pattern, name)) and match.expand(twin) in points
            for pattern, twin in _TWINS_ON_ANOTHER_AXIS.items()
        ):
            kept[name] = found
    return kept


def _in_step_order(points: Points) -> Points:
    """A table that was sorted another way repeats no step, as a run that was resumed would."""
    if len(_backs(points)) < 2:
        return points
    steps, order = np.unique(points.steps, return_index=True)
    is_shuffled = len(steps) == len(points.steps)
    return Points(steps, points.values[order], points.written) if is_shuffled else points


def _means_of_batches(held_out: dict[str, Points], reading: Reading) -> dict[str, Points]:
    """Many validation values at one step are of its batches, and the luckiest is no result."""
    means = {}
    for name, (steps, values, written) in held_out.items():
        starts, sizes = repeats_in(steps)
        if len(starts) > 1 and np.median(sizes) >= _FEWEST_BATCHES:
            mean = np.add.reduceat(values, starts) / sizes
            means[name] = Points(steps[starts], mean, written[starts])
    if means:
        reading.note(
            "validation_batches",
            f"{', '.join(means)}: many values at each step, read as batches and averaged.",
        )
    return means


def _spread(points: Points) -> Points:
    """Give their own steps to points that were logged with none, or many to an epoch."""
    steps = points.steps
    starts, sizes = repeats_in(steps)
    if len(steps) < 3 or len(starts) > len(steps) / 2:
        return points
    if len(starts) == 1:
        return points._replace(steps=np.arange(len(steps), dtype=float))
    if (points.values == np.repeat(points.values[starts], sizes)).all():
        return points
    return points.spread(np.diff(np.unique(steps)).min())


def _without_final_evaluation(name: str, points: Points, log: Log) -> Points:
    """The best checkpoint, loaded and evaluated after training, is not where the run ended."""
    steps, values = points.steps, points.values
    # sentence-transformers gives an evaluation outside training the step -1.
    kept = len(steps) - int(np.argmax(steps[::-1] >= 0))
    if kept == len(steps) > 2 and values[-1] in values[:-2]:
        at_once = 0 <= steps[-1] - steps[-2] < min(2, _stride(steps))
        kept -= bool(at_once or _BEST_WAS_RELOADED & log.points.keys())
    if kept < len(steps):
        log.reading.facts.setdefault("final_evaluation", {})[name] = float(values[-1])
    return Points(*(column[:kept] for column in points))


def _stride(steps: Floats) -> float:
    """The usual gap just before the last step. A long curve's older part may have been thinned."""
    return float(np.median(np.diff(steps[-100:-1])))


def _without_best_revisited(
    points: dict[str, Points], held_out: set[str], reading: Reading
) -> dict[str, Points]:
    """Validation after the end of training that goes back to an earlier level is of an earlier
    checkpoint. Kept in the curve, it would hide overfitting."""
    losses = [name for name in points if "loss" in name.lower()]
    training = [
        name for name in points if name not in held_out and (name in losses or split_in(name))
    ]
    curves = [points[name].steps for name in training if len(points[name].steps) > 1]
    trained = np.unique(np.concatenate([[], *curves]))
    ends = {
        name: end
        for name, found in points.items()
        if name not in (*training, EPOCHS)
        if (end := _end_of_training(found, trained, name in losses)) < len(found.steps)
    }
    # Losses decide where there are any, since a timing or a noisy score goes back by chance.
    deciding = ends.keys() & losses or ends.keys()
    if not any(_goes_back(points[name].values, ends[name]) for name in deciding):
        return {}
    last = {name: float(points[name].values[-1]) for name in ends}
    reading.facts.setdefault("final_evaluation", {}).update(last)
    reading.note(
        "final_evaluation",
        "A validation after the end of training is read as an earlier checkpoint's, and left out "
        f"of the curves: {', '.join(f'{name} {value:.4g}' for name, value in last.items())}.",
    )
    return {name: Points(*(column[:end] for column in points[name])) for name, end in ends.items()}


def _end_of_training(validated: Points, trained: Floats, is_loss: bool) -> int:
    """How many validations belong to training. The rest came with no training before them."""
    steps, values = validated.steps, validated.values
    if len(steps) <= _FEWEST_VALIDATIONS or not np.isfinite(values).all():
        return len(steps)
    stride, gap = _stride(steps), steps[-1] - steps[-2]
    if is_loss and steps[-1] > trained.max(initial=-np.inf) and _leaps_back(values, gap < stride):
        return len(steps) - 1
    if len(trained) < 2:
        return len(steps) - bool(gap < min(2, stride))
    end = int(np.argmax(steps >= trained[-1])) + 1
    if not _FEWEST_VALIDATIONS <= end < len(steps):
        return len(steps)
    # Where training is logged less often, or a run ends between two of its rows, it went on unseen.
    is_seen = np.diff(np.searchsorted(trained, steps[:end], side="right")).all()
    is_between = 2 <= steps[end] - trained[-1] < np.median(np.diff(trained))
    return end if is_seen and not is_between else len(steps)


def _leaps_back(losses: Floats, is_off_schedule: bool) -> bool:
    """Whether a loss that stayed far above its lowest value is back there at the last point."""
    usual, lowest = np.median(np.abs(np.diff(losses[:-1]))), losses[:-1].min()
    is_back = abs(losses[-1] - lowest) <= (usual if is_off_schedule else 0)
    return bool(is_back and losses[-3:-1].min() - lowest > _LEAP * usual)


def _goes_back(values: Floats, end: int) -> bool:
    """Whether the last value undoes over half of the way from an earlier low or high."""
    ended, last = values[end - 1], values[-1]
    turns = (values[:end].min(), values[:end].max())
    return any(turn != ended and (ended - last) / (ended - turn) > 0.5 for turn in turns)


def _without_abandoned(
    points: dict[str, Points], held_out: set[str], reading: Reading
) -> dict[str, Points]:
    """When the log goes back, what it had written from that step on no longer happened."""
    lengths = {name: len(found.steps) for name, found in points.items() if name != EPOCHS}
    if not lengths:
        return {}
    training = [name for name in lengths if name not in held_out and lengths[name] > 1]
    lead = points[max(training or lengths, key=lengths.__getitem__)]
    backs = _backs(lead)
    to = lead.steps[backs]
    restarts = to <= lead.steps[0]
    _mark(reading, to, restarts)
    floors = _lowest_from(np.append(np.where(restarts, -np.inf, to), np.inf))
    kept = {}
    for name, found in points.items():
        own = _backs(found)
        if not len(own):
            returns_before = np.searchsorted(lead.written[backs], found.written, side="right")
            # A series that runs on through many restarts counts epochs, and the lead batches.
            if restarts.sum() < 2 or len(np.unique(returns_before)) < 3:
                found = found.where(found.steps < floors[returns_before])
        elif not len(backs) and own[0] == len(found.steps) - 1:
            # One last evaluation by a fresh trainer, which counts from 0 again.
            found = Points(*(column[:-1] for column in found))
        if len(found.steps):
            kept[name] = found.where(found.steps < _lowest_from(np.append(found.steps[1:], np.inf)))
    return kept


def _backs(points: Points) -> NDArray[np.intp]:
    return np.flatnonzero(np.diff(points.steps) < 0) + 1


def _lowest_from(steps: Floats) -> Floats:
    """At each place, the lowest step from there to the end."""
    return np.minimum.accumulate(steps[::-1])[::-1]


def _mark(reading: Reading, steps: Floats, restarts: NDArray[np.bool_]) -> None:
    unit = reading.step_name
    if restarts.any():
        last = int(np.flatnonzero(restarts)[-1])
        reading.marks.append(Mark(kind="restart", step=steps[last]))
        reading.note(
            "segments",
            f"The log holds {restarts.sum() + 1} segments: it starts again at {unit} "
            f"{steps[last]:.10g}. The latest segment is the one read.",
        )
        steps = steps[last + 1 :]
    if len(steps):
        reading.marks += [Mark(kind="resume", step=step) for step in steps[-_MARKS_KEPT:]]
        reading.note(
            "resumed",
            f"The run was resumed at {unit} {', '.join(f'{step:.10g}' for step in steps[-5:])}; "
            "the later values replace the abandoned ones.",
        )


def _without_placeholders(
    points: dict[str, Points], held_out: set[str], reading: Reading
) -> dict[str, Points]:
    skipped = _not_validated({name: points[name] for name in held_out & points.keys()})
    if len(skipped):
        reading.note(
            "not_validated",
            f"Validation did not run at {len(skipped):,} of the logged points: "
            "their zeros are read as missing values.",
        )
    kept, undefined = {}, []
    for name, found in points.items():
        if name in held_out:
            found = found.where((found.values != 0) | ~np.isin(found.steps, skipped))
            if "loss" in name.lower() and len(found.values) > 2 and not found.values.any():
                found = found.where(found.values != 0)
        if _AVERAGE_PRECISION.search(name) and (found.values == -1).any():
            found = found.where(found.values != -1)
            undefined.append(name)
        if not len(found.steps):
            reading.empty.append(name)
        kept[name] = found
    if undefined:
        reading.note(
            "no_such_objects",
            f'-1 in {", ".join(undefined)} means "no such objects", and is read as missing.',
        )
    return kept


def _not_validated(held_out: dict[str, Points]) -> Floats:
    """Steps where every held-out value is 0, and which no model can have scored."""
    zero = [found.steps[found.values == 0] for found in held_out.values()]
    if not any(map(len, zero)):
        return np.empty(0)
    scored = np.unique(
        np.concatenate(
            [f.steps[np.isfinite(f.values) & (f.values != 0)] for f in held_out.values()]
        )
    )
    blank = np.setdiff1d(np.concatenate(zero), scored)
    losses = [steps for name, steps in zip(held_out, zero, strict=True) if "loss" in name.lower()]
    if losses:
        return np.intersect1d(blank, np.concatenate(losses))
    # A score alone may really be 0 at the start or after a collapse, but not between all others.
    gaps = np.diff(np.searchsorted(blank, scored))
    return blank if len(gaps) and (gaps > 0).mean() > 0.5 else np.empty(0)
