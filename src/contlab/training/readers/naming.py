"""What the name of a file says: which run it is of, and what that run was given."""

import re
from functools import lru_cache
from pathlib import Path

from contlab.formats import tabular
from contlab.training.log import SPLITS

# Words that say what a file holds, and not which run wrote it.
_CONTENTS = frozenset(SPLITS).union(
    ("log", "logs", "logger", "history", "hist", "metric", "metrics", "stats", "scalars"),
    ("result", "results", "summary", "progress", "curve", "curves", "score", "scores", "all"),
    ("epoch", "epochs", "step", "steps", "batch", "batches", "iter", "iters", "per", "by"),
    ("loss", "losses", "acc", "accuracy", "accuracies", "error", "errors", "reward", "rewards"),
    ("trainer", "state", "monitor", "out", "output", "stdout", "stderr", "err", "nohup"),
    ("console", "wandb", "main", "run", "args", "config", "cfg", "params", "hparams", "opt", "hyp"),
    ("hyperparameters", "hyperparams", "hyper", "parameters", "options", "flags", "variant"),
)
_WORD = re.compile(r"(?:[^\W_]|(?<=\d)\.(?=\d)|(?<=\de)-(?=\d))+")
_SUFFIXES = re.compile(r"(\.[a-z]+){1,2}$")
# TensorBoard's downloads end in their tag, and sentence-transformers names its evaluators.
_SAYS_CONTENTS = re.compile(r"-tag-.*|.*_evaluation_.*results.*|rank[-_]?0+(?!\d)")
_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_KNOBS = (
    "lr|learning_rate|wd|weight_decay|bs|batch_size|batch|seed|dropout|epochs|momentum|rank|"
    "warmup|layers|depth|hidden|width|beta|gamma|alpha"
)
_SETTING = re.compile(
    rf"(?<![a-z])({_KNOBS})[-_]?({_NUMBER})(?![a-z\d]|\.\d|[-_]\d+(?![a-z\d]))"
    rf"|(?<![a-z])({_KNOBS}|[a-z][a-z\d.]{{0,40}})=(-?{_NUMBER}(?![a-z])|[a-z\d]+)",
    re.IGNORECASE,
)


@lru_cache(maxsize=8192)
def label(name: str) -> str:
    """The part of a file's name that tells its run from others: `lr0.1` in `val_lr0.1.csv`."""
    bare = _SAYS_CONTENTS.sub("", _SUFFIXES.sub("", name.lower().removesuffix(".gz")))
    return "_".join(word for word in _WORD.findall(bare) if word not in _CONTENTS)


def stem(file: Path) -> str:
    return _SUFFIXES.sub("", tabular.unzipped(file).name)


def settings_in(name: str) -> dict[str, str]:
    """`lr0.1_seed3` and `opt=adam` name two each. `lr0_1` could be 0.1, so it names none.

    Nor does `linear-lr-1816349`, which ends in the number of a job.
    """
    found = (match.groups() for match in _SETTING.finditer(name))
    named = {(knob or other).lower(): number or value for knob, number, other, value in found}
    return {k: v for k, v in named.items() if k == "seed" or not re.fullmatch(r"\d{6,}", v)}
