"""What an agent did: each step's calls with their results, and the state that it left."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

from contlab.evaluation.records import Result
from contlab.models.calls import Reply
from contlab.verifiers import jsontext

NOT_JSON = "(not JSON)"
"""Stands in an end state for a value that cannot be stored."""


@dataclass(slots=True)
class ToolUse:
    tool: str
    arguments: dict[str, Any] | None
    """None where they could not be read."""
    result: str = ""
    """As the model was told it."""
    status: Literal["ok", "failed", "invalid", "unanswered"] = "unanswered"
    """A tool that `failed` raised an error. An `invalid` call never reached one."""

    def __str__(self) -> str:
        return written(self.tool, self.arguments)


@dataclass(slots=True)
class Step:
    text: str
    """The model's reply, without its native calls."""
    calls: list[ToolUse] = field(default_factory=list)


@dataclass(slots=True)
class Trajectory:
    version: Literal[1] = 1
    steps: list[Step] = field(default_factory=list)
    state: dict[str, Any] | None = None
    """At the end. None if the tools keep none, or the attempt broke off."""
    objection: str | None = None
    """What the user's state check had against it. Empty if it passed, and None without one."""

    @property
    def calls(self) -> list[tuple[int, ToolUse]]:
        """Each after the number of its step."""
        return [(at, call) for at, step in enumerate(self.steps, 1) for call in step.calls]

    @classmethod
    def of(cls, result: Result) -> "Trajectory":
        return _ADAPTER.validate_python(result.detail.get("trajectory", {}))


_ADAPTER = TypeAdapter(Trajectory)


@dataclass(slots=True)
class Finished:
    """An attempt that came to its end. It is scored from this alone, so its tools run once."""

    trajectory: Trajectory
    replies: list[Reply]


def written(tool: str, arguments: dict[str, Any] | None) -> str:
    given = (f"{name}={jsontext.dumps(value)}" for name, value in (arguments or {}).items())
    return f"{tool or '?'}({'…' if arguments is None else ', '.join(given)})"
