"""What the lab gives a runtime, and what it expects back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from pydantic import BaseModel
from pydantic_core import to_json

from contlab import settings
from contlab.registry import Store

if TYPE_CHECKING:
    from contlab.agent.runtimes.envelope import Envelope

TOOL_SERVER = "contlab"
TOOLS_SETTING = "CONTLAB_MCP_TOOLS"
"""Names the only tools that a read-only server offers."""


class RuntimeEvent(BaseModel):
    """One thing that happened in a turn. The audit believes these, and not the answer."""

    kind: Literal["phase", "prompt", "thread", "tool_call", "tool_result", "answer", "usage"]
    name: str = ""
    """For a tool of the lab, its bare name; for any other, `runtime:NAME`."""
    text: str = ""
    data: dict[str, Any] = {}

    def without_secrets(self) -> "RuntimeEvent":
        text = to_json(self, inf_nan_mode="null").decode()
        return self.model_validate_json(settings.redact(text, settings.secrets()))


class RuntimeStatus(BaseModel):
    name: str
    ready: bool
    detail: str
    """What it would use, or how to enable it."""


Tools = Mapping[str, Callable[..., Any]]
"""By name. A function's docstring is what a model is told of it."""


class Copy(Protocol):
    """A copy of the user's code, for a runtime to change."""

    root: Path
    folder: Path
    """The experiment's, at or below `root`."""
    closed: list[Path]
    """Where the user's own files and the lab are, even if that is among the system's folders."""

    @property
    def tools(self) -> Tools:
        """For a model, which has none of its own."""

    def edit_in(self, arguments: dict[str, Any]) -> Callable[[], str] | None:
        """The edit that a call's arguments spell, whatever the model has named its tool."""


@dataclass(frozen=True)
class Question:
    instructions: str
    prompt: str
    """The whole brief as text, so that a lost thread loses nothing."""
    within: Callable[[int], tuple[str, str]]
    """The instructions and the prompt in at most so many characters, for a small context."""
    store: Store
    tools: Tools
    """The lab's. A program reaches the same ones through `contlab mcp`."""
    emit: Callable[[RuntimeEvent], None]
    thread: str | None = None
    draft: "Envelope | None" = None
    """In a review, what the lab's rules would answer."""
    unanswered: str | None = None
    """The user's message, where the draft does not answer it."""
    copy: Copy | None = None
    """With one, the task is to change it, and the answer is plain text, not an envelope."""
    max_cost: float | None = None

    def call(self, tool: str, arguments: dict[str, Any], work: Callable[[], Any]) -> str:
        """Make a call in this process, and record it as a program's stream would."""
        self.emit(RuntimeEvent(kind="tool_call", name=tool, data={"arguments": arguments}))
        text = as_text(work())
        self.emit(RuntimeEvent(kind="tool_result", name=tool, text=text, data={"ok": True}))
        return text


@dataclass(frozen=True)
class Answer:
    text: str
    thread: str | None = None


class RuntimeFailure(Exception):
    """The runtime gave no answer. The text says why, and what to do."""


class CutOffError(RuntimeFailure):
    """The reply met the lab's cap on tokens, so what there is of it says nothing."""


class OutOfMoneyError(RuntimeFailure):
    """The turn met the question's `max_cost`."""


class Runtime(Protocol):
    def readiness(self) -> RuntimeStatus: ...

    def is_priced(self) -> bool:
        """Whether its turns have a known cost above zero, so that a cost can bound them."""

    async def ask(self, question: Question) -> Answer:
        """Take one turn. When cancelled, end whatever was started."""


def as_text(result: Any) -> str:
    """A tool's result as it leaves the lab."""
    text = result if isinstance(result, str) else to_json(result, inf_nan_mode="null").decode()
    return settings.without_secrets(text)


def tool_call(name: str, arguments: Any) -> RuntimeEvent:
    """The event for a call under a runtime's own name for the tool."""
    return RuntimeEvent(kind="tool_call", name=tool_name(name), data={"arguments": arguments})


def tool_name(name: str) -> str:
    bare = name.removeprefix(f"mcp__{TOOL_SERVER}__")
    return bare if bare != name else f"runtime:{name}"


def thread_event(thread: str, asked_for: str | None) -> RuntimeEvent:
    how = "resumed" if thread == asked_for else "lost" if asked_for else "started"
    return RuntimeEvent(kind="thread", name=how, text=thread)
