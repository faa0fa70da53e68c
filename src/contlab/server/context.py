"""What the routes share: the types of their parameters, and a file as an answer."""

from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import Depends
from pydantic import BaseModel, ConfigDict
from starlette.requests import HTTPConnection
from starlette.responses import StreamingResponse

from contlab.lab import caught_up
from contlab.registry import Store
from contlab.server.jobs import Jobs
from contlab.server.run_feed import RunFeed


class Body(BaseModel):
    """A request's JSON. A misspelt key is refused, never ignored."""

    model_config = ConfigDict(extra="forbid")


def download(pieces: Iterable[str], name: str, media_type: str) -> StreamingResponse:
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(pieces, headers=headers, media_type=media_type)


def _from_state(name: str) -> Any:
    async def provide(connection: HTTPConnection) -> Any:
        return getattr(connection.state, name)

    return Depends(provide)


def _store(connection: HTTPConnection) -> Store:
    return caught_up(connection.state.store)


LabStore = Annotated[Store, Depends(_store)]
LabJobs = Annotated[Jobs, _from_state("jobs")]
LabFeed = Annotated[RunFeed, _from_state("feed")]
