from contlab.cli.flags import flattened
from contlab.cli.output import Json, open_lab, print_json
from contlab.lab import lineage as tracing
from contlab.options import RunOptions


@flattened()
def lineage(options: RunOptions, *, json: Json = False) -> None:
    """Show the runs that a run came from and led to, their reviews, and which is best.

    Given a review's id, also show each step that the review took.
    """
    with open_lab() as store:
        found = tracing.lineage(store, options)
    if json:
        return print_json(found)
    from contlab.cli.lineage_tree import render

    return render(found)
