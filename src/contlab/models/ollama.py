"""Ollama, which cuts a long prompt without saying so. Its chat route cannot set the size."""

from contextlib import suppress

from contlab.models.calls import CallError, Reply, Request
from contlab.models.openai import OpenAIProvider
from contlab.models.prices import BYTES_A_TOKEN

_DEFAULT_CONTEXT = 4096  # tokens: Ollama's own default
_SURELY_FITS = 1024  # characters: under any context size in use, so Ollama need not be asked
_FIX = "Restart Ollama with a larger OLLAMA_CONTEXT_LENGTH"


class OllamaProvider(OpenAIProvider):
    async def complete(self, request: Request) -> Reply:
        reply, size = await super().complete(request), _characters(request)
        if size <= _SURELY_FITS:
            return reply
        context, read = await self._context(), reply.input_tokens or 0
        if read > context:  # the size is larger than could be learnt
            return reply
        if read >= context - 1 or size > BYTES_A_TOKEN * context:
            reply.finish = "error"
            raise CallError(
                f"The prompt does not fit Ollama's context of {context:,} tokens, and Ollama cuts "
                f"what does not fit. {_FIX}, and resume.",
                billed=reply,
            )
        # A cut keeps half the context, or drops early messages. Dense text has short tokens.
        if 2 * read >= context or 2 * size > BYTES_A_TOKEN * context:
            reply.adapted += (
                f"the prompt may have been cut to Ollama's context of {context:,} tokens. {_FIX}",
            )
        return reply

    async def _context(self) -> int:
        """The size that the model is loaded with, else Ollama's default."""
        url = f"{self.address[0].removesuffix('/v1')}/api/ps"
        names = (self.model.lower(), f"{self.model.lower()}:latest")
        with suppress(CallError, ValueError, LookupError, TypeError):
            async with self.connection().request("GET", url, self.headers) as answer:
                for loaded in (await answer.json())["models"]:
                    if loaded["name"].lower() in names:
                        return int(loaded["context_length"]) or _DEFAULT_CONTEXT
        return _DEFAULT_CONTEXT


def _characters(request: Request) -> int:
    """Without images, whose data is not read as text."""
    contents = [message.get("content") or "" for message in request.messages]
    parts = (part for content in contents if isinstance(content, list) for part in content)
    texts = [each for each in contents if isinstance(each, str)]
    return sum(map(len, [*texts, *(p.get("text", "") for p in parts), str(request.tools or "")]))
