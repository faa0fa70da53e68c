from tests.promises.surface import commands, promised, surface

UPDATE = "Run `python -m tests.promises.surface`."


def test_nothing_that_was_promised_is_gone():
    assert promised() - surface() == set()


def test_nothing_is_public_by_accident():
    assert surface() - promised() == set(), UPDATE


def test_every_argument_is_explained():
    arguments = ((command, each) for command, _, found in commands() for each in found)
    assert [f"{name} {each.name}" for name, each in arguments if not each.parameter.help] == []
