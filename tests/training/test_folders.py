"""Which files of a folder are runs, what they are called, and what they were given."""

import gzip
import json
import os
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboardX import SummaryWriter

from contlab.agent.review.logs import import_path
from contlab.errors import InputError
from contlab.training.readers import hyperparameters, naming, read_all, read_log
from contlab.training.stored import Training
from contlab.training.sweeps.importing import sweep_of
from contlab.training.sweeps.refreshing import refresh
from contlab.training.sweeps.stored import members

OUT_OF_MEMORY = (
    'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n    step()\n'
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n"
)


def losses(level, length=5):
    return [level + 1 / (step + 2) for step in range(length)]


def table(level=0.0, length=5, column="val_loss"):
    rows = (f"{at},{value:.4f}\n" for at, value in enumerate(losses(level, length)))
    return f"epoch,{column}\n{''.join(rows)}"


def output(level=0.0):
    return "".join(f"epoch {at} val_loss {value:.4f}\n" for at, value in enumerate(losses(level)))


def state(level=0.0, length=5, **more):
    history = [{"step": at + 1, "eval_loss": v} for at, v in enumerate(losses(level, length))]
    return json.dumps({"global_step": length, "log_history": history, **more})


def events(level=0.0):
    def write(folder):
        with SummaryWriter(str(folder)) as writer:
            for step, value in enumerate(losses(level)):
                writer.add_scalar("val_loss", value, step)

    return write


def saved(files, root="runs"):
    """Each is newer than the one before."""
    for at, (name, content) in enumerate(files.items()):
        (path := Path(root, name)).parent.mkdir(parents=True, exist_ok=True)
        if callable(content):
            content(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            os.utime(path, (1e9 + at, 1e9 + at))
    return Path(root)


def names(store, files):
    return sorted(run.name for run in import_path(store, saved(files)))


ONE_RUN = {
    "checkpoints": {
        "checkpoint-3/trainer_state.json": state(length=3),
        "checkpoint-5/trainer_state.json": state(),
        "runs/first/e": events(1),
        "runs/second/e": events(),
        "all_results.json": '{"eval_loss": 0.2}',
    },
    "two formats apart": {"csv/version_0/metrics.csv": table(), "tb/version_0": events()},
    "a table above its events": {"log.csv": table(0.5), "tb": events()},
    "output beside": {"metrics.csv": table(), "slurm-1.out": output(), "slurm-2.out": output(1)},
    "output apart": {"out/metrics.csv": table(), "logs/job-7.out": output()},
    "two sides": {"train.csv": table(column="loss"), "val.csv": table(1, column="loss")},
    "two metrics": {"loss.csv": table(), "accuracy.csv": table(column="val_acc")},
    "two streams": {"slurm-1.out": output(), "slurm-1.err": "a warning\n"},
    "two GPUs": {"log_rank0.txt": output(), "log_rank1.txt": output(0.01)},
    "data": {"out/log.csv": table(), "data/games.csv": "round,team\n1,4\n2,5\n"},
}


@pytest.mark.parametrize("layout", ONE_RUN)
def test_the_files_of_one_run_stay_one_run(store, layout):
    assert len(import_path(store, saved(ONE_RUN[layout]))) == len(store.runs()) == 1


SEVERAL = {
    "folders": ({"a/x/metrics.csv": table(), "b/x/metrics.csv": table(1)}, ["a", "b"]),
    "files": ({"lr0.1.csv": table(), "lr0.01.csv": table(1)}, ["lr0.01", "lr0.1"]),
    "named for a loss": ({"mse.csv": table(), "mae.csv": table(1)}, ["mae", "mse"]),
    "equal runs": ({"a/log.csv": table(), "b/log.csv": table()}, ["a", "b"]),
    "jobs": ({"slurm-1.out": output(), "slurm-2.out": output(1)}, ["slurm-1", "slurm-2"]),
    "a dead job": ({"job-1.out": output(), "job-2.out": OUT_OF_MEMORY}, ["job-1", "job-2"]),
    "a dead run": (
        {"a/log.csv": table(), "a/run.log": output(), "b/run.log": OUT_OF_MEMORY},
        ["a", "b"],
    ),
    "with output": (
        {"a.csv": table(), "a.log": output(), "b.csv": table(1), "b.log": output(1)},
        ["a", "b"],
    ),
    "under a summary": (
        {"results.csv": "model,val_loss\na,0.2\nb,1.2\n", "a": events(), "b": events(1)},
        ["a", "b"],
    ),
    "in one table": (
        {"all.csv": "model,seed,epoch,loss\na,1,1,3\nb,1,1,4\na,1,2,2\nb,1,2,1\n"},
        ["a", "b"],
    ),
    "W&B without its own files": (
        {
            "wandb/run-1/files/output.log": output(),
            "wandb/run-1/files/wandb-summary.json": '{"val_loss": 0.1}',
            "wandb/run-2/files/output.log": "Starting\n",
            "wandb/run-2/files/wandb-summary.json": '{"val_loss": 0.3}',
        },
        ["run-1", "run-2"],
    ),
    "alike at first": (
        {"a/trainer_state.json": state(), "b/log.csv": table(length=4) + "4,0.9\n"},
        ["a", "b"],
    ),
    "mixed": ({"a/trainer_state.json": state(), "b/log.csv": table(1)}, ["a", "b"]),
    "results alone": (
        {f"{name}/results.json": '{\n"val_acc": 0.9,\n"seed": 1\n}' for name in "ab"},
        ["a", "b"],
    ),
}


@pytest.mark.parametrize("layout", SEVERAL)
def test_several_runs_are_all_imported_under_their_own_names(store, layout):
    files, expected = SEVERAL[layout]
    assert names(store, files) == expected


def test_the_parts_of_a_run_all_give_their_series(store):
    (run,) = import_path(store, saved(ONE_RUN["two metrics"]))
    assert set(Training(store, run).series) == {"val_loss", "val_acc"}


def test_the_lines_of_one_chart_are_series_of_one_run(store):
    with SummaryWriter("runs") as writer:
        for step in range(3):
            writer.add_scalars("loss", {"box": 3 - step, "class": 9 - step}, step)
    (run,) = import_path(store, Path("runs"))
    assert Training(store, run).series["loss_class"].values.tolist() == [9, 8, 7]


def test_validation_batches_at_one_step_are_averaged(store):
    with SummaryWriter("runs") as writer:
        for step in (100, 200):
            for value in (0, 0, 0, 0, 1):
                writer.add_scalar("val_accuracy", value * step / 200, step)
    primary = import_path(store, Path("runs"))[0].summary["primary"]
    assert (primary["best_value"], primary["best_step"]) == (0.2, 200)


def test_a_folder_answers_for_its_newest_and_is_one_sweep_however_often(driver, cli, store):
    saved({"lr0.1_seed1.csv": table(), "lr1e-3_seed1.csv": table(1)})
    first = cli("import", "runs", "--json").json
    saved({"lr0.1_seed1.csv": table(length=9), "lr1e-3_seed1.csv": table(1), "lr2.csv": table(2)})
    again = cli("import", "runs", "--json").json
    assert (first["params"], first["run_id"]) == ({"lr": 0.001}, first["runs"][0]["run_id"])
    assert [run["run_id"] for run in again["runs"][1:]] == [run["run_id"] for run in first["runs"]]
    assert again["runs"][2]["primary"]["best_step"] == 8
    assert again["sweep_id"] == first["sweep_id"] and len(members(store, again["sweep_id"])) == 3
    assert store.find("latest", ["training"]).run_id == again["run_id"]


@pytest.mark.parametrize("name", ["trainer_state.json", "metrics.csv", "log.csv"])
def test_a_broken_run_is_named_and_loses_no_other(cli, name):
    good, bad = (state(), '{"a" 1}]}') if "json" in name else (table(), b"epoch,loss\n1,\xff\n")
    ran = cli("import", saved({f"a/{name}": good, f"b/{name}": good, f"c/{name}": bad}), "--json")
    assert len(ran.json["runs"]) == 2 and str(Path("c", name)) in ran.err.replace("\n", "")


def test_a_job_never_reads_an_older_log_in_place_of_its_broken_one():
    with pytest.raises(InputError, match="not UTF-8"):
        read_log(saved({"a/metrics.csv": table(), "b/metrics.csv": b"epoch,loss\n1,\xff\n"}))


def test_a_metric_that_only_some_runs_have_loses_none(store):
    root = saved({"a.csv": table(column="val_acc"), "b.csv": table()})
    runs = import_path(store, root, "val_acc")
    assert [run.summary["primary"]["metric"] for run in runs] == ["val_loss", "val_acc"]
    with pytest.raises(InputError, match="No run has a series 'f1'"):
        import_path(store, root, "f1")


def test_a_metric_with_no_direction_is_refused_and_keeps_nothing(store):
    with pytest.raises(InputError, match="lower or higher"):
        import_path(store, saved({f"{n}.csv": table(n, column="zork") for n in (1, 2)}), "zork")
    assert not store.runs()


def test_output_beside_a_log_says_how_that_run_ended():
    files = {"a.csv": table(), "a.log": OUT_OF_MEMORY, "b.csv": table(1), "b.log": output(1)}
    b, a = (found.log.reading.outcome for found in read_all(saved(files)).runs)
    assert (a.state, a.cause, b) == ("failed", "out_of_memory", None)


def test_a_log_named_alone_and_a_jobs_other_stream_say_so_too():
    root = saved({"a/log.csv": table(), "a/nohup.out": OUT_OF_MEMORY})
    saved({"b/job-1.out": output(), "b/job-1.err": OUT_OF_MEMORY})
    for path in ("a/log.csv", "b"):
        assert read_log(root / path)[1].reading.outcome.cause == "out_of_memory"


def test_the_failure_of_another_job_is_not_the_runs():
    root = saved({"slurm-1.out": OUT_OF_MEMORY, "metrics.csv": table(), "test.log": OUT_OF_MEMORY})
    os.utime(root / "slurm-1.out", (1e8, 1e8))
    assert read_log(root)[1].reading.outcome is None


SETTINGS = {
    "hydra": {
        ".hydra/config.yaml": "base: 1e-3\noptimizer:\n  lr: ${base}\n  _target_: Adam\n",
        ".hydra/overrides.yaml": "- model=wide\n",
        "csv/version_0/metrics.csv": table(),
    },
    "lightning": {
        "hparams.yaml": "optimizer: !!python/object:x.Y\n  lr: 0.001\n",
        "a.csv": table(),
    },
    "text": {"args.json": '{"optimizer/lr": "1e-3"}', "logs/log.csv": table()},
    "toml": {"config.toml": "[optimizer]\nlr = 0.001\n", "log.csv": table()},
    "by name": {
        "args_b.yaml": "optimizer.lr: 9",
        "args_a.yaml": "optimizer.lr: 1e-3",
        "a.csv": table(),
    },
    "mlflow": {"params/optimizer": "{'lr': 0.001}", "metrics/loss": "1700000000000 1 0\n"},
}


@pytest.mark.parametrize("kind", SETTINGS)
def test_settings_are_flat_numbers_wherever_they_lie(kind):
    params = read_log(saved(SETTINGS[kind]))[1].params
    assert params["optimizer.lr"] == 0.001
    assert kind != "hydra" or (params["model"], params["optimizer._target_"]) == ("wide", "Adam")


@pytest.mark.parametrize(
    ("tag", "text"),
    [("args", '{"lr": 0.1}'), ("hyperparameters", "|param|value|\n|-|-|\n|lr|0.1|")],
)
def test_a_second_logger_gives_the_settings_that_the_first_lacks(tag, text):
    with SummaryWriter("runs/tb") as writer:
        writer.add_text(tag, text)
        writer.add_scalar("loss", 1, 1)
    log = read_log(saved({"trainer_state.json": state()}))[1]
    assert (log.reading.format, log.params) == ("huggingface", {"lr": 0.1})


def test_a_projects_config_is_not_taken_for_that_of_an_old_run():
    root = saved({"train.py": "", "config.yaml": "lr: 1\n", "logs/log.csv": table()})
    assert read_log(root)[1].params == {}


def test_a_trainers_model_card_gives_its_learning_rate():
    card = "The following hyperparameters were used during training:\n- learning_rate: 2e-05\n\nx"
    history = json.loads(state())["log_history"] + [{"step": 5, "train_runtime": 1}]
    log = read_log(saved({"trainer_state.json": state(log_history=history), "README.md": card}))[1]
    assert (log.params, log.reading.outcome.state) == ({"learning_rate": 2e-5}, "finished")


def test_no_secret_is_kept_as_a_setting():
    given = {
        "wandb": {"key": "k", "api_key": "k"},
        "hub_token": "t",
        "credentials": {"user": "u"},
        "uri": "postgresql://me:hunter22@host/db",
        "note": "hf_" + "a" * 30,
        "pad_token": "<pad>",
        "id": "007",
    }
    kept = {"uri": "postgresql://[hidden]@host/db", "note": "[hidden]"}
    assert hyperparameters.tidy(given) == kept | {"pad_token": "<pad>", "id": "007"}


@given(st.text("{}[](),:'e-.01_$"))
def test_any_setting_is_kept_as_plain_json_or_dropped(value):
    json.dumps(hyperparameters.tidy({"name": value}))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("lr_5e-05_bs32", {"lr": "5e-05", "bs": "32"}),
        ("opt=adam,model.depth=3/seed7", {"opt": "adam", "model.depth": "3", "seed": "7"}),
        ("lr0_1", {}),
        ("lr0p1_color3", {}),
    ],
)
def test_a_name_gives_only_the_settings_that_it_spells_plainly(name, settings):
    assert naming.settings_in(name) == settings


def workbook(path):
    book = openpyxl.Workbook()
    for row in (["Run 7"], [], ["epoch", "val_loss"], *enumerate(losses(0))):
        book.active.append(row)
    book.save(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.csv.gz", gzip.compress(table().encode())),
        ("trainer_state.json.gz", gzip.compress(state().encode())),
        ("nohup.out.gz", gzip.compress(output().encode())),
        ("log.xlsx", workbook),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_packed_log_reads_as_a_plain_one(store, name, content):
    for path in (root := saved({name: content, "notes.md": "A run."}), root / name):
        (run,) = import_path(store, path)
        assert run.summary["primary"]["best_value"] == pytest.approx(1 / 6, abs=1e-4)


def test_a_broken_gzip_file_hides_no_other_log(store):
    assert names(store, {"a.csv": table(), "b.csv": table(1), "c.csv.gz": "no"}) == ["a", "b"]


def test_a_gzip_file_that_was_cut_off_is_refused(store):
    with pytest.raises(InputError, match="not a whole gzip file"):
        import_path(store, saved({"metrics.csv.gz": gzip.compress(table().encode())[:-12]}))


TABLES = {
    "optuna": "number,value,params_lr,state\n0,0.5,0.1,COMPLETE\n1,0.75,0.2,COMPLETE\n2,,0.3,FAIL",
    "spreadsheet": "Name;State;lr;value\na;finished;0,1;0,5\nb;finished;0,2;0,75\nc;failed;0,3;\n"
    "Total;;0,6;1,25",
    "wandb": "Name,State,Runtime,eval_steps,lr,value\nc,failed,1,9,0.3,\nb,finished,1,9,0.2,0.75\n"
    "a,finished,1,9,0.1,0.5",
}


@pytest.mark.parametrize("tool", TABLES)
def test_a_table_with_a_row_for_each_run_is_a_sweep(store, tool):
    runs = import_path(store, saved({"t.csv": TABLES[tool]}) / "t.csv", "value:max")
    found = {run.params["lr"]: (run.summary["primary"] or {}).get("best_value") for run in runs}
    assert found == {0.1: 0.5, 0.2: 0.75, 0.3: None} and runs[0].params["lr"] == 0.2
    assert Training(store, runs[-1]).reading.outcome.state == "failed" and sweep_of(store, runs)


@pytest.mark.parametrize(
    "text",
    [
        "lr,loss\n0.1,3\n0.05,2\n0.01,1\n",
        "epoch,batch,batch_size,loss\n0,0,8,3\n0,1,8,2\n0,2,5,1\n",
        "step,batch_size,loss,acc\n0,8,3,\n0,,,1\n1,8,2,\n1,,,1\n2,8,1,\n",
        "name,state,loss\nAda,Ohio,3\nBo,Utah,2\nCy,Iowa,1\n",
        "model,item,loss\na,1,3\nb,1,2\na,2,1\n",
        "loss,batch_size,seed\n3,8,1\n2,8,1\n1,8,1\n",
        "trial_id,config/lr,training_iteration,loss\na,1,1,3\na,1,2,2\na,1,3,1\n",
    ],
)
def test_a_table_whose_rows_are_not_runs_is_no_sweep(store, text):
    (run,) = import_path(store, saved({"t.csv": text}))
    assert Training(store, run).series["loss"].values.tolist() == [3, 2, 1]


def test_the_runs_of_one_table_keep_their_own_rows_and_settings():
    text = "My runs\n\nlr,epoch,loss\n0.1,1,3\n0.1,2,2\n0.5,1,9\n0.5,2,8\n"
    runs = [found.log for found in read_all(saved({"t.csv": text})).runs]
    assert [log.params for log in runs] == [{"lr": 0.5}, {"lr": 0.1}]
    assert [{k: v.values.tolist() for k, v in log.points.items()} for log in runs] == [
        {"loss": [9, 8]},
        {"loss": [3, 2]},
    ]


def test_stable_baselines_counts_time_steps(store):
    rows = [
        {"time/iterations": n, "time/total_timesteps": n * 64, "rollout/ep_rew_mean": n}
        for n in (1, 2)
    ]
    header = '#{{"t_start": {}, "env_id": "x"}}\nr,l,t\n'
    saved({"progress.json": "".join(json.dumps(row) + "\n" for row in rows)}, "json")
    saved(
        {
            "0.monitor.csv": header.format(10) + "1,10,1\n3,30,5\n",
            "1.monitor.csv": header.format(12) + "2,20,1\n9,",
        }
    )
    assert read_log(Path("json"))[1].points["rollout/ep_rew_mean"].steps.tolist() == [64, 128]
    steps, returns, _ = read_log(Path("runs"))[1].points["episode_reward"]
    assert (steps.tolist(), returns.tolist()) == ([10, 30, 60], [1, 2, 3])


def test_the_length_of_an_episode_is_not_its_step():
    log = read_log(saved({"a.csv": "episode,steps,reward\n1,50,1\n2,20,2\n3,30,3\n"}))[1]
    assert log.points["reward"].steps.tolist() == [1, 2, 3]


GROWING = {
    "table": ({"log.csv": table()}, {"log.csv": table(length=9)}),
    "checkpoint": (
        {"checkpoint-5/trainer_state.json": state()},
        {"checkpoint-9/trainer_state.json": state(length=9)},
    ),
    "sweep": ({"a.csv": table(1), "b.csv": table()}, {"b.csv": table(length=9)}),
}


@pytest.mark.parametrize("kind", GROWING)
def test_a_refresh_reads_a_log_again_only_when_it_has_changed(store, kind):
    before, after = GROWING[kind]
    root = saved(before)
    os.utime(root, (1e9, 1e9))
    runs = import_path(store, root)
    shown, stamps = sweep_of(store, runs) or runs[0], store.stamps()
    assert refresh(store, shown) == shown and store.stamps() == stamps
    saved(after)
    refresh(store, shown)
    assert store.get(runs[0].run_id).summary["primary"]["best_value"] == 0.1
    assert store.stamps().keys() == stamps.keys()


def test_a_refresh_learns_of_a_crash_and_leaves_a_run_whose_log_is_anothers_now(store):
    (run,) = import_path(store, saved({"log.csv": table(), "nohup.out": "Starting\n"}))
    saved({"nohup.out": OUT_OF_MEMORY})
    assert Training(store, refresh(store, run)).reading.outcome.cause == "out_of_memory"
    saved({"log.csv": table(3, length=9)})
    assert refresh(store, run).summary == run.summary
    Path("runs/log.csv").unlink()
    assert refresh(store, run).summary == run.summary


def test_an_upload_refreshes_the_run_of_an_earlier_one_only_if_it_continues_it(store):
    copies = {"a": table(), "a-2": table(length=9), "a-3": table(1)}
    first, grown, other = (
        import_path(store, saved({"log.csv": text}, f"uploads/{folder}"))[0]
        for folder, text in copies.items()
    )
    assert first.run_id == grown.run_id != other.run_id and "a-2" in grown.provenance["log"]


def test_an_upload_of_a_grown_folder_refreshes_its_sweep(store):
    first = import_path(store, saved({"a.csv": table(), "b.csv": table(1)}, "uploads/runs"))
    before = sweep_of(store, first).run_id
    grown = {"a.csv": table(length=9), "b.csv": table(1), "c.csv": table(2)}
    runs = import_path(store, saved(grown, "uploads/runs-2"))
    assert sweep_of(store, runs).run_id == before and len(store.runs()) == 4


def test_a_pattern_is_remembered(store):
    root = saved({"nohup.out": "".join(f"<{at}|{9 - at}>\n" for at in range(3))})
    (first,) = import_path(store, root, None, [r"<(?P<step>\d+)\|(?P<loss>\d+)>"])
    saved({"nohup.out": "".join(f"<{at}|{9 - at}>\n" for at in range(5))})
    assert refresh(store, first).summary["primary"]["best_value"] == 5
    assert import_path(store, root)[0].run_id == first.run_id
    saved({"metrics.csv": table()}, "other")
    assert import_path(store, Path())[0].summary["format"] == "table"


def test_the_public_logs_give_their_indexed_values(store, shared_data):
    for entry in json.loads((shared_data / "more-logs/index.json").read_text()):
        metric = None if entry["name"].startswith("printed") else entry["metric"]
        runs = import_path(store, shared_data / "more-logs" / entry["name"], metric)
        found = {run.name: run.summary["primary"] for run in runs}
        values = {name: primary["best_value"] for name, primary in found.items()}
        assert values == pytest.approx(entry.get("runs") or {runs[0].name: entry["best_value"]})
        best = max(found.values(), key=lambda primary: primary["best_value"])
        assert best["best_step"] == entry["best_step"], entry["name"]
