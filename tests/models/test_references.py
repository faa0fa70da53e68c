import os
import pickle
import sys

import pytest

from contlab.errors import InputError
from contlab.models.imports import fingerprint, is_reference, load


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(name, text):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (1e9, 1e9))  # as an edit within one second looks to a .pyc

    return write


@pytest.mark.parametrize(
    "text", ["app.py:fn", "a dir/my-app.py:Bot.reply", "package.module:fn", "C:\\x\\app.py:f"]
)
def test_references_are_recognised(text):
    assert is_reference(text)


@pytest.mark.parametrize(
    "text",
    ["ollama/llama3:latest", "m@http://host/a.py:fn", "qwen2.5:7b", "app.py", "f1", "app.py:", 3],
)
def test_other_names_are_not_references(text):
    assert not is_reference(text)


def test_two_folders_keep_their_own_modules_even_when_imported_late(write):
    for version in ("old", "new"):
        write(
            f"{version}/app.py",
            "import early\ndef f():\n import lib.late\n return early.X, lib.late.X",
        )
        write(f"{version}/early.py", f"X = {version!r}")
        write(f"{version}/lib/late.py", f"X = {version!r}")
    old, new = load("old/app.py:f"), load("new/app.py:f")
    assert [old(), new(), old()] == [("old", "old"), ("new", "new"), ("old", "old")]


def test_a_sibling_named_like_a_library_is_the_one_imported(write):
    write("app.py", "import yaml\ndef f(): return yaml.MINE")
    write("yaml.py", "MINE = 1")
    assert load("app.py:f")() == 1
    assert not hasattr(sys.modules.get("yaml"), "MINE")


@pytest.mark.parametrize("reference", ["shop/api.py:f", "shop.api:f"])
def test_an_edited_helper_is_loaded_afresh_and_changes_the_fingerprint(write, reference):
    write("shop/__init__.py", "")
    write("shop/api.py", "def f():\n from . import prompts\n return prompts.get()")
    write("shop/prompts.py", "from shop.words import WORD\ndef get(): return WORD")
    write("shop/words.py", "WORD = 'a'")
    before = fingerprint(reference)
    assert load(reference)() == "a"
    write("unrelated.py", "x = 1")
    assert fingerprint(reference) == before
    write("shop/words.py", "WORD = 'b'")
    assert load(reference)() == "b"
    assert fingerprint(reference) != before


def test_two_names_from_one_file_share_its_state(write):
    write("app.v2.py", "seen = []\ndef add(): seen.append(1)\ndef count(): return len(seen)")
    load("app.v2.py:add")()
    assert load("app.v2.py:count")() == 1


def test_a_method_is_bound_to_a_new_instance_and_its_class_can_be_pickled(write):
    write(
        "pickled_bot.py",
        "class Bot:\n def __init__(self): self.n = 4\n def reply(self, x): return x * self.n",
    )
    method = load("pickled_bot.py:Bot.reply")
    assert method("a") == "aaaa"
    assert type(pickle.loads(pickle.dumps(method.__self__))).__module__ == "pickled_bot"


@pytest.mark.parametrize(
    ("source", "reference", "message"),
    [
        ("x = 1\ndef f(:", "app.py:f", "app.py, line 2: SyntaxError"),
        ("\n\nimport no_such_library", "app.py:f", "app.py, line 3: ModuleNotFoundError"),
        ("import sys\nsys.exit(3)", "app.py:f", "line 2: SystemExit.*__main__"),
        ("def answer(x): ...", "app.py:anser", "no 'anser'. Did you mean 'answer'"),
        ("def answer(x): ...", "app.py:zzz", "It has answer"),
        ("", "ap.py:f", "no file ap.py. Did you mean 'app.py'"),
        ("", "llama3:latest", "PROVIDER/NAME"),
    ],
)
def test_a_reference_that_fails_says_where(write, source, reference, message):
    write("app.py", source)
    with pytest.raises(InputError, match=message):
        load(reference)


def test_what_a_module_prints_as_it_loads_goes_to_stderr(write, capsys):
    write("app.py", "print('hello')\nf = 1")
    load("app.py:f")
    assert capsys.readouterr() == ("", "hello\n")
