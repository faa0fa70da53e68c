"""What needs no host."""

import shlex
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.deploy.benchmark import summarise
from contlab.deploy.commands import Commands
from contlab.deploy.engines import ENGINES
from contlab.deploy.facts import GIB, Facts, Weights
from contlab.deploy.records import Loading
from contlab.deploy.setup import Setup, planned
from contlab.errors import InputError
from contlab.lab.models import open_weights
from contlab.models.calls import Reply


def plan(old=None, **given):
    return planned(old, Setup(**{"host": "me@box:2222"} | given))


def test_slots_get_names_and_ports_and_keep_them():
    first, changed = plan(models=["Qwen/Qwen3-4B", "Small=/data/a=b"], gpus="1, 0")
    assert [(s.name, s.model, s.port, s.gpus) for s in changed] == [
        ("qwen3-4b", "Qwen/Qwen3-4B", 8001, [0, 1]),
        ("small", "/data/a=b", 8002, [0, 1]),
    ]
    assert plan(first, models=["Qwen/Qwen3-4B"]) == (first, [])
    _, [longer] = plan(first, models=["small=/data/a=b"], context=512)
    assert (longer.port, longer.gpus, longer.context) == (8002, [0, 1], 512)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["-m", "a/b"], "Name the host"),
        (["box;reboot"], "a host is"),
        (["box", "-m", "$(reboot)/b"], "a model is"),
        (["box", "-m", "/a\nb"], "a model is"),
        (["box", "-m", "a b=c/d"], "a slot's name"),
        (["box", "-m", "..=c/d"], "a slot's name"),
        (["box", "-m", "a/x", "-m", "b/x"], "Two slots"),
        (["box", "-m", "a/b/c.gguf"], "--engine llama"),
        (["box", "-m", "a/b", "--engine", "llama"], "GGUF"),
        (["box", "-m", "a/b", "--gpus", "all"], "--gpus takes"),
        (["box", "-m", "a/b", "--port", "80"], "--port"),
        (["box", *(f"-m=a/b{n}" for n in range(9))], "at most 8"),
    ],
)
def test_what_will_not_do_is_refused(cli, words, said):
    ran = cli("deploy", "install", *words, "--dry-run")
    assert ran.code == 2 and said in ran.err


@pytest.mark.linux
@given(st.text(min_size=1, max_size=30))
def test_a_path_reaches_the_engine_as_text_or_is_refused(text):
    try:
        deployment, [slot] = plan(models=[f"a=/{text}x"])
    except InputError:
        return
    loading = Loading(path=slot.model, devices=["0"], precision="16-bit", context=128)
    line = Commands(deployment).serve_script(slot, loading).splitlines()[-1]
    echoed = subprocess.run(["sh", "-c", f"printf '%s\\n' {line}"], capture_output=True, text=True)
    assert echoed.stdout.split("\n")[3] == f"/{text}x"


def test_a_dry_run_connects_to_nothing_and_saves_nothing(cli):
    ran = cli("deploy", "install", "nowhere.invalid", "-m", "a/b", "--dry-run", "--json")
    assert "vllm==0.35.0" in [shlex.split(each)[-1] for each in ran.json["commands"]]
    assert "no host yet" in cli("deploy", "status").err and not Path(".env").exists()


def test_a_newer_file_is_left_alone(cli, store):
    (store.home / "deploy.json").write_text('{"version": 2}')
    assert "newer contlab" in cli("deploy", "install", "box").err
    assert (store.home / "deploy.json").read_text() == '{"version": 2}'


def test_a_containers_limit_bounds_its_memory():
    facts = Facts.parse(
        f"Welcome!\nmemory {64 * 2**20}\navailable {60 * 2**20}\nlimit {8 * GIB}\nheld {GIB}\n"
        "gpu 0, NVIDIA H100 80GB HBM3, 81559, 81000\ngpu 1, NVIDIA GB10, [N/A], [N/A]\n"
    )
    assert (facts.memory.total, facts.memory.free) == (8, 7)
    assert [(gpu.name, round(gpu.free)) for gpu in facts.gpus] == [("NVIDIA H100 80GB HBM3", 79)]


def test_the_estimate_counts_weights_one_context_and_headroom():
    shape = {"num_hidden_layers": 32, "num_attention_heads": 32, "num_key_value_heads": 8}
    weights = Weights(size=15 * GIB, config=shape | {"hidden_size": 4096})
    vllm, [slot] = ENGINES["vllm"], plan(models=["a/b"])[1]
    needs = [vllm.least_memory(weights, each) for each in vllm.loadings(slot, weights, ["0"])]
    assert needs == [15 + 1 + 1, 7.5 + 1 + 1]


def flags(loading):
    words = ENGINES["vllm"].command(plan(models=["a/b"])[1][0], loading)
    return dict(pairwise([*words, ""]))


def loading_of(template="", **config):
    weights = Weights(config=config, chat_template=template)
    return ENGINES["vllm"].loadings(plan(models=["a/b"])[1][0], weights, ["0"])[0]


JSON_CALL = '<tool_call>{"name": …, "arguments": …}</tool_call>'


@pytest.mark.parametrize(
    ("family", "template", "parser"),
    [
        ("qwen3", JSON_CALL, "hermes"),
        ("llama", JSON_CALL, "hermes"),
        ("qwen3_moe", "<tool_call><function=…>{{ call.arguments }}", "qwen3_xml"),
        ("glm4_moe", "<tool_call>…<arg_key>{{ call.arguments }}", "glm47"),
        ("llama", '<|start_header_id|>ipython {"name": …, "parameters": …}', "llama3_json"),
        ("mistral", "", "mistral"),
        ("gpt_oss", "", "openai"),
        ("llama", "<|im_start|>{{ message.content }}", None),
        ("odd", "", None),
    ],
)
def test_the_tool_parser_is_the_one_for_the_models_own_template(family, template, parser):
    given = flags(loading_of(template, model_type=family))
    assert given.get("--tool-call-parser") == parser
    assert ("--enable-auto-tool-choice" in given) == bool(parser)


@pytest.mark.parametrize(("layer", "calls"), [("full_attention", "64"), ("linear_attention", "8")])
def test_no_more_calls_run_at_once_than_a_recurrent_models_cache_holds(layer, calls):
    log = (
        "Model loading took 4 GiB\nAvailable KV cache memory: 4 GiB\nKV cache size: 65,536 tokens\n"
        "Actual usage is 4 GiB for consumed memory (weights + non-torch), 1 GiB for peak "
        "activation, and 0 GiB for CUDAGraph memory"
    )
    sized, _ = ENGINES["vllm"].sized(loading_of(layer_types=[layer]), log, free=10, total=24)
    assert flags(sized)["--max-num-seqs"] == calls


def test_a_slot_measured_without_a_parser_still_starts():
    stored = '{"path": "/m", "devices": ["0"], "precision": "16-bit", "context": 128}'
    given = flags(Loading.model_validate_json(stored))
    assert given["--max-num-seqs"] == "64" and "--tool-call-parser" not in given


def test_speed_and_cost():
    def reply(latency):
        return Reply("", input_tokens=50, output_tokens=100, latency=latency, first_token=0.1)

    level = summarise([[reply(1), reply(seconds)] for seconds in (2, 4, 100)], hourly_price=2.7)
    assert (level.tokens_per_second, level.calls) == (50, 6)
    assert level.cost_per_million == pytest.approx(10)
    assert summarise([[reply(1)]], None).cost_per_million is None


def test_only_open_weights_are_offered():
    names = ["local/a/b", "together/Qwen/Qwen3-4B", "openai/gpt-4o", "local/./mine"]
    assert list(map(open_weights, names)) == ["a/b", "Qwen/Qwen3-4B", None, None]
