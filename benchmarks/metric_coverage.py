"""Coverage and false alarms of the figures beside the verdict: amounts, latency and macro-F1.

    uv run python benchmarks/metric_coverage.py [--trials 500]

Everything is seeded.
"""

import argparse
from itertools import product

import numpy as np

from contlab import stats
from contlab.analyze.metrics import LATENCY_MARGIN, Macro, Mean, Percentile, Readings

SIZES = (20, 50, 200, 1000)
LARGE = 400_000


def readings(values, units):
    cells = np.arange(len(values))
    return Readings(cells, np.asarray(values, float), units, cells, np.ones(len(cells)))


def amounts(rng, units, shift=0.0, spread=0.7):
    """Two sides of lognormal amounts around 1, alike by item and by unit."""
    shared = (rng.normal(size=units[-1] + 1)[units] + rng.normal(size=len(units))) / 2
    own = rng.normal(size=(2, len(units))) / np.sqrt(2)
    return np.exp(spread * (shared + own) + np.array([[shift], [0]]))


def marks(rng, units, shift=0.0):
    """From 1 to 10, mostly high."""
    return np.clip(np.rint(11 - 2 * amounts(rng, units, -shift)), 1, 10)


def labels(shares):
    def draw(rng, units, shift=0.0):
        due = rng.choice(len(shares), units[-1] + 1, p=shares)[units]
        right = amounts(rng, units, -shift) < 1.8
        wrong = (due + rng.integers(1, len(shares), (2, len(units)))) % len(shares)
        return [np.c_[due, given] for given in np.where(right, due, wrong)]

    return draw


DESIGNS = {
    "mean of skewed amounts": (Mean("tokens", unit="tokens"), amounts),
    "mean of marks, 1 to 10": (Mean("marks"), marks),
    "median latency": (Percentile("latency_p50", share=0.5), amounts),
    "95th percentile": (Percentile("latency_p95", share=0.95), amounts),
    "macro-F1, 3 even classes": (Macro("macro_f1"), labels([1 / 3] * 3)),
    "macro-F1, 5 uneven classes": (Macro("macro_f1"), labels([0.5, 0.25, 0.15, 0.07, 0.03])),
}


def simulate(metric, draw, n, size, trials):
    rng, units = np.random.default_rng([n, size]), np.arange(n) // size
    many = np.arange(LARGE)
    ours, theirs = (metric.value(readings(side, many)) for side in draw(rng, many, 0.2))
    covered, gaps, alarms = [], [], []
    for _ in range(trials):
        a, b = (readings(side, units) for side in draw(rng, units, 0.2))
        if interval := metric.interval(a):
            covered.append(interval[0] <= ours <= interval[1])
        low, high = metric.difference(a, b).interval
        gaps.append(low <= ours - theirs <= high)
        a, b = (readings(side, units) for side in draw(rng, units))
        alarms.append(metric.difference(a, b).p < stats.ALPHA)
    return np.mean(covered) if len(covered) > trials / 2 else np.nan, np.mean(gaps), np.mean(alarms)


def latency_gate(trials):
    """How often the newer run is called slower, when all its replies take `factor` as long."""
    factors = (1, 1.1, 1 + LATENCY_MARGIN, 2, 3)
    print(f"\n{'called slower':22}", *(f"{factor:>7}x" for factor in factors))
    for share, n in product((0.5, 0.95), SIZES):
        metric, units = Percentile("latency", share=share), np.arange(n)
        rng, shares = np.random.default_rng(n), []
        for factor in factors:
            sides = (amounts(rng, units, np.log(factor), 0.4) for _ in range(trials))
            found = [metric.difference(readings(a, units), readings(b, units)) for a, b in sides]
            shares.append(np.mean([each.p < stats.ALPHA and each.mean > 0 for each in found]))
        print(f"p{share * 100:.0f}, {n:>5} items{'':6}", *(f"{share:8.1%}" for share in shares))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    trials = parser.parse_args().trials
    print(f"{'':28}{'value':>16}{'difference':>16}{'false positives':>18}")
    print(f"{'':28}{'mean  lowest':>16}{'mean  lowest':>16}{'mean highest':>18}")
    for name, design in DESIGNS.items():
        found = [simulate(*design, n, size, trials) for n in SIZES for size in (1, 4)]
        values, gaps, false = np.array(found).T
        print(
            f"{name:28}{np.nanmean(values):8.1%}{np.nanmin(values):8.1%}{gaps.mean():8.1%}"
            f"{gaps.min():8.1%}{false.mean():10.1%}{false.max():8.1%}",
            flush=True,
        )
    latency_gate(trials)


if __name__ == "__main__":
    main()
