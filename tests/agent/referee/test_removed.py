"""A change that `confirm` removed is no part of what later ideas build on."""

from pathlib import Path

import pytest

from contlab.agent.referee.confirming import _state_for
from contlab.agent.referee.ledger import notebook
from contlab.agent.referee.lines import Line
from contlab.agent.referee.trying import measure_head
from contlab.agent.referee.working import Working
from tests.support.lines import TRAIN, diff, edit, git, project

pytestmark = pytest.mark.integration

LUCKY = ("WIDTH = 0", "WIDTH = -5 if seed else 5")
DEEPER = ("DEPTH = 0", "DEPTH = 9")
MORE = ("score = 50", "score = 70")


@pytest.fixture(autouse=True)
def _project():
    project(evaluate=None, holdout=None, metric={"name": "score", "direction": "max"})


def held(found):
    return [each["message"] for each in found["warnings"] if each["code"] == "removed_in_folder"]


def verdicts(found):
    return [each["verdict"] for each in found["changes"]]


def code(store):
    return Line.find(store, Path()).editable_files()["train.py"]


def test_an_edit_that_was_removed_is_left_out_and_named(cli, store, attempt, confirm):
    edit(*LUCKY)
    assert attempt(message="Lucky")["verdict"] == "kept"
    assert attempt(diff(*DEEPER), message="Deeper")["verdict"] == "kept"
    found = confirm(10)
    assert verdicts(found) == ["removed", "confirmed"] and "idea 1" in held(found)[0]
    assert code(store) == TRAIN.replace(*DEEPER) and confirm(10) == found
    assert Path("train.py").read_text() == TRAIN.replace(*LUCKY)
    assert (unedited := attempt(None, "--revert"))["runs"] == 0 and held(unedited)

    line = Line.find(store, Path())
    assert line.trials.get(measure_head(line)).purpose == "try"
    for width in ("WIDTH = 0", "WIDTH = 3"):  # undone by hand, or edited again
        Path("train.py").write_text(TRAIN.replace("WIDTH = 0", width))
        tree = line.repository.files(Working(line).change(line.head))
        assert line.repository.text(tree["train.py"]) == code(store).replace("WIDTH = 0", width)

    Path("train.py").write_text(TRAIN.replace(*LUCKY).replace(*MORE))
    more = attempt(message="Base")
    assert more["gain"] == pytest.approx(20) and more["against"] == pytest.approx(59, abs=2)
    assert held(more) and code(store) == TRAIN.replace(*DEEPER).replace(*MORE)
    edit(*reversed(LUCKY))
    found = confirm(4, "--branch", "night")
    assert verdicts(found)[0] == "removed" and "removed" not in verdicts(found)[1:]
    assert found["gain"] == pytest.approx(29) and not held(found)
    assert git("log", "--format=%s", "night").split() == ["Base", "Deeper", "More"]


def test_with_all_removed_the_head_is_the_start_until_more_runs_say_otherwise(
    store, attempt, confirm
):
    unlucky = ("WIDTH = 0", "WIDTH = -5 if seed > 6 else 5")
    tried, line = attempt(diff(*unlucky)), Line.find(store, Path())
    # As if that `try`, and then a `confirm --budget 5`, had been killed.
    line.save(next(iter(line.ideas)).model_copy(update={"is_unheard": True}))
    line.confirms.put(*_state_for(line, 5))

    assert verdicts(confirm(4)) == ["removed"] and code(store) == TRAIN
    assert ((again := attempt())["verdict"], again["best"]) == ("dropped", tried["against"])
    assert verdicts(confirm(5)) == ["confirmed"] and code(store) == TRAIN.replace(*unlucky)
    assert verdicts(confirm(4)) == ["confirmed"] and notebook(line).confirmation.confirmed
