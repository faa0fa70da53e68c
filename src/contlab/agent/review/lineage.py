"""How runs, reviews and follow-ups came from one another, and which run to open first."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from typing import Any, Literal

from pydantic import BaseModel

from contlab.agent.review import freshness, stored
from contlab.agent.review.graph import Edge, Graph
from contlab.agent.review.records import (
    FROM_SWEEP,
    KIND,
    SEED_CHECK,
    Action,
    ActionState,
    Decision,
    Memory,
    Turn,
)
from contlab.agent.review.subjects import (
    KINDS,
    Effect,
    RunSummary,
    RunTree,
    Subject,
    TrainingSubject,
    subject_of,
)
from contlab.agent.review.subjects.sweep import SweepSubject
from contlab.agent.runtimes.base import RuntimeEvent
from contlab.errors import InputError, NotFoundError
from contlab.evaluation import kinds as evaluations
from contlab.knowledge.corpus import load_corpus
from contlab.registry import Run, RunFilter, Store
from contlab.training.signals.observed import Observed
from contlab.training.signals.primary import Pairing
from contlab.training.stored import Training
from contlab.training.sweeps.signals import DOMAIN as SWEEP

EntryType = Literal[
    "created", "resumed", "branched", "running", "rejected", "failed", "cancelled", "follow_up"
]


class Current(BaseModel):
    domain: str
    run_id: str
    why: str


class Member(RunSummary):
    name: str
    changes: dict[str, Any]
    """The parameters that differ from its parent's."""
    seed_check: bool
    action: Action | None


class HistoryEntry(BaseModel):
    type: EntryType
    time: datetime
    run_id: str
    checkpoint_id: str
    """A turn that wrote no checkpoint has an id all the same."""
    parent_checkpoint_id: str | None = None
    runtime: str | None = None
    text: str
    action: Action | None = None
    state: ActionState | None = None
    child_id: str | None = None
    stale: bool = False
    """A review whose run has gone on since."""
    metric: str | None = None
    """With the fields below, what a follow-up was measured to have done."""
    before: float | None = None
    after: float | None = None
    helped: bool | None = None
    worse: bool = False
    why: str = ""


class Trace(BaseModel):
    turn: Turn
    events: list[RuntimeEvent]
    decisions: list[Decision]


class Lineage(BaseModel):
    root_id: str
    best_id: str | None
    runs: list[Member]
    history: list[HistoryEntry]
    """Oldest first, as `runs` is."""
    current: list[Current]
    """Those of the domains' current runs that lie in this lineage."""
    trace: Trace | None = None
    """Of the turn, when it was asked for by a turn's id."""


def lineage(store: Store, run_or_checkpoint: str) -> Lineage:
    named = store.find(run_or_checkpoint)
    run = store.get(named.parent_id or "") if named.kind == KIND else named
    if run.kind in SweepSubject.KINDS:
        family, best_id = _around_sweep(store, run)
        subjects: dict[str, Subject] = {}
    else:
        family = RunTree.around(store, run).lineage(run)
        best_id, subjects = _best(store, family[0])
    ids = [each.run_id for each in family]
    turns, entries = stored.turns(store, *ids), stored.recall(store, *ids)
    history = sorted([*_turns(store, turns), *_follow_ups(store, entries)], key=lambda e: e.time)
    by_id = named.kind == KIND and run_or_checkpoint.lower() != "latest"
    return Lineage(
        root_id=family[0].run_id,
        best_id=best_id,
        runs=list(_members(store, family, subjects, {e.child_id: e.action for e in history})),
        history=history,
        current=_current_among(store, family),
        trace=trace(store, named.run_id) if by_id else None,
    )


def trace(store: Store, turn_id: str) -> Trace:
    turn = stored.find_turn(store, turn_id)
    checkpoint = stored.load_checkpoint(store, turn.turn_id)
    events = stored.transcript(store, turn.turn_id)
    return Trace(turn=turn, events=events, decisions=checkpoint.decisions if checkpoint else [])


def graph_around(store: Store, ref: str) -> list[Edge]:
    """A run's links, and those of its findings."""
    run = store.find(ref)
    graph = Graph.around(store, load_corpus(), run)
    near = graph.neighbours(run.run_id)
    findings = [edge.end.id for edge in near if edge.end.kind == "finding"]
    further = [edge for id in findings for edge in graph.neighbours(id) if edge not in near]
    return [*near, *further]


def _around_sweep(store: Store, sweep: Run) -> tuple[list[Run], str | None]:
    """The sweep, its best run, and what `continue` has made of it."""
    family, best_id = [sweep], None
    with suppress(InputError):
        subject = SweepSubject(store, load_corpus(), sweep)
        family, best_id = [sweep, subject.leader.run], subject.table.best_id
    for start in reversed(store.runs(RunFilter(tag=FROM_SWEEP + sweep.run_id))):
        family += RunTree.around(store, start).below(start)
        best_id = _best(store, start)[0] or best_id
    return family, best_id


def _best(store: Store, root: Run) -> tuple[str | None, dict[str, Subject]]:
    """With the runs that were assessed to find it."""
    with suppress(InputError):
        if root.kind in KINDS:
            subject = subject_of(store, load_corpus(), root)
            best = subject.best(subject.lineage)
            assessed = {each.run_id: each for each in subject.lineage}
            return None if best.value is None else best.run_id, assessed
    return None, {}


def _members(
    store: Store,
    family: list[Run],
    assessed: dict[str, Subject],
    made_by: dict[str | None, Action | None],
) -> Iterator[Member]:
    seen: dict[str | None, RunSummary] = {}
    for run in family:
        summary = RunSummary(**dict(run) | {"params": {}})
        with suppress(InputError):
            if run.kind in KINDS:
                subject = assessed.get(run.run_id) or subject_of(store, load_corpus(), run)
                summary = RunSummary.of(subject)
        seen[run.run_id] = summary
        before = seen.get(run.parent_id, summary).params
        yield Member(
            **dict(summary),
            name=run.name,
            changes={k: now for k, now in summary.params.items() if before.get(k, now) != now},
            seed_check=SEED_CHECK in run.tags,
            action=made_by.get(run.run_id),
        )


def _turns(store: Store, turns: list[Turn]) -> Iterator[HistoryEntry]:
    resumed: set[str] = set()
    for turn in turns:
        happened: EntryType = "created" if turn.state == "completed" else turn.state
        text, stale = turn.reason or "", False
        if checkpoint := stored.load_checkpoint(store, turn.turn_id):
            found = ", ".join(finding.code for finding in checkpoint.findings) or "no finding"
            stale = bool(freshness.why_stale(store, checkpoint))
            early = freshness.was_early(store, checkpoint)
            text = ("stale: " if stale else "made early: " * early) + (checkpoint.asked or found)
            if turn.resumes:
                happened = "branched" if turn.resumes in resumed else "resumed"
                resumed.add(turn.resumes)
        yield HistoryEntry(
            type=happened,
            time=turn.created,
            run_id=turn.run_id,
            checkpoint_id=turn.turn_id,
            parent_checkpoint_id=turn.resumes,
            runtime=turn.runtime,
            text=text,
            stale=stale,
        )


def _follow_ups(store: Store, entries: list[Memory]) -> Iterator[HistoryEntry]:
    """An action that was run again shows once, with its last run."""
    started = [entry for entry in entries if entry.kind == "prediction"]
    measured = {entry.child_id: entry for entry in entries if entry.child_id}
    for entry in {each.action.id: each for each in started if each.action}.values():
        assert entry.action
        status = stored.action_status(store, entry.action)
        changes = ", ".join(f"{name}={value}" for name, value in entry.action.params.items())
        yield HistoryEntry(
            type="follow_up",
            time=entry.time,
            run_id=entry.run_id,
            checkpoint_id=entry.checkpoint_id,
            text=f"{entry.action.kind} {changes}".strip(),
            action=entry.action,
            state=status.state,
            child_id=status.child_id,
            **_result(store, measured.get(status.child_id or "")),
        )


def _result(store: Store, entry: Memory | None) -> dict[str, Any]:
    if entry is None:
        return {}
    found = entry.model_dump(include={"metric", "before", "after", "helped", "why"})
    if entry.helped is False:
        with suppress(NotFoundError):
            primary = store.get(entry.child_id or "").summary.get("primary") or {}
            effect = Effect(entry.before, entry.after, entry.helped)
            found["worse"] = effect.is_worse(lower_is_better=primary.get("direction") == "min")
    return found


def current_runs(store: Store) -> list[Current]:
    """For each domain, the run to open first. It lies in the domain's newest lineage."""
    tree = RunTree(store.runs(RunFilter(not_kind=KIND)))
    found: dict[str, list[Run]] = {}
    for root in tree.roots():
        found = _by_domain(store, tree.below(root)) | found
    return [_chosen(store, domain, found[domain]) for domain in sorted(found)]


def _current_among(store: Store, family: list[Run]) -> list[Current]:
    """Those of `current_runs` that lie in the family, found without reading the whole lab."""
    ids, found = {run.run_id for run in family}, []
    for root in (store.root(run) for run in family if run.parent_id not in ids):
        for domain, runs in _by_domain(store, RunTree.around(store, root).below(root)).items():
            if not _has_newer_lineage(store, domain, root):
                found.append(_chosen(store, domain, runs))
    return sorted((each for each in found if each.run_id in ids), key=lambda each: each.domain)


def _has_newer_lineage(store: Store, domain: str, root: Run) -> bool:
    others = {SWEEP: SweepSubject.KINDS, evaluations.DOMAIN: evaluations.KINDS}
    query = RunFilter(kinds=others.get(domain, TrainingSubject.KINDS), domain=domain)
    return any(
        store.root(run).run_id > root.run_id and domain in _by_domain(store, [run])
        for run in takewhile(lambda run: run.run_id > root.run_id, store.matching(query))
    )


def _by_domain(store: Store, runs: list[Run]) -> dict[str, list[Run]]:
    found: dict[str, list[Run]] = {}
    for run in runs:
        if run.kind in KINDS and SEED_CHECK not in run.tags:
            found.setdefault(_domain(store, run), []).append(run)
    return found


def _preferences(store: Store, runs: list[Run]) -> dict[str, Callable[[Run], bool]]:
    ids = [run.run_id for run in runs]
    parents = [run.parent_id for run in runs if run.parent_id]
    turns = [turn for turn in stored.turns(store, *ids) if turn.state == "completed"]
    reviewed = {turn.run_id for turn in turns}
    resumed = {turn.run_id for turn in turns if turn.resumes}
    followed = {entry.child_id for entry in stored.recall(store, *ids, *parents)}
    return {
        "resumed": lambda run: run.run_id in resumed,
        "follow-up": lambda run: run.run_id in followed,
        "reviewed": lambda run: run.run_id in reviewed,
        "tagged current": lambda run: "current" in run.tags,
    }


def _chosen(store: Store, domain: str, runs: list[Run]) -> Current:
    for why, holds in _preferences(store, runs).items():
        for run in filter(holds, reversed(runs)):
            return Current(domain=domain, run_id=run.run_id, why=why)
    return Current(domain=domain, run_id=runs[0].run_id, why="first run")


def _domain(store: Store, run: Run) -> str:
    if run.kind in SweepSubject.KINDS:
        return SWEEP
    if run.kind not in TrainingSubject.KINDS:
        return evaluations.DOMAIN
    known: str | None = run.summary.get("domain")
    return known or Pairing(Observed.of(Training(store, run)), load_corpus()).domain
