"""A wheel and a git URL, installed outside the checkout, with the real models."""

import json
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlopen

import pytest

from contlab.lab.demo import MODELS
from tests.support.browser import Workbench
from tests.support.installed import ROOT

pytestmark = pytest.mark.integration

WAYS_IN = {
    "I have a training log": ["Overfit after epoch", "weight_decay", "Confirmed"],
    "I have an application or a model to evaluate": ["passed 60 of 80", "channel=sms"],
    "I want an agent to improve my training code": ["More context confirmed", "Narrower removed"],
}
STORY = ["Overfit after epoch", "The fix does better", "Confirmed", "a real gain", "won by luck"]


def _files(package):
    paths = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(package): path.read_bytes() for path in paths if path.is_file()}


def test_both_installs_hold_the_whole_package(repository, from_wheel, from_git):
    installed = _files(from_wheel.package)
    assert installed.items() >= _files(repository / "src" / "contlab").items()
    assert installed == _files(from_git.package)


def _lines_under(heading):
    readme = (ROOT / "README.md").read_text("utf-8")
    return re.search(rf"# {heading}\n[^#]*?```sh\n(.*?)```", readme, re.DOTALL)[1].splitlines()


def _typed(lines, folder, env):
    """What these lines print, in a new folder."""
    folder.mkdir()
    printed = ""
    for line in lines:
        match shlex.split(line, comments=True):
            case ["cd", inner]:
                folder /= inner
            case words:
                ran = subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True)
                assert ran.returncode == 0, f"{line}\n{ran.stdout}\n{ran.stderr}"
                printed += ran.stdout
    return " ".join(printed.split())


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_a_newcomer_can_take_each_way_in(request, source, workspace):
    """As after `uv tool install`, with no `python` on the path, and no git identity or model."""
    installed, programs, home = request.getfixturevalue(source), workspace / "bin", workspace / "me"
    programs.mkdir(), home.mkdir()
    for program in filter(None, map(shutil.which, (installed.contlab, "git", "bwrap"))):
        (programs / Path(program).name).symlink_to(program)
    env = {"PATH": str(programs), "HOME": str(home), "HF_HUB_OFFLINE": "1", "LANG": "C.UTF-8"}
    before = _files(installed.package)
    walks = [(_lines_under(heading), said) for heading, said in reversed(WAYS_IN.items())]
    if source == "from_wheel":  # the installs are the same files, so the demo runs on one
        walks.insert(0, (["contlab demo --offline", "contlab ledger contlab-demo/research"], STORY))
    with ThreadPoolExecutor(2) as pool:
        folders = [workspace / str(number) for number in range(len(walks))]
        printed = pool.map(lambda walk, folder: _typed(walk[0], folder, env), walks, folders)
        for (_, due), said in zip(walks, printed, strict=True):
            assert [words for words in due if words not in said] == [], said
    assert _files(installed.package) == before


def test_the_demo_tells_its_story_from_a_wheel(from_wheel):
    demo = json.loads(from_wheel.run("demo", "--json"))
    compared, rescored = demo["compared"], demo["rescored"]
    assert (compared["calls"], rescored["calls"]) == (96, 0)
    for strict, lenient in zip(compared["models"], rescored["models"], strict=True):
        assert (strict["n"], strict["errors"], strict["cached"]) == (48, 0, 0)
        assert lenient["passed"] - strict["passed"] == strict["kinds"]["format"] > 15
    assert rescored["winner"] == "SmolLM2-360M"
    trained, changes = demo["training"], demo["referee"]["confirmation"]["changes"]
    assert {"plot", "review", "continued"} <= {*trained} and trained["continued"]["confirmed"]
    assert [change["verdict"] for change in changes] == ["confirmed", "removed"]
    flags = ("--budget=1", "--no-prune", "--yes", "--json")
    again = from_wheel.run("continue", trained["review"]["run_id"], *flags)
    assert [run["status"] for run in json.loads(again)["runs"]] == ["done"]


def test_a_git_install_runs_the_demos_model_on_its_dataset(from_git):
    """The installs are the same files, so the whole demo runs only once."""
    options = "--verifier number --limit 4 --max-tokens 24 --json"
    model = MODELS["SmolLM2-135M"]
    report = json.loads(from_git.run("compare", "builtin:demo", "-m", model, *options.split()))
    assert (report["calls"], report["models"][0]["n"]) == (4, 4)
    assert report["models"][0]["passed"] > 0


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_it_serves_the_page(request, source):
    with Workbench(request.getfixturevalue(source).python) as workbench:
        script = re.search(r"/assets/\S+\.js", urlopen(workbench.address).read().decode())[0]
        assert b"Continuation Lab" in urlopen(workbench.address + script).read()
