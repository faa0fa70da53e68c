"""Read a patch, or new values of parameters, as a new version of a line's head."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from contlab import settings
from contlab.agent.referee import values
from contlab.agent.referee.guard import RefusalError, listed
from contlab.agent.referee.lines import Line
from contlab.agent.referee.repository import GitError
from contlab.agent.referee.start import changed_data
from contlab.registry import digest
from contlab.training.experiment import Value

MAX_PATCH_BYTES = 8 * 2**20
RESTART = "If that is meant, results so far no longer compare: begin a new line with --restart."
_DEEPEST_PATH = 12
_HEADERS = re.compile(rb"^--- ([^\t\n]+)(.*)\n\+\+\+ ([^\t\n]+)(.*)$", re.MULTILINE)
# Its lines end at the next file's header, or at the signature of `git format-patch`.
_HUNK = re.compile(
    rb"^@@(?: -(\d+)\S* \+(\d+))?.*\n"
    rb"((?:(?!--- .*\n\+\+\+ .*\n@@|-- \r?\n\d)(?:[-+ \\].*|\r?)\n)*+)",
    re.MULTILINE,
)
# Without the first, git ties a hunk to the file's start by its number, or to the end by its
# lack of context. Models get both wrong, and editors change blank space.
_LENIENCE = ((), ("--unidiff-zero",), ("--unidiff-zero", "--ignore-whitespace"))


class _Reading(NamedTuple):
    """One way to take a patch's paths."""

    patch: bytes
    strip: int
    folder: str
    names: list[str]


def from_patch(line: Line, head: str, text: str) -> str:
    """One that was made against an earlier head is carried over, where it does not conflict."""
    patch = os.fsencode(text.removeprefix("\ufeff"))
    if len(patch) > MAX_PATCH_BYTES:
        raise RefusalError(f"The patch is over the limit of {MAX_PATCH_BYTES >> 20} MB.")
    patch = _HUNK.sub(_recounted, patch if patch.endswith(b"\n") else patch + b"\n")
    reading = _likeliest(line, head, patch)
    line.guard.check_names(reading.names)
    options = [f"-p{reading.strip}", *[f"--directory={reading.folder}"] * (reading.folder != ".")]
    leniences = _LENIENCE if re.search(rb"^ ", patch, re.MULTILINE) else _LENIENCE[1:]
    texts = dict.fromkeys([reading.patch, reading.patch.replace(b"\r\n", b"\n")])
    problem = ""
    for lenience, base, each in product(leniences, _bases(line, head, reading.names), texts):
        try:
            tree = line.repository.apply(base, each, *options, *lenience)
        except GitError as error:
            problem = problem or str(error).replace("error: ", "").replace("\n", "; ")[:500]
            continue
        line.guard.check(base, tree)
        if carried := line.repository.carry(base, tree, head):
            return carried
        problem = "it changes lines that a kept change has changed"
    problem = problem.replace("does not exist in index", "there is no such file")
    raise RefusalError(f"The patch does not apply to the code with the kept changes: {problem}.")


def _recounted(hunk: re.Match[bytes]) -> bytes:
    """Models miscount a hunk's lines, and git would silently drop those beyond the count."""
    lines = hunk[3].split(b"\n")
    while lines and lines[-1] in (b"", b"\r"):
        lines.pop()
    old, new = (sum(not each.startswith((sign, b"\\")) for each in lines) for sign in (b"+", b"-"))
    numbers = (hunk[1] or b"%d" % bool(old), old, hunk[2] or b"1", new)
    return b"\n".join([b"@@ -%s,%d +%s,%d @@" % numbers, *lines, b""])


def _bases(line: Line, head: str, names: list[str]) -> Iterator[str]:
    """The head and then earlier ones, as far as they differ in these files."""
    seen = set()
    for tree in [head, *reversed(line.heads)]:
        files = line.repository.files(tree)
        if (state := tuple(map(files.get, names))) not in seen:
            seen.add(state)
            yield tree


def _likeliest(line: Line, head: str, patch: bytes) -> _Reading:
    """Paths may start at the repository's top, the experiment's folder or the current one."""
    files, top = line.repository.files(head), line.layout.top

    def fit(reading: _Reading) -> tuple[int, bool]:
        there = sum(name in files or os.path.lexists(top / name) for name in reading.names)
        is_guess = reading.strip > 1 and not there
        return -1 if is_guess else there, all(map(line.guard.is_editable, reading.names))

    here = line.layout.name(settings.workspace().resolve())
    folders = dict.fromkeys([line.start.folder, line.start.root, *[here] * (".." not in here)])
    readings = [
        _Reading(text, strip, folder, [posixpath.normpath(f"{folder}/{name}") for name in names])
        for text, strip, names in _paths(line, patch)
        for folder in folders
    ]
    if not readings:
        raise RefusalError(
            "The patch holds no unified diff. Make one with `git diff` or `diff -u`."
        )
    return max(readings, key=fit)


def _paths(line: Line, patch: bytes) -> Iterator[tuple[bytes, int, list[str]]]:
    """A plain diff may name a copy on either side, in any folder."""
    texts, strips = [patch], range(_DEEPEST_PATH)
    if re.search(rb"^(diff --git |--- |\+\+\+ )\"?[ab]/", patch, re.MULTILINE):
        strips = range(1, 2)
    elif b"/dev/null" not in patch and not re.search(rb"^diff --git ", patch, re.MULTILINE):
        texts += [_HEADERS.sub(rb"--- \%d\2\n+++ \%d\4" % (side, side), patch) for side in (1, 3)]
    climbs: list[str] = []
    is_read = False
    for text in dict.fromkeys(texts):
        for strip in strips:
            try:
                names = line.repository.touched(text, strip)
            except GitError:
                if strip:
                    break
                continue
            if outward := [name for name in names if ".." in name.split("/")]:
                climbs += outward
                break
            if names and not names[0].startswith("/"):
                is_read = True
                yield text, strip, names
    if climbs and not is_read:
        raise RefusalError(f"It reaches outside `editable`, through {climbs[0]}.")


def with_params(line: Line, tree: str, params: Mapping[str, Value]) -> tuple[str, dict[str, Value]]:
    if not (changes := values.checked(line.experiment_at(tree), params)):
        return tree, {}
    files, name = line.repository.files(tree), line.layout.file
    text = line.repository.content(files[name]).decode()
    mark = "\ufeff" * text.startswith("\ufeff")
    text = mark + values.written(text.removeprefix(mark), changes)
    files[name] = line.repository.blob(text.encode(), files[name].mode)
    return line.repository.tree(files), changes


def hunks(line: Line, before: str, after: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """The file of each, with the lines that it removes and adds. Comments are left out."""
    diff = line.repository.diff(before, after, "-U0", "--no-renames").decode(errors="replace")
    for part in re.split(r"^diff --git ", diff, flags=re.MULTILINE)[1:]:
        title, *found = re.split(r"^@@.*\n", part, flags=re.MULTILINE)
        for hunk in found:
            code = [each.partition("#")[0].rstrip() for each in hunk.split("\n")]
            old, new = ([c[1:] for c in code if c[1:] and c[0] == sign] for sign in "-+")
            yield title.partition("\n")[0], old, new


def identity(line: Line, before: str, after: str) -> str:
    """The same for one idea on any head, whatever its comments and blank space."""

    def bare(lines: list[str]) -> list[tuple[int, str]]:
        return [(len(each) - len(each.lstrip()), "".join(each.split())) for each in lines]

    found = [(name, bare(old), bare(new)) for name, old, new in hunks(line, before, after)]
    return digest([each for each in found if each[1] != each[2]] or line.diff(before, after))


def check_data(line: Line) -> None:
    """Data is linked and not copied, so every run would see a change to it."""
    if changed := list(map(line.layout.shown, changed_data(line.start, line.layout))):
        raise RefusalError(
            f"The data is not as it was when the line began: {listed(changed)}. Put it back. "
            + RESTART
        )
