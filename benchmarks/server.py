"""An OpenAI-style server on loopback that answers "Repeat: N" with N. It prints its address."""

import argparse
import asyncio
import ssl
import subprocess
import time

from aiohttp import web


class Model:
    def __init__(self, latency, rate):
        self.latency, self.rate = latency, rate
        self.tokens, self.filled = rate, time.monotonic()
        self.counts = {"answered": 0, "refused": 0, "first": 0.0, "last": 0.0}

    def admits(self):
        """A bucket that holds one second's worth of requests."""
        now = time.monotonic()
        self.tokens = min(self.tokens + (now - self.filled) * self.rate, self.rate)
        self.filled, admitted = now, self.tokens >= 1
        self.tokens -= admitted
        return admitted

    async def complete(self, request):
        body = await request.json()
        self.counts["first"] = self.counts["first"] or time.monotonic()
        if self.rate and not self.admits():
            self.counts["refused"] += 1
            return web.json_response({"error": {"message": "Too many requests"}}, status=429)
        if self.latency:
            await asyncio.sleep(self.latency)
        content = body["messages"][-1]["content"].split()[-1]
        choice = {"index": 0, "message": {"role": "assistant", "content": content}}
        self.counts |= {"answered": self.counts["answered"] + 1, "last": time.monotonic()}
        return web.json_response(
            {
                "id": "1",
                "object": "chat.completion",
                "created": 0,
                "model": body["model"],
                "choices": [choice | {"finish_reason": "stop"}],
                "usage": {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 11},
            }
        )

    async def report(self, _):
        return web.json_response(self.counts)


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0)
    parser.add_argument("--rate", type=float, default=0)
    parser.add_argument("--tls", help="speak HTTPS, with a new certificate written to this file")
    given = parser.parse_args()
    model, app, tls = Model(given.latency, given.rate), web.Application(), None
    if given.tls:
        new = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        files = ["-out", given.tls, "-keyout", f"{given.tls}.key"]
        subprocess.run(["openssl", *new.split(), *files], check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(given.tls, f"{given.tls}.key")
    app.add_routes([web.post("/v1/chat/completions", model.complete), web.get("/v1", model.report)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024, ssl_context=tls).start()
    print(f"http{'s' * bool(tls)}://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
