"""The runs that a search learns from, so that a step takes as long after 1,000 as after 100."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from contlab.agent.search.history import ScoredRun

MOST = 40
"""Runs with a result. Those that failed come on top."""
_EACH = MOST // 4
_BEST_CURVES = 3


def most_informative(
    runs: Sequence[ScoredRun], fit: Callable[[ScoredRun], ScoredRun | None]
) -> dict[ScoredRun, ScoredRun]:
    """The first, the best, the newest and some of every rank, in their order, with their `fit`.

    One that has none is passed over. No run needs to be diagnosed for this.
    """
    chosen: dict[ScoredRun, ScoredRun] = {}

    def take(candidates: Iterable[ScoredRun], wanted: int) -> None:
        for run in candidates:
            if wanted <= 0:
                return
            if fitted := chosen.get(run) or fit(run):
                chosen[run], wanted = fitted, wanted - 1

    measured = [run for run in runs if run.value is not None or run.pruned]
    ranked = sorted(measured, key=attrgetter("rank"))
    take(runs, 1)
    take(ranked, _EACH)
    take(sorted(measured, key=attrgetter("rank_at_best")), _BEST_CURVES)
    take(reversed(measured), _EACH)
    take(ranked[:: max(len(ranked) // _EACH, 1)], _EACH)
    take((run for run in ranked if run not in chosen), MOST - len(chosen))
    take((run for run in reversed(runs) if run.value is None and not run.pruned), MOST)
    return {run: chosen[run] for run in runs if run in chosen}
