"""Log-likelihoods from the OpenAI completions wire, where a server echoes a prompt's tokens."""

from collections.abc import AsyncIterator

from contlab.models.calls import CallError, Reply, Request
from contlab.models.http import HttpProvider, Json, bearer, tokens
from contlab.models.likelihood import WHICH_CAN, plain_text, weighed

_NEEDS = f"Choices are weighed by the log-probabilities that /completions echoes. {WHICH_CAN}"


class CompletionsProvider(HttpProvider):
    """The context is asked alone too: its tokens show where a continuation's begin.

    The wire's `text_offset` cannot, as it counts a BOS token's letters and parts of characters.
    """

    def __init__(self, base_url: str, model: str, key: str | None = None) -> None:
        super().__init__(f"{base_url}/completions", model, key, bearer(key))

    async def weigh(self, request: Request) -> Reply:
        assert request.continuations
        context = plain_text(request.messages)
        before = await self._echo(context.rstrip(), request)
        echoes = {
            each: await self._echo(context + each, request)
            for each in dict.fromkeys(request.continuations)
        }
        start, sums = len(before.logprobs or ()), {}
        for continuation, echo in echoes.items():
            if not (own := (echo.logprobs or [])[start:]):
                raise CallError(
                    f"The choice {continuation.strip()[:40]!r} has no tokens of its own."
                )
            sums[continuation] = sum(own)
        reply = weighed(request.continuations, [sums[c] for c in request.continuations], None)
        billed = [before, *echoes.values()]
        reply.input_tokens = _total([each.input_tokens for each in billed])
        reply.output_tokens = _total([each.output_tokens for each in billed])
        reply.adapted = before.adapted
        return reply

    async def _echo(self, prompt: str, request: Request) -> Reply:
        try:
            reply = await self.complete(Request([{"content": prompt}], params=request.params))
        except CallError as error:
            if str(error).startswith(("HTTP 404", "HTTP 405", "HTTP 501")) or "echo" in str(error):
                raise CallError(f"{error} {_NEEDS}", model_down=True) from error
            raise
        if reply.finish == "filtered":
            raise CallError("The provider's content filter blocked the prompt.")
        # The last token shows that what was generated has been told from what was echoed.
        ending = reply.text.strip().lower()
        if reply.logprobs is None or (
            ending.isascii() and ending.isalnum() and not prompt.rstrip().lower().endswith(ending)
        ):
            message = f"The server's answer has no log-probabilities of the prompt. {_NEEDS}"
            raise CallError(message, model_down=True)
        return reply

    def body(self, request: Request) -> Json:
        # Some servers take a cap of 0 to mean no cap.
        fixed = {"echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0, "stream": False}
        params = {name: value for name, value in request.params.items() if name != "stop"}
        return params | fixed | {"model": self.model, "prompt": request.messages[0]["content"]}

    def usage(self, usage: Json) -> Reply:
        inputs, outputs = tokens(usage.get("prompt_tokens")), tokens(usage.get("completion_tokens"))
        return Reply("", input_tokens=inputs, output_tokens=outputs)

    def read(self, document: Json, reply: Reply) -> str:
        """`reply` gets the prompt's last token, and the log-probabilities of all but its first."""
        given = document["choices"][0].get("logprobs") or {}
        values = given.get("token_logprobs") or []
        echoed = len(values) - (1 if reply.output_tokens is None else reply.output_tokens)
        if echoed > 0 and None not in values[1:echoed]:
            reply.text = str(given["tokens"][echoed - 1]) if given.get("tokens") else ""
            reply.logprobs = [float(value) for value in values[1:echoed]]
        return "stop"

    async def assemble(self, events: AsyncIterator[Json]) -> tuple[Json, float]:
        raise CallError(f"The server answered with a stream. {_NEEDS}", model_down=True)


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))
