"""The OpenAI chat completions wire, which most servers speak."""

import re
from collections.abc import AsyncIterator
from time import perf_counter
from typing import Any

from contlab.models.calls import CallError, Reply, Request, ToolCall
from contlab.models.completions import CompletionsProvider
from contlab.models.finishes import finish_of
from contlab.models.http import HttpProvider, Json, bearer, tokens, tool_call, verbatim, whole
from contlab.models.refusals import ErrorDocument
from contlab.models.responses import OUTPUT_ITEMS, ResponsesProvider

_TEXT_FIELDS = ("content", "refusal", "reasoning_content", "reasoning")
# Where Gemini, OpenRouter and Fireworks put the thinking that a tool turn must send back.
_CARRIED_FIELDS = ("extra_content", "reasoning_details", "reasoning_content")
_ASKS_FOR_RESPONSES = re.compile(
    r"(?i)v1/responses|responses api|not a chat model|chatCompletion operation does not work"
)
_NO_RESPONSES = (
    "That was the Responses API, which the server may not pass on. "
    "To stay on chat completions, use --tools json or --param reasoning_effort=none."
)


class OpenAIProvider(HttpProvider):
    """Moves to the Responses API only if the server or the address asks: many speak only chat."""

    def __init__(self, base_url: str, model: str, key: str | None = None) -> None:
        named, base_url = base_url.endswith("/responses"), base_url.removesuffix("/responses")
        self.address = base_url, model, key
        self._responses = ResponsesProvider(base_url, model, key)
        self._completions = CompletionsProvider(base_url, model, key)
        self._moved: set[bool] = {True, False} if named else set()
        """Which requests go there: those with tools (True), and those without (False)."""
        super().__init__(f"{base_url}/chat/completions", model, key, bearer(key))

    async def complete(self, request: Request) -> Reply:
        if request.continuations:
            return await self._completions.weigh(request)
        if bool(request.tools) in self._moved:
            return await self._complete_moved(request)
        try:
            return await super().complete(request)
        except CallError as error:
            if error.transient or not _ASKS_FOR_RESPONSES.search(str(error)):
                raise
            self._moved.add(bool(request.tools))
            raise CallError(str(error), transient=True, retry_after=0) from error

    async def _complete_moved(self, request: Request) -> Reply:
        try:
            return await self._responses.complete(request)
        except CallError as error:
            if str(error).startswith(("HTTP 404", "HTTP 405")):
                error.args = (f"{error} {_NO_RESPONSES}",)
            raise

    async def close(self) -> None:
        await self._responses.close()
        await self._completions.close()
        await super().close()

    def body(self, request: Request) -> dict[str, Any]:
        body = {
            "model": self.model,
            "messages": list(map(_for_chat, request.messages)),
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            **request.params,
        }
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        if body.get("stream"):
            body.setdefault("stream_options", {"include_usage": True})
        return body

    def usage(self, usage: Json) -> Reply:
        prompt, written = tokens(usage.get("prompt_tokens")), tokens(usage.get("completion_tokens"))
        inputs = usage.get("prompt_tokens_details") or {}
        outputs = usage.get("completion_tokens_details") or {}
        hidden = 0
        if prompt is not None and (total := tokens(usage.get("total_tokens"))) is not None:
            # Gemini counts thinking in the total alone, and bills it as output.
            hidden = max(0, total - prompt - (written or 0))
            written = (written or 0) + hidden
        return Reply(
            "",
            input_tokens=prompt,
            output_tokens=written,
            cached_tokens=tokens(inputs.get("cached_tokens")) or 0,
            cache_write_tokens=tokens(inputs.get("cache_write_tokens")) or 0,
            reasoning_tokens=max(hidden, tokens(outputs.get("reasoning_tokens")) or 0),
        )

    def read(self, document: Json, reply: Reply) -> str | None:
        if not document.get("choices"):
            raise ErrorDocument({"error": "There are no choices.", "usage": document.get("usage")})
        choice = document["choices"][0]
        reason, message = choice.get("finish_reason"), choice.get("message") or {}
        # OpenRouter reports these as `error` or `stop`, with the provider's own reason beside it.
        native = choice.get("native_finish_reason")
        if native and finish_of(native) in ("malformed", "filtered"):
            reason = native
        elif choice.get("error"):
            raise ErrorDocument({"error": choice["error"], "usage": document.get("usage")})
        if "message" not in choice and finish_of(reason) == "stop":
            return None
        reply.text = whole(_text(message.get("content")) or message.get("refusal") or "")
        reply.reasoning = whole(_text(message.get("reasoning_content") or message.get("reasoning")))
        reply.tool_calls = tuple(map(_tool_call, message.get("tool_calls") or ()))
        if reply.tool_calls:
            reply.carried = verbatim({n: message[n] for n in _CARRIED_FIELDS if message.get(n)})
        if message.get("refusal"):
            reply.finish = "declined"
        return None if reason is None else str(reason)

    async def assemble(self, events: AsyncIterator[Json]) -> tuple[Json, float]:
        texts: dict[str, list[str]] = {name: [] for name in _TEXT_FIELDS}
        message: Json = {"tool_calls": [], "reasoning_details": []}
        ending: Json = {}
        usage = first_token = None
        async for event in events:
            usage = event.get("usage") or usage
            for choice in (event.get("choices") or ())[:1]:
                ending |= {name: value for name, value in choice.items() if value}
                delta = choice.get("delta") or {}
                for name, parts in texts.items():
                    parts.append(_text(delta.get(name)))
                for piece in delta.get("tool_calls") or ():
                    _add_piece(message["tool_calls"], piece)
                for piece in delta.get("reasoning_details") or ():
                    _add_detail(message["reasoning_details"], piece)
                if delta.get("extra_content"):
                    message["extra_content"] = delta["extra_content"]
                if message["tool_calls"] or any(parts[-1] for parts in texts.values()):
                    first_token = first_token or perf_counter()
        message |= {name: "".join(parts) for name, parts in texts.items()}
        document = {"choices": [ending | {"message": message}], "usage": usage}
        return document, first_token or perf_counter()


def _for_chat(message: Json) -> Json:
    if OUTPUT_ITEMS not in message:
        return message
    return {name: value for name, value in message.items() if name != OUTPUT_ITEMS}


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type", "text") == "text")
    return content or ""


def _tool_call(call: Json) -> ToolCall:
    name, arguments = call["function"].get("name"), call["function"].get("arguments")
    return tool_call(call.get("id"), name, arguments, call.get("extra_content"))


def _add_detail(details: list[Json], piece: Json) -> None:
    """A block of thinking comes in pieces, and its signature is of the whole."""
    last = details[-1] if details else {}
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
    if field and all(last.get(name) == piece.get(name) for name in ("type", "index")):
        joined = (last.get(field) or "") + (piece.get(field) or "")
        last |= {name: value for name, value in piece.items() if value} | {field: joined}
    else:
        details.append(piece)


def _add_piece(calls: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """A new id starts a new call even at an old index: some servers give every call index 0."""
    index, id, function = piece.get("index"), piece.get("id"), piece.get("function") or {}
    same = (call for call in reversed(calls) if call["index"] == index)
    call = next((call for call in same if not id or call["id"] in (id, None)), None)
    if call is None:
        calls.append(call := {"index": index, "id": id, "function": {"arguments": ""}})
    if piece.get("extra_content"):
        call["extra_content"] = piece["extra_content"]
    if function.get("name"):
        call["function"]["name"] = function["name"]
    arguments = function.get("arguments") or ""
    if isinstance(arguments, str):
        call["function"]["arguments"] += arguments
    else:
        call["function"]["arguments"] = arguments
