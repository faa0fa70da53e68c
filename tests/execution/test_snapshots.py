import math
import os
import subprocess
import time
from pathlib import Path

import pytest

from contlab.execution.snapshots import Code, changed_files

LARGE = "0" * 2_000_000


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def commit_all():
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=0"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "a"]):
        subprocess.run([*git, *words], check=True)


def kind(path):
    return "link" if path.is_symlink() else "copy" if path.exists() else None


def test_code_is_copied_data_is_linked_and_output_is_left_out(tmp_path):
    expected = {
        "train.py": ("", "copy"),
        "datasets/coco.py": ("", "copy"),
        "datasets/coco.bin": (LARGE, "link"),
        "datasets/0001.jpg": ("", "link"),
        "configs/data/mnist.yaml": ("", "copy"),
        "data": (None, "link"),
        "corpus": (None, "link"),
        "mine": (None, "link"),
        "v": (None, "link"),
        ".env": ("KEY=1", "link"),
        "pretrained.pt": (LARGE, "link"),
        "out": (None, "copy"),
        "out/metrics.csv": ("1", None),
        "out/model.pt": (LARGE, None),
        ".contlab": (None, None),
    }
    write({name: text for name, (text, _) in expected.items() if text is not None})
    write(dict.fromkeys(["data/a.csv", "mine/a.csv", "v/pyvenv.cfg", "v/a.py", ".contlab/a"], ""))
    write({"corpus/all.txt": LARGE * 11})
    os.utime("out/model.pt", (150, 150))
    code = Code(
        tmp_path, data=[tmp_path / "mine"], log=tmp_path / "out/metrics.csv", runs=[(100, 200)]
    )
    copy = code.snapshot(tmp_path / ".contlab/code")
    assert {name: kind(copy / name) for name in expected} == {
        name: due for name, (_, due) in expected.items()
    }
    assert sorted(code.files) == ["configs/data/mnist.yaml", "datasets/coco.py", "train.py"]


def test_paths_that_lead_up_from_the_folder_still_arrive(tmp_path):
    write({"runs/a/train.py": "", "shared/table.csv": "rows"})
    copy = Code(tmp_path / "runs/a").snapshot(tmp_path / ".contlab/code")
    assert (copy / "../../shared/table.csv").read_text() == "rows"


def test_what_is_used_from_above_the_folder_is_code_and_the_log_there_is_its_own(tmp_path):
    used = {
        "src/pkg/train.py": "import json, helpers\nopen('../../configs/base.yaml')",
        "src/pkg/model.py": "",
        "lib/helpers.py": "from utils import seed",
        "configs/base.yaml": "",
    }
    unused = ["runs/b/utils.py", "lib/json.py", "lib/plots.py", "out/metrics.csv", "out/other.csv"]
    write(used | dict.fromkeys([*unused, "runs/a/utils.py"], ""))
    code = Code(
        tmp_path / "runs/a", ["python", "-m", "pkg.train"], log=tmp_path / "out/metrics.csv"
    )
    assert {*code.files} == {"utils.py", *(f"../../{name}" for name in used)}
    top = code.snapshot(tmp_path / ".contlab/code").parents[1]
    write(dict.fromkeys(used, "edited while it waits"))
    assert {name: (top / name).read_text() for name in used} == used
    assert [kind(top / name) for name in unused[1:]] == ["link", "link", None, "link"]


@pytest.mark.parametrize(
    ("name", "arguments", "runs", "due"),
    [
        ("checkpoints/best.pt", [], [], None),
        ("out-shakespeare/ckpt.pt", [], [], None),
        ("model.pt", [], [(100, math.inf)], None),
        ("checkpoints/best.pt", ["--init=checkpoints/best.pt"], [], "input"),
        ("checkpoints/best.pt", [], [(100, 200)], "input"),
        ("checkpoints/sam_vit_b.pth", [], [], "input"),
        ("final_data.csv", [], [], "input"),
        ("pretrained/model.safetensors", [], [], "input"),
    ],
)
def test_a_checkpoint_is_taken_for_output_until_a_run_has_left_it_alone(
    tmp_path, name, arguments, runs, due
):
    write({name: LARGE * 11})
    os.utime(name, (50, 50))
    copy = Code(tmp_path, arguments, runs=runs).snapshot(tmp_path / ".contlab/code")
    assert ("input" if (copy / name).exists() else None) == due


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize(
    ("name", "by_the_run", "counts"),
    [
        ("train.py", False, True),
        ("train.py", True, True),
        ("model/layers.py", False, True),
        ("conf/base.yaml", False, True),
        ("settings.txt", False, True),
        ("conf/base.json", True, True),
        ("config.yaml", True, True),
        ("small.yaml", True, True),
        ("results.json", True, False),
        ("notes.md", False, False),
    ],
)
def test_what_counts_as_a_change_of_code(tmp_path, name, by_the_run, counts, tracked):
    command = ["python", "--config=settings.txt", "small.yaml", "--out", "results.json"]
    write({"train.py": "", name: "before"})
    if tracked:
        commit_all()
    before = Code(tmp_path, command).files
    write({name: "after", "plot.py": ""})
    runs = [(time.time() - 600, time.time() + 600)] * by_the_run
    after = Code(tmp_path, command, runs=runs).files
    assert changed_files(before, after) == [name] * counts


def test_the_commit_and_the_diff_are_recorded_without_secrets(tmp_path, monkeypatch):
    assert (Code(tmp_path).commit(), Code(tmp_path).diff()) == (None, "")
    write({"train.py": "rate = 1\n"})
    commit_all()
    clean = Code(tmp_path).hash
    monkeypatch.setenv("WANDB_API_KEY", "a-long-secret")
    write({"train.py": "rate = 2\nkey = 'a-long-secret'\n"})
    code = Code(tmp_path)
    assert len(code.commit()) == 40 and code.hash != clean
    assert "+rate = 2\n+key = '[hidden]'" in code.diff().replace("\r", "")


def test_small_files_are_copied_only_up_to_a_total(tmp_path, monkeypatch):
    monkeypatch.setattr("contlab.execution.snapshots._MOST_BYTES", 15)
    write(dict.fromkeys(["a.jpg", "b.jpg", "c.jpg", "train.py"], "ten bytes."))
    copy = Code(tmp_path).snapshot(tmp_path / ".contlab/code")
    assert [kind(path) for path in sorted(copy.iterdir())] == ["copy", "copy", "link", "copy"]


def test_folders_past_the_limit_are_linked(tmp_path, monkeypatch):
    monkeypatch.setattr("contlab.execution.snapshots._MOST_ENTRIES", 2)
    write({f"{name}/a.py": "" for name in "abcd"})
    copy = Code(tmp_path).snapshot(tmp_path / ".contlab/code")
    assert [kind(copy / name) for name in "abcd"] == ["copy", "copy", "copy", "link"]
