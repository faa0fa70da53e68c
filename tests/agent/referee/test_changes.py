"""Reading a change, and refusing one. Nothing is run."""

import os
from pathlib import Path

import pytest

from contlab.agent.referee import cautions, changes, values
from contlab.agent.referee.guard import RefusalError
from contlab.agent.referee.lines import Idea, Kept, Line
from contlab.agent.referee.subsets import Subsets
from contlab.agent.referee.working import Working
from contlab.registry import RunFilter
from contlab.system import shell
from tests.support.lines import FILES, TRAIN, commit, diff, edit, git, new_file, project

DEEPER = ("DEPTH = 0", "DEPTH = 9")


def files_after(line, patch):
    tree = changes.from_patch(line, line.head, patch)
    files, changed = line.repository.files(tree), line.repository.changed(line.head, tree)
    return {line.layout.shown(name): line.repository.text(files.get(name)) for name in changed}


def keep(line, patch):
    head, number = line.head, len(line.ideas) + 1
    tree = changes.from_patch(line, head, patch)
    kept = Kept(place=number, before=head, after=tree, gain=1)
    line.save(Idea(number=number, message="", created=0, head=head, tree=tree, kept=kept))


def refusals(line, patches):
    found = []
    for patch in patches:
        with pytest.raises(RefusalError) as refused:
            changes.from_patch(line, line.head, patch)
        found.append(str(refused.value))
    return found


@pytest.mark.parametrize("in_git", [True, False])
def test_a_patch_is_read_however_it_was_made(store, in_git):
    line = Line.open(store, project("lab/one", in_git=in_git))
    plain = diff(*DEEPER, sides=("", ""))
    patches = [
        diff(*DEEPER),
        diff(*DEEPER, sides=("a/lab/one/", "b/lab/one/")),
        diff(*DEEPER, sides=("/tmp/old/", "/tmp/new/")),
        plain,
        plain.replace("+++ train.py", "+++ ../copies/deeper.py\t2024-01-02 03:04:05"),
        "\ufeff" + plain.replace("\n", "\r\n"),
        f"Here it is:\n```diff\n{plain}```",
        plain.replace("@@ -1,6 +1,6 @@", "@@ -4,2 +4,9 @@").rstrip("\n"),
        "--- a/train.py\n+++ b/train.py\n@@ -3 +3 @@\n-DEPTH = 0\n+DEPTH = 9\n",
        "--- a/train.py\n+++ b/train.py\n@@ -1,2 +1,2 @@\n-DEPTH = 0\n+DEPTH = 9\n WIDTH = 0\n",
        plain.replace("@@ -1,6 +1,6 @@", "@@ ... @@").partition(" WIDTH")[0],
        plain + "-- \n2.39.0\n\n",
    ]
    for patch in patches:
        assert files_after(line, patch) == {"train.py": TRAIN.replace(*DEEPER)}, patch


def test_no_line_is_lost_where_a_hunk_is_miscounted(store):
    line = Line.open(store, project())
    short = "--- a/train.py\n+++ b/train.py\n@@ -3 +3 @@\n-DEPTH = 0\n+DEPTH = 9\n+DEPTH += 1\n"
    assert files_after(line, short + new_file("model/new.py", "x = 1\n+y = 2\n")) == {
        "train.py": TRAIN.replace("DEPTH = 0", "DEPTH = 9\nDEPTH += 1"),
        "model/new.py": "x = 1\ny = 2\n",
    }


def test_files_are_added_removed_and_renamed(store):
    line = Line.open(store, project("lab"))
    assert files_after(line, new_file("model/new.py")) == {"model/new.py": "x = 1\n"}
    git("mv", "lab/model/layers.py", "lab/model/blocks.py")
    renamed = {"model/blocks.py": FILES["model/layers.py"], "model/layers.py": ""}
    assert files_after(line, git("diff", "HEAD", "-M")) == renamed
    git("rm", "-qf", "lab/model/blocks.py")
    assert files_after(line, git("diff", "HEAD")) == {"model/layers.py": ""}


def test_a_patch_outside_editable_is_refused(store):
    line = Line.open(store, project("lab", files={"../other.py": "x = 0\n"}))
    rename = "diff --git a/{0} b/{1}\nsimilarity index 100%\nrename from {0}\nrename to {1}\n"
    outside = [
        diff("import json", "import json, os", "eval.py"),
        diff(*DEEPER) + diff("score *", "2 * score *", "metrics.py"),
        diff("1\n", "2\n", "data/val.txt", text="1\n"),
        diff("2\n", "3\n", "data/test.txt", text="2\n"),
        diff("x = 0", "x = 1", "other.py", text="x = 0\n"),
        diff("max", "min", "experiment.yaml", text=Path("lab/experiment.yaml").read_text()),
        rename.format("eval.py", "model/eval.py"),
        rename.format("train.py", "json.py"),
        new_file("sitecustomize.py"),
        new_file("model/deep/er.py"),
        new_file("model/../planted.py"),
        new_file("../planted.py"),
        diff("x = 0", "x = 1", "../other.py", text="x = 0\n", sides=("", "")),
        new_file("model/.hidden.py"),
    ]
    assert all("outside `editable`" in said for said in refusals(line, outside))
    link = "diff --git a/model/a.py b/model/a.py\nnew file mode 120000\n"
    others = [link + new_file("model/a.py", "../eval.py\n"), "", "Make it deeper.\n"]
    others.append(diff("DEPTH = 1", "DEPTH = 2", text=TRAIN.replace("DEPTH = 0", "DEPTH = 1")))
    reasons = ["a link", "no unified diff", "no unified diff", "does not apply"]
    assert all(a in b for a, b in zip(reasons, refusals(line, others), strict=True))


def test_a_wide_pattern_opens_neither_the_scorer_nor_what_it_imports(store):
    line = Line.open(store, project(editable=["**/*"], data=["data"]))
    assert {*line.editable_files()} == {"train.py", "model/layers.py", "README.md"}
    planted = ["json.py", "numpy.py", "sitecustomize.py", "metrics/__init__.py", "metrics.so"]
    assert all("The scorer would import" in s for s in refusals(line, map(new_file, planted)))
    assert files_after(line, new_file("schedule_of_ours.py"))


def test_the_working_folder_may_not_change_anything_else(store, attempt):
    project(files={".gitignore": "scratch/\n"})

    def through_a_link():
        Path("train.py").unlink()
        Path("train.py").symlink_to("eval.py")

    for name, cheat in {
        "eval.py": lambda: edit("import json", "import json, os", "eval.py"),
        "data/val.txt": lambda: Path("data/val.txt").write_text("9"),
        "experiment.yaml": lambda: edit(
            "- train.py\n- model", "- eval.py\n- model", "experiment.yaml"
        ),
        "json.py": lambda: Path("json.py").write_text("x = 1\n"),
        "metrics.py": lambda: Path("metrics.py").unlink(),
        "train.py": through_a_link,
    }.items():
        edit(*DEEPER)
        cheat()
        found = attempt(None, "--revert")
        assert (found["verdict"], found["runs"], name in found["reason"]) == ("refused", 0, True)
        if name == "data/val.txt":  # data is linked, so the lab has no copy to put back
            git("checkout", name)
        assert git("status", "--short", ":!.contlab") == "", name
    assert store.runs(RunFilter(kinds=["training"])) == []


def test_a_script_of_the_users_own_is_no_part_of_a_change_and_is_never_deleted(store, attempt):
    project()
    for name in ("plots.py", "helpers.py"):
        Path(name).write_text("x = 1\n")
    assert "plots.py" in attempt(None, "--revert")["reason"]  # there is no other change
    line = Line.find(store, Path())
    assert Working(line).change(line.head) == line.head
    edit(*DEEPER)
    assert line.repository.changed(line.head, Working(line).change(line.head)) == ["train.py"]
    edit("import random", "import helpers, random")
    assert "changes helpers.py, outside" in attempt(None, "--revert")["reason"]
    assert git("status", "--short", ":!.contlab") == "?? helpers.py\n?? plots.py\n"


def test_notes_and_results_may_come_and_go(store):
    Path("answer.txt").touch()
    line = Line.open(store, project())
    Path("answer.txt").write_text("kept")
    edit("Notes", "More notes", "README.md")
    commit()
    for name in ("results.tsv", "run.log", "idea.diff"):
        Path(name).write_text("x\n")
    os.utime("data/val.txt", (1, 1))
    assert Working(line).outside == []
    changes.check_data(line)
    edit("score *", "2 * score *", "metrics.py")
    Path("data/more.txt").write_text("3")
    commit()
    assert Working(line).outside == ["metrics.py"]
    with pytest.raises(RefusalError, match=r"data/more\.txt"):
        changes.check_data(line)


def test_an_agents_copy_has_no_secrets_and_gives_back_a_patch(store, tmp_path_factory):
    secrets = {".env": "A_KEY=1\n", "credentials.json": "{}", "answers.txt": "42"}
    line = Line.open(store, project("lab", files=secrets, hidden=["answers.txt", "data/t*"]))
    folder = line.copy_head(place := tmp_path_factory.mktemp("copy"))
    copied = " ".join(sorted(path.name for path in folder.iterdir()))
    assert copied == "README.md eval.py experiment.yaml metrics.py model train.py"
    assert line.diff_of(place) == ""
    edit(*DEEPER, folder / "train.py")
    assert files_after(line, line.diff_of(place)) == {"train.py": TRAIN.replace(*DEEPER)}


def test_an_idea_is_the_same_whatever_its_comments_and_its_head(store):
    line = Line.open(store, project())

    def identity(new):
        return changes.identity(
            line, line.head, changes.from_patch(line, line.head, diff("DEPTH = 0", new))
        )

    first = identity("DEPTH = 9")
    keep(line, diff("WIDTH = 0", "WIDTH = 1"))
    assert identity("# Once more.\nDEPTH=9  # with luck\n") == first != identity("DEPTH = 8")


def test_changes_that_need_each_other_are_switched_together(store):
    line = Line.open(store, project())
    layers = "model/layers.py"
    for old, new, name in [
        ("DEPTH = 0", "DEPTH = 1", "train.py"),
        ("WIDTH = 0", "WIDTH = 1", "train.py"),  # the next line, and no more than that
        ("LAYER_1 = 1\n", "def helper():\n    return 1\n", layers),
        ("DEPTH = 1", "DEPTH = 2", "train.py"),
        ("LAYER_9 = 9", "LAYER_9 = helper()", layers),
        ("LAYER_5 = 5", "LAYER_5 = 0", layers),
        ("LAYER_5 = 0", "LAYER_5 = 5", layers),
    ]:
        keep(line, diff(old, new, name, text=line.editable_files()[name]))
    subsets = Subsets(line)
    assert subsets.groups() == [{0, 3}, {1}, {2, 4}, {5, 6}]
    assert subsets.tree(frozenset(range(7))) == line.head
    alone = line.repository.files(subsets.tree(frozenset([1])))["train.py"]
    assert line.repository.text(alone) == TRAIN.replace("WIDTH = 0", "WIDTH = 1")


def test_a_change_that_is_kept_during_confirm_is_said_to_be_untested(store, confirm, monkeypatch):
    line = Line.open(store, project())
    monkeypatch.setattr(cautions, "of_folder", lambda _: keep(line, diff(*DEEPER)) or [])
    assert [each["code"] for each in confirm(4)["warnings"]] == ["kept_meanwhile"]
    assert line.editable_files()["train.py"] == TRAIN.replace(*DEEPER)


def test_the_patch_of_an_untracked_folder_comes_with_a_command_that_applies_it(store):
    assert not list(cautions.of_patch(Line.open(store, project("tracked"))))
    line = Line.open(store, project("new one", in_git=False))
    keep(line, diff(*DEEPER))
    Path("a.diff").write_bytes(line.patch(line.start.tree, line.head))
    (note,) = cautions.of_patch(line)
    git(*shell.split(note.message.split("`")[-2])[1:], "../a.diff", cwd="new one")
    assert Path("new one/train.py").read_text() == TRAIN.replace(*DEEPER)


def test_only_a_bounded_value_is_rewritten(store):
    text = "command: [é]\nparams:\n  lr: {value: 5e-4, max: 1}  # fine\n  mode:\n    value: a\n"
    changed = values.written(text, {"lr": 1e-05, "mode": "no"})
    assert changed == text.replace("5e-4", "1e-05").replace("value: a", 'value: "no"')
    line = Line.open(store, project())
    for params, reason in [({"seed": 7}, "picks every seed"), ({"bonus": 21}, "above its max")]:
        with pytest.raises(RefusalError, match=reason):
            changes.with_params(line, line.head, params)
