"""What makes a difference between two runs mean less than it seems to."""

from collections.abc import Iterator

from contlab.analyze.figures import Notice
from contlab.analyze.outcomes import Outcomes
from contlab.analyze.pairing import Pairing, Side
from contlab.analyze.wording import count
from contlab.evaluation.baseline import is_partial


def of_pairing(sides: Pairing) -> Iterator[Notice]:
    before, after = sides.before, sides.after
    shared = len(after.values)
    sizes = [side.outcomes.evaluation.plan.dataset.items for side in (before, after)]
    if shared < max(sizes):
        yield Notice(
            code="partial_overlap",
            message=f"{after.model}: {count(shared, 'item')} are scored in both runs, of "
            f"{sizes[0]:,} and {sizes[1]:,}. Only those are compared.",
        )
    if same := _same_replies(before, after):
        yield Notice(
            code="same_replies",
            message=f"{after.model}: both runs rest on the same cached replies for {same:,} of "
            f"{count(shared, 'item')}, so those cannot show a change in the model. "
            "--no-cache asks afresh.",
        )
    old, new = (side.outcomes.results["cut"][side.worst] for side in (before, after))
    if cut := int(((old != new) & (before.values != after.values)).sum()):
        yield Notice(
            code="truncation",
            message=f"{after.model}: {count(cut, 'change')} came with a reply that the token cap "
            "cut off. That measures the cap, not the model.",
        )


def _same_replies(before: Side, after: Side) -> int:
    """A reply keeps the latency of the one call that made it, wherever it is used again."""
    old, new = (side.outcomes.first_replies(side.worst) for side in (before, after))
    runs = [side.outcomes.evaluation.run for side in (before, after)]
    copied = runs[0].run_id == runs[1].run_id or any(run.kind == "rescore" for run in runs)
    alike = (old["latency"] == new["latency"]) & (new["latency"] > 0)
    return int((alike & (old["cached"] | new["cached"] | copied)).sum())


def stopped_early(*sides: Outcomes) -> Iterator[Notice]:
    for side in sides:
        evaluation = side.evaluation
        if is_partial(evaluation):
            yield Notice(
                code="stopped_early",
                message=f"A baseline's results chose the items that run {evaluation.run.run_id} "
                "asked, and this test does not allow for that. Resume it first.",
            )
        elif evaluation.plan.margin is not None and len(side.results) < evaluation.cells:
            yield Notice(
                code="stopped_early",
                message=f"Run {evaluation.run.run_id} stopped once it was decided, which flatters "
                "its leader, and this test does not allow for that. Resume it first.",
            )
