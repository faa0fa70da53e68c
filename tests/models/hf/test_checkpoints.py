"""Finding a model's files and telling when they change, which needs no torch."""

import json
import os
from pathlib import Path

import pytest

from contlab import workspace
from contlab.errors import InputError
from contlab.models import hf
from contlab.models.hf.checkpoints import find
from tests.support.suites import saved
from tests.support.tiny_llama import TinyLlama


def model(folder, tokenizer=True, **config):
    TinyLlama(**config).save(folder := Path(folder))
    for path in () if tokenizer else folder.glob("tokenizer*"):
        path.unlink()
    return folder.resolve()


def adapter(folder, base):
    (folder := Path(folder)).mkdir(parents=True)
    (folder / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": str(base)}))
    (folder / "adapter_model.safetensors").write_bytes(b"weights")
    return folder.resolve()


@pytest.mark.parametrize(
    "file", ["base/model.safetensors", "base/tokenizer.json", "lora/adapter_model.safetensors"]
)
def test_the_fingerprint_follows_the_files_whatever_their_size_and_time(file):
    adapter("lora", model("base"))
    before, stat = find("lora").fingerprint(), Path(file).stat()
    Path("lora/optimizer.pt").write_text("only for resuming")
    assert find("lora").fingerprint() == before
    Path(file).write_bytes(Path(file).read_bytes()[::-1])
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert find("lora").fingerprint() != before


def test_a_checkpoint_with_no_tokenizer_takes_that_of_its_run_or_its_origin():
    run, base = model("run"), model("base")
    model("run/checkpoint-5", tokenizer=False)
    model("tuned", tokenizer=False, _name_or_path="base")
    assert (find("run/checkpoint-5").tokenizer, find("tuned").tokenizer) == (run, base)
    model("run/other", tokenizer=False)
    with pytest.raises(InputError, match=r"has no tokenizer.*save_pretrained"):
        find("run/other")


def test_a_run_with_no_final_model_gives_its_last_checkpoint():
    model("run/checkpoint-90")
    last = model("run/checkpoint-100")
    assert find("run").model == last


def test_an_adapter_finds_a_base_that_was_named_from_where_it_was_trained():
    base = model("project/models/base")
    adapter("project/out/lora", "models/base")
    found = find("project/out/lora")
    assert (found.model, found.tokenizer) == (base, base)


def test_a_missing_shard_is_named():
    TinyLlama().save(Path("tiny"), shards=2)
    Path("tiny/model-1.safetensors").unlink()
    with pytest.raises(InputError, match=r"no model-1\.safetensors"):
        find("tiny")


def test_for_a_request_no_file_leads_out_of_the_workspace(tmp_path, monkeypatch):
    outside = model("outside")
    (inside := tmp_path / "inside").mkdir()
    monkeypatch.chdir(inside)
    adapter("lora", outside)
    model("tuned", tokenizer=False, _name_or_path=str(outside))
    for name in ("lora", "tuned"):
        assert find(name).tokenizer == outside
        with workspace.confining(), pytest.raises(InputError, match="not inside the workspace"):
            find(name)
    (model("tiny") / "model.safetensors").unlink()
    index = {"weight_map": {"all": "../../outside/model.safetensors"}}
    Path("tiny/model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match="outside its folder"):
        find("tiny")


def test_without_the_extra_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.setattr(hf, "is_installed", lambda: False)
    ran = cli("compare", saved({"input": "a"}), "-m", f"hf/{model('tiny')}")
    assert (ran.code, "--extra hf" in ran.err) == (2, True)
