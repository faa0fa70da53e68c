"""Answer requests in batches on transformers."""

import time
from functools import partial
from typing import Any

import torch

from contlab import progress
from contlab.errors import InputError
from contlab.models.calls import CallError, Request
from contlab.models.hf import batches, loading
from contlab.models.hf.chat import Chat
from contlab.models.hf.checkpoints import Checkpoint
from contlab.models.hf.generating import generate
from contlab.models.hf.padding import hides_padding
from contlab.models.hf.weighing import can_share, weigh
from contlab.models.likelihood import DELIMITER, tokenised
from contlab.models.local.batching import Generation, Job, Params, Weighing, read_params
from contlab.models.local.engine import BatchingProvider

_FORMAT = "v1"
"""Raise it when the same files would answer differently."""
# Tokens in a batch. A pass cannot be interrupted, so on the CPU this is how long Ctrl+C can take.
_CPU_BUDGET, _GPU_BUDGET = 2048, 32_768


class _Params(Params):
    chat_template: bool | None = None
    """By default, a model that has one uses it to write, and none does to weigh."""


class HfProvider(BatchingProvider):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        with progress.task(f"Preparing {checkpoint.name}"):
            self._checkpoint, self._files = checkpoint, checkpoint.fingerprint()
            config = loading.read_config(checkpoint)
            self._tokenizer = tokenizer = loading.read_tokenizer(checkpoint, config)
            ends = loading.read_end_tokens(checkpoint, config, tokenizer)
        self._chat, device = Chat(tokenizer, config, ends), loading.device()
        self._budget = _CPU_BUDGET if device == "cpu" else _GPU_BUDGET
        self._has_warned = False
        self._shares: bool | None = None
        self.fingerprint = f"{self._files}-{device}-{_FORMAT}"
        """Changes with any of its files, and with the device, which sets the precision."""

    def _job(self, request: Request) -> Job:
        params, chat = read_params(request, _Params), self._chat
        templated = params.chat_template
        if templated is None:
            templated = chat.has_template and not request.continuations
        text = chat.text(request.messages, request.tools, templated)
        encode = chat.encode if templated else chat.plain
        if texts := request.continuations:
            # A template ends where the answer begins.
            endings = [each.removeprefix(DELIMITER) for each in texts] if templated else texts
            return Weighing(texts, tokenised(text, endings, encode, chat.window))
        if not (prompt := encode(text)):
            raise CallError("The prompt has no tokens, so there is nothing to continue.")
        if not (templated or params.stop):
            self._warn_of_running_on()
        job = Generation.of(request, params, prompt, chat)
        job.read_calls = partial(chat.read_calls, request.tools) if request.tools else None
        return job

    def _warn_of_running_on(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            progress.note(
                f"hf/{self._checkpoint.name} continues the prompt as plain text, and may run on to "
                """the cap. Say where an answer ends, as with --param 'stop=["\\n"]'."""
            )

    def _load(self) -> Any:
        try:
            model = loading.load_model(self._checkpoint, self._tokenizer)
            if self._checkpoint.fingerprint() != self._files:
                raise InputError("Its files changed after the run began. Start a new run.")
        except InputError as error:
            raise CallError(str(error), model_down=True) from error
        return model

    def _unload(self) -> None:
        super()._unload()
        torch.cuda.empty_cache()

    def _batch_around(self, first: Job, waiting: list[Job]) -> list[Job]:
        # On a GPU, a token past the embeddings would end every later call too.
        known = self._model.get_input_embeddings().weight.shape[0]
        if _highest_token(first) >= known:
            raise CallError("The model's tokenizer gives a prompt that its weights cannot read.")
        if self._model.config.model_type == "rwkv":  # it writes other replies in a batch
            return [first]
        waiting = [job for job in waiting if _highest_token(job) < known]
        return batches.batch_around(first, waiting, self._budget, hides_padding(self._model))

    def _run(self, batch: list[Job]) -> None:
        tokens = batches.size(batch)
        try:
            if weighings := [job for job in batch if isinstance(job, Weighing)]:
                self._weigh(weighings)
            else:
                generate(self._model, [job for job in batch if isinstance(job, Generation)])
        except (RuntimeError, MemoryError) as error:
            if not _is_out_of_memory(error):
                raise
            if len(batch) == 1:
                raise CallError(
                    "There is not enough memory for this item alone. Free some, or shorten it."
                ) from None
            self._budget = tokens // 2

    def _weigh(self, batch: list[Weighing]) -> None:
        if self._shares is None:
            self._shares = can_share(self._model)
        started = time.perf_counter()
        for job, logprobs in zip(batch, weigh(self._model, batch, self._shares), strict=True):
            job.finish(logprobs, time.perf_counter() - started)


def _highest_token(job: Job) -> int:
    if isinstance(job, Generation):
        return max(job.prompt)
    return max(max(each.tokens) for each in job.continuations)


def _is_out_of_memory(error: Exception) -> bool:
    """CUDA has a type for it; MPS and the CPU have only words."""
    worded = any(words in str(error) for words in ("out of memory", "can't allocate memory"))
    return worded or isinstance(error, torch.OutOfMemoryError | MemoryError)
