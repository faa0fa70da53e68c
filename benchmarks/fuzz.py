"""Seeded fuzzing of every parser. Anything but contlab's own error is a fault, and so is a hang.

    python benchmarks/fuzz.py [PARSER…] [--inputs N] [--seed N] [--real ../shared/data]
    python benchmarks/fuzz.py PARSER --seed N --replay NUMBER

tests/fuzz has the parsers, their valid samples and the mutations. Each kind of fault is printed
once, with the command that replays it. It exits with 1 if there was any.
"""

import argparse
import json
import sys
import tempfile
import traceback
from contextlib import chdir, suppress
from pathlib import Path

import measure  # noqa: F401, which puts `tests` on the path

from tests.fuzz.fuzzing import attempt, kind_of, replay_command, variant, write
from tests.fuzz.parsers import PARSERS
from tests.support.trackers import framed, unframed

LIMIT = 5  # CPU seconds for one input
KEPT = 12  # lines or elements of a real file


def real_samples(parser, data):
    folders = sorted(data.glob(parser.real)) if data and parser.real else []
    for folder in filter(Path.is_dir, folders):
        files = (f for f in sorted(folder.rglob("*")) if f.is_file() and "LICENSE" not in f.name)
        yield {f"real/{file.relative_to(folder).as_posix()}": shortened(file) for file in files}


def shortened(file):
    data = file.read_bytes()
    if file.suffix == ".wandb":
        return framed(unframed(data)[: 10 * KEPT])
    if b"\0" in data:
        return data
    with suppress(ValueError):
        cut = lambda part: {k: v[:KEPT] if type(v) is list else v for k, v in part.items()}  # noqa: E731
        return json.dumps(json.loads(data, object_hook=cut))
    is_printed = file.suffix in (".log", ".out")
    return b"".join(data.splitlines(keepends=True)[: KEPT * (8 if is_printed else 1)])


def samples_of(name, real):
    return [*PARSERS[name].samples(), *real_samples(PARSERS[name], real)]


def fuzz(name, options):
    parser, samples, kinds = PARSERS[name], samples_of(name, options.real), set()
    for sample in samples:  # which also loads the code, so that no input is charged for that
        if not (outcome := attempt(parser, sample, 60)).accepted:
            print(f"{name}: a sample is not accepted: {outcome.refusal or outcome.fault!r}")
            return 1
    outcomes = []
    for number in range(options.inputs):
        files = variant(samples, name, options.seed, number)
        outcome = attempt(parser, files, LIMIT, f"{name}-{options.seed}-{number}")
        outcomes.append((outcome.accepted, outcome.seconds, bool(fault := outcome.fault)))
        if fault and (kind := kind_of(fault)) not in kinds:
            kinds.add(kind)
            again = replay_command(name, options.seed, number)
            real = f" --real {options.real}" if options.real and parser.real else ""
            print(f"FAULT {kind}: {str(fault)[:150]!a}\n      {again}{real}", flush=True)
    accepted, seconds, faults = zip(*outcomes, strict=True)
    print(
        f"{name:16} {len(outcomes):6,} inputs {sum(accepted) / len(outcomes):4.0%} accepted "
        f"{sum(faults):3} faults {sum(seconds):6.1f} s CPU, slowest {max(seconds):.2f} s",
        flush=True,
    )
    return sum(faults)


def replay(name, options):
    files = variant(samples_of(name, options.real), name, options.seed, options.replay)
    with chdir(folder := tempfile.mkdtemp(prefix=f"{name}-")):
        write(files)
    print(f"The input is in {folder}.")
    outcome = attempt(PARSERS[name], files, 2 * LIMIT)
    if outcome.fault:
        traceback.print_exception(outcome.fault)
    else:
        print("It was accepted." if outcome.accepted else f"It was refused: {outcome.refusal}")
    return bool(outcome.fault)


if __name__ == "__main__":
    flags = argparse.ArgumentParser(usage=__doc__)
    flags.add_argument("parsers", nargs="*", help=f"of {', '.join(PARSERS)}; by default all")
    flags.add_argument("--inputs", type=int, default=300, help="for each parser")
    flags.add_argument("--seed", type=int, default=0)
    flags.add_argument("--real", type=Path, help="a folder with real files, as further samples")
    flags.add_argument("--replay", type=int, help="the number of one input")
    given = flags.parse_args()
    for unknown in set(given.parsers) - set(PARSERS):
        flags.error(f"there is no parser {unknown!r}")
    step = fuzz if given.replay is None else replay
    sys.exit(any([step(name, given) for name in given.parsers or PARSERS]))  # noqa: C419
