"""One seed is not evidence: repeat the start and the best run on seeds that neither has seen."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import count, islice
from statistics import fmean, stdev
from typing import Literal

from pydantic import BaseModel

from contlab.agent.actions.workers import WorkerPool
from contlab.agent.review.policy import role_of
from contlab.agent.review.records import SEED_CHECK
from contlab.agent.review.subjects import Subject, TrainingSubject
from contlab.errors import InputError
from contlab.knowledge.findings import figure
from contlab.registry import RunFilter, Table
from contlab.stats import student_t
from contlab.training.experiment import Value
from contlab.training.stored import was_cut_short
from contlab.training.trials.following import see_through
from contlab.training.trials.launching import launch

MAX_SEEDS = 100  # each costs two runs, so more is surely a typing error
Values = Sequence[float | None]

_FEWEST_TO_SPARE = 6  # a smaller budget leaves too few runs to find anything worth confirming
_MOST_RESERVED = 10
_START_NOISE = 2  # where the start ran once, its noise is taken to be this many times the best's


class Confirmation(BaseModel):
    seeds: list[Value]
    start: list[float | None]
    """The judged value on each seed. None is a crash or NaN."""
    best: list[float | None]
    paired: bool = True
    """If not, `start` begins with the start's own value, and may have fewer seeds."""
    scale: Literal["ratio", "difference"] | None = None
    """A loss is compared as best / start, so that one run that blew up cannot hide the rest."""
    estimate: float | None = None
    interval: tuple[float, float] | None = None
    confirmed: bool = False
    verdict: str = ""


def reserved(budget: int, start: TrainingSubject) -> int:
    """How many runs of a budget go to fresh seeds."""
    if not _may_reuse(start):
        runs = 4 * (budget >= 8)
    else:
        runs = 0 if budget < _FEWEST_TO_SPARE else 2 if budget < 10 else 3
    runs = runs if budget < 16 else min(max(budget // 8 * 2, 6), _MOST_RESERVED)
    try:
        fresh_seeds(start, max(runs // 2, 2))
    except InputError:
        return 0
    return runs


def _may_reuse(start: TrainingSubject) -> bool:
    """Whether the start's own value is unbiased. A follow-up was probably picked for its value."""
    return start.run.parent_id is None


def confirm_within(
    start: TrainingSubject, best: TrainingSubject, runs: int, pool: WorkerPool
) -> Confirmation | None:
    """With fewer than four runs, the start's own value stands in for one of its seeds."""
    if runs >= 4:
        return confirm(start, best, runs // 2, pool)
    if runs < 2 or start.edited(best) or not _may_reuse(start):
        return None
    name, seeds = fresh_seeds(start, 2)
    wanted = [*[(start, seeds[0])][: runs - 2], *((best, seed) for seed in seeds)]
    made = pool.run([partial(_repeat, each, name, seed, pool) for each, seed in wanted])
    if pool.stop.is_set():
        return None
    values = [start.value, *(run.value for run in made)]
    found = Confirmation(seeds=seeds, start=values[:-2], best=values[-2:], paired=False)
    assert best.value is not None
    judge_unpaired(found, best.value, lower_is_better=best.scored.sign > 0)
    return _checked(found, [start, *made], made[-2:])


def fresh_seeds(subject: Subject, wanted: int) -> tuple[str, list[Value]]:
    """The seed parameter, and values of it that no run of the lineage has had."""
    if not 2 <= wanted <= MAX_SEEDS:
        raise InputError(f"--seeds must be from 2 to {MAX_SEEDS}: one seed gives no interval.")
    experiment = subject.experiment if isinstance(subject, TrainingSubject) else None
    params = experiment.params if experiment else {}
    name = next((n for n, p in params.items() if role_of(n, p, subject.corpus) == "seed"), None)
    if name is None:
        raise InputError(
            "--seeds needs a run of an experiment.yaml that passes a seed to its command. "
            "Declare `seed: {value: 0, role: seed}` under `params`, and run it again."
        )
    param = params[name]
    used = {str(run.params.get(name)) for run in subject.tree.lineage(subject.run)}
    fresh: list[Value] = []
    for seed in param.choices or islice(count(math.ceil(param.min or 0)), len(used) + wanted):
        with suppress(ValueError):
            fresh += [] if str(param.accept(seed)) in used else [param.accept(seed)]
    if len(fresh) < wanted:
        raise InputError(f"Only {len(fresh)} values of {name} are unused. Widen its bounds.")
    return name, fresh[:wanted]


def confirm(
    start: TrainingSubject, best: TrainingSubject, wanted: int, pool: WorkerPool
) -> Confirmation | None:
    """None if it was stopped. One that was stopped or killed goes on with the same seeds."""
    name, seeds = fresh_seeds(start, wanted)
    unfinished = Table(start.store, start.run_id, "confirming", list[Value])
    seeds = list(dict.fromkeys([*(unfinished.get(best.run_id) or []), *seeds]))[:wanted]
    unfinished.put(best.run_id, seeds)
    runs = pool.run(
        [partial(_repeat, each, name, seed, pool) for seed in seeds for each in (start, best)]
    )
    if pool.stop.is_set():
        return None
    unfinished.put(best.run_id, [])
    values = [run.value for run in runs]
    found = judge(seeds, values[::2], values[1::2], lower_is_better=best.scored.sign > 0)
    return _checked(found, runs, runs[1::2])


def _checked(
    found: Confirmation, runs: Sequence[TrainingSubject], of_best: Sequence[TrainingSubject]
) -> Confirmation:
    if edited := sorted({file for run in runs for file in run.edited(runs[0])}):
        verdict = f"{', '.join(edited)} changed while the seeds ran, so they prove nothing."
        kept = found.model_dump(include={"seeds", "start", "best", "paired"})
        return Confirmation(**kept, verdict=verdict)
    finished = (run for run in of_best if run.value is not None)
    if broken := sorted({name for run in finished for name in run.scored.broken_limits}):
        found.confirmed = False
        found.verdict += f" On a fresh seed it missed the constraint on {', '.join(broken)}."
    return found


def judge(
    seeds: list[Value], start: Values, best: Values, *, lower_is_better: bool
) -> Confirmation:
    """A paired t interval at 95%, which must lie wholly on the better side."""
    found = Confirmation(seeds=seeds, start=list(start), best=list(best))
    pairs = [(a, b) for a, b in zip(start, best, strict=True) if a is not None and b is not None]
    if None in best:
        found.verdict = f"The best run gave no value on {best.count(None)} of {len(seeds)} seeds."
    elif len(pairs) < 2:
        found.confirmed = not pairs
        found.verdict = (
            f"The start gave no value on {start.count(None)} of {len(seeds)} fresh seeds, and the "
            "best run gave one on each, so there is no interval."
        )
    elif len(set(pairs)) == 1:
        found.verdict = "Every seed gave the same values. Check that the command uses its seed."
    else:
        scaled = _on_one_scale(found, [value for pair in pairs for value in pair], lower_is_better)
        gaps = [b - a for a, b in zip(scaled[::2], scaled[1::2], strict=True)]
        half = student_t(len(gaps) - 1) * stdev(gaps) / math.sqrt(len(gaps))
        _add_interval(found, len(gaps), fmean(gaps), half, lower_is_better)
    return found


def judge_unpaired(found: Confirmation, chosen: float, *, lower_is_better: bool) -> None:
    """`chosen` is the value that made it the best. It adds to the noise, never to the gain."""
    start = [value for value in found.start if value is not None]
    best = [value for value in found.best if value is not None]
    if len(best) < len(found.best):
        found.verdict = f"The best run gave no value on {found.best.count(None)} of 2 seeds."
    elif len(start) < len(found.start):
        found.verdict = (
            f"The start gave no value to compare with. On 2 fresh seeds, the best run averages "
            f"{figure(fmean(best))}."
        )
    elif len({chosen, *best}) == 1:
        found.verdict = "Every seed gave the same values. Check that the command uses its seed."
    else:
        scaled = _on_one_scale(found, [*start, *best, chosen], lower_is_better)
        start, best, noise = scaled[:-3], scaled[-3:-1], stdev(scaled[-3:])
        start_noise = max(stdev(start), noise) if len(start) > 1 else _START_NOISE * noise
        half = student_t(2) * math.sqrt(noise**2 / 2 + start_noise**2 / len(start))
        _add_interval(found, 2, fmean(best) - fmean(start), half, lower_is_better)
        found.verdict += (
            " The start's own run stands in for one of its seeds."
            if len(start) > 1
            else " The start ran once, and is taken to be at most twice as noisy."
        )


def _on_one_scale(found: Confirmation, values: list[float], lower_is_better: bool) -> list[float]:
    found.scale = "ratio" if lower_is_better and min(values) > 0 else "difference"
    return [math.log(value) for value in values] if found.scale == "ratio" else values


def _add_interval(
    found: Confirmation, seeds: int, gap: float, half: float, lower_is_better: bool
) -> None:
    ratio, ends = found.scale == "ratio", (gap - half, gap, gap + half)
    low, found.estimate, high = (math.exp(min(end, 700)) if ratio else end for end in ends)
    found.interval = low, high
    found.confirmed = ends[2] < 0 if lower_is_better else ends[0] > 0
    found.verdict = (
        f"On {seeds} fresh seeds, {'best / start' if ratio else 'best - start'} is "
        f"{figure(found.estimate)} (95% interval {figure(low)} to {figure(high)})."
    )


def _repeat(subject: TrainingSubject, name: str, seed: Value, pool: WorkerPool) -> TrainingSubject:
    assert subject.experiment
    store = subject.store
    earlier = store.runs(RunFilter(parent_id=subject.run_id, tag=SEED_CHECK))
    run = next((r for r in earlier if r.params[name] == seed and not was_cut_short(r)), None)
    run = run or launch(
        store,
        subject.experiment,
        {name: seed},
        parent_id=subject.run_id,
        tags=[SEED_CHECK],
        executor=pool.executor,
        parallel=pool.size > 1,
    )
    run = see_through(store, run.run_id, pool.stop)
    if was_cut_short(run) and not pool.stop.is_set():
        raise InputError(
            f"Run {run.run_id} was cut short, so the seeds settle nothing. {run.error or ''}"
        )
    return subject.like(run)
