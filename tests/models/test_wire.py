"""What servers really send, read over the real protocol."""

import asyncio
import gzip
import json
import socket

import pytest
from aiohttp import web

from contlab.models.cache import ReplyCache
from contlab.models.calls import CallError, Request, ToolCall
from contlab.models.client import ModelClient
from contlab.models.endpoints import resolve
from contlab.models.limits import Limits
from tests.support.server import Say, events, refuse, stream

pytestmark = pytest.mark.usefixtures("quick_retries")
HELLO = [{"role": "user", "content": "hello"}]
TOOLS = [{"name": "book", "description": "Book seats.", "parameters": {"type": "object"}}]


class Kept(dict):
    async def put(self, key, reply):
        self[key] = reply


@pytest.fixture(params=["libcurl", "aiohttp"], autouse=True)
def either_client(request, monkeypatch):
    """On Linux plain HTTP goes through libcurl, and so would never meet the other client."""
    if request.param == "aiohttp":
        monkeypatch.setattr("contlab.models.http._is_direct", lambda url: False)


@pytest.fixture
def ask(server, workspace, monkeypatch):
    """Asks the server through a client with the cache on."""
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)

    async def asked(messages=HELLO, name=None, **fields):
        model, cache = resolve(name or server.model()), ReplyCache(workspace)
        try:
            client = ModelClient(Limits(cache=True), cache)
            return await client.ask(model, Request(messages, **fields), Kept(), "key")
        finally:
            await model.provider.close()
            cache.close()

    return asked


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


async def cut_body(call):
    response = web.StreamResponse(headers={"Content-Length": "500"})
    await response.prepare(call.request)
    await response.write(b'{"choices": [{"message": {"content": "par')
    call.request.transport.close()
    return response


NO_REPLY = {
    "error object": lambda call: web.json_response({"error": {"message": "overloaded"}}),
    "no choices": lambda call: web.json_response({"choices": []}),
    "no finish reason": lambda call: Say("partial", finish=None),
    "finish reason error": lambda call: Say("partial", finish="error"),
    "a page": lambda call: web.Response(text="<html>Gateway</html>"),
    "a list": lambda call: web.json_response([1]),
    "cut body": cut_body,
    "cut stream": lambda call: stream(call, events(delta(content="partial"))),
    "error in a stream": lambda call: stream(call, events(delta(content="p"), {"error": "x"})),
    "500": lambda call: refuse(500),
    "429": lambda call: refuse(429, Retry_After=0),
}


@pytest.mark.parametrize("fault", NO_REPLY)
async def test_what_is_no_reply_is_retried_and_never_cached(ask, server, fault):
    server.respond = NO_REPLY[fault]
    with pytest.raises(CallError):
        await ask()
    failed = len(server.calls)
    server.respond = lambda call: NO_REPLY[fault](call) if call.number == failed + 1 else "whole"
    reply = await ask()
    assert failed > 1
    assert (reply.text, reply.cached, len(server.calls)) == ("whole", False, failed + 2)


@pytest.mark.parametrize("final", [400, 422, Say(""), Say("cut", "length")])
async def test_a_refusal_an_empty_reply_and_a_truncated_one_are_final(ask, server, final):
    server.respond = lambda call: final if isinstance(final, Say) else refuse(final)
    if isinstance(final, Say):
        assert (await ask()).text == final.text
    else:
        with pytest.raises(CallError, match=f"HTTP {final}"):
            await ask()
    assert len(server.calls) == 1


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
async def test_a_cap_spent_on_reasoning_is_raised_once(ask, server, field):
    server.respond = lambda call: Say(None, "length", message={field: "hmm"})
    reply = await ask(max_tokens=100)
    assert [call.body["max_tokens"] for call in server.calls] == [100, 1024]
    assert (reply.text, reply.reasoning, reply.finish) == ("", "hmm", "length")
    assert reply.output_tokens == 10


@pytest.mark.parametrize(
    ("cap", "thought", "caps"),
    [(1024, 1024, [1024, 4096]), (300, 300, [300, 1324]), (8000, 8000, [8000, 16384])],
)
async def test_the_raised_cap_follows_the_reasoning(ask, server, cap, thought, caps):
    usage = {"completion_tokens_details": {"reasoning_tokens": thought}}
    server.respond = lambda call: Say(None, "length", usage=usage) if call.number == 1 else "4"
    assert (await ask(max_tokens=cap)).text == "4"
    assert [call.body["max_tokens"] for call in server.calls] == caps


@pytest.mark.parametrize("opening", ["<think>", "", "\n<think>\n"])
async def test_thinking_is_kept_apart_from_the_answer(ask, server, opening):
    server.respond = lambda call: f"{opening}Keep it short.</think>Deep blue"
    reply = await ask()
    assert (reply.text, reply.reasoning) == ("Deep blue", "Keep it short.")


async def test_refused_parameters_are_adapted_from_the_error_and_recorded(ask, server):
    def fussy(call):
        if "max_tokens" in call.body:
            return refuse(400, "Unsupported: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in call.body:
            return refuse(400, "'temperature' does not support 0 with this model.")
        return "fine"

    server.respond = fussy
    reply = await ask(max_tokens=77)
    assert server.calls[-1].body == {"model": "m", "messages": HELLO, "max_completion_tokens": 77}
    assert [note.split()[0] for note in reply.adapted] == ["temperature", "max_tokens"]


async def test_a_value_out_of_range_is_left_to_the_user(ask, server):
    server.respond = lambda call: refuse(400, "max_tokens is too large: 99999.")
    with pytest.raises(CallError, match="too large"):
        await ask(max_tokens=99999)
    assert len(server.calls) == 1


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
async def test_a_stream_survives_odd_framing_one_byte_at_a_time(ask, server, line_end):
    text = "a\u2028b\u0085 한글 🙂"
    usage = {"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 4}}
    body = events(delta(content=text), delta("stop"), usage).replace(b"data: ", b"data:")
    body = (b": keep-alive\n\n" + body + b"data: [DONE]\n\n").replace(b"\n", line_end)
    server.respond = lambda call: stream(call, body, piece=1)
    reply = await ask(params={"stream": True})
    assert (reply.text, reply.output_tokens) == (text, 4)
    assert 0 <= reply.first_token <= reply.latency


async def test_two_streamed_calls_at_one_index_are_two_calls(ask, server):
    def piece(arguments, **start):
        function = {"arguments": arguments, **({"name": "book"} if start else {})}
        return delta(tool_calls=[{"index": 0, "function": function, **start}])

    pieces = piece('{"seats"', id="a"), piece(": 1}"), piece("{}", id="b"), delta("tool_calls")
    server.respond = lambda call: stream(call, events(*pieces))
    reply = await ask(tools=TOOLS)
    assert reply.tool_calls == (ToolCall("a", "book", '{"seats": 1}'), ToolCall("b", "book", "{}"))


@pytest.mark.parametrize(
    ("given", "read"),
    [({"n": 4}, '{"n": 4}'), ('{"n":4}', '{"n":4}'), ("", "{}"), ('{"n":4', '{"n":4')],
)
async def test_tool_arguments_are_read_in_every_form_and_never_mended(ask, server, given, read):
    server.respond = lambda call: Say(None, "tool_calls", [("book", given)])
    assert (await ask(tools=TOOLS)).tool_calls[0].arguments == read


async def test_half_a_character_can_be_stored(ask, server):
    server.respond = lambda call: "cut \ud83d"
    assert (await ask()).text == "cut \ufffd"


async def test_a_redirect_is_not_followed(ask, server):
    server.respond = lambda call: web.Response(status=307, headers={"Location": "/v1/messages"})
    with pytest.raises(CallError, match="HTTP 307"):
        await ask()
    assert len(server.calls) == 1


async def test_anthropic_gets_its_own_form_of_a_conversation(ask, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-dummy")
    server.respond = lambda call: Say("Booking.", tool_calls=[("book", {"seats": 2})])
    called = {"id": "t1", "type": "function", "function": {"name": "book", "arguments": "{}"}}
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,QQ=="}}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [image]},
        {"role": "assistant", "content": None, "tool_calls": [called]},
        {"role": "tool", "tool_call_id": "t1", "content": "full"},
    ]
    reply = await ask(messages, "anthropic/claude-haiku-4-5", tools=TOOLS, params={"stop": "END"})
    (call,) = server.calls
    blocks = [message["content"][0]["type"] for message in call.body["messages"]]
    assert (call.request.path, call.headers["x-api-key"]) == ("/v1/messages", "sk-ant-dummy")
    assert (call.body["system"], call.body["stop_sequences"]) == ("Be brief.", ["END"])
    assert blocks == ["image", "tool_use", "tool_result"]
    assert call.body["tools"][0]["input_schema"] == {"type": "object"}
    assert (reply.text, json.loads(reply.tool_calls[0].arguments)) == ("Booking.", {"seats": 2})
    assert reply.cost == pytest.approx((10 * 1 + 5 * 5) / 1e6)


@pytest.mark.parametrize("ended", [True, False])
async def test_an_anthropic_stream_counts_only_once_it_has_ended(ask, server, ended):
    def block(index, kind, text):
        return (
            {"type": "content_block_start", "index": index, "content_block": {"type": kind}},
            {"type": "content_block_delta", "index": index, "delta": {kind: text}},
        )

    usage = {"input_tokens": 2, "cache_read_input_tokens": 5}
    end = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}
    sent = [{"type": "message_start", "message": {"usage": usage}}, {"type": "ping"}]
    sent += [*block(0, "thinking", "hmm"), *block(1, "text", "4"), *[end] * ended]
    server.respond = lambda call: stream(call, events(*sent))
    if ended:
        reply = await ask(name="anthropic/any")
        assert (reply.text, reply.reasoning) == ("4", "hmm")
        assert (reply.input_tokens, reply.cached_tokens, reply.cost) == (7, 5, None)
    else:
        with pytest.raises(CallError, match="ended early"):
            await ask(name="anthropic/any")


async def test_a_server_that_hangs_up_after_a_stream_loses_no_call(server):
    used = set()

    def respond(call):
        # llama-server's hang-up, when it arrives only after the next request has left.
        if call.request.transport in used:
            call.request.transport.close()
        used.add(call.request.transport)
        body = events(delta("stop", content="hi")) + b"data: [DONE]\n\n"
        return web.Response(body=body, content_type="text/event-stream")

    server.respond = respond
    provider, request = resolve(server.model()).provider, Request(HELLO, params={"stream": True})
    try:
        texts = [(await provider.complete(request)).text for _ in range(3)]
    finally:
        await provider.close()
    assert (texts, len(server.calls)) == (["hi"] * 3, 3)


@pytest.fixture
async def provider(server, either_client):
    yield (resolved := resolve(server.model().replace("127.0.0.1", "localhost")).provider)
    await resolved.close()


async def test_calls_share_connections_and_each_gets_its_own_reply(server, provider):
    ports = set()

    def respond(call):
        ports.add(call.request.transport.get_extra_info("peername"))
        assert "Expect" not in call.headers
        return call.prompt

    server.respond = respond
    for size in (1, 1_500_000, 1):
        said = [f"{number}é" * (size if number < 2 else 1) for number in range(8)]
        requests = [Request([{"role": "user", "content": each}]) for each in said]
        replies = await asyncio.gather(*map(provider.complete, requests))
        assert [reply.text for reply in replies] == said
    assert len(ports) <= 8


async def test_a_call_is_not_sent_again_behind_the_budgets_back(server, provider):
    await provider.complete(Request(HELLO))
    server.respond = lambda call: call.request.transport.close() or "lost"
    with pytest.raises(CallError, match=r"connection to .* broke") as raised:
        await provider.complete(Request(HELLO))
    assert (raised.value.transient, len(server.calls)) == (True, 2)


async def test_a_cancelled_call_hangs_up_and_spoils_no_later_one(server, provider):
    server.respond = lambda call: asyncio.sleep(60) if call.number == 1 else "second"
    call = asyncio.create_task(provider.complete(Request(HELLO)))
    async with asyncio.timeout(20):
        while not server.in_flight:
            await asyncio.sleep(0.002)
        call.cancel()
        while server.in_flight:
            await asyncio.sleep(0.002)
    assert (await provider.complete(Request(HELLO))).text == "second"


@pytest.mark.parametrize("size", [100, 100_000])
async def test_the_limit_on_size_is_of_the_unpacked_body(server, provider, monkeypatch, size):
    monkeypatch.setattr("contlab.models.network.MAX_BODY_BYTES", 50_000)
    body = gzip.compress(json.dumps(Say("a" * size).for_openai()).encode())
    server.respond = lambda call: web.Response(body=body, headers={"Content-Encoding": "gzip"})
    if size == 100:
        assert (await provider.complete(Request(HELLO))).text == "a" * size
    else:
        with pytest.raises(CallError, match="larger than the limit"):
            await provider.complete(Request(HELLO))


@pytest.mark.parametrize("name", ["Retry-After", "retry-after"])
async def test_a_wait_is_read_from_its_header_in_any_case(server, provider, name):
    server.respond = lambda call: refuse(429, **{name: 7})
    with pytest.raises(CallError) as raised:
        await provider.complete(Request(HELLO))
    assert raised.value.retry_after == 7


async def test_a_server_that_is_not_running_is_named(ask):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        origin = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(CallError, match=f"Cannot reach {origin}.*running") as raised:
            await ask(name=f"m@{origin}/v1")
    assert raised.value.model_down and " ms" not in str(raised.value)
