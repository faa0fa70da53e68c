import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from contlab import saved_settings, settings
from contlab.errors import InputError
from tests.support.datasets import echoes
from tests.support.server import refuse

KEY = "sk-0123456789-secret-wxyz"


def shown(api):
    return {each["name"]: each for each in api.get("/api/settings").json()}


@pytest.mark.linux
def test_saving_keeps_other_lines_and_hides_the_file(api, workspace):
    env = workspace / ".env"
    env.write_text("\ufeffCONTLAB_RUNTIME=codex\n# mine\nOTHER='a b'")
    api.patch("/api/settings", json={"OPENAI_API_KEY": f" {KEY}\n", "CONTLAB_RUNTIME": None})
    assert env.read_text() == f"# mine\nOTHER='a b'\nOPENAI_API_KEY='{KEY}'\n"
    assert env.stat().st_mode & 0o777 == 0o600
    assert (workspace / ".gitignore").read_text() == ".env\n"
    assert sorted(path.name for path in workspace.iterdir()) == [".contlab", ".env", ".gitignore"]


def test_the_browser_learns_only_the_end_of_a_secret(api, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://me:hunter2@127.0.0.1/v1?key=hunter2")
    changes = {"OPENAI_API_KEY": KEY, "CONTLAB_ENDPOINT_LAB_KEY": "short"}
    answers = [
        api.patch("/api/settings", json=changes),
        api.patch("/api/settings", json={"OPENAI_API_KEY": [KEY]}),
        api.get("/api/compare/choices"),
        api.get(f"/api/runs/{KEY}"),
    ]
    for hidden in ("0123456789", "hunter2", "short"):
        assert not [answer.url for answer in answers if hidden in answer.text]
    assert shown(api)["OPENAI_API_KEY"]["value"] == "wxyz"
    assert shown(api)["CONTLAB_ENDPOINT_LAB_KEY"]["is_set"]


@pytest.mark.parametrize("key", ["k9z", "pw4711x"])
def test_a_short_key_does_not_come_back_either(api, cli, server, key):
    server.respond = lambda call: refuse(401, f"Unknown: {call.headers['Authorization']}.")
    changes = {"CONTLAB_ENDPOINT_LAB_KEY": key, "CONTLAB_ENDPOINT_LAB_URL": server.url}
    answers = [api.patch("/api/settings", json=changes | {"CONTLAB_CODEX_MODEL": key})]
    run_id = cli("compare", echoes(1), "-m", "lab/m", "--json").json["run_id"]
    answers += [api.get(f"/api/runs/{each}") for each in (run_id, key)]
    assert [(key in each.text, "[hidden]" in each.text) for each in answers] == [(False, True)] * 3


def test_a_placeholder_key_changes_no_data_and_no_longer_word(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "1")
    assert settings.redact("epoch 1", settings.secrets()) == "epoch 1"
    assert settings.redact("HTTP 401: bad key 1") == "HTTP 401: bad key [hidden]"


@pytest.mark.parametrize(
    "bad",
    [
        {"PATH": "/tmp"},
        {"CONTLAB_TOKEN": "mine"},
        {"GEMINI_API_KEY": "a\nCONTLAB_HOME=/"},
        {"GEMINI_API_KEY": "a\u2028b"},
        {"CONTLAB_RUNTIME": "other"},
        {"OLLAMA_BASE_URL": "127.0.0.1:11434"},
        {"OLLAMA_BASE_URL": "http://me:pass@127.0.0.1"},
        {"TOGETHER_API_KEY": "outranked"},
    ],
)
def test_one_bad_change_saves_none(api, workspace, monkeypatch, bad):
    monkeypatch.setenv("TOGETHER_API_KEY", "from the environment")
    assert api.patch("/api/settings", json={"OPENAI_API_KEY": KEY, **bad}).status_code == 400
    assert not (workspace / ".env").exists()


@examples(max_examples=30)
@given(st.text("a '\"#$={}\\é`", min_size=1).filter(str.strip))
def test_a_value_reads_back_as_typed_or_is_refused(value):
    try:
        saved_settings.save({"CONTLAB_CODEX_MODEL": value})
    except InputError:
        assert "\\" in value
    else:
        assert settings.get("CONTLAB_CODEX_MODEL") == value.strip()
