import os
import shlex
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.system import paths, shell


def test_a_stored_path_is_spelled_the_same_everywhere(tmp_path):
    assert paths.relative(tmp_path / "data" / "a.csv", tmp_path / "lab") == "../data/a.csv"


def test_a_path_on_another_drive_is_kept_whole(tmp_path, monkeypatch):
    from ntpath import relpath

    monkeypatch.setattr(os.path, "relpath", lambda *_: relpath("D:\\a", "C:\\b"))
    assert paths.relative(tmp_path / "a.csv", "lab") == (tmp_path / "a.csv").as_posix()


def test_a_file_that_is_being_read_is_replaced():
    old, new = Path("run.json"), Path("run.tmp")
    old.write_text("old"), new.write_text("new")
    with old.open() as reader:
        threading.Timer(0.05, reader.close).start()
        paths.replace(new, old)
    assert old.read_text() == "new"


def test_a_link_needs_no_privilege_and_keeps_keys_out_of_the_lab(tmp_path):
    (copy := tmp_path / "copy").mkdir()
    for name in ("train.csv", ".env"):
        Path(name).write_text("1")
        paths._link_without_privilege(copy / name, tmp_path / name)
    assert [each.name for each in copy.iterdir()] == ["train.csv"]
    assert (copy / "train.csv").samefile("train.csv")
    with pytest.raises(OSError, match="Turn on Developer Mode"):
        paths._link_without_privilege(copy / "train.csv", tmp_path / "train.csv")


@given(st.lists(st.text(" a\\'\"#$\n", max_size=5), max_size=4))
def test_words_are_split_as_a_posix_shell_does(monkeypatch, words):
    monkeypatch.setattr(shell, "_IS_WINDOWS", False)
    assert shell.split(shlex.join(words)) == words


def test_on_windows_a_backslash_is_part_of_a_path(monkeypatch):
    monkeypatch.setattr(shell, "_IS_WINDOWS", True)
    line = r'C:\env\python.exe "C:\My tools\bank.py" --lr=0.1'
    assert shell.split(line) == [r"C:\env\python.exe", r"C:\My tools\bank.py", "--lr=0.1"]
    assert shell.join(shell.split(line)) == line
    quoted = shell.join(["a;b", "@a", "it's $HOME", "%PATH%", 'a"b', ""])
    assert quoted == """"a;b" "@a" 'it''s $HOME' '%PATH%' 'a"b' ''"""


def test_a_program_is_found_from_the_commands_folder_or_on_its_path():
    python = Path(sys.executable)
    name = python.name.removesuffix(".exe")
    assert python.samefile(shell.find_program(f"./{name}", python.parent))
    assert python.samefile(shell.find_program(name, ".", str(python.parent)))
    assert shell.find_program(f"./{name}", ".") is None
