"""Trace how runs came from one another. It reviews nothing, so it loads no agent."""

from contlab.agent.review.lineage import Lineage
from contlab.agent.review.lineage import lineage as lineage_of
from contlab.options import RunOptions
from contlab.registry import Store


def lineage(store: Store, options: RunOptions) -> Lineage:
    """Show the reviews, resumes, branches and follow-ups around a run, and which run is best."""
    return lineage_of(store, options.run)
