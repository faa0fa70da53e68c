"""Keep imported runs up to date. Most logs have not changed, and then no reader is loaded."""

from contlab.registry import Run, Store
from contlab.training.stamps import has_changed
from contlab.training.sweeps.stored import KINDS, members


def refresh(store: Store, run: Run) -> Run:
    """Bring a run, or each run of a sweep, up to date with its log. New runs take an import."""
    if run.kind in KINDS:
        changed = [each for each in members(store, run.run_id) if refresh(store, each) is not each]
        return store.update(run.run_id) if changed else run
    if not has_changed(store, run):
        return run
    from contlab.training import importing

    return importing.refresh(store, run)
