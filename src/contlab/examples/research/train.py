"""A small neural language model: it predicts each letter from those before it."""

import argparse
import os
from pathlib import Path

# On matrices this small, threads gain nothing, and on a busy machine they cost minutes.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from text import LETTERS, examples, log_probabilities

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.3)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=Path())
args = parser.parse_args()

CONTEXT = 2
WIDTH = 48
STEPS = 400
BATCH = 64

rng = np.random.default_rng(args.seed)
x, y = examples("data/train.txt", CONTEXT)
val_x, val_y = examples("data/val.txt", CONTEXT)

weights = {
    "embedding": rng.normal(0, 0.3, (CONTEXT, len(LETTERS), WIDTH)),
    "output": rng.normal(0, 0.1, (WIDTH, len(LETTERS))),
    "bias": np.zeros(len(LETTERS)),
}


def gradients(x, y):
    hidden, log_p = log_probabilities(weights, x)
    error = (np.exp(log_p) - np.eye(len(LETTERS))[y]) / len(y)
    inner = error @ weights["output"].T * (1 - hidden**2)
    return -log_p[np.arange(len(y)), y].mean(), {
        "embedding": np.eye(len(LETTERS))[x].transpose(1, 2, 0) @ inner,
        "output": hidden.T @ error,
        "bias": error.sum(0),
    }


losses = []
for step in range(1, STEPS + 1):
    batch = rng.integers(0, len(y), BATCH)
    loss, found = gradients(x[batch], y[batch])
    losses.append(loss)

    rate = args.lr
    for name, gradient in found.items():
        weights[name] -= rate * gradient

    if step % 20 == 0:
        val_loss, _ = gradients(val_x[:1000], val_y[:1000])
        print(f"step {step} loss {np.mean(losses[-20:]):.4f} val_loss {val_loss:.4f}")

np.savez(args.out / "model.npz", **weights)
