from pathlib import Path

from tests.docs.setups._evaluations import says


def check(reader):
    assert len(Path("private.jsonl").read_text("utf-8").splitlines()) == 40
    assert Path("results/study.md").exists()
    says(reader, "contlab study --artifact", "Mock models")
