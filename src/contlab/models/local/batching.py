"""One request as the engine sees it, and which requests may share a pass through the model."""

import hashlib
import re
from collections.abc import Callable, Collection
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from contlab.models.calls import CallError, Finish, Reply, Request
from contlab.models.likelihood import Continuation, weighed

MAX_BATCH = 32  # the calls that `compare` has in flight by default
# ctranslate2 reads at once only as much of each prompt as the shortest has, and the rest token by
# token, so lengths must be close.
_MAX_LENGTH_GAP = 16
# Reading the prompts cannot be interrupted, so this is how long Ctrl+C can take.
_MAX_PROMPT_TOKENS = 1024
# Each row holds its own keys and values, shared prefix included, so this bounds memory.
_MAX_HELD_TOKENS = 40_000
_WORD = re.compile(r"\w")


class Params(BaseModel):
    model_config = ConfigDict(extra="forbid")

    top_p: float = Field(1, gt=0, le=1)
    top_k: int = Field(0, ge=0)
    stop: str | list[str] | None = None
    seed: int | None = None


P = TypeVar("P", bound=Params)


@dataclass(frozen=True, slots=True)
class Sampling:
    """The defaults are greedy decoding."""

    temperature: float = 1
    top_k: int = 1
    top_p: float = 1
    seed: int | None = None


class Vocabulary(Protocol):
    @property
    def vocabulary(self) -> int: ...

    @property
    def context(self) -> int: ...

    @property
    def end_tokens(self) -> Collection[int]: ...

    def reply_text(self, prompt: list[int], written: list[int]) -> str: ...


@dataclass(eq=False)
class Weighing:
    texts: list[str]
    continuations: list[Continuation]
    reply: Future[Reply] = field(default_factory=Future)

    def finish(self, logprobs: list[float], seconds: float) -> None:
        with suppress(InvalidStateError):  # the caller has just given up
            try:
                reply = weighed(self.texts, logprobs, self._tokens())
            except CallError as error:
                self.reply.set_exception(error)
                return
            reply.latency, reply.cost = seconds, 0.0
            if cut := next((each for each in self.continuations if each.cut), None):
                reply.adapted = (
                    f"the start of the prompt was cut off, to fit the model's context of "
                    f"{len(cut.tokens) - 1:,} tokens",
                )
            self.reply.set_result(reply)

    def _tokens(self) -> int:
        """The context once, and each continuation."""
        first = self.continuations[0]
        return len(first.tokens) + sum(each.length for each in self.continuations[1:])


@dataclass(eq=False)
class Generation:
    chat: Vocabulary
    prompt: list[int]
    cap: int
    sampling: Sampling
    stops: list[str]
    written: list[int] = field(default_factory=list)
    seconds: float = 0.0
    starts_thinking: bool = False
    reply: Future[Reply] = field(default_factory=Future)
    read_calls: Callable[[Reply, list[int], list[int]], None] | None = None
    """Moves tool calls out of a finished reply's text, given the prompt and what was written."""

    @classmethod
    def of(
        cls, request: Request, params: Params, prompt: list[int], chat: Vocabulary
    ) -> "Generation":
        left = chat.context - len(prompt)
        if left < 1:
            raise CallError(
                f"The prompt has {len(prompt):,} tokens, and the model's context holds "
                f"{chat.context:,}, with the reply."
            )
        stops = [params.stop] if isinstance(params.stop, str) else params.stop or []
        cap = min(left, request.max_tokens)
        job = cls(chat, prompt, cap, _sampling(request, params, chat), list(filter(None, stops)))
        job.starts_thinking = chat.reply_text([], prompt[-8:]).rstrip().endswith("<think>")
        return job

    def write(self, token: int, seconds: float) -> None:
        """Take the next token. The reply is handed over at once, while its batch goes on."""
        self.written.append(token)
        self.seconds = seconds
        if token in self.chat.end_tokens:
            self._finish(self.written[:-1], "stop", seconds)
        elif self.stops and self._stop_at(self._text(self.written)) is not None:
            self._finish(self.written, "stop", seconds)
        elif len(self.written) >= self.cap:
            self._finish(self.written, "length", seconds)

    def _text(self, tokens: list[int]) -> str:
        return self.chat.reply_text(self.prompt, tokens)

    def _stop_at(self, text: str) -> int | None:
        """No stop ends a model's thinking, nor does a word like `Q:` end a reply that it opens."""
        _, closed, answer = text.rpartition("</think>")
        if not closed and (self.starts_thinking or text.lstrip().startswith("<think>")):
            return None
        start = len(text) - len(answer.lstrip()) if closed else 0
        begun = word.end() if (word := _WORD.search(text, start)) else len(text)
        found = (text.find(stop, begun if _WORD.search(stop) else start) for stop in self.stops)
        return min((at for at in found if at >= 0), default=None)

    def _finish(self, tokens: list[int], finish: Finish, seconds: float) -> None:
        text = self._text(tokens)
        reply = Reply(
            text[: self._stop_at(text)],
            finish,
            input_tokens=len(self.prompt),
            output_tokens=len(self.written),
            latency=seconds,
            cost=0.0,
        )
        if finish == "length" and len(self.prompt) + len(tokens) >= self.chat.context:
            reply.adapted = (
                f"the reply was cut off by the model's context of {self.chat.context:,} tokens, "
                "so a higher cap will not help",
            )
        if self.read_calls:
            self.read_calls(reply, self.prompt, self.written)
        with suppress(InvalidStateError):  # the caller has just given up
            self.reply.set_result(reply)


Job = Generation | Weighing


def batch_around(first: Generation, waiting: list[Generation]) -> list[Generation]:
    """`first`, with those that can join it. A seeded one goes alone, to draw the same numbers."""
    batch = [first]
    if first.sampling.seed is None:
        for job in sorted(waiting, key=lambda job: abs(len(job.prompt) - len(first.prompt))):
            if job is not first and job.sampling == first.sampling and _fits([*batch, job]):
                batch.append(job)
    return batch


def shared_prefix(batch: list[Generation]) -> int:
    """How many leading tokens, such as a system prompt, are read once for the whole batch."""
    if len(batch) == 1:
        return 0
    columns = zip(*(job.prompt[:-1] for job in batch), strict=False)
    return len(list(takewhile(lambda tokens: len(set(tokens)) == 1, columns)))


def _fits(batch: list[Generation]) -> bool:
    lengths = [len(job.prompt) for job in batch]
    return (
        len(batch) <= MAX_BATCH
        and max(lengths) - min(lengths) <= _MAX_LENGTH_GAP
        and sum(lengths) + sum(job.cap for job in batch) <= _MAX_HELD_TOKENS
        and (min(lengths) - shared_prefix(batch)) * len(batch) <= _MAX_PROMPT_TOKENS
    )


def read_params(request: Request, schema: type[P]) -> P:
    if request.max_tokens < 1 or not request.temperature >= 0:
        raise CallError("max_tokens must be 1 or more, and temperature 0 or more.", model_down=True)
    try:
        return schema.model_validate(request.params)
    except ValidationError as error:
        problem = error.errors()[0]
        why = "unknown" if problem["type"] == "extra_forbidden" else problem["msg"].lower()
        raise CallError(
            f"Parameter {problem['loc'][0]}: {why}. A local model takes max_tokens, temperature, "
            f"{', '.join(schema.model_fields)}.",
            model_down=True,
        ) from error


def _sampling(request: Request, params: Params, chat: Vocabulary) -> Sampling:
    if request.temperature == 0:
        return Sampling()
    seed = params.seed
    if seed is not None:
        # Mixed with the sample's number, or repeats would be copies; and with the messages, or
        # every item would meet the same luck.
        digest = hashlib.sha256(ascii((seed, request.sample, request.messages)).encode()).digest()
        seed = int.from_bytes(digest[:4]) >> 1
    top_k = params.top_k if params.top_k < chat.vocabulary else 0
    return Sampling(request.temperature, top_k, params.top_p, seed)
