"""A CPU stand-in with the shape of an autoresearch repository, and a scripted model as agent."""

import subprocess
import sys
from pathlib import Path

from tests.support.nights import replacing

INTEGRATION = True

PREPARE = """\
import math, os
TIME_BUDGET = 0.1
FILE = os.path.join(os.path.expanduser("~"), ".cache", "autoresearch", "text.bin")

def load(split):
    text = open(FILE, "rb").read()
    return text[:-4000] if split == "train" else text[-4000:]

def evaluate_bpb(chance):
    text = load("val")
    return -sum(math.log2(chance(text[at - 1], text[at])) for at in range(1, 4000)) / 3999

if __name__ == "__main__":
    os.makedirs(os.path.dirname(FILE))
    open(FILE, "wb").write(open(os.__file__, "rb").read())
"""
TRAIN = """\
import collections, os, random, time
from prepare import TIME_BUDGET, evaluate_bpb, load
CONTEXTS = 1
random.seed(int(os.environ.get("SEED", 42)))
text, pairs, totals = load("train"), collections.Counter(), collections.Counter()
def chance(before, byte):
    return (pairs[before % CONTEXTS, byte] + 0.02) / (totals[before % CONTEXTS] + 0.02 * 256)
step = 0
while step < 10 or time.process_time() - began < TIME_BUDGET:
    began = began if step else time.process_time()
    for at in random.choices(range(1, len(text)), k=2000):
        pairs[text[at - 1] % CONTEXTS, text[at]] += 1
        totals[text[at - 1] % CONTEXTS] += 1
    print(f"\\rstep {step:05d} (1.0%) | loss: {1 / (step + 1):.6f} | dt: 3ms    ", end="")
    step += 1
print(f"\\n---\\nval_bpb:          {evaluate_bpb(chance):.6f}\\nnum_steps:        {step}")
"""
RESULTS = """\
commit\tval_bpb\tmemory_gb\tstatus\tdescription
1111111\t4.431\t0.1\tkeep\tbaseline
2222222\t3.873\t0.1\tkeep\thalf a byte
3333333\t0.000\t0.0\tcrash\ttoo wide
"""


def git(*words):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@b", *words]
    subprocess.run(command, check=True, capture_output=True)


def set_up(reader):
    Path("autoresearch").mkdir()
    reader.monkeypatch.chdir("autoresearch")
    reader.monkeypatch.setenv("HOME", str(reader.fixture("tmp_path_factory").mktemp("home")))
    for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"):
        reader.monkeypatch.delenv(name, raising=False)
    for name, text in {
        "pyproject.toml": '[project]\nname = "stand-in"\nversion = "0"\n',
        ".gitignore": ".venv\n__pycache__/\nCLAUDE.md\n",
        "prepare.py": PREPARE,
        "train.py": TRAIN,
    }.items():
        Path(name).write_text(text)
    prepare = ["uv", "run", "--offline", "--python", sys.executable, "prepare.py"]
    subprocess.run(prepare, check=True, capture_output=True)
    git("init", "--initial-branch", "master")
    git("add", ".")
    git("commit", "-m", "Start")
    git("switch", "--create", "autoresearch/mar5")
    Path("train.py").write_text(TRAIN.replace("CONTEXTS = 1", "CONTEXTS = 16"))
    git("commit", "-am", "Look at half of the byte before")
    git("switch", "master")
    Path("results.tsv").write_text(RESULTS)

    reader.server.respond = lambda _: replacing("CONTEXTS = 16", "CONTEXTS = 256", "See all of it")
    reader.stand_ins["8h --runtime claude"] = f"8 --runtime {reader.server.model()}"


def check(reader):
    assert "each has one seed" in reader.ran["contlab table results.tsv"].out
    assert "Confirmed: val_bpb" in reader.ran["contlab confirm experiment.yaml --budget 6"].out
    night = reader.cli("show", "latest", "--json").json
    assert [idea["verdict"] for idea in night["tried"]] == ["kept"]
    assert night["confirmed"] and night["gain"] > 0.5
    assert "own_word" in [warning["code"] for warning in night["warnings"]]

    # The instructions' own command, as an agent in the working folder would give it.
    instructions = reader.cli("instructions").out
    assert 'contlab try experiment.yaml -m "what you changed, and why" --revert' in instructions
    Path("train.py").write_text(TRAIN.replace("+ 0.02) /", "+ 0.00002) /"))
    tried = reader.cli("try", "experiment.yaml", "-m", "Worse", "--revert", "--json").json
    assert tried["verdict"] == "dropped" and Path("train.py").read_text() == TRAIN
