import json
import sys
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from contlab.agent.review.starter import starter
from contlab.agent.review.subjects import TrainingSubject
from contlab.knowledge.corpus import load_corpus
from contlab.training.experiment import Experiment
from tests.support.logs import csv_log
from tests.support.sweeps import run_folder


def loaded(text):
    Path("experiment.yaml").write_text(text, encoding="utf-8")
    return Experiment.load(Path("experiment.yaml"))


def test_it_keeps_the_parameters_of_the_log(cli):
    known = {"learning_rate": 2e-05, "batch_size": 32, "dropout": 0, "optim": "no", "seed": 7}
    folder = run_folder("a", 0.5, **known, output_dir="out/a")
    made = loaded(cli("review", folder, "--json").json["starter"])
    assert made.values == known | {"epochs": 8}
    bounded = {name for name, param in made.params.items() if param.bounded}
    assert bounded == {"learning_rate", "batch_size", "dropout", "epochs"}
    assert made.with_values({"dropout": 0.25}) and made.params["seed"].role == "seed"
    assert all(f"{{{name}}}" in made.command for name in made.params)


def test_a_sweeps_ranges_are_the_bounds_and_its_best_run_the_values(cli):
    for at, (lr, optim, layers) in enumerate(
        [(0.1, "sgd", 2), (0.01, "adam", 4), (1e-3, "sgd", 8)]
    ):
        run_folder(f"r{at}", 0.5 + (at != 1), lr=lr, optim=optim, layers=layers, seed=at)
    params = loaded(cli("review", "sweep", "--json").json["starter"]).params
    lr, layers = params["lr"], params["layers"]
    assert (lr.value, lr.min, lr.max, lr.scale) == (0.01, 0.001, 0.1, "log")
    assert (layers.min, layers.max, layers.whole) == (2, 8, True)
    assert params["optim"].choices == ["adam", "sgd"] and not params["seed"].bounded


def test_a_typed_command_runs_again_from_its_starter(cli):
    Path("t.py").write_text(
        "import sys\nfor e in range(5): print(f'epoch {e} val_loss {float(sys.argv[2]) + 1/(e+1)}')"
    )
    command = [sys.executable, "-S", "t.py", "--lr", "0.1", "--name-as={x}", "--amp", "a b", "{y}"]
    cli("run", "--", *command)
    made = loaded(cli("review", "latest", "--json").json["starter"])
    assert made.arguments(Path("d")) == command and "{lr}" in made.command
    again = cli("run", "experiment.yaml", "--set", "lr=0.5", "--json").json
    assert again["primary"]["last_value"] == 0.7


names = (
    st.sampled_from(["lr", "epochs", "dropout", "subsample", "seed", "run_dir", "on"]) | st.text()
)
values = (
    st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)


@settings(max_examples=50)
@given(st.dictionaries(names, values, max_size=4))
def test_it_loads_whatever_the_log_held(cli, store, params):
    if not store.runs():
        cli("import", csv_log(val_loss=[3, 2, 1]))
    run = store.update(store.runs()[0].run_id, params=json.loads(json.dumps(params)))
    made = loaded(starter(TrainingSubject(store, load_corpus(), run)))
    for name in params.keys() & {"lr", "epochs", "dropout", "subsample", "seed", "on"}:
        is_left_out = params[name] == "" or "\0" in str(params[name])
        assert is_left_out or made.values[name] == params[name]


SCRIPT = """\
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--learning-rate", "-l", type=float, default=0.1)
parser.add_argument("--wd", dest="weight_decay", type=float, default=0.01)
parser.add_argument("--n-epochs", type=int, default=99)
parser.add_argument("--dropout", action="store_true")
parser.add_argument("--data", default="names.txt")
args = parser.parse_args()
for epoch in range(1, args.n_epochs + 1):
    print(f"epoch {epoch} test_loss {args.learning_rate + 1 / epoch}")
"""


def test_it_takes_its_flags_from_the_script_that_is_here(cli):
    Path("fit.py").write_text(SCRIPT)
    Path("plot.py").write_text("parser.add_argument('--vocab-size')")
    Path("broken.py").write_text("add_argument(")
    lines = (f"epoch {epoch} test_loss {0.5 + 1 / epoch}" for epoch in range(1, 9))
    Path("train.log").write_text("\n".join(["Namespace(lr=0.5, vocab_size=27)", *lines]))
    text = cli("review", "train.log", "--json").json["starter"]
    assert loaded(text).values == {"lr": 0.5, "weight_decay": 0.01, "n_epochs": 8}
    assert "will not tune on a test split" in text
    loaded(text.replace("[python,", f"[{json.dumps(sys.executable)}, -S,"))
    assert cli("run", "experiment.yaml", "--json").json["primary"]["last_value"] == 0.625
    reason = cli("continue", "latest", "--budget", 2, "--yes", "--json").json["reason"]
    assert "Refused" in reason and "`val` in place of" in reason
    assert '--out, "{run_dir}"' in cli("review", csv_log(loss=[3, 2, 1]), "--json").json["starter"]
