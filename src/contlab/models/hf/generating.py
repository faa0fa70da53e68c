"""Write a batch of replies with transformers' own loop."""

import secrets
import time
from typing import Any

import torch
import transformers

from contlab.models.calls import CallError
from contlab.models.hf.padding import left_padded
from contlab.models.local.batching import Generation


def generate(model: Any, batch: list[Generation]) -> None:
    """Some replies may be left unfinished, to go on in another batch from where they are."""
    sampling, started = batch[0].sampling, time.perf_counter()
    spent = [job.seconds for job in batch]
    ids, mask = left_padded([job.prompt + job.written for job in batch], model.device)
    idle = 0

    def take(tokens: Any, _: Any, **__: Any) -> Any:
        nonlocal idle
        for job, token, before in zip(batch, tokens[:, -1].tolist(), spent, strict=True):
            if not job.reply.done():
                job.write(token, before + time.perf_counter() - started)
        going = sum(not job.reply.done() for job in batch)
        # A finished row costs as much as any. Once that exceeds reading the rest anew, start anew.
        idle += len(batch) - going
        return torch.full((len(batch),), idle >= going * tokens.shape[1], device=tokens.device)

    drawing = {
        "temperature": sampling.temperature,
        "top_k": sampling.top_k,
        "top_p": sampling.top_p,
    }
    config = transformers.GenerationConfig(
        max_new_tokens=min(
            max(job.cap - len(job.written) for job in batch), batch[0].chat.context - ids.shape[1]
        ),
        pad_token_id=0,
        **({"do_sample": False} if sampling.top_k == 1 else {"do_sample": True, **drawing}),
    )
    with torch.inference_mode(), torch.random.fork_rng():
        torch.manual_seed(secrets.randbits(31) if sampling.seed is None else sampling.seed)
        model.generate(
            ids,
            attention_mask=mask,
            generation_config=config,
            logits_processor=transformers.LogitsProcessorList([_numbers_only]),
            stopping_criteria=transformers.StoppingCriteriaList([take]),
        )


def _numbers_only(_: Any, scores: Any) -> Any:
    """Greedy decoding would make text of NaN, which an overflow in half precision can give."""
    if scores.isnan().any():
        raise CallError("The model's probabilities are not numbers. Its weights may hold NaN.")
    return scores
