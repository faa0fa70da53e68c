"""How often does a latency gate fail two real runs of the same code?

    uv run python benchmarks/latency_noise.py [--runs 8]

Every run is gated against every other. Run it on a busy machine too.
"""

import argparse
import asyncio
import random
from itertools import permutations

from measure import echo_dataset, empty_workspace

import contlab
from tests.support.server import ModelServer


def instant(text):
    return text


def computing(text):
    """About 20 ms of work, which other processes slow down."""
    return str(sum(number * number for number in range(400_000)))


async def waiting(call):
    await asyncio.sleep(random.lognormvariate(-2.3, 0.5))
    return "0"


def gated(model, runs, **options):
    dataset = echo_dataset(100)
    made = [contlab.compare(dataset, [model], cache=False, **options) for _ in range(runs)]
    medians = [run.models[0].latency_p50 * 1000 for run in made]
    pairs = [(old.run_id, new.run_id) for old, new in permutations(made, 2)]
    failed = [
        sum(
            not contlab.gate(new, baseline=old, metrics=["latency"], max_increase=margin).passed
            for old, new in pairs
        )
        for margin in (None, 0.25, 0)
    ]
    return (
        f"median {min(medians):6.1f} to {max(medians):6.1f} ms; of {len(pairs)} gates, "
        "{} failed by default, {} with a margin of 25%, and {} with none".format(*failed)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=8)
    runs = parser.parse_args().runs
    with empty_workspace(), ModelServer() as echo, ModelServer(waiting) as slow:
        print("a function that returns:  ", gated(instant, runs), flush=True)
        print("a function that computes: ", gated(computing, runs, concurrency=4), flush=True)
        print("a server that echoes:     ", gated(echo.model(), runs), flush=True)
        print("a server that waits 0.1 s:", gated(slow.model(), runs), flush=True)


if __name__ == "__main__":
    main()
