"""The user's own application as a variant: a function named by its file, or an HTTP endpoint."""

from collections.abc import Iterable
from pathlib import Path

from contlab import settings
from contlab.errors import located
from contlab.evaluation import prompts
from contlab.evaluation.plan import Plan, Variant
from contlab.evaluation.records import Item, row_of
from contlab.models.calls import Model
from contlab.models.endpoints import with_settings
from contlab.models.function import reference_model
from contlab.models.imports import is_reference
from contlab.system.paths import relative
from contlab.workspace import as_text


def is_one(variant: Variant) -> bool:
    return variant.http is not None or is_reference(variant.model)


def prepare(plan: Plan, items: Iterable[Item]) -> None:
    """Note where the functions are, and try the templates on an item before any call."""
    if any(is_reference(variant.model) for variant in plan.variants):
        plan.folder = from_lab(Path.cwd())
    for variant in plan.variants:
        if variant.http and plan.suite == "text" and (item := next(iter(items), None)):
            asked = prompts.messages(item, variant.prompt, variant.system)
            with located(variant.name):
                variant.http.values(variant.request(asked, None, 0, row=row_of(item)))


def resolved(plan: Plan, name: str, to_call: bool) -> Model | None:
    """None for a name that is no application's."""
    if is_reference(name):
        return with_settings(reference_model(name, folder_of(plan)))
    for variant in plan.variants:
        if variant.http and variant.model == name:
            from contlab.models.http_application import http_model

            return with_settings(http_model(name, variant.http, plan.api_key_env, to_call))
    return None


def from_lab(path: Path) -> str:
    """So that a project and its lab can move together."""
    return as_text(relative(path, settings.home().resolve()))


def folder_of(plan: Plan) -> Path | None:
    """None where it has gone, as from a lab that was copied: the current one may stand in."""
    folder = (settings.home().resolve() / plan.folder).resolve() if plan.folder else None
    return folder if folder and folder.is_dir() else None
