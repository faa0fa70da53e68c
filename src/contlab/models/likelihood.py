"""Log-likelihoods: which text a model reads, and which of its tokens count, as lm-eval has it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from contlab.errors import InputError
from contlab.models.calls import CallError, Message, Model, Reply, Request

DELIMITER = " "
"""Between a question and its answer."""
WHICH_CAN = "Use hf/NAME, local/NAME, or a server that gives them, as vLLM does."

_PROBE = Request([{"role": "user", "content": "One, two,"}], max_tokens=1, continuations=[" three"])


def text_content(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    if any(part.get("type") != "text" for part in content):
        raise CallError("This model reads only text, and the message holds an image.")
    return "\n".join(part["text"] for part in content)


def plain_text(messages: list[Message]) -> str:
    """A chat as one text, with no chat template: `SYSTEM\\n\\nQUESTION ANSWER\\n\\nQUESTION`."""
    parts = []
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        if message.get("tool_calls") or message["role"] == "tool":
            raise CallError("Native tool calls need a chat template. Use --tools json.")
        parts.append(text := text_content(message))
        if following and following["role"] == "assistant":
            parts.append(DELIMITER)
        elif following and (message["role"] == "assistant" or not text.endswith("\n")):
            parts.append("\n\n")
    return "".join(parts)


@dataclass(frozen=True, slots=True)
class Continuation:
    """The last `length` of `tokens` are weighed."""

    tokens: tuple[int, ...]
    length: int
    cut: bool = False


def tokenised(
    context: str, continuations: list[str], encode: Callable[[str], list[int]], window: int
) -> list[Continuation]:
    """Each is encoded with its context, whose trailing whitespace counts as the continuation's.

    What does not fit the model's `window` is cut from the left.
    """
    before, found = encode(context.rstrip()), []
    if not before:
        raise CallError("The prompt has no tokens, so there is nothing to continue.")
    for continuation in continuations:
        own = encode(context + continuation)[len(before) :]
        if not 0 < len(own) <= window:
            raise CallError(
                f"The choice {continuation.strip()[:40]!r} has {len(own):,} tokens of its own, "
                f"and the model can weigh from 1 to {window:,}."
            )
        # The last token is only predicted, so it takes no room.
        tokens = (*before, *own)[-window - 1 :]
        found.append(Continuation(tokens, len(own), len(tokens) < len(before) + len(own)))
    return found


def weighed(continuations: list[str], logprobs: list[float], input_tokens: int | None) -> Reply:
    """Its text is the likeliest continuation."""
    if not all(map(math.isfinite, logprobs)):
        raise CallError("The model's probabilities are not numbers. Its weights may hold NaN.")
    likeliest = continuations[logprobs.index(max(logprobs))].removeprefix(DELIMITER)
    return Reply(likeliest, input_tokens=input_tokens, output_tokens=0, logprobs=logprobs)


async def check_weighs(model: Model) -> None:
    """Refuse a model that gives no log-likelihoods. A server is asked for one."""
    if model.weighs is False:
        raise InputError(
            f"{model.name} gives no log-probabilities of a prompt, which --scoring loglikelihood "
            f"needs. {WHICH_CAN}"
        )
    if model.weighs is None:
        try:
            await model.provider.complete(_PROBE)
        except CallError as error:
            if not error.transient:  # an outage is the run's to wait out
                raise InputError(f"{model.name} cannot weigh choices. {error}") from error
