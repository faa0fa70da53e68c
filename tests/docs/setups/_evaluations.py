"""What the pages on evaluation take for granted: small models, a hub and earlier logs."""

import json
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

from tests.evaluation.datasets.test_benchmarks import Hub, parquet
from tests.support import eval_logs
from tests.support.tiny_llama import TinyLlama


def says(reader, start, *phrases):
    """Some line of the page that begins so has printed each phrase, however it was wrapped."""
    outputs = [ran.out + ran.err for line, ran in reader.ran.items() if line.startswith(start)]
    printed = " ".join(" ".join(outputs).split())
    assert [phrase for phrase in phrases if phrase not in printed] == [], printed


def use_tiny_models(reader, *names):
    """A random Llama runs in place of each `local/` model, so that nothing is downloaded."""
    for seed, name in enumerate(names):
        folder = TinyLlama(seed=seed).save(Path(f"tiny-{seed}").absolute())
        reader.stand_ins[f"local/{name}"] = f"local/{folder}"


def publish(reader, path, *rows):
    """Puts a file on a hub on loopback, which lasts as long as the test."""
    parquet(f"hub/{path}", *rows)
    served = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
    for end in (served.server_close, served.shutdown):
        reader.fixture("request").addfinalizer(end)
    reader.monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{served.server_port}")
    reader.monkeypatch.setenv("HF_HUB_CACHE", str(Path("hub-cache").absolute()))
    reader.monkeypatch.setenv("HF_TOKEN", "dummy-token-for-tests")


def write_lines(path, *rows):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")


def inspect_logs():
    for name, right in {"old": range(25), "new": range(1, 35)}.items():
        samples = [
            eval_logs.sample(n, "C") if n in right else eval_logs.sample(n, "I", reply="no")
            for n in range(40)
        ]
        eval_logs.inspect_log(f"logs/{name}.eval", samples, model=f"{name}-model")
