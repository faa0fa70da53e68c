"""Run the README's three ways in and the offline demo, with the `contlab` that is on the path."""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

README = Path(__file__).parents[1] / "README.md"
ALSO = """\
contlab doctor
contlab demo --offline
contlab example training
cd training
contlab import train.log
contlab run experiment.yaml --detach
contlab wait latest
contlab table latest
"""


def follow(lines: str, folder: Path) -> None:
    for line in lines.splitlines():
        print(f"$ {line}", flush=True)
        words = shlex.split(line, comments=True)
        if words[0] == "cd":
            folder /= words[1]
            continue
        if words[1] in ("try", "confirm") and sys.platform != "linux":
            words.append("--allow-unconfined-code")
        subprocess.run(words, cwd=folder, check=True)


def check_page(folder: Path) -> None:
    """An install whose page failed to build only warns."""
    words = ["contlab", "serve", "--port", "0", "--no-open"]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            links = (re.search(r"http://[\d.:]+", line) for line in server.stdout)
            with build_opener(ProxyHandler({})).open(next(filter(None, links))[0]) as page:
                assert b"<script" in page.read(), "The page was not built."
        finally:
            server.terminate()


if __name__ == "__main__":
    ways = re.findall(r"```sh\n(contlab .*?)```", README.read_text("utf-8"), re.DOTALL)
    assert len(ways) == 3, "The README no longer has three ways in."
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as place:
        for number, lines in enumerate([*ways, ALSO]):
            (folder := Path(place, str(number))).mkdir()
            follow(lines, folder)
        check_page(folder)
