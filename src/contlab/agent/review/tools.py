"""The lab's read-only tools. Runtimes and `contlab mcp` serve these, so docstrings are prompts."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from contlab import settings, workspace
from contlab.agent.referee.hiding import open_to_agents
from contlab.agent.review import stored
from contlab.agent.review.graph import Graph
from contlab.agent.review.records import KIND, Memory
from contlab.agent.review.subjects import KINDS, RunSummary, TrainingSubject, subject_of
from contlab.agent.review.subjects.evaluation import EvaluationSubject
from contlab.agent.review.subjects.sweep import SweepSubject
from contlab.analyze.failures import Selection, failures
from contlab.errors import InputError
from contlab.evaluation.stored import Evaluation
from contlab.knowledge.corpus import load_corpus
from contlab.knowledge.retrieval import Query, search
from contlab.registry import RunFilter, Series, Store
from contlab.registry.records import listed
from contlab.training.report import thin
from contlab.training.stored import Training

_MAX_ROWS = 50  # rule of thumb: one result must not fill a model's context
_MAX_POINTS = 200  # enough to show a curve's shape
_MAX_CHARACTERS = 20_000  # about 5,000 tokens a call, and most training scripts whole
_MAX_ENTRIES = 200  # a data folder must not fill a model's context
_MAX_BYTES = 20_000_000  # a file is redacted whole, in memory


class Tools:
    NAMES = (
        "runs",
        "run",
        "series",
        "failures",
        "corpus",
        "record",
        "graph",
        "memory",
        "list_files",
        "read_file",
    )

    def __init__(self, store: Store) -> None:
        self.store = store

    def named(self, names: Iterable[str]) -> dict[str, Callable[..., Any]]:
        return {name: getattr(self, name) for name in names if name in self.NAMES}

    def runs(self, kind: str | None = None, limit: int = 20) -> Any:
        """List runs, newest first. Kinds include `training`, `compare` and `rescore`."""
        query = RunFilter(kinds=[kind]) if kind else RunFilter(not_kind=KIND)
        return [listed(run) for run in self.store.runs(query, _rows(limit))]

    def run(self, run: str) -> Any:
        """A run's parameters, findings and signals; its series and last output, or its report."""
        subject = subject_of(self.store, load_corpus(), self.store.find(run, KINDS))
        found = subject.assessment
        about = {
            **dict(RunSummary.of(subject)),
            "findings": found.findings,
            "signals": found.signals,
        }
        if isinstance(subject, EvaluationSubject):
            about["report"] = subject.report
        if isinstance(subject, SweepSubject):
            table = subject.table
            first = {"rows": table.rows[:_MAX_ROWS], "groups": table.groups[:_MAX_ROWS]}
            about["table"] = table.model_copy(update=first)
        if isinstance(subject, TrainingSubject):
            training = subject.training
            about["series"] = list(training.series)[:_MAX_POINTS]
            about["experiment"] = training.experiment
            about["output"] = training.output_tail()
        return about

    def series(
        self, run: str, name: str, start: float | None = None, end: float | None = None
    ) -> Any:
        """A training series as [step, value] pairs. A long one is thinned, keeping its extremes."""
        steps, values = Training.find(self.store, run).table.get(name)
        low, high = -np.inf if start is None else start, np.inf if end is None else end
        inside = (steps >= low) & (steps <= high)
        kept = thin(Series(steps[inside], values[inside]), _MAX_POINTS)
        return {"logged": int(inside.sum()), "points": np.column_stack(kept).tolist()}

    def failures(
        self, run: str, kind: str | None = None, model: str | None = None, limit: int = 10
    ) -> Any:
        """An evaluation's failures, with what was expected, asked and got."""
        wanted = Selection(kinds=[kind] if kind else [], models=[model] if model else [])
        return failures(Evaluation.find(self.store, run), wanted, limit=_rows(limit))

    def corpus(self, text: str, domain: str | None = None, limit: int = 8) -> Any:
        """Search the corpus of rules, interventions, worked cases and sources."""
        return search(load_corpus(), Query(text=text, domain=domain, limit=_rows(limit)))

    def record(self, id: str) -> Any:
        """One corpus record, by its id."""
        return load_corpus()[id]

    def graph(self, node: str, to: str | None = None) -> Any:
        """The neighbours of a run, finding (RUN/CODE) or record; with `to`, the path there."""
        graph = Graph.of(self.store, load_corpus())
        return graph.path(node, to) if to else graph.neighbours(node)[:_MAX_ROWS]

    def memory(self, text: str = "", limit: int = 10) -> Any:
        """Search what earlier reviews found, and what follow-ups predicted and measured."""
        found = _search_memory(stored.recall(self.store), text, _rows(limit))
        return [entry.model_dump(include={"kind", "time", "run_id", "text"}) for entry in found]

    def list_files(self, path: str = ".") -> Any:
        """List a folder of the workspace. Hidden files and secrets are left out."""
        try:
            entries = sorted(open_to_agents(self.store, path).iterdir())
        except OSError as error:
            raise InputError(f"{path} is not a folder that can be listed.") from error
        names: list[str] = []
        for entry in entries:
            if len(names) == _MAX_ENTRIES:
                break
            with suppress(InputError):
                workspace.for_agent(str(entry), self.store.home)
                names.append(workspace.as_text(entry.name) + "/" * entry.is_dir())
        return names

    def read_file(self, path: str, offset: int = 0) -> Any:
        """Read a text file of the workspace, such as the training script."""
        file, offset = open_to_agents(self.store, path), max(offset, 0)
        try:
            if not file.is_file() or file.stat().st_size > _MAX_BYTES:
                raise InputError(f"{path} is not a file of at most {_MAX_BYTES // 10**6} MB.")
            text = settings.without_secrets(file.read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"{path} cannot be read as UTF-8 text.") from error
        end = offset + _MAX_CHARACTERS
        return text[offset:end] + (f"\n[continues at offset {end}]" if len(text) > end else "")


def _rows(limit: int) -> int:
    if limit < 1:
        raise InputError("limit must be at least 1.")
    return min(limit, _MAX_ROWS)


def _search_memory(entries: Iterable[Memory], text: str, limit: int) -> list[Memory]:
    """Those that share most words with `text`, newest first among equals."""
    wanted = _stems(text)
    scored = [(len(wanted & _stems(entry.text)), entry.time, entry) for entry in entries]
    ranked = sorted(scored, key=lambda each: each[:2], reverse=True)
    return [entry for score, _, entry in ranked if score or not text.strip()][:limit]


def _stems(text: str) -> set[str]:
    return {word[:6] for word in re.findall(r"[^\W_]{4,}|\blr\b", text.lower())}
