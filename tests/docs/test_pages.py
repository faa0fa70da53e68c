"""Every command in the manual works."""

import re
import shutil

import pytest

from tests.docs.pages import ROOT, Reader, blocks_of, code_spans, pages
from tests.promises.surface import commands

EVERY_FILE = [*(page.path for page in pages()), *ROOT.glob("*.md"), *ROOT.glob("examples/*/*.md")]


def runnable():
    for page in pages():
        if page.texts("sh") or page.texts("python"):
            is_integration = getattr(page.setup, "INTEGRATION", False)
            yield pytest.param(page, id=page.name, marks=[pytest.mark.integration] * is_integration)


@pytest.mark.linux
@pytest.mark.parametrize("page", list(runnable()))
def test_a_reader_can_follow(page, request):
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns(".contlab"))
    reader = Reader(request)
    getattr(page.setup, "set_up", id)(reader)
    reader.follow(page)
    assert not reader.before, "The page no longer has these lines."
    getattr(page.setup, "check", id)(reader)


def test_no_command_hides_in_a_block_that_is_not_run():
    hidden = [
        (page.name, block.text)
        for page in pages()
        for block in page.blocks
        if block.language in ("", "bash", "shell", "console") or "# needs" in block.text
    ]
    assert hidden == []


def test_commands_and_flags_in_the_text_exist():
    flags = {
        command: {"--help", *(name for each in arguments for name in each.names)}
        for command, _, arguments in commands()
    }
    groups = {command.rpartition(" ")[0] for command in flags}
    unknown = []
    for path in EVERY_FILE:
        lines = [
            line for block in blocks_of(path) if block.language == "sh" for line in block.lines
        ]
        for text in filter(re.compile("contlab [a-z]").match, [*code_spans(path), *lines]):
            words = re.split(r" -- | [#|>] ", re.sub(r"'[^']*'|\"[^\"]*\"", "_", text))[0].split()
            command = next((c for n in (3, 2) if (c := " ".join(words[:n])) in flags), None)
            named = {word.partition("=")[0] for word in words if re.match("--?[a-z]", word)}
            is_known = named <= flags[command] if command else " ".join(words[:2]) in groups
            if not is_known:
                unknown.append((path.name, text))
    assert unknown == []
