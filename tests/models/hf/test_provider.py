"""The provider on real torch, held against a plain NumPy forward pass."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from contlab.errors import InputError
from contlab.models.calls import CallError, Reply, Request
from contlab.models.hf import open_hf
from tests.support.suites import BOOK, saved
from tests.support.tiny_llama import VOCABULARY, TinyLlama, logprob

pytestmark = pytest.mark.integration

TEXTS = [f"the same start {'xy' * (n % 5)} {n * 7919}" for n in range(8)] + ["a", "long " * 9]
CHOICES = [" a", " b", " two words", " two more words", " a"]
Q_PROJ = "model.layers.0.self_attn.q_proj"


@pytest.fixture(autouse=True)
def one_thread():
    """Threads that wait for each other crawl on a busy machine."""
    import torch

    torch.set_num_threads(1)


def asking(text, **options):
    return Request([{"role": "user", "content": text}], **{"max_tokens": 12, **options})


def opened(llama, **tokenizer):
    path = llama.save(Path("tiny")) / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | tokenizer))
    return open_hf("tiny")


async def replies(provider, requests):
    return await asyncio.gather(*map(provider.complete, requests))


async def assert_weighs_as(llama, provider, choices=CHOICES):
    got = await replies(provider, [asking(text, continuations=choices) for text in TEXTS])
    expected = [[logprob(llama, text, each) for each in choices] for text in TEXTS]
    assert np.allclose([reply.logprobs for reply in got], expected, atol=1e-3)
    return got


async def test_a_batch_writes_what_each_prompt_would_alone():
    llama = TinyLlama(max_position_embeddings=64)
    got = await replies(opened(llama), [asking(text, max_tokens=40) for text in TEXTS])
    expected = [llama.greedy(text, min(40, 64 - len(llama.prompt(text)))) for text in TEXTS]
    assert [(r.text, r.finish, r.input_tokens, r.output_tokens) for r in got] == expected
    assert {"stop", "length"} == {reply.finish for reply in got}
    assert all(bool(r.adapted) == (r.input_tokens + r.output_tokens == 64) for r in got)


async def test_a_base_model_continues_the_text_up_to_a_stop_word():
    llama = TinyLlama()
    provider, tokens = opened(llama, chat_template=None), list(map(VOCABULARY.index, "once"))
    for _ in range(5):
        tokens.append(int(llama.logits(tokens).argmax()))
    text = "".join(VOCABULARY[token] for token in tokens[4:] if token > 2)
    assert (await provider.complete(asking("once", max_tokens=5))).text == text
    stopped = await provider.complete(asking("once", params={"stop": text[-1]}))
    assert (stopped.text, stopped.finish) == (text[: text.index(text[-1])], "stop")


async def test_a_seed_repeats_a_sample_and_samples_differ():
    provider, request = opened(TinyLlama()), asking("a", temperature=1.0, params={"seed": 1})
    got = await replies(provider, [request, request, replace(request, sample=1)])
    assert got[0].text == got[1].text != got[2].text


@pytest.mark.parametrize("choices", [CHOICES, ["a", "b"]], ids=["shared context", "one token"])
async def test_choices_are_weighed_exactly_and_a_long_prompt_loses_its_start(choices):
    llama = TinyLlama(max_position_embeddings=40)
    got = await assert_weighs_as(llama, provider := opened(llama), choices)
    assert provider._shares
    assert [bool(reply.adapted) for reply in got[-2:]] == [False, True]
    with pytest.raises(CallError, match="context holds 40"):
        await provider.complete(asking("long " * 9))


async def test_running_out_of_memory_halves_the_batch(monkeypatch):
    import torch

    from contlab.models.hf import provider as module

    weigh, sizes, room = module.weigh, [], 2

    def cramped(model, batch, share):
        sizes.append(len(batch))
        if len(batch) > room:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return weigh(model, batch, share)

    monkeypatch.setattr(module, "weigh", cramped)
    await assert_weighs_as(llama := TinyLlama(), provider := opened(llama))
    assert sizes[0] > room and sizes[1] <= sizes[0] / 2 + 1
    room = 0
    with pytest.raises(CallError, match="not enough memory"):
        await provider.complete(asking("a", continuations=CHOICES))


def lora(llama, name=Q_PROJ):
    """Saves an adapter for `llama`, then adds its product to the weights in memory."""
    from safetensors.numpy import save_file

    base, folder = llama.save(Path("base")), Path("lora")
    a, b = np.random.default_rng(0).normal(0, 0.3, (2, 2, 32)).astype("f4")
    folder.mkdir()
    config = {"peft_type": "LORA", "r": 2, "lora_alpha": 4, "target_modules": [Q_PROJ]}
    config |= {"task_type": "CAUSAL_LM", "base_model_name_or_path": str(base), "lora_dropout": 0.5}
    (folder / "adapter_config.json").write_text(json.dumps(config))
    parts = {
        f"base_model.model.{name}.lora_{n}.weight": t for n, t in (("A", a), ("B", b.T.copy()))
    }
    save_file(parts, folder / "adapter_model.safetensors")
    llama.weights[f"{Q_PROJ}.weight"] += 2 * b.T @ a
    return open_hf("lora")


async def test_a_lora_adapter_is_added_to_its_base():
    await assert_weighs_as(llama := TinyLlama(), lora(llama))


async def test_weights_that_are_missing_or_not_numbers_are_never_scored():
    with pytest.raises(CallError, match="weights lack"):
        await lora(TinyLlama(), name="elsewhere").complete(asking("a"))
    llama = TinyLlama()
    llama.weights["model.norm.weight"][0] = np.nan
    for request in (asking("a"), asking("a", continuations=CHOICES)):
        with pytest.raises(CallError, match="NaN"):
            await opened(llama).complete(request)
    del llama.weights["lm_head.weight"]
    with pytest.raises(CallError, match="weights lack lm_head"):
        await opened(llama).complete(asking("a"))


def test_a_models_own_code_is_never_run_and_an_encoder_is_refused():
    folder = TinyLlama(model_type="own", auto_map={"AutoConfig": "own.Config"}).save(Path("own"))
    (folder / "own.py").write_text("open('ran', 'w')")
    with pytest.raises(InputError, match="code of its own"):
        open_hf("own")
    assert not Path("ran").exists()
    with pytest.raises(InputError, match="not a causal"):
        opened(TinyLlama(model_type="bert"))


async def test_the_cache_never_serves_an_older_checkpoint(cli):
    data = saved({"input": "a", "choices": ["x", "y"], "target": 0})

    def calls(seed):
        model = f"hf/{TinyLlama(seed=seed).save(Path('tiny'))}"
        return cli("compare", data, "-m", model, "--scoring", "loglikelihood", "--json").json[
            "calls"
        ]

    assert [calls(0), calls(0), calls(1)] == [1, 0, 1]
    provider = open_hf("tiny")
    TinyLlama(seed=2).save(Path("tiny"))
    with pytest.raises(CallError, match="files changed"):
        await provider.complete(asking("a"))


async def test_tools_go_through_a_template_only_where_its_calls_can_be_read():
    from transformers import AutoTokenizer

    from contlab.models.hf.chat import Chat
    from contlab.models.hf.loading import read_config

    provider, messages = opened(TinyLlama()), asking("a").messages
    with pytest.raises(CallError, match="--tools json"):
        await provider.complete(asking("a", tools=[BOOK]))

    def chat(call, response_template=None):
        tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
        tokenizer.chat_template = (
            "{{ tools | tojson }}{% for m in messages %}{{ m.role }}: {{ m.content }}"
            "{% for c in m.tool_calls %}" + call + "{% endfor %}{% endfor %}"
            "{{ 'assistant: ' * add_generation_prompt }}"
        )
        tokenizer.response_template = response_template
        return Chat(tokenizer, read_config(provider._checkpoint), frozenset())

    as_json = chat("<tool_call>{{ c.function | tojson }}</tool_call>")
    assert "Book a table." in as_json.text(messages, [BOOK], True)
    own_form = "<use>{{ c.function | tojson }}</use>"
    with pytest.raises(CallError, match="--tools json"):
        chat(own_form).text(messages, [BOOK], True)
    calls = {"open": "<use>", "close": "</use>", "repeats": True, "content": "json"}
    calls["transform"] = {"type": "function", "function": "{content}"}
    fields = {"tool_calls": calls, "content": {"content": "text"}}
    described = chat(own_form, {"start_anchor": "assistant: ", "fields": fields})
    prompt = described.encode(described.text(messages, [BOOK], True))
    for text, read in [
        ('<use>{"name": "book", "arguments": {}}</use>', ("stop", "book({})")),
        ('<use>{"name": </use>', ("malformed", "")),
    ]:
        described.read_calls([BOOK], reply := Reply(""), prompt, described.encode(text))
        assert (reply.finish, reply.shown) == read


def test_a_real_model_from_the_hub_answers_and_picks(cli):
    row = {"input": "The capital of France is", "choices": ["Rome", "Paris"], "target": "Paris"}
    command = ("compare", saved(row), "-m", "hf/HuggingFaceTB/SmolLM2-135M-Instruct", "--json")
    writing = ("--verifier", "contains", "--param", "stop=.", "--max-tokens", 16)
    for options in (writing, ("--scoring", "loglikelihood")):
        assert cli(*command, *options).json["models"][0]["passed"] == 1
