"""Follows a page of the manual as a reader would: top to bottom, in an empty folder.

A block with a `title` is saved as that file. Any other `python` block is run, and so is each line
of an `sh` block. A line must exit 0, unless its comment says `exits N`, or `until Ctrl+C`.

What a page takes for granted is made by `set_up(reader)` in `setups/PAGE.py`, where PAGE is the
page's path with `_` for `/` and `-`. That file may also have `check(reader)`, to look at the
results, and `INTEGRATION = True`, if the page needs real programs.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

from markdown_it import MarkdownIt

from tests.conftest import Ran

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
_SHELL_SYNTAX = re.compile(r"[|<>;&$*`~]")
_QUOTED = re.compile(r"'[^']*'|\"[^\"$`]*\"")


@dataclass(frozen=True)
class Block:
    language: str
    title: str | None
    text: str

    @property
    def lines(self):
        lines = map(str.strip, self.text.replace("\\\n", " ").splitlines())
        return [line for line in lines if line and not line.startswith("#")]


@dataclass(frozen=True)
class Page:
    name: str
    """Its path in docs/, without the suffix."""

    @property
    def path(self):
        return DOCS / f"{self.name}.md"

    @property
    def blocks(self):
        return blocks_of(self.path)

    def texts(self, language):
        return [block.text for block in self.blocks if block.language == language]

    @property
    def setup(self):
        name = re.sub("[/-]", "_", self.name)
        if Path(__file__).with_name("setups").joinpath(f"{name}.py").exists():
            return import_module(f"tests.docs.setups.{name}")
        return SimpleNamespace()


def pages():
    names = (path.relative_to(DOCS).with_suffix("").as_posix() for path in DOCS.rglob("*.md"))
    return list(map(Page, sorted(names)))


def _tokens(path):
    return MarkdownIt().enable("table").parse(path.read_text("utf-8"))


def blocks_of(path):
    found = []
    for token in _tokens(path):
        if token.type == "fence":
            title = re.search(r'title="([^"]+)"', token.info)
            found.append(Block(token.info.partition(" ")[0], title and title[1], token.content))
    return found


def code_spans(path):
    parts = (part for token in _tokens(path) for part in token.children or ())
    return [part.content for part in parts if part.type == "code_inline"]


class Reader:
    """`fixture(name)` gives any fixture, and `server` answers for the providers."""

    def __init__(self, request):
        self.fixture, self._at_the_end = request.getfixturevalue, request.addfinalizer
        self.cli, self.server, self.monkeypatch = map(
            self.fixture, ("cli", "server", "monkeypatch")
        )
        self.stand_ins = {}
        """Text of the page, such as a host's name, and what this reader types in its place."""
        self.before = {}
        """The start of a line, and a function for what the page says to do by hand before it."""
        self.ran = {}
        """Each line that was run, as the page has it, with its output."""
        self._variables = {}
        for name, value in {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "OPENAI_BASE_URL": self.server.url,
            "OLLAMA_BASE_URL": self.server.url,
            "ANTHROPIC_BASE_URL": self.server.origin,
            "OPENAI_API_KEY": "dummy-key",
            "ANTHROPIC_API_KEY": "dummy-key",
        }.items():
            self.monkeypatch.setenv(name, value)

    def until_the_end(self, process):
        """Keeps a process, such as a server in another terminal, until the page is done."""
        self._at_the_end(lambda: (process.terminate(), process.communicate()))
        return process

    def follow(self, page):
        for block in page.blocks:
            if block.title:
                Path(block.title).parent.mkdir(parents=True, exist_ok=True)
                Path(block.title).write_text(self._as_typed(block.text), "utf-8")
            elif block.language == "python":
                exec(compile(self._as_typed(block.text), f"<{page.name}>", "exec"), self._variables)
            elif block.language == "sh":
                for line in block.lines:
                    self.type(line)

    def type(self, line):
        for start in [start for start in self.before if line.startswith(start)]:
            self.before.pop(start)()
        if re.search(r"#.*until Ctrl\+C", line):
            ran, due = _interrupted(self._as_typed(line)), (0, 130)
        else:
            stated = re.search(r"#.*\bexits (\d+)", line)
            ran, due = self._run(self._as_typed(line)), (int(stated[1]) if stated else 0,)
        assert ran.code in due, f"{line}\n{ran.out}\n{ran.err}"
        assert "Traceback" not in ran.err, f"{line}\n{ran.err}"
        self.ran[line] = ran
        return ran

    def _as_typed(self, text):
        for written, typed in self.stand_ins.items():
            text = text.replace(written, str(typed))
        return text

    def _run(self, line):
        """A plain line runs in this process, which saves starting Python."""
        is_plain = not _SHELL_SYNTAX.search(_QUOTED.sub("", line).partition("#")[0])
        match shlex.split(line, comments=True) if is_plain else []:
            case ["contlab", *arguments]:
                return self.cli(*arguments)
            case ["cd", folder]:
                self.monkeypatch.chdir(folder)
            case ["export", *pairs]:
                for pair in pairs:
                    self.monkeypatch.setenv(*pair.split("=", 1))
            case _:
                command = ["bash", "-eo", "pipefail", "-c", line]
                done = subprocess.run(
                    command, stdin=subprocess.DEVNULL, capture_output=True, text=True
                )
                return Ran(done.returncode, done.stdout, done.stderr)
        return Ran(0, "", "")


def _interrupted(line):
    """Waits for the first line of output, and then presses Ctrl+C."""
    words = shlex.split(line, comments=True)
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as run:
        first = run.stdout.readline()
        run.send_signal(signal.SIGINT)
        said = first + run.communicate(timeout=60)[0]
    return Ran(run.returncode, said, said)
