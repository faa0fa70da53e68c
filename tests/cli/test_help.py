import shlex

import pytest
from cyclopts import CycloptsError

from contlab.cli.commands import COMMANDS, WAYS_IN, examples
from tests.promises.surface import commands
from tests.support.suggestions import parse


@pytest.mark.parametrize("words", [[], ["--help"], ["-h"], ["nonsense", "--help"]])
def test_the_overview_leads_with_the_ways_in_and_gives_an_example_of_each_command(cli, words):
    ran = cli(*words)
    lines = ran.out.splitlines()
    assert ran.code == 0 and max(map(len, lines)) <= 80
    assert all(way in lines[:20] for way in WAYS_IN) and len(WAYS_IN) == 3
    listed = {line.split()[0] for line in lines[20:] if line.startswith("  ")}
    assert listed >= COMMANDS.keys()


def test_every_example_parses():
    lines = [line for command in COMMANDS.values() for line in command.examples]
    for line in [*lines, *(step for way in WAYS_IN.values() for step in way)]:
        parse(shlex.split(line))
    for wrong in ("runs --colour", "confirm .", "deploy restart"):
        with pytest.raises(CycloptsError):
            parse(wrong.split())


def test_every_command_and_subcommand_has_an_example_and_a_description():
    for words, app, arguments in commands():
        assert examples(words.removeprefix("contlab ")) and app.help, words
        assert all(each.parameter.help for each in arguments), words


@pytest.mark.parametrize(
    ("typed", "words"),
    [("evolve --help", "evolve"), ("deploy logs -h", "deploy logs"), ("--help runs", "runs")],
)
def test_a_help_page_ends_with_examples_that_can_be_pasted(cli, monkeypatch, typed, words):
    monkeypatch.setenv("COLUMNS", "80")
    page = cli(*typed.split()).out
    shown = page.partition("Examples:\n")[2].replace("\\\n", "").splitlines()
    assert list(map(shlex.split, shown)) == list(map(shlex.split, examples(words)))
    assert "[default: False]" not in page and "[default: ]" not in page
