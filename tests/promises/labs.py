"""Writes a small lab with every kind of run, some unfinished, and what each command said of it.

`python -m tests.promises.labs NAME` adds `labs/NAME-STORE.zip` for both stores. Do that whenever
a stored format gets a new version, and never change an older one. It needs `sshd`.
"""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import acting, eval_logs, lines, nights, processes, sweeps
from tests.support.logs import csv_log, experiment, held, held_processes
from tests.support.server import ModelServer, refuse

LABS = Path(__file__).with_name("labs")
EXAMPLES = Path(__file__).parents[2] / "examples/datasets"
SAID = "said.json"
STALLED = "stalled@http://models.test/v1"
"""Reached through `http_proxy`, so that a later test can answer at the same address."""
PYTHON = ["python3", "-S"]
TRAIN = [*PYTHON, "train.py", "{lr}", "{epochs}", "{seed}", "{run_dir}"]


def contlab(line, *more, typed=""):
    process = processes.contlab(*line.split(), *more, "--json", stdin=subprocess.PIPE)
    said, complaint = process.communicate(typed)
    assert process.returncode in (0, 4), complaint
    return json.loads(said)


def killed(line, when, how=9):
    process = processes.contlab(*line.split())
    processes.wait_until(when)
    process.send_signal(how)
    process.communicate()


def movable(file):
    """The lab is opened on other machines, so its scripts may name no path of this one."""
    text = Path(file).read_text().replace(sys.executable, PYTHON[0])
    Path(file).write_text(text.replace(f"{Path.cwd()}/", ""))
    return file


def respond(call):
    number = "".join(re.findall(r"\d+", call.prompt)[-1:])
    match call.model:
        case "reflector":
            return "They were wordy.\n```\nDigits only.\n```"
        case "voter":
            return '{"winner": "A"}'
        case "judge":
            return '{"reason": "Fine.", "scores": {"Clarity": 4}, "verdict": "pass"}'
        case "stalled" if len(number) > 1:
            return asyncio.sleep(600)
        case "teller":
            return acting.scripted([acting.DEPOSIT], "15")(call)
        case "researcher":
            return nights.MOMENTUM
        case "flaky" if number == "3":
            return refuse(400)
        case "wordy" if "Digits" not in call.body["messages"][0]["content"]:
            return f"It is {number}. 네."
    return number


def evaluate(server):
    rows = "".join(f"{n:03},Number {n},{n},{'odd' if n % 2 else 'even'}\n" for n in range(20))
    Path("numbers.csv").write_text(f"id,input,target,parity\n{rows}")
    Path("rubric.md").write_text("Clarity (1-5)\n")
    wordy, terse, flaky = map(server.model, ("wordy", "terse", "flaky"))
    first = contlab(f"compare numbers.csv -m {wordy} -m {terse} --limit 8 --cache")["run_id"]
    contlab(f"tag {first} baseline")
    contlab(f"annotate {first} {contlab('failures latest')['failures'][0]['item_id']} --kind odd")
    contlab(f"cohort save {first} --kind format --name wordy")
    contlab("cohort run wordy --system Digits")
    contlab(f"rescore {first} --judge {server.model('judge')} --rubric rubric.md")
    contlab(f"vote {first} --judge {server.model('voter')}")
    contlab(f"vote {first} --sample 3", typed="a\nu\n=\nb\na\n")
    contlab(f"continue {first} --budget 1 --yes")
    contlab(f"compare numbers.csv -m {flaky} --tag unfinished")
    contlab(f"compare numbers.csv -m {wordy} -m {terse} --until-decided")
    for name in ("tools.jsonl", "conversations.jsonl"):
        contlab(f"compare {shutil.copy(EXAMPLES / name, name)} -m {terse}")
    goal = f"--reflector {server.model('reflector')} --instruction Answer. --budget 60"
    contlab(f"evolve numbers.csv -m {wordy} {goal}")
    contlab("study mock")
    os.environ["http_proxy"], before = server.origin, len(server.calls)
    line = f"compare numbers.csv -m {STALLED} --concurrency 1 --no-cache --tag killed"
    killed(line, when=lambda: len(server.calls) > before + 10)
    del os.environ["http_proxy"]


def evaluate_other_work(server):
    Path("app.py").write_text("def answer(text):\n    return text[-1]\n")
    Path("eval.yaml").write_text("dataset: numbers.csv\nmodels: [app.py:answer]\nverifier: label\n")
    contlab("compare eval.yaml --metric overlap=f1 -m app.py:answer -m column/parity")
    Path("gsm.jsonl").write_text(json.dumps({"question": "Say 4.", "answer": "So.\n#### 4"}))
    contlab(f"compare gsm.jsonl --preset gsm8k --shots 0 -m {server.model('terse')}")
    Path("tasks.jsonl").write_text(json.dumps(acting.TASK))
    contlab(f"compare tasks.jsonl --toolbox {acting.code()} -m {server.model('teller')}")
    samples = [eval_logs.sample(1), eval_logs.sample(2, "I")]
    contlab(f"import {eval_logs.inspect_log('quiz.eval', samples)}")


def train():
    contlab(f"review {csv_log('old/metrics.csv', loss=[3, 2, 1, 0.5], val_loss=[3, 2, 2.5, 3])}")
    first = contlab(f"run {experiment(command=[*TRAIN, 'pass'])}")["run_id"]
    contlab(f"continue {first} --budget 1 --seeds 2 --yes")
    contlab(f"review {first} --message Why?")
    contlab(f"run {experiment(name='crashes', command=[*TRAIN, '1 / 0'])}")
    contlab("review latest")
    file, before = experiment(name="held", command=[*TRAIN, held()]), held_processes()
    killed(f"run {file}", when=lambda: held_processes() != before, how=signal.SIGINT)
    experiment(command=[*TRAIN, "pass"])
    movable("train.py")


def train_other_work():
    sweep = contlab(f"import {sweeps.seeded({0.1: 1.0, 0.01: 0.5})}")["sweep_id"]
    contlab(f"review {sweep}")
    Path("printed.log").write_text("".join(f"epoch {n} val_loss {1 / n}\n" for n in range(1, 9)))
    contlab("import printed.log")
    job = contlab(f"run {experiment(name='stopped', command=[*TRAIN, held()])} --detach")["run_id"]
    processes.wait_until(held_processes)
    contlab(f"stop {job}")


def change_the_code(server):
    line = movable(lines.project("line", in_git=False))
    for name, depth in (("better", 9), ("worse", -9)):
        Path(f"{name}.diff").write_text(lines.diff("DEPTH = 0", f"DEPTH = {depth}"))
    for name in ("worse", "better"):
        contlab(f"try {line} -m {name} --patch {name}.diff")
    contlab(f"confirm {line} --budget 4")
    Path("night").mkdir()
    with chdir("night"):
        movable(nights.experiment())
    contlab(
        f"research night/experiment.yaml --budget 10 --runtime {server.model('researcher')} --yes"
    )


def deploy(place):
    from tests.support.sshd import Host, free_ports

    with Host(place) as host:
        os.environ["HOME"] = str(host.client_home)
        where = f"gpu-box --trust {host.fingerprint} --port {free_ports()} --folder"
        contlab(f"deploy install {where}", host.folder, "-m", host.model("small"))
        for step in ("measure", "start", "health", "benchmark --repeats 1 --hourly-price 1"):
            contlab(f"deploy {step}")
    Path(".env").unlink()


def readings():
    yield from ("runs", "runs --tag baseline", "deploy stop --dry-run")
    yield from (f"ledger {file}" for file in sorted(Path().glob("*/experiment.yaml")))
    verbs = {
        "compare": ("export", "failures", "lineage"),
        "training": ("lineage",),
        "sweep": ("table",),
    }
    for run in contlab("runs"):
        yield from (f"{verb} {run['run_id']}" for verb in ("show", *verbs.get(run["kind"], ())))


def forget_this_machine():
    """A confined job's record lists the folders that it could read."""
    places = {
        sys.prefix: "/opt/venv",
        Path(__file__).parents[2]: "/opt/src",
        Path.home(): "/home/a",
    }
    for file in Path().rglob("job.json"):
        for place, plain in places.items():
            file.write_text(file.read_text().replace(str(place), plain))


def write(name, driver):
    target = f"{LABS}/{name}-{driver}"
    assert not Path(f"{target}.zip").exists(), "A lab that has been released never changes."
    home = os.environ["HOME"]
    with TemporaryDirectory() as lab, TemporaryDirectory() as host, chdir(lab):
        os.environ["CONTLAB_STORE"] = driver
        with ModelServer(respond) as server:
            evaluate(server)
            evaluate_other_work(server)
            change_the_code(server)
        train_other_work()
        train()
        deploy(Path(host))
        os.environ["HOME"] = home
        said = json.dumps({line: contlab(line) for line in readings()})
        Path(SAID).write_text(said)
        forget_this_machine()
        shutil.make_archive(target, "zip")


if __name__ == "__main__":
    for driver in ("sqlite", "files"):
        write(sys.argv[1], driver)
