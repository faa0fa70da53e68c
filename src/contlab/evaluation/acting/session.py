"""Tools as one attempt holds them, whatever serves them."""

from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from contlab.evaluation.acting.plan import Listing


class ToolFailedError(Exception):
    """The tool ran and reported an error, which the model is told."""


class BadArgumentsError(Exception):
    """The tool was not run, since the call does not fit it."""


class Session(Protocol):
    """Any other error than the two above means that the tools are broken, or out of reach."""

    async def call(self, name: str, arguments: dict[str, Any]) -> str: ...

    async def state(self) -> dict[str, Any]: ...


class Toolbox(Protocol):
    async def listings(self) -> list[Listing]:
        """What it offers now. No tool is run."""

    def session(self, state: dict[str, Any]) -> AbstractAsyncContextManager[Session]:
        """Tools that start from `state`, and that no other attempt shares."""
