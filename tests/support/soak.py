"""Kill a run again and again, against a faulty server, while another process reads it."""

import asyncio
import json
import random
import re
import subprocess
import threading
import time
from collections import Counter
from functools import partial

from aiohttp import web

from tests.support.datasets import echoes
from tests.support.processes import contlab
from tests.support.server import ModelServer, refuse

WIDTH = 8
# A call that times out is asked again, although the server may have answered it. On a busy
# machine a short time-out would add such repeats, which the soak would put down to the kills.
NO_TIMEOUT = 3600


def answer(call):
    return "wrong" if (call.prompt + call.model).endswith(("0a", "3b", "7b")) else call.prompt


class Faults:
    def __init__(self, seed):
        self.chance, self.answered = random.Random(seed), Counter()

    async def __call__(self, call):
        draw = self.chance.random()
        await asyncio.sleep(1 if draw < 0.005 else draw / 50)
        if draw < 0.005:  # a hang, which the server ends by dropping the connection
            call.request.transport.abort()
        if draw < 0.02:
            return web.Response(text='{"choices": [{"mess', content_type="application/json")
        if draw < 0.05:
            return refuse(500 if draw < 0.035 else 429)
        self.answered[call.model, call.prompt] += 1
        return answer(call)


def finish(*words):
    process = contlab(*words)
    out, err = process.communicate()
    return process.returncode, out, err


def results():
    return timeless(finish("export", "latest", "--format", "jsonl")[1])


def timeless(exported):
    """Less what no two runs share: their ids and timings."""
    return re.sub(r'"(latency|run_id|created)":[^,}]+', "", exported)


def soak(kills, seed, items):
    """Asserts as it goes, and returns counts of what happened."""
    chance, seen, done = random.Random(seed), Counter(), threading.Event()
    with ModelServer(answer) as server:
        start = ["compare", echoes(items), "-m", server.model("a"), "-m", server.model("b")]
        start += ["--concurrency", WIDTH, "--timeout", NO_TIMEOUT]
        began = time.monotonic()
        assert finish(*start)[0] == 0
        span, undisturbed = 2 * (time.monotonic() - began), results()
        assert undisturbed.count("\n") == 2 * items
        reader = threading.Thread(target=_read_until, args=(done, seen))
        reader.start()
        try:
            while seen["kills"] < kills:
                server.respond = faults = Faults(chance.random())
                killed = _one_run(start, partial(chance.uniform, 0, span), kills, seen)
                span /= 1 if killed else 2  # the first run was slow, so the kills came too late
                assert results() == undisturbed
                repeated = faults.answered.total() - 2 * items
                seen.update(runs=1, repeated=repeated)
                assert repeated <= WIDTH * killed
        finally:
            done.set()
            reader.join()
    assert seen["bad reads"] == 0 < seen["reads"]
    return seen


def _one_run(start, lifetime, kills, seen):
    before, killed = _newest(), 0
    while True:
        process = contlab(*(start if _newest() == before else ["resume", "latest"]))
        try:
            _, err = process.communicate(timeout=lifetime() if seen["kills"] < kills else None)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
            seen["kills"] += 1
            killed += 1
            continue
        if process.returncode == 0:
            return killed
        if "before its first call" in err:
            before = _newest()
        else:
            assert process.returncode == 4, err


def _newest():
    from contlab.registry import open_store

    with open_store() as store:
        return store.find("latest").run_id


def _read_until(done, seen):
    while not done.is_set():
        code, out, _ = finish("show", "latest", "--json")
        sound = code == 0 and all(m["passed"] <= m["n"] for m in json.loads(out)["models"])
        seen["reads" if sound else "bad reads"] += 1
