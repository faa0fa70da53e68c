"""The search alone, for 80 runs, on formulas whose best point moves with the seed.

    uv run python benchmarks/long_searches.py [--seeds 6] [--first 0] [--save FILE] [--against FILE]

A search scores the loss, without its noise, of the run that it would keep, less the least loss
possible. `--save` keeps every point, and `--against` compares with a search that was saved.
"""

import argparse
import json
import math
import time
from pathlib import Path

import numpy as np

from contlab.agent.search.history import ScoredRun, best_run
from contlab.agent.search.steps import Search
from contlab.knowledge.corpus import load_corpus
from contlab.registry import Series
from contlab.training.experiment import Limit, Param
from contlab.training.signals.assessment import assess_observed
from contlab.training.signals.observed import Observed

RUNS, EARLY, LEAST, NOISE = 80, 20, 0.3, 0.01
UNIT = {"value": 0.1, "min": 0.0, "max": 1.0}
RATE = {"value": 1e-4, "min": 1e-5, "max": 0.1, "scale": "log"}


def units(count):
    return dict.fromkeys("abcdefgh"[:count], UNIT)


def off(params, best):
    given = [params[name] for name in "abcdefgh" if name in params]
    return np.array(given) - best[: len(given)]


def bowl(params, best):
    return float((off(params, best) ** 2).sum())


def valley(params, best):
    at = off(params, best)
    return float((8 * (at[1:] - at[:-1] - at[:-1] ** 2) ** 2).sum() + (at**2).sum() / 4)


def ripples(params, best):
    at = off(params, best)
    return float((at**2 + 0.04 * (1 - np.cos(18 * at))).sum())


def choices(params, best):
    picked = ("pqrst".index(params[name]) for name in ("first", "second"))
    return bowl(params, best) + 0.06 * sum((at - int(50 * best[-1])) % 5 for at in picked)


def cliff(params, best):
    return math.nan if off(params, best)[0] > 0.03 else bowl(params, best)


def network(params, best):
    rate, decay = (math.log10(params[name]) / 4 + 1.25 for name in ("lr", "weight_decay"))
    return 2 * (rate - best[-1]) ** 2 + (decay - best[-2]) ** 2 + bowl(params, best)


WORDS = {"value": "p", "choices": list("pqrst")}
EPOCHS = {"value": 12, "min": 4, "max": 40}
PROBLEMS = {
    "bowl": (bowl, units(8)),
    "valley": (valley, units(4)),
    "ripples": (ripples, units(4)),
    "choices": (choices, units(3) | {"first": WORDS, "second": WORDS}),
    "cliff": (cliff, units(4)),
    "limit": (bowl, units(4)),
    "curves": (network, units(2) | {"lr": RATE, "weight_decay": RATE, "epochs": EPOCHS}),
    "sweep": (valley, units(5)),
}


def trained(name, params, best, rng):
    """The run, and how far its true loss lies above the least."""
    excess = PROBLEMS[name][0](params, best)
    steps = np.arange(1.0, params.get("epochs", 1) + 1)
    curve = excess + (np.exp(-steps / 3) + np.maximum(steps - 25, 0) / 200) * (len(steps) > 1)
    series = {"val_loss": Series(steps, (LEAST + curve) * rng.normal(1, NOISE, len(steps)))}
    limits = {"size": Limit(max=1)} if name == "limit" else {}
    if limits:
        series["size"] = Series(steps, np.exp(off(params, best)[:2].sum(keepdims=True)))
    seen = Observed(series, run_id=str(params), params=params, metric="val_loss")
    return ScoredRun(params, assess_observed(seen), series, limits), float(curve[-1])


def searched(name, seed):
    rng, declared = np.random.default_rng(seed), PROBLEMS[name][1]
    best, start = rng.uniform(0.15, 0.9, 8), {key: each["value"] for key, each in declared.items()}
    points = (dict(zip(start, rng.random(5).tolist(), strict=True)) for _ in range(100))
    sweep = [trained(name, each, best, rng)[0] for each in points] if name == "sweep" else []
    made = dict([trained(name, start, best, rng)])
    for left in range(EARLY if sweep else RUNS, 0, -1):
        base = best_run(list(made))
        params = {key: Param(**declared[key] | {"value": base.params[key]}) for key in declared}
        if step := Search(params, base, list(made), load_corpus(), sweep).next_step(left):
            made.update([trained(name, base.params | step.changes, best, rng)])
    return {"excess": made[best_run(list(made))], "points": [run.params for run in made]}


def compare(found, saved):
    pairs = [(found[key], saved[key]) for key in found if key in saved]
    early = [(a["points"], b["points"]) for a, b in pairs if len(a["points"]) > EARLY + 1]
    same = sum(a[: EARLY + 1] == b[: EARLY + 1] for a, b in early)
    print(f"The first {EARLY} follow-ups are the same in {same} of {len(early)} searches.")
    gaps = [math.log((LEAST + a["excess"]) / (LEAST + b["excess"])) for a, b in pairs]
    half = 2 * np.std(gaps, ddof=1) / len(gaps) ** 0.5
    print(f"The loss that is kept differs by {np.mean(gaps):+.2%} ± {half:.2%} (95%).")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--save", type=Path)
    parser.add_argument("--against", type=Path)
    given, found = parser.parse_args(), {}
    seeds = range(given.first, given.first + given.seeds)
    for name in PROBLEMS:
        began = time.process_time()
        made = {f"{name} {seed}": searched(name, seed) for seed in seeds}
        each = (time.process_time() - began) / sum(len(one["points"]) for one in made.values())
        excess = [one["excess"] / LEAST for one in made.values()]
        print(
            f"{name:8} {np.median(excess):6.2%} above the least (mean {np.mean(excess):6.2%}), "
            f"{each * 1000:3.0f} ms a run",
            flush=True,
        )
        found |= made
    if given.save:
        given.save.write_text(json.dumps(found))
    if given.against:
        compare(found, json.loads(given.against.read_text()))


if __name__ == "__main__":
    main()
