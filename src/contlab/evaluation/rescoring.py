"""Score a run's stored replies again, as a child run."""

from collections.abc import Iterable
from typing import Any

from contlab.evaluation import protocols
from contlab.evaluation.acting.actor import finished_attempts
from contlab.evaluation.drafts import Draft, by_id, checked, scored_by, warn
from contlab.evaluation.images import SUITE as IMAGE_SUITE
from contlab.evaluation.images import Images
from contlab.evaluation.imported_suite import ABOUT_VERDICTS
from contlab.evaluation.metrics.specs import Metrics
from contlab.evaluation.running import (
    Ending,
    Models,
    check_has_items,
    check_limits,
    created,
    refreshed,
    run_to_end,
)
from contlab.evaluation.scorers import Scorers
from contlab.evaluation.stored import Evaluation
from contlab.models.function import function_model
from contlab.models.limits import Limits


def rescore(
    parent: Evaluation,
    verifier: Any,
    metrics: Metrics | None = None,
    *,
    allow_code: bool = False,
    judges: Models | None = None,
    limits: Limits | None = None,
    tags: Iterable[str] = (),
) -> Ending:
    """Score the parent's replies again as a child run. No model is called but a judge.

    With no `verifier` the verdicts stay, and so do the metrics that are not named again.
    """
    metrics = metrics or Metrics()
    kept = parent.plan.metrics.keys() - metrics.specs.keys()
    changes = {"metrics": parent.plan.metrics | metrics.specs, "keeps_verdicts": verifier is None}
    if verifier is not None:
        changes |= scored_by(verifier) | {"overrides_row_verifiers": True}
        changes["warnings"] = [w for w in parent.plan.warnings if w.code not in ABOUT_VERDICTS]
    plan = parent.plan.model_copy(update=changes, deep=True)
    if verifier not in (None, parent.plan.verifier):
        protocols.depart(plan, "scorer")
    function = verifier if callable(verifier) else None
    scorers = Scorers(function, metrics.functions, kept).completed(plan)
    check_has_items(parent)
    for _ in checked(by_id(parent.items.values()), plan, allow_code, kept=kept):
        pass
    warn(plan)
    judges, limits = judges or {}, limits or Limits(max_calls=0, cache=False)
    check_limits(judges, limits)
    # The models themselves may be gone, or need a key.
    absent = {variant.model: function_model(variant.model, _absent) for variant in plan.variants}
    store, copy = parent.store, Draft(plan, parent.items)
    with created(store, copy, judges, "rescore", parent_id=parent.run.run_id, tags=tags) as child:
        child.replies.put_all(parent.replies.items())
        finished_attempts(store, child.run).put_all(finished_attempts(store, parent.run).items())
        child.results.put_all(row for row in parent.results.items() if row[1].kind == "call_error")
        images, theirs = (Images(store, each.run.run_id) for each in (child, parent))
        for reply in parent.replies.values() if plan.suite == IMAGE_SUITE else ():
            images.copy(reply.image, theirs)
        ending = run_to_end(child, {**absent, **judges}, limits, scorers, parent)
    return refreshed(ending)


def _absent(_: Any) -> str:
    raise LookupError("a rescore asks no model")
