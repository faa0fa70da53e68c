"""The data and the model's form, which training and scoring share. No change may touch them."""

from pathlib import Path

import numpy as np

LETTERS = "abcdefghijklmnopqrstuvwxyz .\n"


def examples(file, context):
    """Each letter of the file, with those before it."""
    codes = [LETTERS.index(letter) for letter in "\n" * context + Path(file).read_text()]
    windows = np.lib.stride_tricks.sliding_window_view(codes, context + 1)
    return windows[:, :-1], windows[:, -1]


def log_probabilities(weights, x):
    """The hidden layer, and the log probability of each next letter."""
    hidden = np.tanh(weights["embedding"][np.arange(x.shape[1]), x].sum(1))
    scores = hidden @ weights["output"] + weights["bias"]
    scores -= scores.max(1, keepdims=True)
    return hidden, scores - np.log(np.exp(scores).sum(1, keepdims=True))
