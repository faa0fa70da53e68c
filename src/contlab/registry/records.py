"""What the registry keeps about every run, whatever its kind."""

import hashlib
import json
import secrets
import threading
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, TypedDict

from pydantic import BaseModel

from contlab.errors import StoreError

Status = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]
ACTIVE: tuple[Status, ...] = ("queued", "running")


class Run(BaseModel):
    run_id: str
    kind: str
    status: Status
    parent_id: str | None = None
    name: str = ""
    created: datetime
    updated: datetime
    tags: list[str] = []
    models: list[str] = []
    params: dict[str, Any] = {}
    params_hash: str
    summary: dict[str, Any] = {}
    provenance: dict[str, Any] = {}
    error: str | None = None

    def check_version(self, found: int, known: int) -> None:
        """Of the format in which this kind of run is stored."""
        if found > known:
            raise StoreError(f"Run {self.run_id} was made by a newer contlab. Upgrade to open it.")


class RunLabels(TypedDict, total=False):
    """What a run is called, and where it came from."""

    name: str
    parent_id: str | None
    tags: Iterable[str]
    provenance: Mapping[str, Any]


class RunFields(RunLabels, total=False):
    """All that the maker of a run may set."""

    status: Status
    models: Iterable[str]
    params: Mapping[str, Any]
    summary: Mapping[str, Any]
    error: str | None


class Event(BaseModel):
    seq: int
    time: datetime
    type: str
    data: dict[str, Any]


@dataclass(frozen=True)
class RunFilter:
    """A query. `matches` defines what it means; a driver may only make it faster."""

    kinds: Collection[str] | None = None
    status: Status | None = None
    tag: str | None = None
    model: str | None = None
    parent_id: str | None = None
    id_part: str | None = None
    not_kind: str | None = None
    parents: Collection[str] | None = None
    """Children of any of these runs."""
    domain: str | None = None
    """Those whose summary names this domain, or none."""
    provenance: Mapping[str, str] | None = None
    """Keys that it must have, each with the text that its value begins with."""

    def matches(self, run: Run) -> bool:
        return (
            self.admits(run.kind, run.parent_id)
            and self.status in (None, run.status)
            and self.tag in (None, *run.tags)
            and self.model in (None, *run.models)
            and (self.id_part or "") in run.run_id
            and (not self.domain or run.summary.get("domain") in (None, self.domain))
            and all(
                key in run.provenance and str(run.provenance[key]).startswith(start)
                for key, start in (self.provenance or {}).items()
            )
        )

    def admits(self, kind: str, parent_id: str | None) -> bool:
        """By what never changes about a run."""
        return (
            (self.kinds is None or kind in self.kinds)
            and kind != self.not_kind
            and self.parent_id in (None, parent_id)
            and (self.parents is None or parent_id in self.parents)
        )


_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(value: Any) -> str:
    """A hash of a JSON value that does not depend on the order of its keys."""
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:32]


_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"
_clock_lock = threading.Lock()
_last_tick = 0


def new_id() -> str:
    """Sorts by UTC time to the microsecond; 20 random bits keep processes apart."""
    global _last_tick
    with _clock_lock:
        _last_tick = tick = max(time.time_ns() // 1000, _last_tick + 1)
    second, microsecond = divmod(tick, 1_000_000)
    bits = microsecond << 20 | secrets.randbits(20)
    tail = "".join(_DIGITS[bits >> shift & 31] for shift in range(35, -1, -5))
    return f"{datetime.fromtimestamp(second, UTC):%Y%m%d-%H%M%S}-{tail}"


class ListedRun(BaseModel):
    run_id: str
    kind: str
    status: Status
    parent_id: str | None
    name: str
    created: datetime
    tags: list[str]
    models: list[str]
    headline: str


def listed(run: Run) -> ListedRun:
    pruned = "stopped early; " * (run.summary.get("ending") == "pruned")
    told = filter(None, (_broke_off(run.summary.get("outcome") or {}), _headline(run.summary)))
    return ListedRun(**dict(run), headline=run.error or pruned + "; ".join(told))


def _broke_off(outcome: dict[str, Any]) -> str:
    """An imported log is `done` whatever became of its job."""
    state, cause = outcome.get("state"), outcome.get("cause")
    if state == "failed" and cause:
        return f"failed: {cause.replace('_', ' ').replace('nan', 'NaN')}"
    return state if state in ("failed", "stopped", "running") else ""


def _headline(summary: dict[str, Any]) -> str:
    primary = summary.get("primary") or {}
    if primary.get("best_value") is not None:
        best, last = primary["best_value"], primary.get("last_value")
        ended = (
            "" if last == best else ", last not finite" if last is None else f", last {last:.4g}"
        )
        return f"best {primary['metric']} {best:.4g}{ended}"
    rows = [row for row in summary.get("models", ()) if isinstance(row, dict)]
    if any(row.get("accuracy") is not None for row in rows):
        return ", ".join(f"{row['passed']}/{row['n']}" for row in rows)
    means = [
        {"score": row.get("mean_score")}
        | {name: each["mean"] for name, each in row.get("metrics", {}).items()}
        for row in rows
    ]
    for name in (name for each in means for name, mean in each.items() if mean is not None):
        shown = ("-" if each.get(name) is None else f"{each[name]:.4g}" for each in means)
        return f"{name} {', '.join(shown)}"
    return str(summary.get("headline", ""))
