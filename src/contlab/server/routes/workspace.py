"""The workspace's files and settings."""

import tempfile
from pathlib import Path

from anyio import open_file, to_thread
from fastapi import APIRouter, Request
from pydantic import BaseModel

from contlab import saved_settings, workspace
from contlab.errors import StoreError, explained
from contlab.models.calls import OTHER_PROVIDERS
from contlab.models.endpoints import endpoints
from contlab.saved_settings import Setting
from contlab.server import uploads
from contlab.server.context import Body, LabStore
from contlab.server.intake import Opened, take_in

router = APIRouter()

_BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string"}}}}
_FILES = {"content": {"multipart/form-data": {"schema": {"type": "object"}}}}


class Uploaded(BaseModel):
    path: str


class WorkspaceFile(Body):
    path: str


@router.post("/uploads", openapi_extra={"requestBody": _BYTES})
async def upload(request: Request, store: LabStore, name: str) -> Uploaded:
    """Keep the body, of at most 512 MB, as a file under uploads/ in the workspace."""
    workspace.check_file_name(name)
    with (
        explained(f"{name} cannot be saved", StoreError),
        tempfile.TemporaryDirectory(dir=store.home, suffix=".tmp") as folder,
    ):
        received = Path(folder, "upload")
        async with await open_file(received, "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
        kept = await to_thread.run_sync(workspace.keep_upload, name, received)
    return Uploaded(path=kept.as_posix())


@router.post("/uploads/open", openapi_extra={"requestBody": _FILES})
async def upload_and_open(request: Request, store: LabStore, dataset: bool = False) -> Opened:
    """Keep the files, or a folder's files by their paths, and open them together.

    `dataset` opens them as nothing else. Of an upload that is refused, nothing is kept.
    """
    async with request.form(max_files=uploads.MOST_FILES) as form:
        sent = (each for each in form.getlist("files") if not isinstance(each, str))
        files = [(each.filename or "", each.file) for each in sent]
        return await to_thread.run_sync(uploads.receive, store, files, dataset)


@router.post("/files/open")
def open_in_the_lab(store: LabStore, file: WorkspaceFile) -> Opened:
    """Import a training log as a run, or say that the file is a dataset."""
    return take_in(store, workspace.confined(file.path))


@router.get("/settings")
def shown_settings() -> list[Setting]:
    """The settings. A key shows only whether it is set."""
    return saved_settings.shown()


@router.patch("/settings")
def save_settings(changes: dict[str, str | None]) -> list[Setting]:
    """Save settings: all of them, or none if one is refused. Null removes a setting."""
    saved_settings.save(changes, _built_in_providers())
    return saved_settings.shown()


def _built_in_providers() -> set[str]:
    hosted = {name for name, each in endpoints().items() if each.hosted}
    return {*hosted, "ollama", "local", "file", "column", *OTHER_PROVIDERS}
