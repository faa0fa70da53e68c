"""The commands that help pages and results suggest."""

import re
import shlex
from itertools import takewhile

from contlab.cli.main import build_app

_STEP = re.compile(r"[^:]+: contlab (.+)")


def parse(words):
    """Raises unless the real parser takes these words. Nothing runs."""
    words = list(takewhile(lambda word: not word.startswith(">"), words))
    build_app(words[0]).parse_args(words, exit_on_error=False, print_error=False)


def next_steps(text):
    """The one or two commands that a result ends with, each parsed."""
    ending = takewhile(bool, map(_STEP.fullmatch, reversed(text.splitlines())))
    steps = [shlex.split(found[1]) for found in ending][::-1]
    assert 1 <= len(steps) <= 2, text
    for words in steps:
        parse(words)
    return steps
