"""A model server on loopback that speaks the OpenAI and Anthropic wires.

    with ModelServer(lambda call: call.prompt.upper()) as server:
        cli("compare", "data.jsonl", "-m", server.model("a"))

`respond` may be `async`, and returns text, a `Say`, or any aiohttp response.
"""

import asyncio
import inspect
import json
import threading
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Call:
    body: dict
    request: web.Request
    number: int
    """From 1, in the order of arrival."""

    @property
    def model(self):
        return self.body["model"]

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def headers(self):
        return self.request.headers


@dataclass
class Say:
    text: str | None = ""
    finish: str | None = "stop"
    tool_calls: list = field(default_factory=list)
    """Pairs of a name and its arguments."""
    message: dict = field(default_factory=dict)
    """Further fields of the OpenAI message."""
    usage: dict | None = field(
        default_factory=lambda: {"prompt_tokens": 10, "completion_tokens": 5}
    )

    def for_openai(self):
        message = {"role": "assistant", "content": self.text, **self.message}
        if self.tool_calls:
            message["tool_calls"] = [
                {
                    "id": f"call_{at}",
                    "type": "function",
                    "function": {"name": name, "arguments": given},
                }
                for at, (name, given) in enumerate(self.tool_calls)
            ]
        choice = {"index": 0, "message": message, "finish_reason": self.finish}
        return {"object": "chat.completion", "choices": [choice], "usage": self.usage}

    def for_anthropic(self):
        uses = [
            {"type": "tool_use", "id": f"toolu_{at}", "name": name, "input": given}
            for at, (name, given) in enumerate(self.tool_calls)
        ]
        reasons = {"stop": "tool_use" if uses else "end_turn", "length": "max_tokens"}
        return {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "text", "text": self.text}] * bool(self.text) + uses,
            "stop_reason": reasons.get(self.finish, self.finish),
            "usage": {
                "input_tokens": self.usage["prompt_tokens"],
                "output_tokens": self.usage["completion_tokens"],
            },
        }


def refuse(status, message="no", **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


async def stream(call, data: bytes, piece=None):
    """Send `data` as an event stream, `piece` bytes at a time."""
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(call.request)
    for start in range(0, len(data), piece or len(data)):
        await response.write(data[start : start + (piece or len(data))])
        await asyncio.sleep(0)
    return response


def events(*documents):
    lines = (f"data: {json.dumps(each, ensure_ascii=False)}\n\n" for each in documents)
    return "".join(lines).encode()


class ModelServer:
    def __init__(self, respond=lambda call: call.prompt, tls=None):
        self.respond, self._tls = respond, tls
        self.calls: list[Call] = []
        self.loaded: list[dict] = []
        """What Ollama's `/api/ps` lists."""
        self.in_flight = self.most_in_flight = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, *_):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def model(self, name="m"):
        return f"{name}@{self.url}"

    def _run(self, work):
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        for route in (
            "chat/completions",
            "completions",
            "responses",
            "messages",
            "images/generations",
        ):
            app.router.add_post(f"/v1/{route}", self._handle)
        app.router.add_get("/api/ps", self._loaded)
        self._runner = web.AppRunner(app, shutdown_timeout=0.05, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self._tls).start()
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{self.origin}/v1"

    async def _loaded(self, _):
        return web.json_response({"models": self.loaded})

    async def _handle(self, request):
        body = await request.json()
        self.calls.append(call := Call(body, request, len(self.calls) + 1))
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            answer = self.respond(call)
            answer = await answer if inspect.isawaitable(answer) else answer
        finally:
            self.in_flight -= 1
        if isinstance(answer, web.StreamResponse):
            return answer
        say = Say(answer) if isinstance(answer, str) else answer
        anthropic = request.path.endswith("/messages")
        return web.json_response(say.for_anthropic() if anthropic else say.for_openai())
