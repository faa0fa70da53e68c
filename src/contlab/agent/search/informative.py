"""The runs that a search learns from, so that a step takes as long after 1,000 as after 100."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from contlab.agent.search.history import ScoredRun

MOST = 40
_BEST_CURVES = 3


def most_informative(
    runs: Sequence[ScoredRun], fit: Callable[[ScoredRun], ScoredRun | None], most: int = MOST
) -> dict[ScoredRun, ScoredRun]:
    """The first, the best, the newest and some of every rank, in their order, with their `fit`.

    One that has none is passed over. `most` have a result, and as many more may have failed.
    No run needs to be diagnosed for this.
    """
    chosen, each = dict[ScoredRun, ScoredRun](), most // 4

    def take(candidates: Iterable[ScoredRun], wanted: int) -> None:
        for run in candidates:
            if wanted <= 0:
                return
            if fitted := chosen.get(run) or fit(run):
                chosen[run], wanted = fitted, wanted - 1

    measured = [run for run in runs if run.value is not None or run.pruned]
    ranked = sorted(measured, key=attrgetter("rank"))
    take(runs, 1)
    take(ranked, each)
    take(sorted(measured, key=attrgetter("rank_at_best")), _BEST_CURVES)
    take(reversed(measured), each)
    take(ranked[:: max(len(ranked) // each, 1)], each)
    take((run for run in ranked if run not in chosen), most - len(chosen))
    take((run for run in reversed(runs) if run.value is None and not run.pruned), most)
    return {run: chosen[run] for run in runs if run in chosen}
