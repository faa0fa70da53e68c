from pathlib import Path

import pytest

from contlab.execution import shipping
from contlab.execution.backends.ray import Needs
from tests.support.datasets import echoes
from tests.support.logs import experiment, times_started


@pytest.mark.linux
def test_a_folder_arrives_whole_but_for_secrets_and_environments(tmp_path, monkeypatch):
    monkeypatch.setattr(shipping, "_PIECE_BYTES", 4)
    sent = {"train.sh": "a long script", "data/empty": ""}
    for name, text in (
        sent | dict.fromkeys([".env", ".git/a", "v/pyvenv.cfg", "lab/a"], "")
    ).items():
        Path("here", name).parent.mkdir(parents=True, exist_ok=True)
        Path("here", name).write_text(text)
    Path("here/train.sh").chmod(0o755)
    names = shipping.listing(Path("here"), without=Path("here/lab"))
    for parcel in shipping.parcels(shipping.pieces(Path("here"), names)):
        shipping.unpack(Path("there"), parcel)
    arrived = shipping.listing(Path("there"), everything=True)
    assert {name: Path("there", name).read_text() for name in arrived} == sent
    assert Path("there/train.sh").stat().st_mode & 0o100


@pytest.mark.parametrize(("needs", "fit"), [((2, 0), 4), ((1, 0.1), 8), ((1, 0.5), 2), ((1, 2), 0)])
def test_how_many_fit_in_a_node(needs, fit):
    assert Needs(*needs).fit_in(Needs(8, 1)) == fit


def test_with_no_cluster_nothing_starts(cli, server, store, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    for words in (["compare", echoes(2), "-m", server.model()], ["run", experiment()]):
        ran = cli(*words, "--executor", "ray")
        assert ran.code == 2 and ("RAY_ADDRESS" in ran.err or "'ray' extra" in ran.err)
    assert store.runs() == server.calls == []


def test_follow_ups_side_by_side_keep_to_the_budget(cli):
    cli("run", experiment())
    made = cli(
        "continue", "latest", "--budget", 3, "--parallel", 2, "--seeds", 2, "--yes", "--json"
    )
    assert len(made.json["runs"]) == 3 and made.json["confirmed"]
    assert times_started() == 1 + 3 + 4
