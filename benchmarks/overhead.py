"""CPU time and peak memory of one evaluation: ours, a bare loop's, lm-eval's and Inspect's.

    uv run python benchmarks/overhead.py [--items 200 2000 20000] [--peers FOLDER [--inspect]]

All ask the same loopback server, 64 at a time, and score by exact match. We keep every reply, on
SQLite, with the cache on and empty, and are also measured over HTTPS. `--peers` installs lm-eval
there, once, and `--inspect` Inspect too. Before that comes the time to start: `--help`, `runs` and
the first call.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch
from urllib.request import urlopen

from measure import HERE, contlab, cost, echo_dataset, empty_workspace, model_server

PEERS = {"lm-eval": ["lm-eval[api]==0.4.13"], "inspect": ["inspect-ai==0.3.298", "openai"]}
MOST_ITEMS = {"over HTTPS": 20_000, "bare loop": 20_000, "lm-eval": 20_000, "inspect": 2_000}
LM_EVAL_TASK = {
    "task": "echo",
    "dataset_path": "json",
    "dataset_kwargs": {"data_files": {"test": "items.jsonl"}},
    "test_split": "test",
    "output_type": "generate_until",
    "doc_to_text": "{{input}}",
    "doc_to_target": "target",
    "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
}
INSPECT_TASK = """\
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import exact

@task
def echo():
    return Task(dataset=json_dataset("items.jsonl"), scorer=exact())
"""


def ours(url, items, _):
    flags = ["--cache", "--concurrency", 64, "--json"]
    found = contlab("compare", "items.jsonl", "-m", f"m@{url}", *flags)
    assert json.loads(found.output)["models"][0]["passed"] == items
    return found


def ours_over_https(_, items, peers):
    """As to a hosted provider, which goes through aiohttp and not libcurl."""
    authority = Path("authority.pem").resolve()
    with (
        model_server("--tls", authority) as url,
        patch.dict(os.environ, SSL_CERT_FILE=str(authority)),
    ):
        return ours(url, items, peers)


def bare(url, items, _):
    found = cost(sys.executable, HERE / "bare_loop.py", "items.jsonl", url)
    assert int(found.output) == items
    return found


def peer_environment(**more):
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
    return {"PATH": os.defpath, "HOME": str(Path.cwd()), **offline, **more}


def lm_eval(url, _, peers):
    Path("echo.yaml").write_text(json.dumps(LM_EVAL_TASK))
    model = f"model=m,base_url={url}/chat/completions,num_concurrent=64,tokenized_requests=False"
    found = cost(
        *(peers / "lm-eval/bin/lm-eval", "--model", "local-chat-completions"),
        *("--model_args", model, "--include_path", ".", "--tasks", "echo", "--apply_chat_template"),
        env=peer_environment(OPENAI_API_KEY="dummy"),
    )
    assert "exact_match|↑|1|" in found.output.replace(" ", "")
    return found


def inspect(url, _, peers):
    Path("echo.py").write_text(INSPECT_TASK)
    found = cost(
        *(peers / "inspect/bin/inspect", "eval", "echo.py", "--model", "openai-api/mock/m"),
        *("--max-connections", 64),
        env=peer_environment(MOCK_BASE_URL=url, MOCK_API_KEY="dummy"),
    )
    assert "1.000" in found.output
    return found


def install(peers, tools):
    for name, requirements in PEERS.items():
        if name in tools and not (peers / name).exists():
            subprocess.run(["uv", "venv", "-q", peers / name], check=True)
            subprocess.run(["uv", "pip", "install", "-qp", peers / name, *requirements], check=True)


def until_first_call(tool, peers):
    """Seconds on the clock, with ten items, so that nearly all of it is imports."""
    with model_server() as url, empty_workspace():
        echo_dataset(10)
        began = time.monotonic()
        tool(url, 10, peers)
        with urlopen(url) as counts:
            return json.load(counts)["first"] - began


def start_up(tools, peers):
    with model_server() as url, empty_workspace():
        echo_dataset(10)
        ours(url, 10, peers)
        commands = {name: (sys.executable, "-m", "contlab", name) for name in ("--help", "runs")}
        if peers:
            commands["lm-eval --help"] = (peers / "lm-eval/bin/lm-eval", "--help")
        for name, command in commands.items():
            print(f"{name:16}{sorted(cost(*command) for _ in range(5))[2]}")
    for name, tool in tools.items():
        seconds = median(until_first_call(tool, peers) for _ in range(1 if name in PEERS else 3))
        print(f"Until the first call  {name:10}{seconds:6.2f} s wall")


def measure(tools, url, items, given):
    found = {name: [] for name in tools if items <= MOST_ITEMS.get(name, items)}
    for _ in range(given.rounds):
        for name, costs in found.items():
            with empty_workspace():
                echo_dataset(items)
                costs.append(tools[name](url, items, given.peers))
    return {
        name: (median(each.cpu for each in costs), median(each.megabytes for each in costs))
        for name, costs in found.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[200, 2000, 20_000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", type=lambda folder: Path(folder).resolve())
    parser.add_argument("--inspect", action="store_true")
    parser.add_argument("--no-start-up", action="store_true")
    given, tools, our_cpu = parser.parse_args(), {"contlab": ours, "bare loop": bare}, []
    if given.peers:
        tools |= {"lm-eval": lm_eval} | ({"inspect": inspect} if given.inspect else {})
        install(given.peers, tools)
    if not given.no_start_up:
        start_up(tools, given.peers)
    tools["over HTTPS"] = ours_over_https
    with model_server() as url:
        for items in given.items:
            found = measure(tools, url, items, given)
            base_cpu, base_memory = found["contlab"]
            our_cpu.append(base_cpu)
            for name, (cpu, memory) in found.items():
                print(
                    f"{items:>8,} items  {name:10}{cpu:7.2f} s CPU ({cpu / base_cpu:5.2f}×)"
                    f"{memory:6.0f} MB ({memory / base_memory:4.2f}×)"
                )
    if len(given.items) > 1:
        further = (our_cpu[-1] - our_cpu[0]) / (given.items[-1] - given.items[0])
        print(f"Each further item: {further * 1000:.2f} ms of CPU")


if __name__ == "__main__":
    main()
