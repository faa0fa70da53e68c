"""The `trainer_state.json` of Hugging Face's Trainer."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from contlab import workspace
from contlab.formats import tabular
from contlab.training.log import Log, LogFiles, NotALogError, Sheet, to_number
from contlab.training.readers.hyperparameters import is_simple
from contlab.training.readers.jsonlines import CUT_SHORT, parse_document
from contlab.training.stored import Outcome

_CHECKPOINT = re.compile(r"checkpoint-(\d{1,18})")
_FACTS = ("best_metric", "best_model_checkpoint", "global_step", "max_steps", "num_train_epochs")
_PARAMS = ("train_batch_size", "num_train_epochs", "max_steps")
_CARD_BYTES = 16_384
_CARD_SETTINGS = re.compile(r"hyperparameters were used during training:\s+((?:- .*\n)+)")
_TIMING = ("_runtime", "_per_second", "_preparation_time", "total_flos")


def find(files: list[Path]) -> Iterator[LogFiles]:
    """Each checkpoint repeats the history so far, so a run is read from its latest."""
    runs: dict[Path, list[Path]] = {}
    for file in files:
        if (
            "trainer_state" in file.name.lower()
            and tabular.unzipped(file).suffix.lower() == ".json"
        ):
            folder = file.parent.parent if _CHECKPOINT.fullmatch(file.parent.name) else file.parent
            runs.setdefault(folder / file.name, []).append(file)
    for anchor, states in runs.items():
        yield LogFiles(anchor, [max(states, key=_progress)])


def _progress(file: Path) -> tuple[int, int]:
    with tabular.opened(file) as opened:
        step = re.search(rb'"global_step":\s*(\d{1,18})', opened.read(4096))
    checkpoint = _CHECKPOINT.fullmatch(file.parent.name)
    return int((step or checkpoint or (0, 0))[1]), checkpoint is None


def read(source: LogFiles) -> Log:
    file, history = source.files[0], _History()
    state = parse_document(file, history.take)
    log = history.sheet.log()
    if state is CUT_SHORT:
        state = {}
        log.note_cut_short(file)
    elif not isinstance(state, dict) or "log_history" not in state:
        raise NotALogError(f"{file} has no `log_history`, so it is not a Trainer's state.")
    log.reading.format = "huggingface"
    log.reading.facts = {**_facts(state), **history.facts}
    log.params = {name: state[name] for name in _PARAMS if state.get(name) is not None}
    if history.facts.get("finished"):
        log.reading.outcome = Outcome(state="finished")
        log.params = _card_settings(source.folder / "README.md") | log.params
    return log


def _card_settings(card: Path) -> dict[str, str]:
    """The model card that a Trainer writes is often the only record of its learning rate."""
    if not workspace.may_read(card):
        return {}
    with card.open(encoding="utf-8", errors="replace") as opened:
        listed = _CARD_SETTINGS.search(opened.read(_CARD_BYTES))
    return dict(re.findall(r"^- (\w+): (.+)$", listed[1], re.M)) if listed else {}


def _facts(state: dict[str, Any]) -> dict[str, Any]:
    given = {name: state[name] for name in _FACTS if state.get(name) is not None}
    facts = {name: value for name, value in given.items() if is_simple(value)}
    if best := _CHECKPOINT.search(str(state.get("best_model_checkpoint"))):
        facts["best_step"] = int(best[1])
    return facts


class _History:
    """Takes entries as the parser meets them, so that a long history is never held as dicts."""

    def __init__(self) -> None:
        self.sheet = Sheet()
        self.facts: dict[str, Any] = {}
        self._evaluated: dict[str, list[tuple[Any, Any]]] = {}

    def take(self, entry: dict[str, Any]) -> dict[str, Any] | None:
        if "step" not in entry or "log_history" in entry:
            return entry
        if "train_runtime" in entry and not {"loss", "eval_loss"} & entry.keys():
            # The closing entry: its `train_loss` is the mean of the run, not a point.
            self.facts |= {"finished": True, "train_runtime": to_number(entry["train_runtime"])}
        elif "loss" in entry:
            self.facts.clear()
            self.sheet.add(entry)
        else:
            self._take_evaluation({k: v for k, v in entry.items() if not k.endswith(_TIMING)})
        return None

    def _take_evaluation(self, entry: dict[str, Any]) -> None:
        scores = {k: v for k, v in entry.items() if k != "epoch" and isinstance(v, float)}
        if self.facts and any(self._repeats(k, entry["step"], v) for k, v in scores.items()):
            # After training, the best checkpoint may be loaded and evaluated at the last step.
            self.facts.setdefault("final_evaluation", {}).update(
                {name: value for name, value in scores.items() if is_simple(name)}
            )
            return
        self.sheet.add(entry)
        for name, value in scores.items():
            self._evaluated.setdefault(name, []).append((entry["step"], value))

    def _repeats(self, name: str, step: Any, value: float) -> bool:
        return any(
            step == earlier_step or ("loss" in name and math.isclose(value, earlier, rel_tol=1e-6))
            for earlier_step, earlier in self._evaluated.get(name, [])
        )
