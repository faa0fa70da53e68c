"""What was set or written otherwise in two comparisons, which may explain how they differ."""

import difflib
from typing import Any

from pydantic import BaseModel

from contlab.differences import differing
from contlab.evaluation.stored import Evaluation

_OF_THE_PLAN = {"verifier", "verifier_function", "judge", "metrics", "samples", "limit", "seed"}


class Setting(BaseModel):
    model: str | None
    """None for one of the whole run."""
    name: str
    before: Any
    after: Any


class Revision(BaseModel):
    """For one pair of models. Of an application's code, a run keeps only its function's text."""

    settings: list[Setting] = []
    changed_files: list[str] = []
    source_diff: str = ""


def plan_changes(old: Evaluation, new: Evaluation) -> list[Setting]:
    before, after = (
        run.plan.model_dump(include=_OF_THE_PLAN, mode="json") | {"dataset": run.plan.dataset.name}
        for run in (old, new)
    )
    return _differing(None, before, after)


def revision(old: Evaluation, baseline_model: str, new: Evaluation, model: str) -> Revision:
    sides = (old, baseline_model), (new, model)
    was, now = (run.run.provenance.get("code", {}).get(name, {}) for run, name in sides)
    found = Revision(settings=_differing(model, *(_variant(*side) for side in sides)))
    if (files := was.get("files")) and (others := now.get("files")):
        found.changed_files = [n for n in files | others if files.get(n) != others.get(n)]
    if was.get("source") and now.get("source"):
        texts = (code["source"].splitlines() for code in (was, now))
        lines = difflib.unified_diff(next(texts), next(texts), baseline_model, model, lineterm="")
        found.source_diff = "".join(f"{line}\n" for line in lines)
    return found


def _variant(run: Evaluation, name: str) -> dict[str, Any]:
    variant = next(each for each in run.plan.variants if each.name == name)
    return variant.params | variant.model_dump(include={"model", "system", "prompt"})


def _differing(model: str | None, before: dict[str, Any], after: dict[str, Any]) -> list[Setting]:
    return [Setting(model=model, **each) for each in differing(before, after)]
