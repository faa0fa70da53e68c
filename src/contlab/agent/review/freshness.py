"""Whether a review still describes its run, which may have gone on since."""

from contlab.agent.review.records import Checkpoint, Seen
from contlab.errors import ConflictError, NotFoundError
from contlab.registry import Run, Store, digest
from contlab.registry.records import ACTIVE
from contlab.training import stored as trainings
from contlab.training.stored import Training
from contlab.training.sweeps import stored as sweeps
from contlab.training.sweeps.refreshing import refresh


def seen_in(training: Training) -> Seen:
    outcome, status = training.reading.outcome, training.run.status
    is_writing = not training.launch and outcome is not None and outcome.state == "running"
    return Seen(early=status in ACTIVE or is_writing, log=digest(training.details.fingerprints))


def seen_in_all(members: list[Training]) -> Seen:
    each = {training.run.run_id: seen_in(training) for training in members}
    states = {run_id: (seen.early, seen.log) for run_id, seen in each.items()}
    return Seen(early=any(seen.early for seen in each.values()), log=digest(states))


def _now(store: Store, run: Run) -> Seen:
    if run.kind in sweeps.KINDS:
        return seen_in_all([Training(store, each) for each in sweeps.members(store, run.run_id)])
    if run.kind in trainings.KINDS:
        return seen_in(Training(store, run))
    return Seen(early=run.status in ACTIVE)


def was_early(store: Store, checkpoint: Checkpoint) -> bool:
    """A checkpoint that does not say is dated against its run's job."""
    if checkpoint.seen:
        return checkpoint.seen.early
    try:
        run = store.get(checkpoint.run_id)
    except NotFoundError:
        return False
    launch = Training(store, run).launch if run.kind in trainings.KINDS else None
    if launch and launch.started and launch.seconds:
        return checkpoint.created.timestamp() < launch.started + launch.seconds
    return run.status in ACTIVE


def why_stale(store: Store, checkpoint: Checkpoint, is_new: bool = False) -> str | None:
    """A sentence, or None while the review is current.

    A live log grows even while it is reviewed, which is not held against a review that `is_new`.
    """
    try:
        run = refresh(store, store.get(checkpoint.run_id))
    except NotFoundError:
        return None
    now, then = _now(store, run), checkpoint.seen
    if was_early(store, checkpoint) and not now.early:
        since = "was still going, and it has ended since"
    elif then and then.log != now.log and not is_new:
        since = "had other runs or shorter logs" if run.kind in sweeps.KINDS else "had logged less"
    else:
        return None
    return (
        f"This review is stale: it was made when {run.run_id} {since}. "
        "Its follow-ups cannot be run. Review it again."
    )


def check_current(store: Store, checkpoint: Checkpoint) -> None:
    if reason := why_stale(store, checkpoint):
        raise ConflictError(reason)
