"""Log-likelihoods for a batch. An item's context is read once, however many choices follow it."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import torch

from contlab.models.hf.padding import accepts, hides_padding, left_padded
from contlab.models.likelihood import Continuation
from contlab.models.local.batching import Weighing

Tokens = tuple[int, ...]
_ROUNDING_IN_HALF_PRECISION = 0.5  # rule of thumb: a misread context is off by several units


@dataclass(frozen=True)
class Rows:
    """What the model reads for one item."""

    inputs: list[Tokens]
    """Choices of one token each, such as letters, have the same one."""
    shared: int
    """How many tokens they all begin with, before the first whose logits are needed."""

    @classmethod
    def of(cls, job: Weighing) -> "Rows":
        inputs = list(dict.fromkeys(each.tokens[:-1] for each in job.continuations))
        common = takewhile(lambda tokens: len(set(tokens)) == 1, zip(*inputs, strict=False))
        return cls(inputs, min(len(list(common)), *map(_first_logit, job.continuations)))


def can_share(model: Any) -> bool:
    """Whether its choices may share one reading of their context. Tried, as layouts vary so."""
    if not hides_padding(model):
        return False
    trial = [
        Weighing([], [Continuation((*context, 5, 6), 2), Continuation((*context, 7, 8, 9), 3)])
        for context in ((4, 3), (9, 8, 7, 6, 5, 4, 3))
    ]
    try:
        shared, apart = (torch.tensor(weigh(model, trial, share)) for share in (True, False))
    except Exception:  # reading each choice apart needs nothing but a forward pass
        return False
    tolerance = 1e-3 if model.dtype == torch.float32 else _ROUNDING_IN_HALF_PRECISION
    return bool((shared - apart).abs().max() < tolerance)


def weigh(model: Any, batch: list[Weighing], share: bool) -> list[list[float]]:
    items = [Rows.of(job) for job in batch]
    sharing = share and all(len(r.inputs) > 1 and r.shared for r in items)
    skipped = [rows.shared if sharing else 0 for rows in items]
    places = [(n, tokens) for n, rows in enumerate(items) for tokens in rows.inputs]
    # Padding on the right needs no mask: no token sees what comes after it.
    ids = torch.nn.utils.rnn.pad_sequence(
        [torch.tensor(tokens[skipped[n] :]) for n, tokens in places], batch_first=True
    ).to(model.device)
    with torch.inference_mode():
        if sharing:
            contexts = [rows.inputs[0][: rows.shared] for rows in items]
            logits = _after(model, contexts, [n for n, _ in places], ids)
        else:
            first = min(_first_logit(each) for job in batch for each in job.continuations)
            logits = model(ids, use_cache=False, **_keep(model, ids.shape[1] - first)).logits
        row_of = {place: row for row, place in enumerate(places)}
        dropped = ids.shape[1] - logits.shape[1]
        return [
            [
                _logprob(logits[row_of[n, each.tokens[:-1]]], each, skipped[n] + dropped)
                for each in job.continuations
            ]
            for n, job in enumerate(batch)
        ]


def _after(model: Any, contexts: list[Tokens], owners: list[int], ids: Any) -> Any:
    """The logits of each row of `ids`, read after the context of its owner."""
    before, mask = left_padded(contexts, model.device)
    positions = (mask.cumsum(1) - 1).clamp(min=0)
    cache = model(
        before, attention_mask=mask, position_ids=positions, use_cache=True, **_keep(model, 1)
    ).cache
    index = torch.tensor(owners, device=model.device)
    cache.reorder_cache(index)
    mask = torch.cat([mask[index], torch.ones_like(ids)], dim=1)
    positions = (mask.cumsum(1) - 1)[:, -ids.shape[1] :]
    return model(
        ids, attention_mask=mask, position_ids=positions, cache=cache, use_cache=True
    ).logits


def _keep(model: Any, last: int) -> dict[str, int]:
    """Logits for the whole vocabulary are much of a small model's work, and most of the memory."""
    return {"logits_to_keep": last} if accepts(model, "logits_to_keep") else {}


def _first_logit(continuation: Continuation) -> int:
    return len(continuation.tokens) - continuation.length - 1


def _logprob(logits: Any, continuation: Continuation, skipped: int) -> float:
    start, length = _first_logit(continuation) - skipped, continuation.length
    logprobs = logits[start : start + length].float().log_softmax(-1)
    own = torch.tensor(continuation.tokens[-length:], device=logprobs.device)
    return float(logprobs.gather(1, own[:, None]).sum())
