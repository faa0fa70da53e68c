"""Training runs side by side: what differs, which configuration leads, and what matters."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import Any

from pydantic import BaseModel

from contlab.errors import InputError
from contlab.knowledge.corpus import Corpus
from contlab.knowledge.findings import figure
from contlab.registry import Run, Store
from contlab.stats import ALPHA
from contlab.stats.importance import Importance, importance
from contlab.stats.leader import Spread, lead, pooled_spread
from contlab.training.experiment import Direction
from contlab.training.sweeps.parameters import Parameters, Setting, condition, parameters, setting
from contlab.training.sweeps.results import MEANINGS, Keep, Result, Results, results

_RUNS_A_PARAMETER = 5  # with fewer, simulated shares are often off by more than 0.15
_LARGEST = 1e150  # beyond this, squares overflow


class Group(BaseModel):
    """The finished runs of one configuration."""

    name: str
    params: dict[str, Any]
    run_ids: list[str]
    """Best first."""
    values: list[float]
    """One for each seed. Runs that repeat a seed count as one."""
    n: int
    mean: float
    spread: float | None
    """The standard deviation of `values`. None with one seed."""
    unfinished: int = 0
    """Its other runs, which are in none of these figures."""


class Leader(BaseModel):
    """The first of the groups, against the one that it is least clear of."""

    ahead: bool | None
    """Whether by more than seeds explain. None where that cannot be told."""
    rival: int | None = None
    """A place in `groups`."""
    gap: float | None = None
    margin: float | None = None
    """What the gap must exceed."""
    summary: str


class RunTable(BaseModel):
    metric: str | None
    direction: Direction
    keep: Keep
    """Whether `value` is a run's best value or its last."""
    rows: list[Result]
    """Best first, then those with no result. `params` holds what differs."""
    importance: dict[str, float]
    """Largest first. Empty where the runs cannot tell."""
    importance_note: str
    importance_is_clear: bool
    """The runs are enough, and the parameters' effect stands out from noise."""
    explained: float | None
    """The share of the variation between runs that the parameters account for."""
    confounded: list[list[str]]
    """Parameters that changed together."""
    best_id: str | None
    """The best finished run of the leading group."""
    groups: list[Group]
    """Best first, by their means."""
    leader: Leader | None
    params: list[str]
    """The settings that differ, the most important first."""
    seeds: list[str]
    ignored: list[str]
    """Parameters that differ but only name a run or its machine."""
    constant: dict[str, Any]
    metrics: dict[str, Direction]
    notes: list[str]


def run_table(
    store: Store,
    corpus: Corpus,
    runs: Sequence[Run],
    metric: str | None = None,
    *,
    where: Sequence[str] = (),
    keep: Keep | None = None,
) -> RunTable:
    found = results(store, corpus, runs, metric, keep)
    return table_of(found, parameters(found.rows, found.trainings, corpus), where)


def table_of(found: Results, params: Parameters, where: Sequence[str] = ()) -> RunTable:
    rows = sorted(_selected(found.rows, params, where), key=lambda row: _rank(row, found))
    groups = grouped(rows, params, found.sign)
    weighed = _importance(groups, params)
    places = {run_id: at for at, group in enumerate(groups) for run_id in group.run_ids}
    varied = sorted(params.varied, key=lambda name: _prominence(name, weighed, params))
    shown = [*varied, *params.seeds]
    return RunTable(
        metric=found.metric,
        direction=found.direction,
        keep=found.keep,
        rows=[
            row.model_copy(
                update={
                    "params": _only(params.values[row.run_id], shown),
                    "group": places.get(row.run_id),
                }
            )
            for row in rows
        ],
        importance=weighed.shares,
        importance_note=_about_importance(weighed, groups, params),
        importance_is_clear=_is_clear(weighed, groups),
        explained=weighed.explained,
        confounded=weighed.together,
        best_id=groups[0].run_ids[0] if groups else None,
        groups=groups,
        leader=_leader(groups, found.sign),
        params=varied,
        seeds=params.seeds,
        ignored=params.labels,
        constant=params.constant,
        metrics=found.directions,
        notes=list(_notes(rows, groups, params)),
    )


def _selected(rows: list[Result], params: Parameters, where: Sequence[str]) -> list[Result]:
    known = [*params.varied, *params.seeds, *params.labels, *params.constant]
    conditions = [condition(text, known) for text in where]
    kept = [row for row in rows if all(holds(params.values[row.run_id]) for holds in conditions)]
    if rows and not kept:
        raise InputError(
            f"None of the {len(rows)} runs has {' and '.join(where)}. "
            "Leave out --where to see their values."
        )
    return kept


def _rank(row: Result, found: Results) -> tuple[bool, bool, float]:
    value = row.best_value if row.value is None else row.value
    return row.value is None, value is None, -found.sign * (value or 0)


def _prominence(name: str, weighed: Importance, params: Parameters) -> tuple[float, bool, bool]:
    """Of equals, a knob that the corpus knows comes first, and one that some runs lack last."""
    had = {str(values[name]) for values in params.values.values() if name in values}
    return -weighed.shares.get(name, 0), len(had) < 2, name not in params.roles


def _only(values: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}


def grouped(rows: Sequence[Result], params: Parameters, sign: int) -> list[Group]:
    alike: dict[tuple[Setting, ...], list[Result]] = {}
    for row in rows:
        alike.setdefault(params.configuration(row), []).append(row)
    groups = filter(None, (_group(each, params) for each in alike.values()))
    return sorted(groups, key=lambda group: -sign * group.mean)


def seed_spread(found: Results, params: Parameters) -> Spread | None:
    """How far seeds alone move the metric. None until one configuration has had two."""
    return pooled_spread(group.values for group in grouped(found.rows, params, found.sign))


def _group(rows: list[Result], params: Parameters) -> Group | None:
    finished = [row for row in rows if row.state == "finished"]
    by_seed: dict[object, list[float]] = {}
    for row in finished:
        value = max(-_LARGEST, min(row.value or 0, _LARGEST))
        # With no seed on record, a run is a fresh draw unless it gave the very same value.
        seed = params.seed(row)
        is_recorded = params.has_fixed_seed or any(each is not None for each in seed)
        by_seed.setdefault(seed if is_recorded else value, []).append(value)
    if not (values := [fmean(each) for each in by_seed.values()]):
        return None
    return Group(
        name=finished[0].name,
        params=_only(params.values[finished[0].run_id], params.varied),
        run_ids=[row.run_id for row in finished],
        values=values,
        n=len(values),
        mean=fmean(values),
        spread=stdev(values) if values[1:] else None,
        unfinished=len(rows) - len(finished),
    )


def _leader(groups: Sequence[Group], sign: int) -> Leader | None:
    if len(groups) < 2:
        return None
    first, *others = groups
    gap = abs(first.mean - others[0].mean)
    if first.n == 1:
        have = "it has one seed" if any(g.n > 1 for g in others) else "each has one seed"
        said = f"The first configuration leads by {figure(gap)}" if gap else "The first two tie"
        return Leader(
            ahead=None,
            rival=1,
            gap=gap,
            summary=f"{said}, but {have}, so the table cannot tell whether that is luck.",
        )
    ours = [sign * value for value in first.values]
    leads = [lead(ours, [sign * value for value in other.values]) for other in others]
    place = min(range(len(leads)), key=lambda at: leads[at].gap / (leads[at].margin or 1e-300))
    gap, margin = leads[place]
    rival = "the second" if place == 0 else f"number {place + 2}"
    said = f"The first configuration leads {rival} by {figure(gap)}"
    if margin is None:
        summary = f"{said}, but their seeds all gave the same value, so the table cannot tell."
        return Leader(ahead=None, rival=place + 1, gap=gap, summary=summary)
    ahead = gap > margin
    summary = (
        f"{said}, more than the {figure(margin)} that seeds could explain: a clear lead."
        if ahead
        else f"{said}, within the {figure(margin)} that seeds could explain: no clear lead."
    )
    return Leader(ahead=ahead, rival=place + 1, gap=gap, margin=margin, summary=summary)


def _importance(groups: Sequence[Group], params: Parameters) -> Importance:
    described = [group for group in groups if group.params]
    factors = {
        name: [
            value for group in described for value in [setting(group.params.get(name))] * group.n
        ]
        for name in params.varied
    }
    # That one run of many did not record a setting says nothing of its effect.
    for values in factors.values():
        given = set(values) - {None}
        if len(given) == 1 and values.count(None) == 1 and len(values) > _RUNS_A_PARAMETER * 2:
            values[values.index(None)] = given.pop()
    return importance(factors, [value for group in described for value in group.values])


def _is_clear(found: Importance, groups: Sequence[Group]) -> bool:
    is_enough = sum(group.n for group in groups) >= _RUNS_A_PARAMETER * len(found.shares)
    return found.p is not None and found.p <= ALPHA and is_enough


def _about_importance(found: Importance, groups: Sequence[Group], params: Parameters) -> str:
    runs = sum(group.n for group in groups)
    varied = sum(len({setting(g.params.get(name)) for g in groups}) > 1 for name in params.varied)
    if not varied:
        return ""
    together = [
        f" {_listed(names)} changed together, so their effects cannot be told apart."
        for names in found.together
    ]
    if len({value for group in groups for value in group.values}) == 1:
        said = "Every run gave the same value, so no parameter mattered."
    elif varied == 1 and found.p is None:
        said = "Only one parameter differs."
    elif found.p is None or found.explained is None:
        said = f"{runs} finished runs are too few to rank {varied} parameters."
    elif found.p > ALPHA:
        said = f"With {runs} runs, no parameter stands out from noise" + (
            ", so the shares may be chance." if found.shares else "."
        )
    else:
        said = f"The parameters account for {found.explained:.0%} of the variation between runs."
        said += f" With {runs} runs the shares are rough." * (not _is_clear(found, groups))
    return said + "".join(together[:3])


def _listed(names: Sequence[str]) -> str:
    shown = [*names[:6], f"{len(names) - 6} more"] if names[7:] else names
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def _notes(rows: Sequence[Result], groups: Sequence[Group], params: Parameters) -> Iterable[str]:
    if states := Counter(row.state for row in rows if row.state != "finished"):
        counts = ", ".join(f"{count} {MEANINGS[state]}" for state, count in states.items())
        yield f"Left out of the groups, the leader and importance: {counts}."
    if groups[1:] and (lost := groups[0].unfinished):
        yield f"{lost} of the first configuration's runs did not finish, which may bias its mean."
    if len(rows) > 1 and (bare := sum(not row.params for row in rows)):
        yield f"{bare} of the runs recorded no parameters, so what sets them apart is unknown."
    if not params.seeds and any(group.n > 1 for group in groups):
        yield "No seed was recorded, so runs with the same parameters are taken as repeats."
    if any(len(group.run_ids) > group.n for group in groups):
        yield "Runs that repeat a configuration and its seed count as one."
