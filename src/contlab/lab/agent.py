"""Review a run, and say what the agent can do here."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from contlab import progress
from contlab.agent import runtimes
from contlab.agent.actions import TYPES
from contlab.agent.actions.follow_up import left_behind
from contlab.agent.review import stored
from contlab.agent.review.records import Checkpoint
from contlab.agent.review.report import Review, review_of
from contlab.agent.review.subjects import KINDS, TrainingSubject, subject_of
from contlab.agent.review.subjects.naming import run_named
from contlab.agent.review.subjects.sweep import SweepSubject
from contlab.agent.review.tools import Tools
from contlab.agent.review.turn import TurnRequest, take_turn
from contlab.agent.runtimes.base import RuntimeEvent, RuntimeStatus
from contlab.agent.runtimes.options import RuntimeOptions
from contlab.errors import InputError
from contlab.knowledge.corpus import load_corpus
from contlab.lab.training import MetricOptions, PatternOptions
from contlab.options import Plain
from contlab.registry import Run, Store
from contlab.training.report import Plot, plot
from contlab.training.stored import Training
from contlab.training.sweeps.table import RunTable

_CAPABILITIES = ["review", "resume", "branch", "stream", "follow_up", "memory", "graph"]


class ReviewOptions(MetricOptions, PatternOptions, RuntimeOptions):
    run: Annotated[str | Path | None, Plain(str)] = Field(default=None, kw_only=False)
    """A training log, a folder of logs, a run id, or `latest`."""
    checkpoint: str | None = None
    """Go on from the saved review with this id. An older one starts a new branch."""
    message: str | None = None
    """A question or a request. It goes on from the run's newest review, if there is one."""


def review(
    store: Store, options: ReviewOptions, on_event: Callable[[RuntimeEvent], None] | None = None
) -> Review:
    """Say what happened in a run or a training log, on what evidence, and what to try next."""
    name, metric = runtimes.choose(options.runtime), options.metric
    checkpoint, message = options.checkpoint, options.message
    resumes = stored.find_checkpoint(store, checkpoint) if checkpoint is not None else None
    named = options.run or ("latest" if message and options.run is None else options.run)
    run = _reviewed(store, named, resumes, metric, options.pattern)
    if message and resumes is None:
        resumes = stored.latest_checkpoint(store, run.run_id)
    metric = metric or (resumes.metric if resumes else None)
    subject = subject_of(store, load_corpus(), run, metric)
    for ended in left_behind(store, subject.tree.lineage(run), live=False):
        ended.pick_up()  # so that this turn's memory has its result
    request = TurnRequest(
        name, resumes, message, on_event, progress.stop_event(), options.api_key_env
    )
    return review_of(store, take_turn(subject, TYPES, request), is_new=True)


def stored_review(store: Store, checkpoint: str) -> Review:
    return review_of(store, stored.find_checkpoint(store, checkpoint))


def latest_review(store: Store, run: str) -> Review | None:
    checkpoint = stored.latest_checkpoint(store, store.find(run, KINDS).run_id)
    return review_of(store, checkpoint) if checkpoint else None


def plot_of(store: Store, found: Review) -> Plot | None:
    run, metric = store.get(found.run_id), stored.find_checkpoint(store, found.checkpoint_id).metric
    if run.kind in SweepSubject.KINDS:
        leader = SweepSubject(store, load_corpus(), run, metric).leader
        return plot(leader.training, leader.metric)
    return plot(Training(store, run), metric) if run.kind in TrainingSubject.KINDS else None


def table_of(store: Store, found: Review) -> RunTable:
    """Of a sweep's review."""
    metric = stored.find_checkpoint(store, found.checkpoint_id).metric
    return SweepSubject(store, load_corpus(), store.get(found.run_id), metric).table


def _reviewed(
    store: Store,
    run_or_path: str | Path | None,
    resumes: Checkpoint | None,
    metric: str | None,
    patterns: list[str],
) -> Run:
    if resumes and run_or_path in (None, "latest"):
        return run_named(store, resumes.run_id)
    if run_or_path is None:
        raise InputError("Name a run or a log to review, or a checkpoint with --checkpoint.")
    run = run_named(store, run_or_path, metric, patterns=patterns)
    if resumes and resumes.run_id != run.run_id:
        raise InputError(
            f"Checkpoint {resumes.checkpoint_id} is of run {resumes.run_id}, not of {run.run_id}."
        )
    return run


class HistoryCounts(BaseModel):
    turns: int
    checkpoints: int
    resumes: int
    rejected: int
    follow_ups: int
    memories: int


class Preflight(BaseModel):
    default_runtime: str
    runtimes: list[RuntimeStatus]
    capabilities: list[str]
    tools: list[str]
    action_kinds: list[str]
    domains: list[str]
    corpus_version: str
    history: HistoryCounts


def preflight(store: Store) -> Preflight:
    """What the agent can do here. No model is called."""
    corpus, turns = load_corpus(), stored.turns(store)
    ended = Counter(turn.state for turn in turns)
    return Preflight(
        default_runtime=runtimes.choose(),
        runtimes=runtimes.readiness(),
        capabilities=_CAPABILITIES,
        tools=list(Tools.NAMES),
        action_kinds=[each.name for each in TYPES],
        domains=corpus.domains,
        corpus_version=corpus.version,
        history=HistoryCounts(
            turns=len(turns),
            checkpoints=ended["completed"],
            resumes=sum(turn.state == "completed" and bool(turn.resumes) for turn in turns),
            rejected=ended["rejected"],
            follow_ups=stored.count_memories(store, "prediction"),
            memories=stored.count_memories(store),
        ),
    )
