"""A small neural network that sorts points into four classes, and prints its log."""

import argparse
import os

# On matrices this small, threads gain nothing, and on a busy machine they cost minutes.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.005)
parser.add_argument("--weight-decay", type=float, default=0.0)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

FEATURES, CLASSES, WIDTH = 20, 4, 64
EPOCHS, BATCH = 40, 32

# Made-up data, in which only three features matter. RandomState is the same in every NumPy.
made = np.random.RandomState(0)
x = made.randn(1600, FEATURES)
noisy = x[:, :3] + 0.25 * made.randn(len(x), 3)
y = 2 * (noisy[:, 0] * noisy[:, 1] > 0) + (noisy[:, 2] > 0)
train_x, train_y, val_x, val_y = x[:600], y[:600], x[600:], y[600:]

rng = np.random.RandomState(args.seed)
weights = [0.3 * rng.randn(FEATURES, WIDTH), 0.1 * rng.randn(WIDTH, CLASSES)]


def forward(x):
    """The hidden layer, and the log probability of each class."""
    hidden = np.maximum(x @ weights[0], 0)
    scores = hidden @ weights[1]
    scores -= scores.max(1, keepdims=True)
    return hidden, scores - np.log(np.exp(scores).sum(1, keepdims=True))


def loss(x, y):
    return -forward(x)[1][np.arange(len(y)), y].mean()


def gradients(x, y):
    hidden, log_p = forward(x)
    error = (np.exp(log_p) - np.eye(CLASSES)[y]) / len(y)
    return x.T @ (error @ weights[1].T * (hidden > 0)), hidden.T @ error


# Adam, with weight decay added to the gradient.
means, squares = ([np.zeros_like(weight) for weight in weights] for _ in range(2))
step = 0
for epoch in range(1, EPOCHS + 1):
    for batch in np.array_split(rng.permutation(len(train_y)), len(train_y) // BATCH):
        step += 1
        found = gradients(train_x[batch], train_y[batch])
        for weight, gradient, mean, square in zip(weights, found, means, squares, strict=True):
            gradient += args.weight_decay * weight
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            scale = np.sqrt(square / (1 - 0.999**step)) + 1e-8
            weight -= args.lr * mean / (1 - 0.9**step) / scale
    train_loss, val_loss = loss(train_x, train_y), loss(val_x, val_y)
    print(f"epoch {epoch} train_loss {train_loss:.4f} val_loss {val_loss:.4f}")
