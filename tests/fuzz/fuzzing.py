"""Make a parser's inputs from a seed, give it each in an empty folder, and judge what happens."""

import io
import json
import os
import random
import re
import signal
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from contlab.cli.main import run
from contlab.errors import ContlabError
from tests.fuzz.formats import mutated

_CAUGHT_BUG = re.compile(r"\b(Attribute|Index|Key|Overflow|Recursion|Type|Value|Unicode\w+)Error\(")


class Parser(NamedTuple):
    use: Callable[[str], None]
    """Gets the name of the first file. It raises ContlabError to refuse the input."""
    samples: Callable[[], list[dict]]
    """Valid inputs. Each maps names of files to bytes, text or a JSON value."""
    real: str = ""
    """Folders of real files to use as further samples, as a pattern under ../shared/data."""


class Outcome(NamedTuple):
    seconds: float
    refusal: ContlabError | None
    fault: BaseException | None

    @property
    def accepted(self):
        return self.refusal is None and self.fault is None


class HangError(BaseException):
    """Not an Exception, so that the product cannot catch it."""


def cli(*arguments):
    """Runs a command line. The Python functions are quicker, so this is for what draws a result."""
    with _captured() as stream:
        code = run(list(arguments))
    printed = stream.detach().getvalue().decode()
    # The product survives a verifier's or a provider's bug, but it is a bug all the same.
    assert not _CAUGHT_BUG.search(printed), printed
    if code == 2:
        raise ContlabError(printed)


@contextmanager
def _captured():
    stream = io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace")  # as the program has it
    with redirect_stdout(stream), redirect_stderr(stream):
        yield stream


def as_bytes(files):
    texts = {n: c if isinstance(c, str | bytes) else json.dumps(c) for n, c in files.items()}
    return {name: text.encode() if isinstance(text, str) else text for name, text in texts.items()}


def variant(samples, name, seed, number):
    """It depends on these arguments alone, so any one input can be made again."""
    rng = random.Random(f"{name} {seed} {number}")
    files = as_bytes(rng.choice(samples))
    for _ in range(rng.choice((1, 1, 1, 2, 2, 3))):
        chosen = rng.choices(list(files), [min(len(data), 500) + 1 for data in files.values()])[0]
        files[chosen] = mutated(chosen, files[chosen], rng)
    return files


def write(files):
    for name, data in as_bytes(files).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)


def attempt(parser, files, limit, label="fuzz"):
    """`limit` is in CPU seconds. If the process dies, the folder named by `label` is left."""
    with tempfile.TemporaryDirectory(prefix=f"{label}-") as folder, chdir(folder):
        write(files)
        began, refusal, fault = time.process_time(), None, None
        own_lab = patch.dict(os.environ, CONTLAB_HOME=f"{folder}/.contlab")
        try:
            with own_lab, _captured(), _limited(limit):
                parser.use(next(iter(files)))
        except ContlabError as error:
            refusal = error
        except (Exception, HangError) as error:
            fault = error
        return Outcome(time.process_time() - began, refusal, fault)


@contextmanager
def _limited(seconds):
    """A wait takes no CPU time, so the clock has a limit too. Windows has neither timer."""

    def expire(*_):
        raise HangError(f"It took over {seconds} s.")

    timers = []
    if hasattr(signal, "setitimer"):
        timers = [(signal.ITIMER_PROF, signal.SIGPROF, 1), (signal.ITIMER_REAL, signal.SIGALRM, 20)]
    for timer, sent, factor in timers:
        signal.signal(sent, expire)
        signal.setitimer(timer, seconds * factor)
    try:
        yield
    finally:
        for timer, _, _ in timers:
            signal.setitimer(timer, 0)


def kind_of(fault):
    """Its type, and the product's last line before it."""
    frames = traceback.extract_tb(fault.__traceback__)
    ours = [f for f in frames if "contlab" in Path(f.filename).parts] or frames
    return f"{type(fault).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"


def replay_command(name, seed, number):
    return f"python benchmarks/fuzz.py {name} --seed {seed} --replay {number}"
