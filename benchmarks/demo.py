"""When the first result shows, and the peak memory: for the demo, and the README's ways in.

    uv run python benchmarks/demo.py [--downloaded | --offline]

The demo's models are downloaded (1 GB) and converted afresh. `--downloaded` only converts them
afresh, and `--offline` measures only what needs no model.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from measure import HERE, empty_workspace, megabytes

# A default install has neither, and CTranslate2 imports them wherever it finds them.
START = (
    "import sys; sys.modules.update(torch=None, transformers=None);"
    "from contlab.cli.main import main; main()"
)
OFFLINE = {"the fault": "Overfit after", "the fix": "Confirmed on", "the referee": "a real gain"}
WAYS_IN = {
    "I have a training log": {"the fault": "Overfit after"},
    "I have an application or a model to evaluate": {"the score": "passed 60 of 80"},
    "I want an agent to improve my training code": {"a verdict": "kept"},
}


def walk(title, lines, results, empty="HF_HOME"):
    """`results` are the words that show each one. Times count from the first line typed."""
    with empty_workspace():
        env = os.environ | {empty: str(Path("models").resolve())}
        began, shown, peak = time.perf_counter(), {}, 0
        for program, *arguments in map(shlex.split, lines):
            if program == "cd":
                os.chdir(*arguments)
                continue
            command = [sys.executable, "-u", "-c", START, *arguments]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env)
            for line in process.stdout:
                for name in (name for name, words in results.items() if words in line):
                    shown.setdefault(name, time.perf_counter() - began)
            _, status, used = os.wait4(process.pid, 0)
            assert status == 0, arguments
            peak = max(peak, megabytes(used))
        shown["the end"] = time.perf_counter() - began
    assert shown.keys() > results.keys(), shown
    times = ", ".join(f"{name} after {seconds:.1f} s" for name, seconds in shown.items())
    print(f"{title}: {times}; {peak:,.0f} MB at the peak", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--downloaded", action="store_true")
    parser.add_argument("--offline", action="store_true")
    flags = parser.parse_args()
    readme = (HERE.parent / "README.md").read_text("utf-8")
    for heading, results in WAYS_IN.items():
        block = re.search(rf"# {heading}\n[^#]*?```sh\n(.*?)```", readme, re.DOTALL)
        walk(heading, block[1].splitlines(), results)
    walk("demo --offline", ["contlab demo --offline"], OFFLINE)
    if not flags.offline:
        empty = "HF_ASSETS_CACHE" if flags.downloaded else "HF_HOME"
        walk("demo", ["contlab demo"], OFFLINE | {"the comparison": "exact match"}, empty)


if __name__ == "__main__":
    main()
