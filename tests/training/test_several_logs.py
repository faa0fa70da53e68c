import json
from pathlib import Path

import pytest

from contlab.training.readers import read_log
from tests.support.logs import csv_log


@pytest.mark.parametrize(("folder", "is_named"), [("other", True), ("run", False)])
def test_a_log_in_another_format_is_named_unless_it_is_the_same_runs(folder, is_named):
    csv_log(f"{folder}/metrics.csv", loss=[3, 2, 1])
    Path("run").mkdir(exist_ok=True)
    history = [{"step": step, "loss": 4 - step} for step in (1, 2, 3)]
    Path("run/trainer_state.json").write_text(json.dumps({"log_history": history}))
    said = {note.code: note.message for note in read_log(Path())[1].reading.notes}
    named = [name in said.get("several_logs", "") for name in ("metrics.csv", "trainer_state.json")]
    assert named == [is_named] * 2
