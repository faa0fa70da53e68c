"""The readers of training logs and of other tools' results, with valid samples for each."""

import io
import tempfile
from contextlib import chdir
from pathlib import Path

import contlab
from tests.fuzz.formats import PACKERS, jsonl, table, unzipped, zipped
from tests.fuzz.fuzzing import Parser, cli
from tests.support import eval_logs, trackers
from tests.support.trackers import field, items

CURVE = [(n, round(2 / n, 3), round(1 / n + n / 20, 3)) for n in range(1, 7)]
METRICS = table(("epoch", "loss", "val_loss"), *CURVE)
CRASH = 'Traceback (most recent call last):\n  File "a.py", line 1\nMemoryError: no room\n'
PRINTED = [
    "Namespace(lr=0.1, betas=(0.9, 0.99))\nbatch_size: 8\n"
    + "".join(f"[10:0{n}:11] step {n}00: train loss {a}, val loss {b}\n" for n, a, b in CURVE)
    + CRASH,
    "".join(f"Epoch {n}/6\n9/9 [====] - 1s - loss: {a} - val_loss: {b}\n" for n, a, b in CURVE),
    "".join(
        f"\rEpoch {n}: 100%|█| 4/4 [00:01<00:00, 2it/s, loss={a}]"
        f"{{'eval_loss': {b}, 'epoch': {n}}}\n"
        for n, a, b in CURVE
    ),
    "".join(f"[{n}]\tvalid_0's l2: {a}\tvalid_1's l2: {b}\n" for n, a, b in CURVE)
    + "Early stopping, best iteration is:\n[4]\tvalid_0's l2: 0.5\tvalid_1's l2: 0.45\n",
    "".join(
        f"-----\n| rollout/ | |\n|   ep_rew_mean | {b} |\n| time/ | |\n"
        f"|   total_timesteps | {n}00 |\n-----\n"
        for n, _, b in CURVE
    ),
    "Loading\nepoch  train_loss  valid_loss  time\n"
    + "".join(f"{n}  {a}  {b}  00:0{n}\n" for n, a, b in CURVE)
    + "Training complete\nAccuracy: 9661/10000 (97%)\n",
    "".join(
        f"Train: {n} [ 0/9 ( 0%)] Loss: {a} ({a}) LR: 1.0e-03\nTest: [ 3/3] Loss: {b} ({b}) "
        f"Acc@1: 5{n}.0 (5{n}.5)\n"
        for n, a, b in CURVE
    )
    + "*** Best metric: 56.5 (epoch 6)\n",
    "".join(f"{n}:\tlearn: {a}\ttest: {b}\tbest: {b} ({n})\ttotal: 5ms\n" for n, a, b in CURVE)
    + "bestTest = 0.45\nbestIteration = 4\n",
]
PATTERNS = [r"(?P<epoch>\d+) (?P<loss>\S+) (?P<val_loss>\S+)", r"(?P<name>\w+) -> (?P<value>\S+)"]


def argument(name):
    """A file's content as a word of a command line, which cannot hold NUL."""
    return Path(name).read_bytes().replace(b"\0", b"").decode(errors="surrogateescape")


def written(make):
    """The files that `make` writes."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make()
        files = sorted(path for path in Path().rglob("*") if path.is_file())
        return {path.as_posix(): path.read_bytes() for path in files}


def workbook(*rows):
    from openpyxl import Workbook

    book, data = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(data)
    timeless = {n: c for n, c in unzipped(data.getvalue()).items() if not n.startswith("docProps")}
    return zipped(timeless)


def review(name, **options):
    made = contlab.import_log(Path(name).parts[0], **options)
    if sweep := getattr(made, "sweep_id", None):
        cli("table", sweep)
    cli("review", made.run_id)


def show(name):
    cli("import", Path(name).parts[0])
    contlab.failures("latest")
    contlab.export("latest", out="export.jsonl")


def printed():
    packed = {"job.out.gz": PACKERS[".gz"][0](PRINTED[0].encode())}
    return [*({"job.out": text} for text in PRINTED), packed]


def by_pattern(name):
    review(name, pattern=[argument("pattern")])


def patterns():
    lines = "".join(f"{n} {a} {b}\nloss -> {a}\n" for n, a, b in CURVE)
    return [{"job.out": lines, "pattern": pattern} for pattern in PATTERNS]


def wandb():
    rows = [{"epoch": n, "loss": a, "val": {"loss": b}, "_timestamp": 1e9} for n, a, b in CURVE]
    more = [
        field(17, field(8, "a name") + field(17, field(1, 10**9) + field(2, 5))),
        field(2, items({"picture": {"_type": "image-file"}}) + field(2, field(1, 7))),
        field(12, field(4, "epoch")),
        field(3, items({"test_acc": 0.9})),
        field(13, field(3, CRASH)),
        trackers.exit_record(1),
    ]
    return [written(lambda: trackers.wandb_file(rows, *more))]


def mlflow_folder():
    files = {}
    for run, status in (("mlruns/1/a", 3), ("mlruns/1/b", 1)):
        files |= {
            f"{run}/metrics/val_loss": "".join(f"170000000000{n} {b} {n}\n" for n, _, b in CURVE),
            f"{run}/meta.yaml": f"run_name: r\nstatus: {status}\nstart_time: 1700000000000\n",
            f"{run}/params/lr": f"0.{status}",
        }
    return [files]


def monitors():
    start = '#{"t_start": 1700000000.5, "env_id": "Pole-v1"}\n'
    text = start + table("rlt", *((10 * b, 20 + n, n / 2) for n, _, b in CURVE))
    return [{"run/0.monitor.csv": text, "run/1.monitor.csv": text}]


def review_with_settings(_):
    Path("run/metrics.csv").write_text(METRICS)
    review("run")


def settings():
    nested = {"lr": 0.001, "optim": {"betas": [0.9, 0.99], "decay": "1e-2"}, "epochs": 6, "seed": 1}
    return [
        {
            "run/.hydra/config.yaml": "base: 0.1\noptim:\n  lr: ${base}\n  _target_: a.B\n",
            "run/.hydra/overrides.yaml": "- optim=adam\n- +base=0.1\n",
        },
        {"run/config.json": nested | {"shape": "{'width': (1, 2)}"}},
        {"run/hparams.yaml": "lr: {value: 0.1, desc: null}\nsize: !!python/tuple [1, 2]\n"},
        {"run/config.toml": 'lr = 0.1\nwhen = 2025-01-02\n[model]\nname = "a"\nwidths = [1, 2]\n'},
    ]


def results():
    runs = [(n, b, 10**-n, "ab"[n % 2], "COMPLETE") for n, _, b in CURVE]
    plain = [("model", "lr", "seed", "val_acc"), *(("ab"[n % 2], a, n, b) for n, a, b in CURVE)]
    return [
        {"trials.csv": table(("number", "value", "params_lr", "params_kind", "state"), *runs)},
        {"runs.csv": table(("Name", "val_loss", "lr", "optimizer", "State"), *runs)},
        {"results.tsv": table(*plain, separator="\t")},
        {"results.xlsx": workbook(*plain)},
        {"results.json": {"lr": 0.1, "test": {"accuracy": 0.9, "loss": 0.3}}},
    ]


def stacked():
    rows = ((kind, seed, n, b + seed) for kind in "ab" for seed in (1, 2) for n, _, b in CURVE[:3])
    return [{"curves.csv": table(("model", "seed", "epoch", "val_loss"), *rows)}]


def folders():
    history = [{"step": n, "epoch": n / 2, "loss": a, "eval_loss": b} for n, a, b in CURVE]
    state = {"log_history": history, "global_step": 6, "max_steps": 9, "num_train_epochs": 3}
    rewards = ({"step": n, "reward": b, "kl": a, "entropy": a} for n, a, b in CURVE)
    return [
        {"runs/a/metrics.csv": METRICS, "runs/a/args.yaml": "lr: 0.1\nseed: 1\nwidth: 8\n"}
        | {"runs/b/metrics.csv": METRICS.replace("0.45", "0.4"), "runs/b/train.log": PRINTED[0]}
        | {"runs/b/args.yaml": "lr: 0.2\nseed: 2\nwidth: 16\n"},
        {"runs/a/trainer_state.json": state, "runs/b/log.jsonl": jsonl(*rewards)},
    ]


def table_with(flag):
    def use(name):
        Path("runs.csv").write_text(results()[1]["runs.csv"])
        cli("table", "runs.csv", f"{flag}={argument(name)}")

    return use


def inspect():
    chat = [{"role": "user", "content": [{"type": "text", "text": "attachment://a"}]}]
    samples = [
        eval_logs.sample(1, metadata={"topic": "a"}, choices=["no", "yes"], target="B"),
        eval_logs.sample(2, "I", input=chat, attachments={"a": "Why?"}, target=["a", "b"]),
        eval_logs.sample(3, {"part": 0.5}, error={"message": "Timed out"}),
    ]
    about = {"results": eval_logs.headline(0.5), "config": {"epochs": 1}}
    about["scorers"] = [{"name": "match", "metrics": [{"options": {"cluster": "topic"}}]}]
    packed = written(lambda: eval_logs.inspect_log("a.eval", samples, **about))["a.eval"]
    plain = written(lambda: eval_logs.inspect_log("a.json", samples, **about))
    return [{"a.eval": zipped(unzipped(packed))}, plain]


def promptfoo():
    row, used = eval_logs.promptfoo_row, {"output": "x", "tokenUsage": {"prompt": 3}, "cost": 0.1}
    rows = [row(0, namedScores={"tone": 1}), row(0, 1, False, provider="q", latencyMs=20)]
    rows += [row(1, response=used), row(1, 1, False, provider="q", failureReason=2)]
    stats = {"successes": 2, "failures": 2}
    whole = written(lambda: eval_logs.promptfoo_log("a.json", rows, stats=stats))
    return [whole, {"a.jsonl": jsonl(*rows)}]


def lm_eval():
    weighed = {
        "arguments": {f"gen_args_{n}": {"arg_0": "Q", "arg_1": f" {n}"} for n in range(2)},
        "resps": [[["-1.5", "False"]], [["-0.5", "True"]]],
        "target": "1",
    }
    tasks = {
        "sums": [eval_logs.lm_row(n, exact_match=float(n)) for n in range(2)],
        "picks": [eval_logs.lm_row(0, acc=1.0) | weighed],
    }
    totals = {task: {"alias": task, "acc,none": 0.5} for task in tasks}
    more = {"group_subtasks": {"all": list(tasks)}, "n-samples": {"sums": {"effective": 2}}}
    config = {"num_fewshot": 1, "metric_list": [{"metric": "acc", "aggregation": "mean"}]}
    return [
        written(lambda: eval_logs.lm_eval_log("out", tasks, results=totals, config=config, **more))
    ]


def _compare():
    Path("data.csv").write_text("id,input,target,topic,said\na,Two?,2,x,2\nb,Three?,3,y,4\n")
    contlab.compare("data.csv", ["column/said"], metrics=["f1"])


def gate(name):
    _compare()
    cli("gate", "latest", "--baseline", name)
    show(name)


def exports():
    """Written out, and not exported here, since an export holds times."""
    rows = [
        {"model": "column/said", "item_id": id, "sample": 0, "input": asked, "target": target}
        | {"reply": reply, "status": "scored", "passed": reply == target, "score": reply == target}
        for id, asked, target, reply in (("a", "Two?", "2", "2"), ("b", "Three?", "3", "4"))
    ]
    rows = [row | {"score": float(row["score"])} for row in rows]
    plan = {"dataset": {"name": "data.csv", "hash": "0", "items": 2}, "verifier": "exact"}
    plan |= {"variants": [{"name": "column/said", "model": "column/said"}], "samples": 1}
    plan |= {"suite": "text", "verifier_version": 1, "metrics": {"f1": {"verifier": "f1"}}}
    item = {"id": "a", "hash": "0", "input": "Two?", "target": "2", "script": {}}
    more = {"tags": {"topic": "x"}, "metrics": {"f1": 1.0}, "label": ["2", "2"], "contexts": ["c"]}
    more |= {"usage": [{"latency": 0.1, "input_tokens": 3, "output_tokens": 1, "cost": 0.5}]}
    first = {"item": item | {"columns": {"input": "input"}}, "run": {"version": 1, "plan": plan}}
    turns = {"transcript": [{"asked": "Two?", "got": "2"}], "dimensions": {"tone": 0.5}}
    return [
        {"old.jsonl": jsonl(rows[0] | turns, rows[1])},
        {"new.jsonl": jsonl(rows[0] | more | first, rows[1] | more)},
        {"a.csv": table([*rows[0], "metric:f1", "cost"], *([*r.values(), 1, 0.5] for r in rows))},
    ]


def words(*texts):
    return lambda: [{"word": text} for text in texts]


PARSERS = {
    "printed": Parser(review, printed, "more-logs/printed-*"),
    "pattern": Parser(by_pattern, patterns),
    "wandb": Parser(review, wandb, "more-logs/wandb-*"),
    "mlflow-folder": Parser(review, mlflow_folder),
    "mlflow-database": Parser(
        review, lambda: [written(lambda: trackers.database(trackers.STORE))], "more-logs/mlflow-*"
    ),
    "monitor": Parser(review, monitors),
    "config": Parser(review_with_settings, settings),
    "results-table": Parser(review, results),
    "stacked-curves": Parser(review, stacked),
    "run-folder": Parser(review, folders, "logs/*"),
    "where": Parser(table_with("--where"), words("lr<=0.01", "optimizer=a,b", "lr != 1e-3")),
    "training-metric": Parser(table_with("--metric"), words("val_loss:min", "VAL_LOSS")),
    "inspect": Parser(show, inspect, "replies/inspect-log"),
    "promptfoo": Parser(show, promptfoo, "replies/promptfoo-log"),
    "lm-eval": Parser(show, lm_eval, "replies/lm-eval-log"),
    "baseline": Parser(gate, exports),
}
