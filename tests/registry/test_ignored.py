from pathlib import Path

from contlab.registry import open_store


def ignored(driver):
    with open_store(driver, Path("lab")):
        return Path("lab/.gitignore").read_text().split()


def test_git_is_given_runs_only_where_they_are_whole():
    assert "runs/" in ignored("sqlite")
    assert "runs/" not in ignored("files")
    assert "runs/" not in ignored("sqlite")  # as when one command lacks CONTLAB_STORE
    Path("lab/.gitignore").write_text("mine\n")
    assert ignored("sqlite") == ["mine"]
