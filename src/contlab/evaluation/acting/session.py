"""Tools as one attempt holds them, whatever serves them."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from contlab.evaluation.acting.plan import Listing


class ToolFailedError(Exception):
    """The tool ran and reported an error, which the model is told."""


class BadArgumentsError(Exception):
    """The tool was not run, since the call does not fit it."""


class Session(Protocol):
    """Any other error than the two above means that the tools are broken, or out of reach."""

    check: Callable[..., Any] | None
    """The user's state check, where it shares a file with these tools."""

    async def call(self, name: str, arguments: dict[str, Any]) -> str: ...

    async def state(self) -> dict[str, Any]: ...


class Toolbox(Protocol):
    async def listings(self) -> list[Listing]:
        """What it offers now. No tool is run."""

    def session(self, state: dict[str, Any]) -> AbstractAsyncContextManager[Session]:
        """Tools that start from `state`, and that no other attempt shares."""


def explained(error: BaseException) -> str:
    return ": ".join(filter(None, (type(error).__name__, str(error))))
