"""Which jobs share a pass through the model: those of a like length, within a budget of tokens."""

from contlab.models.local.batching import Generation, Job, Weighing

_PADDING_SHARE = 8  # of the budget: with more padding than this, two batches are quicker


def batch_around(first: Job, waiting: list[Job], budget: int, pads: bool) -> list[Job]:
    """Without `pads`, only prompts of one length are generated from together."""
    batch = [first]
    for job in sorted(waiting, key=lambda job: _distance(first, job)):
        if job is not first and _may_join(first, job, pads) and _fits([*batch, job], budget):
            batch.append(job)
    return batch


def size(batch: list[Job]) -> int:
    """The tokens that it holds, padding included."""
    shapes = [_shape(job) for job in batch]
    rows, contexts, endings = zip(*shapes, strict=True)
    return int(sum(rows) * (max(contexts) + max(endings)))


def _shape(job: Job) -> tuple[int, int, int]:
    """Its rows, the length of their context, and that of the longest continuation."""
    if isinstance(job, Generation):
        return 1, len(job.prompt) + len(job.written), 0
    rows = len({each.tokens[:-1] for each in job.continuations})
    context = max(len(each.tokens) - each.length for each in job.continuations)
    return rows, context, max(each.length for each in job.continuations) - 1


def _distance(a: Job, b: Job) -> int:
    return sum(abs(x - y) for x, y in zip(_shape(a)[1:], _shape(b)[1:], strict=True))


def _may_join(first: Job, job: Job, pads: bool) -> bool:
    if isinstance(first, Weighing) or isinstance(job, Weighing):
        return type(first) is type(job) and (_shape(first)[0] == 1) == (_shape(job)[0] == 1)
    # A seeded one goes alone, to draw the same numbers.
    alike = job.sampling == first.sampling and first.sampling.seed is None
    return alike and (pads or _shape(job) == _shape(first))


def _fits(batch: list[Job], budget: int) -> bool:
    padding = size(batch) - sum(size([job]) for job in batch)
    # Writing a token for many rows costs little more than for one, so there padding pays.
    cheap = isinstance(batch[0], Generation) or padding <= budget // _PADDING_SHARE
    return size(batch) <= budget and cheap
