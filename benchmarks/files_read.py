"""How many source files a reader must open to follow one review, and one follow-up.

A file counts if one of its functions runs. Code that runs only while importing does not.
Run from the repository's root: python -m benchmarks.files_read [--list]
"""

import inspect
import os
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import contlab

PACKAGE = Path(contlab.__file__).parent
LOG = "epoch,loss,val_loss\n" + "".join(
    f"{n},{1 / n},{0.5 + (n - 8) ** 2 / 200}\n" for n in range(1, 21)
)


def files_run(arguments):
    from contlab.cli.main import run

    found = set()

    def note(frame, event, _):
        code = frame.f_code
        if event != "call" or not code.co_filename.startswith(str(PACKAGE)):
            return
        if code.co_filename not in found and code.co_flags & inspect.CO_OPTIMIZED:
            while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
                frame = frame.f_back
            if frame is None:
                found.add(code.co_filename)

    threading.setprofile(note)
    sys.setprofile(note)
    with open(os.devnull, "w") as unseen, redirect_stdout(unseen), redirect_stderr(unseen):  # noqa: PTH123
        exit_code = run(arguments)
    sys.setprofile(None)
    assert not exit_code, f"{arguments} exited with {exit_code}"
    return sorted(Path(name) for name in found)


def show(title, files, listed):
    lines = sum(len(file.read_text().splitlines()) for file in files)
    print(f"{title}: {len(files)} files of {lines:,} lines")
    by_package = defaultdict(list)
    for file in files:
        first, *rest = file.relative_to(PACKAGE).with_suffix("").parts
        by_package[first if rest else "(top)"].append("/".join(rest) or first)
    for package, names in by_package.items():
        print(f"  {package} {len(names)}" + (f": {' '.join(names)}" if listed else ""))


def measure(listed):
    """Each command gets a process of its own, so that no cache hides a file."""
    commands = {
        "review of a log": ["review", "log.csv"],
        "one follow-up": ["continue", "latest", "--budget", "1", "--yes"],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "log.csv").write_text(LOG)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        where = {"cwd": folder, "env": os.environ | {"CONTLAB_HOME": f"{folder}/lab", "PATH": path}}
        for title, arguments in commands.items():
            if arguments[0] == "continue":
                start = [sys.executable, "-m", "contlab", "run", PACKAGE / "examples/training"]
                subprocess.run(start, check=True, capture_output=True, **where)
            traced = [sys.executable, "-P", __file__, "--trace", *arguments]
            printed = subprocess.check_output(traced, text=True, **where)
            show(title, [Path(line) for line in printed.splitlines()], listed)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--trace"]:
        print(*files_run(sys.argv[2:]), sep="\n")
    else:
        measure("--list" in sys.argv)
