"""`contlab run -- COMMAND`, and experiments that are read from what they print."""

import json
import sys
from pathlib import Path

import pytest
import yaml

from contlab import progress, progress_display
from contlab.training.stored import job_of
from contlab.training.trials import commands
from tests.support.processes import wait_until

PYTHON = (sys.executable, "-S")
TRAIN = """
import os, sys, time
print(sys.argv[1:])
for epoch, loss in enumerate([0.9, 0.5, 0.6]):
    print(f"epoch {epoch} val_loss {loss} size {epoch + 0.5}")
while os.path.exists("hold"):
    time.sleep(0.02)
"""
PRIMARY = {"metric": "val_loss", "direction": "min", "best_value": 0.5, "best_step": 1}


def script(text=TRAIN):
    Path("train.py").write_text(text)
    return (*PYTHON, "train.py")


def experiment(text=TRAIN, **keys):
    content = {"command": [*script(text), "{run_dir}"], **keys}
    Path("experiment.yaml").write_text(yaml.safe_dump(content))
    return "experiment.yaml"


def test_a_command_runs_word_for_word_and_its_flags_are_its_parameters(cli, store):
    words = ["--lr", "1e-3", "--json", "--out={run_dir}", "--hub-token", "abc123"]
    ran = cli("run", "--json", "--", *script(), *words)
    assert (ran.code, ran.json["primary"]) == (0, {**PRIMARY, "last_value": 0.6})
    assert ran.json["params"] == {"lr": 0.001, "json": True, "out": "{run_dir}"}
    assert "abc123" not in json.dumps(ran.json)
    assert "abc123" not in job_of(store, ran.json["run_id"]).folder.joinpath("job.json").read_text()
    assert str(words) in cli("logs", "latest", "--json").json["output"]


def test_the_metric_may_have_any_name(cli):
    primary = cli("run", "--json", "--metric", "size:max", "--", *script()).json["primary"]
    assert (primary["metric"], primary["best_value"]) == ("size", 2.5)


@pytest.mark.parametrize("text", ["epoch,val_loss\n1,0.5\n2,0.6", "Val loss: 0.5"])
def test_a_printed_table_or_a_single_figure_will_do(cli, text):
    ran = cli("run", "--json", "--metric", "val_loss", "--", *script(f"print({text!r})"))
    assert ran.json["primary"]["best_value"] == 0.5


def test_a_detached_command_has_a_live_curve_and_keeps_it_when_stopped(cli):
    Path("hold").touch()
    try:
        assert cli("run", "--detach", "--", *script()).code == 0
        wait_until(lambda: (cli("show", "latest", "--json").json["primary"] or {}).get("best_step"))
    finally:
        stopped = cli("stop", "latest", "--json").json
    assert (stopped["status"], stopped["primary"]["best_value"]) == ("cancelled", 0.5)


def test_a_crash_keeps_its_curve_and_names_its_cause(cli):
    ran = cli("run", "--json", "--", *script(TRAIN + "raise ValueError('loss is nan')"))
    assert (ran.code, ran.json["reading"]["outcome"]["cause"]) == (4, "nan")
    assert ran.json["primary"]["best_value"] == 0.5


@pytest.mark.parametrize("words", [(), ("--", "train.py"), ("experiment.yaml", "lr=1")])
def test_what_cannot_be_run_starts_nothing(cli, words):
    experiment()
    assert cli("run", *words).code == 2
    assert cli("runs", "--json").json == []


def test_a_log_under_the_run_dir_outranks_what_is_printed(cli):
    write = "open(sys.argv[1] + '/metrics.csv', 'w').write('epoch,val_loss\\n0,0.3\\n1,0.2\\n')"
    assert cli("run", experiment(), "--json").json["primary"]["best_value"] == 0.5
    assert cli("run", experiment(TRAIN + write), "--json").json["primary"]["best_value"] == 0.2


def test_an_experiments_pattern_reads_other_lines(cli):
    file = experiment("print('1 -> 0.9\\n2 -> 0.4')", pattern=r"(?P<step>\d) -> (?P<loss>.+)")
    assert cli("run", file, "--json").json["primary"]["best_step"] == 2


def test_a_growing_log_stays_one_run_and_keeps_its_pattern(cli):
    Path("nohup.out").write_text("1 -> 0.9\n")
    first = cli("import", "nohup.out", "--pattern", r"(?P<step>\d) -> (?P<loss>.+)", "--json").json
    Path("nohup.out").write_text("1 -> 0.9\n2 -> 0.4\n")
    again = cli("import", "nohup.out", "--json").json
    assert (again["run_id"], again["primary"]["best_step"]) == (first["run_id"], 2)


def test_a_log_stays_one_run_when_its_batches_become_epochs(cli):
    def imported(epochs):
        line = "Train: {} [{}/2] Loss: 0.{}5 (0.8)\n"
        Path("nohup.out").write_text(
            "".join(line.format(e, b, b) for e in epochs for b in range(3))
        )
        return cli("import", "nohup.out", "--json").json["run_id"]

    assert imported([0]) == imported([0, 1, 2])


def test_a_curve_has_the_points_that_the_kept_output_dropped(cli):
    flood = "print(('x' * 9999 + '\\n') * 900)"
    lines = [f"{flood}; print('step {step} loss {loss}')" for step, loss in ((1, 0.1), (2, 0.5))]
    ran = cli("run", "--json", "--", *script("\n".join(lines)))
    assert "step 1" not in cli("logs", "latest", "--json").json["output"]
    assert ran.json["primary"]["best_value"] == 0.1
    assert not list(Path().rglob("output-whole.txt"))


@pytest.mark.parametrize(
    ("command", "params"),
    [
        ("python t.py --lr=0.1 --batch-size 32 --amp", {"lr": 0.1, "batch_size": 32, "amp": True}),
        ("torchrun --nproc 2 t.py optim.lr=1e-3 +tag=007", {"optim.lr": 0.001, "tag": "007"}),
        ("python -u -m pkg.train --shift -0.5 --sizes 8 16", {"shift": -0.5}),
        ("./train -e 3 --api-key abc --max-tokens 9", {"e": 3, "max_tokens": 9}),
    ],
)
def test_flags_become_parameters(command, params):
    assert commands.params_of(command.split()) == params


def test_a_starter_has_a_placeholder_for_each_value():
    words, params = commands.with_placeholders(["python", "t.py", "--lr", "0.1", "n=3", "--amp"])
    assert words == ["python", "t.py", "--lr", "{lr}", "n={n}", "--amp"]
    assert params == {"lr": 0.1, "n": 3}


def test_redirected_progress_is_plain_lines_on_stderr(capfd, monkeypatch):
    monkeypatch.setattr(progress_display, "_SECONDS_TO_FIRST_LINE", 0.01)
    seen = []
    with progress_display.showing_progress(), progress.task("Reading", 10) as task:
        task.done = 3
        wait_until(lambda: seen.append(capfd.readouterr()) or "3/10" in seen[-1].err)
    assert "Reading: 3/10\n" in seen[-1].err
    assert not any(each.out or "\x1b" in each.err for each in seen)
