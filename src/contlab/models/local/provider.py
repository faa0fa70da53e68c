"""Answer requests in batches on ctranslate2."""

import secrets
import time
from pathlib import Path
from typing import Any

from contlab.models.calls import CallError, Request
from contlab.models.likelihood import plain_text, tokenised
from contlab.models.local.batching import (
    Generation,
    Job,
    Params,
    Weighing,
    batch_around,
    read_params,
    shared_prefix,
)
from contlab.models.local.chat import Chat
from contlab.models.local.engine import BatchingProvider
from contlab.models.local.sources import ModelFiles

_MAX_SCORED_TOKENS = 1024  # each has a logit for the whole vocabulary, so this bounds memory


class LocalProvider(BatchingProvider):
    def __init__(self, source: ModelFiles, fingerprint: str, folder: Path, chat: Chat) -> None:
        super().__init__()
        self.source = source
        self.fingerprint = fingerprint
        """Changes with the weights, the config, the tokenizer or the chat template."""
        self._folder, self._chat = folder, chat

    def _job(self, request: Request) -> Job:
        if request.tools:
            raise CallError("A local model has no native tool calls. Use --tools json.")
        params, chat = read_params(request, Params), self._chat
        if texts := request.continuations:
            context = plain_text(request.messages)
            return Weighing(texts, tokenised(context, texts, chat.plain, chat.context))
        return Generation.of(request, params, chat.prompt(request.messages), chat)

    def _load(self) -> Any:
        import ctranslate2

        try:
            return ctranslate2.Generator(str(self._folder), compute_type="float32")
        except Exception as error:  # the library raises nothing narrower
            advice = f"Free some memory, or delete {self._folder} to convert it again."
            raise CallError(
                f"It could not be loaded: {error}. {advice}", model_down=True
            ) from error

    def _batch_around(self, first: Job, waiting: list[Job]) -> list[Job]:
        if isinstance(first, Weighing):
            return [first]
        return [*batch_around(first, [job for job in waiting if isinstance(job, Generation)])]

    def _run(self, batch: list[Job]) -> None:
        if isinstance(batch[0], Weighing):
            return self._weigh(batch[0])
        self._generate([job for job in batch if isinstance(job, Generation)])
        if not all(job.reply.done() for job in batch):
            raise RuntimeError("it stopped early")
        return None

    def _weigh(self, job: Weighing) -> None:
        started, distinct = time.perf_counter(), list(dict.fromkeys(job.continuations))
        scored = self._model.score_batch(
            [list(map(str, each.tokens)) for each in distinct],
            max_batch_size=_MAX_SCORED_TOKENS,
            batch_type="tokens",
            max_input_length=0,  # or it cuts a long one
        )
        sums = {c: sum(s.log_probs[-c.length :]) for c, s in zip(distinct, scored, strict=True)}
        job.finish([sums[each] for each in job.continuations], time.perf_counter() - started)

    def _generate(self, batch: list[Generation]) -> None:
        import ctranslate2

        sampling, shared, started = batch[0].sampling, shared_prefix(batch), time.perf_counter()

        def take(step: Any) -> bool:
            job: Generation = batch[step.batch_id]
            job.write(step.token_id, time.perf_counter() - started)
            return job.reply.done()

        ctranslate2.set_random_seed(
            secrets.randbits(31) if sampling.seed is None else sampling.seed
        )
        self._model.generate_batch(
            [list(map(str, job.prompt[shared:])) for job in batch],
            static_prompt=list(map(str, batch[0].prompt[:shared])) or None,
            cache_static_prompt=False,
            include_prompt_in_result=False,
            max_length=max(len(job.prompt) + job.cap for job in batch),
            end_token=self._chat.end_tokens,
            return_end_token=True,
            sampling_temperature=sampling.temperature,
            sampling_topk=sampling.top_k,
            sampling_topp=sampling.top_p,
            callback=take,
        )
