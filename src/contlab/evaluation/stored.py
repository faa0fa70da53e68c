"""An evaluation as the registry holds it. Nothing here calls a model."""

from collections.abc import Iterator
from itertools import chain, groupby

from contlab.evaluation.kinds import KINDS as KINDS
from contlab.evaluation.plan import Plan
from contlab.evaluation.records import Item, Labels, Result
from contlab.models.calls import Reply
from contlab.registry import Run, Store, Table


def item_key(position: int) -> str:
    return f"{position:08d}"


def cell_key(item: str, variant: int, sample: int) -> str:
    """Sorts by item first, so that one pass over the results sees each item's cells together."""
    return f"{item}/{variant:03d}/{sample:04d}"


def reply_key(cell: str, turn: int) -> str:
    return f"{cell}/{turn:03d}"


def cell_parts(key: str) -> tuple[int, int, int]:
    """The item's position, the variant's number and the sample."""
    item, variant, sample = map(int, key.split("/"))
    return item, variant, sample


class Evaluation:
    def __init__(self, store: Store, run: Run) -> None:
        run.check_version(run.params.get("version", 1), Plan.model_fields["version"].default)
        self.store, self.run = store, run
        self.plan = Plan.model_validate(run.params)
        self.items = Table(store, run.run_id, "items", Item, plain=True)
        self.replies = Table(store, run.run_id, "replies", Reply, plain=True)
        self.rulings = Table(store, run.run_id, "rulings", Reply, plain=True)
        self.results = Table(store, run.run_id, "results", Result, plain=True)

    @classmethod
    def find(cls, store: Store, ref: str) -> "Evaluation":
        return cls(store, store.find(ref, KINDS))

    @property
    def cells(self) -> int:
        """How many results a finished run holds."""
        return self.plan.dataset.items * len(self.plan.variants) * self.plan.samples

    def labels(self) -> Iterator[Labels]:
        """In the order of the items."""
        return Table(self.store, self.run.run_id, "items", Labels, plain=True).values()

    def paid(self) -> Iterator[Reply]:
        """The replies that this run paid for, its judge's among them."""
        asked = () if self.run.kind == "rescore" else self.replies.values()
        return (reply for reply in chain(asked, self.rulings.values()) if not reply.cached)

    def results_by_item(self) -> Iterator[tuple[Item, list[Result]]]:
        """A stream, in the dataset's order, of the items that have any result."""
        items = self.items.items()
        for key, rows in groupby(self.results.items(), key=lambda row: row[0].partition("/")[0]):
            yield next(item for at, item in items if at == key), [result for _, result in rows]
