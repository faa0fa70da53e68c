"""`eval.checkpoint`, on two tiny real models that a training script saves."""

from pathlib import Path

import pytest
from huggingface_hub import constants

from contlab.models import hf
from tests.support.logs import experiment
from tests.support.suites import saved
from tests.support.tiny_llama import TinyLlama

# The first run saves model 0, and its follow-up, which stops earlier, saves model 1.
SAVE = "import shutil; shutil.copytree('model-%d' % (epochs != 30), out + '/model')"
CAP = 8


@pytest.fixture
def dataset(tmp_path, monkeypatch, request):
    """Its targets are one model's own replies. That model is saved as the one that is named."""
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    if not request.node.get_closest_marker("integration"):
        monkeypatch.setattr(hf, "is_installed", lambda: False)

    def favouring(number):
        right = TinyLlama(seed=1)
        right.save(Path(f"model-{number}"))
        TinyLlama(seed=0).save(Path(f"model-{1 - number}"))
        replies = {f"item {n}": right.greedy(f"item {n}", CAP) for n in range(60)}
        rows = [
            {"input": question, "target": text}
            for question, (text, finish, *_) in replies.items()
            if finish == "stop" and text.isalnum()
        ]
        return str(saved(*rows))

    return favouring


def two_runs(cli, data, fault=SAVE, model="{run_dir}/model"):
    evaluation = {"dataset": data, "model": model, "max_tokens": CAP, "verifier": "exact"}
    parent = cli("run", experiment(fault, evaluation=evaluation), "--json").json["run_id"]
    (child,) = cli("continue", parent, "--budget", 1, "--yes", "--json").json["runs"]
    assert child["status"] == "done"
    return parent, child["run_id"]


def offered(cli, run):
    actions = cli("review", run, "--json").json["actions"]
    return [action["id"] for action in actions if action["kind"] == "eval.checkpoint"]


@pytest.mark.parametrize("better", [True, False])
def test_it_compares_the_saved_model_with_the_parents(cli, dataset, better):
    parent, run = two_runs(cli, dataset(int(better)))
    assert offered(cli, parent) == []
    (action,) = offered(cli, run)
    (made,) = cli("continue", run, "--action", action, "--yes", "--json").json["runs"]
    assert (made["kind"], made["parent_id"], made["status"]) == ("compare", run, "done")
    assert (made["before"], made["after"], made["helped"]) == (not better, better, better)
    report = cli("show", made["run_id"], "--json").json
    assert [each["model"] for each in report["models"]] == ["parent", "follow-up"]
    assert offered(cli, run) == []


@pytest.mark.parametrize(
    "unusable", [{"fault": "pass"}, {"model": "model-0"}], ids=["none saved", "one shared folder"]
)
def test_it_is_not_offered_without_two_saved_models(cli, dataset, unusable):
    _, run = two_runs(cli, dataset(1), **unusable)
    assert offered(cli, run) == []


def act_on_bare_checkpoints(cli, data):
    """As a trainer leaves them: in checkpoint-N, with the tokenizer in the folder above."""
    fault = SAVE + (
        "; import os; os.mkdir(last := out + '/model/checkpoint-9')"
        "; [shutil.move(out + '/model/' + n, last) for n in ('config.json', 'model.safetensors')]"
    )
    _, run = two_runs(cli, data, fault)
    return cli("continue", run, "--action", *offered(cli, run), "--yes", "--json")


def test_without_the_extra_another_layout_says_what_to_install(cli, dataset):
    ran = act_on_bare_checkpoints(cli, dataset(1))
    assert "--extra hf" in ran.out + ran.err


@pytest.mark.integration
def test_with_the_extra_it_compares_any_layout(cli, dataset):
    (made,) = act_on_bare_checkpoints(cli, dataset(1)).json["runs"]
    assert (made["before"], made["after"], made["helped"]) == (0, 1, True)
