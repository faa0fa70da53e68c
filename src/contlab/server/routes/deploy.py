import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, Field, ValidationError

from contlab import settings
from contlab.deploy import deploying, records, slots
from contlab.deploy.benchmark import Sweep
from contlab.deploy.setup import Setup
from contlab.errors import ContlabError
from contlab.lab.models import open_weights
from contlab.server.context import Body, LabJobs, LabStore
from contlab.server.jobs import JobStatus

router = APIRouter(prefix="/deploy")

Cells = Annotated[int, Field(ge=1, le=10_000)]


class StepOrder(Body):
    step: deploying.Step
    slots: list[str] = []
    hourly_price: float | None = Field(None, ge=0, allow_inf_nan=False)


class Saved(BaseModel):
    deployment: records.Deployment | None


class Text(BaseModel):
    text: str | None


class Typing(Body):
    keys: str = ""
    size: tuple[Cells, Cells] | None = None


@router.get("")
def deployment(store: LabStore) -> Saved:
    """The saved host and its slots. Connects to nothing."""
    return Saved(deployment=records.saved(store.home))


@router.get("/status")
def host_status() -> slots.HostStatus:
    """Ask the host about its hardware and which slots are serving."""
    return slots.status()


@router.get("/steps/{id}")
def step_report(store: LabStore, id: str) -> deploying.StepReport:
    """The report of one deployment step."""
    return deploying.step_view(store, store.find(id, [records.KIND]))


@router.get("/logs")
def slot_log(slot: str, lines: int = 200) -> Text:
    """The last lines of a slot's log on the host."""
    return Text(text=slots.logs(slot, lines))


@router.get("/weights")
def weights(model: str) -> Text:
    """The hub id of a model's weights, if they are known to be open."""
    return Text(text=open_weights(model))


@router.post("/fingerprint")
def fingerprint(setup: Setup) -> Text:
    """The SSH fingerprint of a host that is not known yet. `install` needs it as `trust`."""
    return Text(text=slots.unknown_fingerprint(setup))


@router.post("/install", status_code=202)
def install(store: LabStore, jobs: LabJobs, setup: Setup) -> JobStatus:
    """Install a serving engine and its models on a host."""
    return jobs.start("Deploy: install", lambda: deploying.install(store, setup))


@router.post("/steps", status_code=202)
def perform(store: LabStore, jobs: LabJobs, order: StepOrder) -> JobStatus:
    """Run a deployment step, such as start, stop or benchmark."""
    sweep = Sweep(hourly_price=order.hourly_price) if order.step == "benchmark" else None
    return jobs.start(
        f"Deploy: {order.step}",
        lambda: deploying.perform(store, order.step, order.slots, sweep=sweep),
    )


@router.websocket("/terminal/{screen}")
async def terminal(socket: WebSocket, screen: slots.Screen) -> None:
    """Sends the terminal's text, and takes `Typing` as JSON."""
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            await _relay(socket, screen)
        except ContlabError as error:
            await socket.send_text(f"\r\n{settings.redact(str(error))}\r\n")
        await socket.close()


async def _relay(socket: WebSocket, screen: slots.Screen) -> None:
    hidden = settings.secrets(short_keys=True)
    async with slots.terminal(screen) as process:

        async def show() -> None:
            while text := await process.stdout.read(65_536):
                await socket.send_text(settings.redact(text, hidden))

        async def listen() -> None:
            with suppress(ValidationError, KeyError):
                while True:
                    typing = Typing.model_validate_json(await socket.receive_text())
                    process.stdin.write(typing.model_dump_json() + "\n")

        tasks = [asyncio.create_task(each()) for each in (show, listen)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
