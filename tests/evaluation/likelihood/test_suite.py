"""`--scoring loglikelihood`, on a server that echoes log-probabilities and on a tiny real model."""

import json
import re
from pathlib import Path

import pytest
from aiohttp import web
from huggingface_hub import constants

from tests.support.server import refuse
from tests.support.suites import model_on, saved
from tests.support.tiny_llama import TinyLlama, logprob

WORDS = {" sky": -1.0, " blue": -2.0, " deep": -1.5, " red": -3.0, " é": -0.25}
WEIGH = ("--scoring", "loglikelihood", "--json")
# "red" is likelier than "deep blue", but not for each of its characters.
ROWS = [
    {"question": "The sky is", "choices": ["red", "deep blue"], "answer": 1},
    {"question": "Blood is", "choices": ["green", "red", "é é"], "answer": "C"},
]


def echo(call, generated=(" and",), usage=True):
    """As vLLM answers: the BOS token comes first, has no probability, and shifts the offsets."""
    tokens = ["<s>", *re.findall(r"\s?\S+|\s", call.body["prompt"]), *generated]
    logprobs = {
        "tokens": tokens,
        "token_logprobs": [None, *(WORDS.get(token, -9.0) for token in tokens[1:])],
        "text_offset": [len("".join(tokens[:at])) for at in range(len(tokens))],
    }
    choice = {"text": "".join(tokens[1:]), "logprobs": logprobs, "finish_reason": "length"}
    used = {"prompt_tokens": len(tokens) - len(generated), "completion_tokens": len(generated)}
    return web.json_response({"choices": [choice], "usage": used if usage else None})


def exported(cli):
    return list(map(json.loads, cli("export", "latest", "--format", "jsonl").out.splitlines()))


@pytest.mark.parametrize("how", [{}, {"generated": ()}, {"usage": False}], ids=str)
def test_acc_takes_the_likeliest_choice_and_acc_norm_the_likeliest_by_length(cli, server, how):
    server.respond = lambda call: echo(call, **how)
    report = cli("compare", saved(*ROWS), "-m", server.model(), *WEIGH).json
    (model,) = report["models"]
    assert [model["metrics"][name]["mean"] for name in ("acc", "acc_norm")] == [0.5, 1]
    assert (model["passed"], report["calls"]) == (1, 2)
    assert "column_left_out" not in [each["code"] for each in report["warnings"]]
    rows = exported(cli)
    assert [row["logprobs"] for row in rows] == [[-3, -3.5], [-9, -3, -0.5]]
    assert [row["reply"] for row in rows] == ["red", "é é"]
    (failure,) = cli("failures", "latest", "--json").json["failures"]
    assert (failure["expected"], failure["got"]) == ("B. deep blue", "A. red")
    assert "A -3.000, B -3.500" in cli("failures", "latest").out


def test_examples_and_trailing_whitespace_are_laid_out_as_lm_eval_does(cli, server):
    server.respond = echo
    prompt = ("--prompt", "Q: {question}\nA:\n", "--system", "Colours.", "--shots", 1)
    assert cli("compare", saved(*ROWS), "-m", server.model(), *prompt, *WEIGH).code == 0
    context = "Colours.\n\nQ: Blood is\nA:\n é é\n\nQ: The sky is\nA:"
    assert {context, f"{context}\n red"} <= {call.body["prompt"] for call in server.calls}
    assert exported(cli)[0]["logprobs"][0] == -9 - 3  # the line break counts as the choice's


def without_echo(call):
    logprobs = {"tokens": [" and"], "token_logprobs": [-1.0]}
    return web.json_response({"choices": [{"text": " and", "logprobs": logprobs}]})


@pytest.mark.parametrize(
    "respond",
    [
        without_echo,
        lambda call: "a chat reply",
        lambda call: refuse(404),
        lambda call: refuse(500, "Only no echo is supported"),
        lambda call: echo(call, generated=(" and", " so"), usage=False),
    ],
)
def test_a_server_that_cannot_weigh_is_refused_before_the_run(cli, server, respond):
    server.respond = respond
    ran = cli("compare", saved(*ROWS), "-m", server.model(), *WEIGH)
    assert (ran.code, "as vLLM does" in ran.err, cli("runs", "--json").json) == (2, True, [])


def test_a_provider_with_no_such_route_is_refused_unasked(cli, server, monkeypatch):
    ran = cli("compare", saved(*ROWS), "-m", model_on("anthropic", server, monkeypatch), *WEIGH)
    assert (ran.code, "gives no log-probabilities" in ran.err, server.calls) == (2, True, [])


def test_a_prompt_that_the_server_refuses_is_an_error_and_no_failure(cli, server):
    server.respond = lambda call: refuse(400) if "Blood" in call.body["prompt"] else echo(call)
    (model,) = cli("compare", saved(*ROWS), "-m", server.model(), *WEIGH).json["models"]
    assert (model["n"], model["errors"], model["metrics"]["acc"]["n"]) == (1, 1, 1)


def test_the_whole_column_settles_the_targets_of_a_sample(cli, server):
    server.respond = echo
    rows = [{"question": f"Q{n}", "choices": ["1", "2", "3"], "answer": 1} for n in range(9)]
    assert "do not settle" in cli("compare", saved(*rows), "-m", server.model(), *WEIGH).err
    data = saved(*rows, {"question": "Q", "choices": ["1", "2", "3"], "answer": 3})
    cli("compare", data, "-m", server.model(), "--limit", 3, *WEIGH)
    assert all(row["passed"] == (row["target"] == "1") for row in exported(cli))


def test_a_local_model_weighs_as_a_plain_forward_pass_does(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    llama, choices = TinyLlama(max_position_embeddings=32), ["a", "b", "two words"]
    questions = ["short:", "ends in a space ", "much too long for this model. " * 2]
    data = saved(*({"input": each, "choices": choices, "target": 0} for each in questions))
    report = cli("compare", data, "-m", f"local/{llama.save(Path('tiny'))}", *WEIGH).json
    for row, question in zip(exported(cli), questions, strict=True):
        expected = [logprob(llama, question, f" {choice}") for choice in choices]
        assert row["logprobs"] == pytest.approx(expected, abs=1e-3)
    (told,) = (each["message"] for each in report["warnings"] if each["code"] == "adapted")
    assert "context of 32 tokens (1 reply)" in told


@pytest.mark.integration
def test_llama_server_gives_no_log_probabilities_of_a_prompt_and_is_refused(cli, llama_server):
    ran = cli("compare", saved(*ROWS), "-m", llama_server.model, *WEIGH)
    assert (ran.code, "cannot weigh choices" in ran.err) == (2, True)
