import hashlib
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from huggingface_hub import constants

from contlab import progress
from contlab.errors import InputError
from contlab.models.calls import CallError, Request
from contlab.models.local import cache, convert, load_tokenizer, open_local
from tests.support.hub import Hub
from tests.support.tiny_llama import TEMPLATE, TinyLlama

HELLO = Request([{"role": "user", "content": "hello"}], max_tokens=8)


@pytest.fixture
def folder(tmp_path):
    return TinyLlama().save(tmp_path / "tiny")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"model_type": "gpt2", "hidden_size": None}, "layout is gpt2"),
        ({"rope_scaling": {"rope_type": "yarn", "factor": 4}}, "yarn rotary scaling"),
        ({"rope_parameters": {"rope_type": "dynamic"}}, "dynamic rotary scaling"),
        ({"partial_rotary_factor": 0.5}, "partial rotary"),
        ({"rope_interleaved": True}, "interleaved"),
        ({"model_type": "mistral", "sliding_window": 64}, "sliding-window"),
        ({"model_type": "qwen2", "sliding_window": 64, "use_sliding_window": True}, "sliding"),
        ({"hidden_act": "gelu"}, "activation gelu"),
        ({"quantization_config": {"bits": 4}}, "quantised"),
        ({"auto_map": {"AutoModelForCausalLM": "own.Model"}}, "code of its own"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "does not write text"),
        ({"num_hidden_layers": 1}, "no place for model.layers.1"),
        ({"num_hidden_layers": 3}, "lack model.layers.2"),
        ({"num_key_value_heads": 4}, "k_proj.weight does not have the shape"),
    ],
)
def test_what_would_not_run_exactly_is_refused(folder, change, reason):
    edit(folder / "config.json", **change)
    with pytest.raises(InputError, match=rf"{reason}.*Ollama.*llama-server"):
        open_local(str(folder))
    assert not [path for path in cache.root().glob("*") if path.is_dir()]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("model.safetensors", None, "no model.safetensors"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("config.json", None, "no config.json"),
        ("tokenizer_config.json", "{}", "no chat template"),
        ("chat_template.jinja", "{% if %}", "chat template cannot be read"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("model.safetensors", "", "not a whole safetensors"),
        ("tokenizer.json", "{}", "not a tokenizer"),
        ("config.json", '{"model_type": "llama",\n oops', "line 2"),
        ("config.json", '{"model_type": "llama"}', "vocab_size: Field required"),
    ],
)
def test_a_missing_or_broken_file_is_named(folder, file, content, message):
    if content is None:
        (folder / file).unlink()
    else:
        (folder / file).write_text(content)
    with pytest.raises(InputError, match=message):
        open_local(str(folder))


def test_cut_or_quantised_weights_are_refused(folder):
    os.truncate(folder / "model.safetensors", (folder / "model.safetensors").stat().st_size - 64)
    with pytest.raises(InputError, match="not a whole safetensors"):
        open_local(str(folder))
    with pytest.raises(InputError, match="I8 weights"):
        open_local(str(TinyLlama().save(folder, dtype="I8")))


@pytest.mark.parametrize(
    ("name", "message"),
    [("./absent/model", "neither a folder nor"), ("", "neither"), ("one.gguf", "llama-server")],
)
def test_a_name_that_is_no_model(name, message, tmp_path):
    (tmp_path / "one.gguf").touch()
    with pytest.raises(InputError, match=message):
        open_local(name)


def test_the_fingerprint_follows_content_and_not_place(folder, tmp_path):
    seen = [open_local(str(folder)).fingerprint]
    assert open_local(str(TinyLlama().save(tmp_path / "copy"))).fingerprint == seen[0]
    for change in (
        lambda: TinyLlama(seed=1).save(folder),
        lambda: edit(folder / "config.json", rope_theta=20),
        lambda: edit(folder / "tokenizer.json", normalizer={"type": "Lowercase"}),
        lambda: (folder / "chat_template.jinja").write_text(TEMPLATE + " "),
    ):
        change()
        seen.append(open_local(str(folder)).fingerprint)
    assert len(set(seen)) == 5


def test_a_large_file_is_hashed_once_until_it_changes(tmp_path, monkeypatch):
    path, reads, digest = tmp_path / "large", [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *given: reads.append(1) or digest(*given))
    path.write_bytes(b"a" * 2**24)
    first, written = cache.digest(path), path.stat()
    assert (cache.digest(path), len(reads)) == (first, 1)
    path.write_bytes(b"b" * 2**24)
    os.utime(path, ns=(written.st_atime_ns, written.st_mtime_ns))
    assert cache.digest(path) != first


def test_many_openings_at_once_convert_once(folder, monkeypatch):
    runs, real = [], convert.convert
    monkeypatch.setattr(convert, "convert", lambda *given: runs.append(1) or real(*given))
    with ThreadPoolExecutor(4) as pool:
        opened = list(pool.map(open_local, [str(folder)] * 4))
    assert len(runs) == len({provider.fingerprint for provider in opened}) == 1


async def test_a_conversion_that_was_stopped_is_done_again(folder, monkeypatch):
    def stopped(source, config, into):
        (into / "model.bin").write_bytes(b"half")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(convert, "convert", stopped)
        open_local(str(folder))
    assert (await open_local(str(folder)).complete(HELLO)).text == TinyLlama().greedy("hello", 8)[0]


async def test_truncation_left_in_a_tokenizer_does_not_cut_the_prompt(folder):
    limit = {"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0}
    edit(folder / "tokenizer.json", truncation=limit)
    assert (await open_local(str(folder)).complete(HELLO)).input_tokens == 11
    assert load_tokenizer(str(folder)).count("hello there") == 11


async def test_a_template_may_be_named_and_carry_training_tags(folder):
    marked = "{%- generation -%}" + TEMPLATE + "{% endgeneration %}"
    named = [{"name": "tool_use", "template": "x"}, {"name": "default", "template": marked}]
    edit(folder / "tokenizer_config.json", chat_template=named)
    assert (await open_local(str(folder)).complete(HELLO)).text == TinyLlama().greedy("hello", 8)[0]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ raise_exception('No system role') }}", "No system role"),
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
        ("{{ messages.append(1) }}", "unsafe"),
    ],
)
async def test_a_template_runs_in_a_sandbox(folder, template, message):
    (folder / "chat_template.jinja").write_text(template)
    with pytest.raises(CallError, match=message):
        await open_local(str(folder)).complete(HELLO)


@pytest.fixture
def hub(folder, monkeypatch):
    with Hub(folder) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        files = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_TOKEN", "a-dummy-token")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def unplug(hub):
    hub.shutdown()
    hub.server_close()


async def test_a_hub_model_downloads_with_progress_and_then_works_offline(hub, folder, capfd):
    finished = []
    display = progress.Display()
    display.finish = finished.append
    with progress.shown_on(display):
        first = open_local("lab/tiny")
    [weights] = [task for task in finished if "model.safetensors" in task.detail]
    size = (folder / "model.safetensors").stat().st_size / 1e6
    assert np.allclose([weights.done, weights.total], size)
    assert capfd.readouterr() == ("", "")

    unplug(hub)
    again = open_local("lab/tiny")
    assert again.fingerprint == first.fingerprint == open_local(str(folder)).fingerprint
    assert (await again.complete(HELLO)).text == TinyLlama().greedy("hello", 8)[0]


def test_a_download_that_was_stopped_goes_on(hub):
    hub.gated = {"model.safetensors"}
    with pytest.raises(InputError, match=r"gated.*HF_TOKEN"):
        open_local("lab/tiny")
    hub.gated = set()
    open_local("lab/tiny")
    assert len(hub.downloads) == len(set(hub.downloads)) == 4


def test_another_layout_is_refused_before_its_weights_are_downloaded(hub, folder):
    edit(folder / "config.json", model_type="t5")
    with pytest.raises(InputError, match="layout is t5"):
        open_local("lab/tiny")
    assert "model.safetensors" not in hub.downloads


def test_a_tokenizer_comes_alone(hub):
    assert load_tokenizer("lab/tiny").count("abc") == 3
    assert hub.downloads == ["tokenizer.json"]
    unplug(hub)
    assert load_tokenizer("lab/tiny").count("abcd") == 4


def test_an_unknown_model_and_no_network_are_told_apart(hub):
    with pytest.raises(InputError, match=r"does not offer it.*spelling"):
        open_local("lab/typo")
    unplug(hub)
    with pytest.raises(InputError, match="Check the network"):
        open_local("lab/tiny")
