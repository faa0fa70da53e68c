"""Time and memory of reading what a job prints.

    uv run python benchmarks/printed.py [follow] [read]

`follow` runs a command that prints 10 MB and 100 MB of each of four kinds of output. It gives the
CPU time of `contlab run` and of the supervisor, each less what it takes on three lines, and that
of the command is left out. `read` imports 100 MB and 1 GB. Both check the best value, its step and
the last value, and `follow` that a key was hidden.
"""

import json
import os
import sys
from pathlib import Path
from random import getrandbits

import numpy as np
from measure import contlab, empty_workspace

BYTES_AT_ONCE = 500_000
LINE = "iter {}: loss {}, val_loss {}, lr 3.00e-04, time 267.36ms, mfu 8.92%\n"
CHATTER = (
    "[loader] reading shard data/train-{:05d}.tar from the cache\n",
    "2026-03-01 12:00:{:02d} WARNING the tokenizer was forked, so parallelism is off\n",
    "  warnings.warn(message, category=UserWarning)\n",
)
KEY = "a-key-that-must-stay-hidden"
# As it ends, the command notes what its parent, the supervisor, has spent. Linux only.
COMMAND = "cat nohup.out; echo $BENCHMARK_API_KEY; sleep 0.2; cat /proc/$PPID/stat > supervisor"


def every_line(step, loss, val_loss):
    return LINE.format(step, loss, val_loss)


def among(chatter):
    """One line in a hundred holds metrics."""
    return lambda *metrics: every_line(*metrics) + "".join(map(chatter, range(99)))


def warning(at):
    return CHATTER[at % 3].format(at % 60)


def request(_):
    return f"INFO request {getrandbits(128):032x} served from /data/{getrandbits(32):08x}.jpg\n"


def bars(epoch, loss, val_loss):
    """As tqdm draws them, with a carriage return before each."""
    drawings = (
        f"\rEpoch {epoch}: {at // 2:3}%|{'█' * (at // 8):25}| {at}/200 "
        f"[00:{at // 4:02}<00:{50 - at // 4:02}, {40 + at % 7 / 3:.2f}it/s, loss={loss}{at}]"
        for at in range(1, 201)
    )
    return f"{''.join(drawings)}\nepoch {epoch} val_loss {val_loss}\n"


OUTPUTS = {
    "warnings, and few metrics": among(warning),
    "progress bars": bars,
    "metrics on every line": every_line,
    "no two lines alike": among(request),
}


def write_log(megabytes, printing=every_line):
    """Returns the best validation loss, its step, and the last one."""
    random, start, best = np.random.default_rng(0), 0, (np.inf, 0)
    texts = [f"{number / 10_000:.4f}" for number in range(40_000)]
    count = BYTES_AT_ONCE // len(printing(0, "2.0000", "2.0000")) if megabytes else 3
    with Path("nohup.out").open("w", encoding="utf-8", newline="") as file:
        while file.tell() <= megabytes * 1e6:
            trained, tested = random.normal(20_000, 2_000, (2, count)).astype(int)
            columns = (map(texts.__getitem__, each.tolist()) for each in (trained, tested))
            file.write("".join(map(printing, range(start, start + count), *columns)))
            best = min(best, (tested.min() / 10_000, start + tested.argmin()))
            start += count
    return (*best, tested[-1] / 10_000)


def checked(expected, *command):
    found = contlab(*command)
    primary = json.loads(found.output)["primary"]
    assert (primary["best_value"], primary["best_step"], primary["last_value"]) == expected
    return found


def read():
    for megabytes in (100, 1000):
        with empty_workspace():
            found = checked(write_log(megabytes), "import", "nohup.out", "--json")
            print(f"import {megabytes:6,} MB {found}", flush=True)


def followed(megabytes, printing=every_line):
    """The CPU seconds of `contlab run`, and of the supervisor."""
    os.environ["BENCHMARK_API_KEY"] = KEY
    with empty_workspace():
        found = checked(write_log(megabytes, printing), "run", "--json", "--", "sh", "-c", COMMAND)
        (kept,) = Path(".contlab").glob("runs/*/artifacts/output.txt")
        assert kept.read_text("utf-8").endswith("\n[hidden]\n")
        ticks = Path("supervisor").read_text().rpartition(")")[2].split()[11:13]
        return np.array([found.cpu, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")])


def follow():
    least = np.median([followed(0) for _ in range(3)], axis=0)
    print(f"three lines: {least.sum():.2f} s CPU, of which the supervisor {least[1]:.2f}")
    for label, printing in OUTPUTS.items():
        for megabytes in (10, 100):
            more = followed(megabytes, printing) - least
            print(
                f"{label}, {megabytes:3} MB: {more.sum():.2f} s CPU more, "
                f"of which the supervisor {more[1]:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    for name in sys.argv[1:] or ("follow", "read"):
        {"read": read, "follow": follow}[name]()
