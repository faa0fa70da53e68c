"""What a newcomer types by mistake, and what is left behind."""

from pathlib import Path
from unittest.mock import Mock

from contlab import settings, terminal
from tests.support.stored_runs import stored_run


def test_commands_by_their_names_in_other_tools(cli):
    assert cli("help").out == cli("--help").out
    assert cli("help", "compare").out == cli("compare", "--help").out
    ran = cli("eval", "eval.yaml")
    assert ran.code == 2 and "`contlab compare`" in ran.err


def test_an_evaluation_given_to_run_is_sent_to_compare(cli):
    Path("eval.yaml").write_text("dataset: a.csv\nmodels: [app.py:answer]\n")
    ran = cli("run", "eval.yaml")
    assert ran.code == 2 and "`contlab compare`" in ran.err and "unknown key" not in ran.err


def test_doctor_leaves_no_lab_behind(cli, monkeypatch):
    monkeypatch.setenv("CONTLAB_HOME", str(Path("new", "lab").resolve()))
    before = set(Path().iterdir())
    store = next(c for c in cli("doctor", "--json").json["checks"] if c["area"] == "store")
    assert store["ready"] and str(settings.home()) in store["detail"]
    assert set(Path().iterdir()) == before


def test_a_narrow_table_breaks_between_words(capfd, monkeypatch):
    monkeypatch.setattr(terminal.out, "_width", 36)
    named = {"idea": ["a b c d e f g h i j"], "findings": ["still_improving_always"], "n": ["1"]}
    terminal.print_table(named, text=2)
    printed = capfd.readouterr().out
    assert "still_improving_always" in printed and max(map(len, printed.splitlines())) <= 36


def test_a_run_of_errors_alone_points_at_their_cause(cli, store):
    for results, is_said in (("EE", True), ("PE", False)):
        stored_run(store, {"m": results})
        assert ("cause first: contlab failures" in cli("show", "latest").out) == is_said


def test_a_stopped_confirm_says_how_to_go_on(cli, monkeypatch):
    monkeypatch.setattr("contlab.lab.referee.confirm", Mock(side_effect=KeyboardInterrupt))
    ran = cli("confirm", ".", "--budget", 8)
    assert ran.code == 130 and "same command goes on" in ran.err
