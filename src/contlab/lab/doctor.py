"""What is ready on this machine, and how to enable the rest. Sends no request."""

import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from pydantic import BaseModel

from contlab import confinement, settings, system
from contlab.agent import runtimes
from contlab.agent.runtimes.base import RuntimeStatus
from contlab.errors import ContlabError
from contlab.lab.models import providers
from contlab.registry import open_store
from contlab.workspace import as_text

_EXTRAS = {
    "math": ("math_verify", "the math verifier"),
    "notify": ("apprise", "--notify"),
    "ray": ("ray", "--executor ray"),
}
_LEAST_FREE_BYTES = 50 * 2**20  # rule of thumb: with less, one run may fill the disk


class Check(BaseModel):
    area: str
    name: str
    ready: bool
    detail: str


class Checkup(BaseModel):
    ok: bool
    """The lab can keep runs. Providers, runtimes and extras are all optional."""
    version: str
    python: str
    checks: list[Check]


def checkup() -> Checkup:
    store = _store()
    models = [
        Check(area="provider", name=each.provider, ready=each.ready, detail=each.detail)
        for each in providers()
    ]
    return Checkup(
        ok=store.ready,
        version=metadata.version("contlab"),
        python=platform.python_version(),
        checks=[
            store,
            _system(),
            *models,
            *map(_runtime, runtimes.readiness()),
            _code(),
            *map(_extra, _EXTRAS),
        ],
    )


@contextmanager
def _lab_or_stand_in(home: Path) -> Iterator[Path]:
    """A lab that a mere check had made would take the runs of every project below it."""
    if home.exists():
        yield home
        return
    with tempfile.TemporaryDirectory(dir=next(filter(Path.exists, home.parents))) as folder:
        yield Path(folder)


def _store() -> Check:
    name = settings.get("CONTLAB_STORE") or "sqlite"
    try:
        home = settings.home()
        with _lab_or_stand_in(home) as place, open_store(home=place) as store:
            tempfile.TemporaryFile(dir=place).close()
            store.runs(limit=1)
            free = shutil.disk_usage(store.home).free
    except (ContlabError, OSError) as error:
        return Check(area="store", name=name, ready=False, detail=str(error))
    detail = f"{as_text(home)}, {free / 2**30:.1f} GB free"
    return Check(area="store", name=name, ready=free > _LEAST_FREE_BYTES, detail=detail)


def _system() -> Check:
    name = {"Darwin": "macOS"}.get(platform.system(), platform.system())
    lacks = "; ".join(system.lacks())
    return Check(area="system", name=name, ready=True, detail=lacks or platform.machine())


def _runtime(found: RuntimeStatus) -> Check:
    return Check(area="runtime", **dict(found))


def _code() -> Check:
    if method := confinement.in_force():
        return Check(area="confinement", name=method.name, ready=True, detail=method.keeps)
    detail = f"model-written code needs --allow-unconfined-code. {confinement.problems()}"
    return Check(area="confinement", name="none", ready=False, detail=detail)


def _extra(name: str) -> Check:
    module, purpose = _EXTRAS[name]
    ready = find_spec(module) is not None
    detail = purpose if ready else f"for {purpose}, install contlab with the [{name}] extra"
    return Check(area="extra", name=name, ready=ready, detail=detail)
