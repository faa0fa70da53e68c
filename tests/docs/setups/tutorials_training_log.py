from pathlib import Path

from contlab.lab.example import SOURCE
from tests.docs.pages import Page


def check(reader):
    said = " ".join(" ".join(ran.out for ran in reader.ran.values()).split())
    assert "Overfit after epoch 15" in said and "Confirmed. On 2 fresh seeds" in said
    assert "weight_decay" in Path("report.html").read_text("utf-8")
    shown = Page("tutorials/training-log").texts("yaml")
    assert shown == [(SOURCE / "training/experiment.yaml").read_text()]
