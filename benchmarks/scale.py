"""Time and memory on large inputs.

    uv run python benchmarks/scale.py [PART ...]

The parts are logs, sweeps, generate, pairs, lineage, failures and follow_ups. The last three also
run at a tenth of their size. A command's time includes starting Python; "in Python" is the same
work in a process that has done it before, such as the server.
"""

import ctypes
import io
import json
import os
import subprocess
import sys
import time
from contextlib import redirect_stderr, suppress
from functools import partial
from pathlib import Path

import numpy as np
from labs import add_comparison, add_lineages, outcomes, write_experiment
from measure import contlab, empty_workspace

import contlab as lab
from contlab.agent.actions.continuing import ContinueOptions, continue_run
from contlab.analyze.outcomes import Outcomes
from contlab.analyze.tally import Tally, compare_within
from contlab.registry import open_store
from tests.support.stored_runs import stored_run

SET_CHILD_SUBREAPER = 36  # of Linux's prctl


def write_log(points, form):
    """Half of the points are training losses, and half validation losses."""
    steps = np.arange(1, points // 2 + 1)
    time = steps / len(steps)
    noise = np.random.default_rng(0).normal(1, 0.01, (2, len(steps)))
    rows = np.c_[steps, noise[0] * np.exp(-3 * time), noise[1] * (np.exp(-9 * time) + time + 1)]
    name, row, header, footer = {
        "CSV": ("log.csv", "%d,%.6f,%.6f", "step,loss,val_loss", ""),
        "JSONL": ("log.jsonl", '{"step": %d, "loss": %.6f, "val_loss": %.6f}', "", ""),
        "Hugging Face": (
            "trainer_state.json",
            '{"step": %d, "loss": %.6f, "eval_loss": %.6f},',
            '{"log_history": [',
            '{"step": 0}]}',
        ),
    }[form]
    np.savetxt(name, rows, row, header=header, footer=footer, comments="")
    return name


def logs():
    for form in ("CSV", "JSONL", "Hugging Face"):
        for points in (100_000, 1_000_000):
            with empty_workspace():
                found = contlab("review", write_log(points, form), "--json")
                assert '"overfit"' in found.output
                print(f"review, {form:13}{points:>10,} points {found}")


def write_run(folder, number):
    """As timm leaves one: 100 epochs of 5 series, and 100 settings."""
    folder.mkdir(parents=True)
    epochs, rate = np.arange(100), 10 ** -(2 + number % 7 / 3)
    curves = np.random.default_rng(number).normal(1, 0.01, (5, 100)) * np.exp(-epochs * rate)
    header = "epoch,train_loss,eval_loss,eval_top1,eval_top5,lr"
    np.savetxt(
        folder / "summary.csv", np.c_[epochs, *curves], "%.6g", ",", header=header, comments=""
    )
    given = {"lr": rate, "seed": number} | {f"option_{at}": at for at in range(98)}
    (folder / "args.yaml").write_text("".join(f"{k}: {v}\n" for k, v in given.items()))


def sweeps(count=500):
    with empty_workspace():
        for number in range(count):
            write_run(Path("runs", str(number)), number)
        for turn in ("first", "again"):
            found = contlab("import", "runs", "--json")
            assert len(json.loads(found.output)["runs"]) == count
            print(f"import {count:,} runs, {turn:6}{found}")


def generate():
    for count in (10_000, 100_000):
        with empty_workspace():
            found = contlab("generate", "math.linear_equation", "-n", count, "--out", "a.jsonl")
            print(f"generate and verify {count:>8,} {found}")


def timed(*arguments):
    """Without the peak memory, which a command inherits from the process that built its lab."""
    found = contlab(*arguments)
    return f"{found.wall:6.2f} s wall {found.cpu:6.2f} s CPU"


def in_python(work):
    work()
    began, used = time.perf_counter(), time.process_time()
    work()
    return f"{time.perf_counter() - began:6.2f} s wall {time.process_time() - used:6.2f} s CPU"


def lineage():
    """On the oldest lineage, of five runs. Each has been reviewed, as all the others have."""
    for runs in (500, 5000):
        with empty_workspace(), open_store() as store:
            start, log = add_lineages(store, runs), write_log(100, "CSV")
            print(f"{runs:,} runs, and {len(store.runs()) - runs:,} reviews")
            print(f"  {'lineage, in Python':28}{in_python(partial(lab.lineage, start))}")
            for label, *arguments in (
                ("lineage", start),
                ("review", start),
                ("show", "latest"),
                ("import", log),
                ("run", "experiment.yaml"),
                ("continue", start, "--budget", 1, "--yes"),
            ):
                print(f"  {label:28}{timed(label, *arguments, '--json')}", flush=True)


def first_failure():
    """Seconds until `failures --json` has printed one."""
    command = [sys.executable, "-m", "contlab", "failures", "latest", "--json"]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        next(line for line in process.stdout if b'"got"' in line)
        seconds = time.perf_counter() - began
        process.kill()
    return seconds


def failures():
    for results in (10_000, 100_000):
        with empty_workspace(), open_store() as store:
            run_id = add_comparison(store, results)
            print(f"{results:,} results, of which 40% fail")
            first_page = partial(lab.failures, run_id, limit=100)
            print(f"  {'first page, in Python':36}{in_python(first_page)}")
            print(f"  {'failures --json, to its first':36}{first_failure():6.2f} s wall")
            lines = ("failures --json --limit 100", "failures --json", "show", "show --by part")
            for line in lines:
                print(f"  {line:36}{timed(*line.split(), run_id)}", flush=True)
            store.artifact(run_id, "index.npz").unlink()
            print(f"  {'first page, with its cache deleted':36}{timed(*lines[0].split(), run_id)}")


def follow_ups(count=300):
    """Its own time is the CPU time of the process of `continue`, with all its threads.

    That is reviewing, choosing, launching, watching, reading the log, diagnosing and recording.
    The processes that it starts are counted apart: each trial's supervisor, its command, and git.
    """
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1)  # so that a supervisor, a daemon, is counted
    with empty_workspace(), open_store() as store, redirect_stderr(io.StringIO()):
        start, used = lab.run(write_experiment()).run_id, []

        def approve(_):
            used.append(time.process_time())
            return True

        options = ContinueOptions(run=start, budget=count + 1, confirm=False)
        others, began = of_children(), time.perf_counter()
        assert continue_run(store, options, approve).spent == count + 1
        wall, each = time.perf_counter() - began, np.diff(used) * 1000
        for end in (count // 10, count // 3, count):
            print(
                f"{end:3} follow-ups: {each[:end].sum() / 1000:5.1f} s CPU, "
                f"{each[:end].mean():3.0f} ms each, {each[end - 10 : end].mean():3.0f} ms for the "
                "last ten"
            )
        others = (of_children() - others) / (count + 1) * 1000
        print(f"{others:.0f} ms each in other processes; {wall:.0f} s wall in all")
        kept = sum(file.stat().st_size for file in store.home.rglob("*") if file.is_file())
        print(f"{kept / count / 1000:.0f} KB each on disk")
        for command, *more in (["lineage"], ["review"], ["continue", "--budget", 1, "--yes"]):
            print(f"{command + ' of them':18}{timed(command, start, *more, '--json')}")


def of_children():
    """The CPU time of all the processes that have been started, once they have ended."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return os.times().children_user + os.times().children_system


def pairs():
    with empty_workspace(), open_store() as store:
        read = Outcomes(stored_run(store, outcomes(10, 20_000)))
        began = time.perf_counter()
        compare_within([[Tally.of(read, model) for model in read.models]], "accuracy")
        print(f"45 pairs of 10 models on 20,000 items: {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (logs, sweeps, generate, pairs, lineage, failures, follow_ups)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
