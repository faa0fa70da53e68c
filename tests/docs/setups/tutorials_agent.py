"""The agent is the real Claude program, in a clean environment, with a scripted model."""

import re
import subprocess
from pathlib import Path

from contlab.lab.example import SOURCE
from tests.conftest import Ran
from tests.docs.pages import Page
from tests.support.agent_mocks import MockModel, Own, Say, clean_environment
from tests.support.processes import contlab

INTEGRATION = True
IDEAS = {"Double the hidden layer": ("WIDTH = 48", "WIDTH = 96")}


def _script():
    for idea, (old, new) in IDEAS.items():
        yield Own("Read", {"file_path": "train.py"})
        yield Own("Edit", {"file_path": "train.py", "old_string": old, "new_string": new})
        yield Say(f"Idea: {idea}")


def set_up(reader):
    in_process, home = reader.cli, reader.fixture("tmp_path_factory").mktemp("home")

    def cli(*arguments):
        if arguments[0] != "research":
            return in_process(*arguments)
        with MockModel() as mock:
            mock.play(*_script())
            process = contlab(*arguments, env=clean_environment(mock, home))
            out, err = process.communicate(timeout=300)
        return Ran(process.returncode, out, err)

    reader.cli = cli
    reader.stand_ins["--budget 9"] = "--budget 4"  # enough for one idea


def check(reader):
    said = " ".join(" ".join(ran.out for ran in reader.ran.values()).split())
    for claim in ("refused: Halve", "More context confirmed", "Narrower removed", "kept Double"):
        assert claim in said
    subprocess.run(["git", "apply", re.findall(r"\S+confirm-\d\.diff", said)[-1]], check=True)
    assert "CONTEXT = 4\nWIDTH = 96" in Path("train.py").read_text()
    assert "Double the hidden layer" in Path("report.html").read_text("utf-8")
    shown = Page("tutorials/agent").texts("yaml")
    assert shown == [(SOURCE / "research/experiment.yaml").read_text()]
