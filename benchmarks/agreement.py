"""How often our verdicts on published replies are the published verdicts, through the CLI.

    uv run python benchmarks/agreement.py INDEX.json [NAME…] [--allow-code] [--show N]

INDEX.json is a list, with paths from its own folder. An entry {name, preset, dataset, replies}
is compared item by item: its replies are JSONL rows {id, reply, passed}. An entry
{name, log, n, passed} is imported, and has only its counts compared. Exits with 1 if any entry
is below 99.5%.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FLOOR = 0.995


def contlab(home, *arguments):
    command = [Path(sys.executable).with_name("contlab"), *map(str, arguments)]
    env = os.environ | {"CONTLAB_HOME": home}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 4):  # 4: some items have no reply, and so count as disagreeing
        raise RuntimeError(done.stderr.strip()[-500:])
    return done.stdout


def rows(text):
    return [json.loads(line) for line in text.split("\n") if line.strip()]


def scored(home, folder, entry, flags):
    """The published verdicts and ours, by id."""
    replies = folder / entry["replies"]
    published = {str(row["id"]): row["passed"] for row in rows(replies.read_text("utf-8"))}
    dataset = folder / entry["dataset"]
    contlab(home, "compare", dataset, "--preset", entry["preset"], "-m", f"file/{replies}", *flags)
    results = rows(contlab(home, "export", "latest", "--format", "jsonl"))
    return published, {row["item_id"]: row["passed"] for row in results}


def measure(folder, entry, options):
    """A line of the table, and whether the entry is good enough."""
    with tempfile.TemporaryDirectory() as home:
        if "log" in entry:
            models = json.loads(contlab(home, "import", folder / entry["log"], "--json"))["models"]
            n, passed = (sum(model[key] for model in models) for key in ("n", "passed"))
            same = (n, passed) == (entry["n"], entry["passed"])
            return (
                f"{n:7,}{entry['passed']:11,}{passed:8,}  {'same' if same else 'other'} counts",
                same,
            )
        published, ours = scored(home, folder, entry, ["--allow-code"] * options.allow_code)
    differing = [key for key, verdict in published.items() if ours.get(key) != verdict]
    agreement = 1 - len(differing) / len(published)
    passed = sum(bool(ours.get(key)) for key in published)
    counts = f"{len(published):7,}{sum(published.values()):11,}{passed:8,}"
    return f"{counts}{agreement:11.2%}  {' '.join(differing[: options.show])}", agreement >= FLOOR


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("index", type=Path)
    parser.add_argument("names", nargs="*", help="only entries whose name starts with one of these")
    parser.add_argument("--allow-code", action="store_true", help="run the code in the replies")
    parser.add_argument("--show", type=int, default=5, help="ids to show, of those that differ")
    options = parser.parse_args()
    entries = json.loads(options.index.read_text("utf-8"))
    entries = [each for each in entries if each["name"].startswith(tuple(options.names or [""]))]
    print(f"{'':42}seconds  items  published    ours  agreement")
    all_agree = bool(entries)
    for entry in entries:
        start = time.perf_counter()
        try:
            line, agrees = measure(options.index.parent, entry, options)
        except RuntimeError as error:
            line, agrees = f"  not scored: {error}", False
        print(f"{entry['name'][:42]:42}{time.perf_counter() - start:7.1f}{line}", flush=True)
        all_agree &= agrees
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
