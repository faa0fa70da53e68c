"""List a comparison's failures."""

from pydantic import Field

from contlab.analyze import failures as listing
from contlab.evaluation.stored import Evaluation
from contlab.options import RunOptions
from contlab.registry import Store


class SelectionOptions(RunOptions, listing.Selection):
    def selection(self) -> listing.Selection:
        given = self.model_dump(include=set(listing.Selection.model_fields))
        tags = {name.strip().lower(): values for name, values in self.tags.items()}
        return listing.Selection(**given | {"tags": tags})


class FailuresOptions(SelectionOptions):
    limit: int | None = None
    """List at most this many; the totals count them all. [default: all, or 10 as a table]"""
    offset: int = 0
    """Skip this many."""
    explain_with: str | None = None
    """Also have this model name patterns and sort up to 200 failures into them, a call each."""
    api_key_env: str | None = None
    """The variable that holds the key, if that model is NAME@URL."""
    max_cost: float | None = Field(None, ge=0, allow_inf_nan=False)
    """Spend at most this many US dollars on that model."""


def failures(store: Store, options: FailuresOptions) -> listing.Failures:
    """List failures, with what was expected, asked and got, and the patterns among them."""
    evaluation, wanted = Evaluation.find(store, options.run), options.selection()
    explainer = None
    if options.explain_with:
        from contlab.models.endpoints import resolve
        from contlab.models.limits import Limits

        model = resolve(options.explain_with, options.api_key_env)
        explainer = listing.Explainer(model, Limits(max_cost=options.max_cost))
    return listing.failures(
        evaluation, wanted, explainer=explainer, offset=options.offset, limit=options.limit
    )


def failures_in_parts(store: Store, options: FailuresOptions) -> listing.Listing:
    evaluation = Evaluation.find(store, options.run)
    return listing.Listing(evaluation, options.selection(), options.offset, options.limit)
