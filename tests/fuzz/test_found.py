"""Inputs that once gave a traceback or a hang, each cut down to its cause."""

import re
from pathlib import Path

import pytest

import contlab
from tests.fuzz import evaluations, logs, programs
from tests.fuzz.formats import jsonl, unzipped, zipped
from tests.fuzz.fuzzing import attempt, write
from tests.fuzz.parsers import PARSERS
from tests.support import eval_logs, trackers
from tests.support.trackers import field

HUGE = 10**400
READ = None
CLOSING = {"step": 1, "train_runtime": "\ud83d"}


def wandb(row, *more):
    return logs.written(lambda: trackers.wandb_file([{"loss": 1} | row], *more))


def inspect(**more):
    samples = [eval_logs.sample(number, **more) for number in (1, 2)]
    return logs.written(lambda: eval_logs.inspect_log("a.json", samples))


def export(**more):
    row = {"model": "m", "item_id": "a", "sample": 0, "status": "scored", "passed": True}
    return {"a.jsonl": jsonl(row | {"score": 1} | more)}


def sheet(old, new):
    members, name = unzipped(logs.workbook(["input"], ["a"])), "xl/worksheets/sheet1.xml"
    return {"a.xlsx": zipped(members | {name: members[name].replace(old, new)})}


def negative_column():
    """The size of a column, which the footer gives twice, is -1. That ended the whole process."""
    data = evaluations.parquet()[0]["data.parquet"]
    return {"data.parquet": re.sub(rb"(\x16(.)\x16)\2&", b"\\1\x01&", data)}


def damaged_schema():
    """SQLite's own message then quotes a byte that is not UTF-8."""
    data = logs.written(lambda: trackers.database(trackers.STORE))["mlflow.db"]
    return {"mlflow.db": data.replace(b"TABLE tags", b"\xffABLE tags")}


def experiment(**keys):
    return {"experiment.yaml": {"command": ["a"]} | keys}


def eval_file(**keys):
    return {"eval.yaml": {"dataset": "data.csv"} | keys}


def answer(document):
    return programs.applications()[0] | {"200.json": document}


# The parser, its files, and what its refusal says.
FOUND = {
    "a name that is not UTF-8": lambda: (
        "wandb",
        wandb({}, field(2, field(1, field(1, b"\xff") + field(16, "1")))),
        READ,
    ),
    "half a character in a metric's name": lambda: (
        "run-folder",
        {"run/trainer_state.json": {"log_history": [{"step": 1, "loss": 1, "a\udc80": 2}]}},
        "not UTF-8",
    ),
    "a passage that holds only null": lambda: (
        "reply-file",
        {"replies.jsonl": jsonl({"id": 1, "reply": "2", "contexts": [[None]]})},
        READ,
    ),
    "a time before any date": lambda: ("wandb", wandb({"_timestamp": -1e308}), READ),
    "a setting too large for a float": lambda: (
        "config",
        {"run/args.json": {"epochs": HUGE}},
        READ,
    ),
    "a planned step too large for a float": lambda: (
        "run-folder",
        {
            "trainer_state.json": logs.folders()[1]["runs/a/trainer_state.json"]
            | {"max_steps": HUGE}
        },
        READ,
    ),
    "a setting too long to parse": lambda: ("config", {"run/args.toml": f"a = {'9' * 5000}"}, READ),
    "half a character in a setting": lambda: (
        "config",
        {"run/args.json": {"a": r"{'b': '\ud83d'}"}},
        READ,
    ),
    "more tokens than there can be": lambda: (
        "inspect",
        inspect(output={"usage": {"input_tokens": HUGE, "total_cost": 1e308}}),
        READ,
    ),
    "a score whose variance overflows": lambda: (
        "inspect",
        inspect(scores={"a": {"value": 1}, "b": {"value": 1e308}}),
        READ,
    ),
    "a sample with no message": lambda: ("inspect", inspect(input=[]), READ),
    "an export with none": lambda: ("baseline", export(input=[]), "line 1: `input`"),
    "such a metric in an export": lambda: (
        "baseline",
        export(metrics={"f1": 1e308}),
        "a.jsonl, line 1: `metrics`",
    ),
    "such tokens in an export": lambda: (
        "baseline",
        export(usage=[{"input_tokens": HUGE}]),
        "a.jsonl, line 1: `usage`",
    ),
    "a temperature too large for a float": lambda: (
        "benchmark",
        {
            "mt-bench/a.jsonl": jsonl(
                {"category": "a", "turns": ["a"], "required_temperature": HUGE}
            )
        },
        "line 1: not a row of",
    ),
    "a sheet's wrong type": lambda: ("xlsx", sheet(b'Width="8"', b'Width="a"'), "as a workbook"),
    "a column of negative size": lambda: ("parquet", negative_column(), "it is damaged"),
    "a part that is no object": lambda: (
        "dataset",
        {"a.jsonl": jsonl({"input": [{"role": "user", "content": [1]}], "said": "a"})},
        "line 1: message 1 of the input",
    ),
    "a choice with no turns": lambda: (
        "reply-file",
        {"a.jsonl": jsonl({"id": 1, "choices": [{"turns": ["a"]}, {}]})},
        "line 1: one of the choices",
    ),
    "an application too deep to parse": lambda: (
        "init",
        {"data.csv": "input\na\n", "app.py": "-" * 50_000 + "1"},
        "app.py is nested too deeply",
    ),
    "half a character as a run time": lambda: (
        "run-folder",
        {"trainer_state.json": {"log_history": [{"step": 1, "loss": 1}, CLOSING]}},
        READ,
    ),
    "a damaged schema": lambda: ("mlflow-database", damaged_schema(), "as MLflow's database"),
    "a tag with no value": lambda: (
        "eval-file",
        {"eval.yaml": "limit: !!int"},
        "line 1: the value",
    ),
    "NUL in a path": lambda: ("eval-file", eval_file(verifier="a.\0"), "line 1: in double quotes"),
    "a name too long": lambda: ("eval-file", eval_file(dataset="a" * 5000), "a" * 5000),
    "a name like a home folder": lambda: ("eval-file", eval_file(dataset="~$a.xlsx"), "not there"),
    "a target named twice": lambda: ("eval-file", eval_file(target=["answer"] * 2), READ),
    "NUL in an experiment": lambda: ("experiment", experiment(logs="\0"), "character NUL"),
    "a bound too large for a float": lambda: (
        "experiment",
        experiment(params={"a": {"value": 1, "min": 1, "max": HUGE}}),
        "line 1: params.a: min and max",
    ),
    "a bound too large for NumPy": lambda: (
        "experiment",
        experiment(params={"a": {"value": 1, "min": -(2**64), "max": 9}}),
        READ,
    ),
    "a pattern of many folders": lambda: (
        "experiment",
        experiment(editable=["*/" * 3000]),
        "line 1: editable.0",
    ),
    "an error with odd usage": lambda: (
        "refusal",
        {"400.json": {"error": "No", "usage": {"prompt_tokens_details": "a"}}},
        READ,
    ),
    "a cost too large for a float": lambda: (
        "http-variant",
        answer({"data": [{"text": "a"}], "hits": [], "cost": HUGE}),
        READ,
    ),
    "half a character in a key": lambda: ("http-variant", answer({"\ud83d": 1}), "has no reply"),
}
if "slurm" in PARSERS:
    FOUND["Slurm in Latin-1"] = lambda: ("slurm", {"sbatch.err": b"d\xe9ni\xe9"}, "Slurm refuses")


@pytest.mark.parametrize("case", FOUND)
def test_it_is_read_or_refused_with_its_place(case):
    name, files, said = FOUND[case]()
    _, refusal, fault = attempt(PARSERS[name], files, 60)
    if fault:
        raise fault
    assert refusal is None if said is READ else said in str(refusal)


@pytest.mark.parametrize("around", ["```json\n%s\n```\n", "// From CI\n%s"])
@pytest.mark.parametrize(
    "samples", [logs.inspect, logs.promptfoo, logs.lm_eval], ids=lambda each: each.__name__
)
def test_results_that_were_copied_from_a_page_are_the_same_results(samples, around):
    write(files := samples()[-1])
    path = Path(next(iter(files))).parts[0]
    clean = contlab.import_log(path)
    write({name: around % Path(name).read_text() for name in files})
    assert contlab.import_log(path).run_id == clean.run_id


def test_lm_evals_files_pair_in_any_letter_case():
    write(files := logs.lm_eval()[0])
    clean = contlab.import_log("out")
    for file in map(Path, files):
        file.rename(file.with_suffix(file.suffix.upper()))
    assert contlab.import_log("out").run_id == clean.run_id
