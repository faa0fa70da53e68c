"""Large labs for the benchmarks to work in."""

import io
import re
from contextlib import redirect_stderr
from pathlib import Path

import measure  # noqa: F401 - it puts the tests' helpers on the path
import numpy as np

import contlab
from contlab.analyze.finishing import finished
from contlab.evaluation.running import Ending
from contlab.registry.records import new_id
from contlab.training.importing import import_log
from tests.support.stored_runs import stored_run

EXPERIMENT = """\
name: bowl
command: [awk, -v, "lr={lr}", -v, "decay={weight_decay}", -v, "drop={dropout}", -v, "mix={mix}",
          -f, train.awk]
metric: {name: val_loss, direction: min}
params:
  lr: {value: 0.0001, min: 0.00001, max: 0.1, scale: log}
  weight_decay: {value: 0.001, min: 0.00001, max: 0.1, scale: log}
  dropout: {value: 0.1, min: 0.0, max: 0.6}
  mix: {value: 0.1, min: 0.0, max: 1.0}
"""
TRAINING = """\
BEGIN {
  floor = 0.3 + log(lr / 0.003) ^ 2 / 40 + log(decay / 0.01) ^ 2 / 90
  floor += (drop - 0.3) ^ 2 + (mix - 0.7) ^ 2 / 3 + sin(1e4 * (lr + drop + mix)) / 50
  for (epoch = 1; epoch <= 30; epoch++) {
    loss = floor + exp(-epoch / 4)
    printf "epoch %d: loss %.5f, val_loss %.5f\\n", epoch, loss - 0.05, loss
  }
}
"""
_TABLES = ("training", "series", "points", "actions", "checkpoint", "memory")
_RUN_ID = re.compile(r"\d{8}-\d{6}-\w{8}")


def write_experiment():
    """Its training takes no time, so that all the time is the lab's."""
    Path("train.awk").write_text(TRAINING)
    Path("experiment.yaml").write_text(EXPERIMENT)
    return "experiment.yaml"


def add_lineages(store, runs):
    """A real run and four follow-ups, with their reviews, and then copies of them.

    Returns the real one's id, which is the oldest.
    """
    start = contlab.run(write_experiment()).run_id
    with redirect_stderr(io.StringIO()):
        contlab.continue_run(start, budget=4, prune=False)
    real = [run for run in store.runs()[::-1] if run.run_id >= start]
    rows = {
        run.run_id: [(name, *row) for name in _TABLES for row in store.rows(run.run_id, name)]
        for run in real
    }
    for _ in range(runs // sum(run.kind == "training" for run in real) - 1):
        _copy(store, real, rows)
    return start


def _copy(store, runs, rows):
    ids = {run.run_id: new_id() for run in runs}

    def renamed(text):
        return _RUN_ID.sub(lambda found: ids.get(found[0], found[0]), text)

    for run in runs:
        copy = run.model_validate_json(renamed(run.model_dump_json()))
        store.create(**dict(copy))
        own = [(name, key, renamed(row.decode()).encode()) for name, key, row in rows[run.run_id]]
        store.put_rows(copy.run_id, own)


def add_trainings(store, runs):
    """Copies of one imported log of 50 epochs, each with other parameters."""
    rows = (
        f"{epoch},{1 / epoch},{1 / epoch + epoch / 200},{1 - 0.5 / epoch}" for epoch in range(1, 51)
    )
    Path("metrics.csv").write_text("\n".join(["epoch,loss,val_loss,val_acc", *rows]))
    real, rng = import_log(store, Path("metrics.csv")), np.random.default_rng(0)
    kept = [(name, *row) for name in _TABLES for row in store.rows(real.run_id, name)]
    for number in range(runs - 1):
        params = {"lr": float(rng.choice([0.1, 0.01, 0.001])), "seed": number}
        own = {"run_id": new_id(), "name": f"run {number}", "params": params}
        store.put_rows(store.create(**dict(real) | own).run_id, kept)


def outcomes(models, items):
    rng = np.random.default_rng(0)
    return {f"m{at}": rng.choice(list("PPPFf"), items).tolist() for at in range(models)}


def add_comparison(store, results):
    """Four models, which fail 40%, ended as `compare` ends one. Returns its id."""
    tagged = lambda at: {"tags": {"part": str(at % 5)}}  # noqa: E731
    evaluation = stored_run(store, outcomes(4, results // 4), item=tagged)
    return finished(Ending(evaluation)).report.run_id
