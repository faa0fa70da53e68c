"""What can be asked from here: the providers that are ready, and small open models."""

import re
from pathlib import Path

from pydantic import BaseModel

from contlab import settings
from contlab.formats import yamlfile
from contlab.models.endpoints import ProviderStatus, readiness


class _Terms(BaseModel):
    licence: str
    commercial: bool = True
    local: bool = False
    """Runs as `local/ID`. The others need a server."""
    source: str


class _Family(_Terms):
    ids: dict[str, float]


class OpenModel(_Terms):
    id: str
    billions: float


class Offering(BaseModel):
    providers: list[ProviderStatus]
    catalogue: list[OpenModel]
    defaults: list[str]
    """What is suggested where no model is named. Never a non-commercial one."""


def offering() -> Offering:
    return Offering(providers=providers(), catalogue=_catalogue(), defaults=defaults())


def defaults() -> list[str]:
    """Two models that run here with no key."""
    return [f"local/{each.id}" for each in _catalogue() if each.local and each.commercial][:2]


def _catalogue() -> list[OpenModel]:
    families = yamlfile.load(Path(__file__).with_name("open_models.yaml"), list[_Family])
    return [
        OpenModel(**dict(family), id=id, billions=billions)
        for family in families
        for id, billions in family.ids.items()
    ]


def open_weights(model: str) -> str | None:
    """The hub id behind a model's name, where that can be told without asking anybody."""
    provider, _, name = model.partition("/")
    if provider.lower() in ("local", "hf"):
        return (
            name if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not Path(name).exists() else None
        )
    served_as = (name.lower(), model.partition("@")[0].lower())
    return next((each.id for each in _catalogue() if each.id.lower() in served_as), None)


def providers() -> list[ProviderStatus]:
    """Which providers have what they need, deployed slots included. Sends no request."""
    from contlab.deploy.records import saved

    slots = deployment.slots if (deployment := saved(settings.home())) else []
    names = ", ".join(slot.name for slot in slots if slot.measurement)
    detail = f"{names}, if started" if names else "see `contlab deploy`"
    return [*readiness(), ProviderStatus("slot", bool(names), detail)]
