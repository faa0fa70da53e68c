"""Write a starter eval.yaml. It writes files, so only the command line offers it."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from contlab import workspace
from contlab.errors import InputError, explained
from contlab.evaluation.datasets import open_dataset
from contlab.evaluation.datasets.formats import READERS
from contlab.evaluation.eval_schema import eval_schema
from contlab.evaluation.integrity import check_integrity
from contlab.evaluation.starter.app import App, read_app
from contlab.evaluation.starter.guess import guess, read_columns, verifiers
from contlab.evaluation.starter.writing import SCHEMA_FILE, Starter
from contlab.lab.compare import CompareOptions
from contlab.lab.models import defaults

EVAL_FILE = Path("eval.yaml")
_MOST_TRIED = 30  # files, where none is named
_TEST_WORDS = ("eval", "test", "gold", "question", "cases", "qa")


class Started(BaseModel):
    file: str
    dataset: str
    input: str | None
    target: str | None
    models: list[str]
    verifier: str | None
    metrics: list[str]
    is_scored: bool
    problems: list[str]
    """What must be mended in the dataset before it runs."""
    other_datasets: list[str]


def schema() -> str:
    return json.dumps(eval_schema(CompareOptions), separators=(",", ":")) + "\n"


def init(dataset: str | None = None) -> Started:
    if os.path.lexists(EVAL_FILE):
        raise InputError(f"{EVAL_FILE} is here already. Edit it, or delete it to start again.")
    source, *others = [dataset] if dataset else _datasets()
    if Path(source).is_absolute() and Path(source).is_relative_to(Path.cwd()):
        source = Path(source).relative_to(Path.cwd()).as_posix()
    columns, (file, app) = read_columns(source), _app(source)
    found = guess(columns, app)
    models = [f"{file}:{app.function}"] if app else [f"column/{c.name}" for c in found.replies]
    base = Starter(source, models or defaults()[:1], app, found, None)
    starter, problems = _fitted([replace(base, verifier=v) for v in verifiers(found)] or [base])
    with explained(f"{EVAL_FILE} cannot be written"):
        with EVAL_FILE.open("x", encoding="utf-8") as written:
            written.write(starter.text())
        with suppress(FileExistsError), Path(SCHEMA_FILE).open("x", encoding="utf-8") as written:
            written.write(schema())
    return Started(
        file=str(EVAL_FILE),
        dataset=source,
        input=found.input.name if found.input else None,
        target=starter.target,
        models=starter.models,
        verifier=starter.verifier,
        metrics=starter.metrics,
        is_scored=bool(starter.verifier or found.has_own_checks),
        problems=problems,
        other_datasets=others,
    )


def _fitted(starters: list[Starter]) -> tuple[Starter, list[str]]:
    """The first with the fewest problems: the guess saw some rows, and this reads them all."""
    tried = []
    for starter in starters:
        asked = starter.found.input.name if starter.found.input else None
        dataset = open_dataset(starter.dataset, input=asked, target=starter.target)
        found = check_integrity(dataset, starter.prompt, starter.verifier)
        tried.append((starter, found.problems))
        if not tried[-1][1]:
            break
    return min(tried, key=lambda pair: len(pair[1]))


def _app(dataset: str) -> tuple[str, App | None]:
    for file in (Path(dataset).parent / "app.py", Path("app.py"), Path("src/app.py")):
        if file.is_file():
            if app := read_app(file):
                return file.as_posix(), app
            raise InputError(
                f"{file} has no function that takes an input. Add one, as in "
                "`def answer(question): ...`, which returns the reply."
            )
    return "", None


def _datasets() -> list[str]:
    """The likeliest first: those with a target, and of them those in this very folder."""
    ranked, trouble = [], ""
    for path in workspace.files(READERS, _MOST_TRIED):
        try:
            columns = read_columns(path.as_posix())
        except InputError as error:
            trouble = trouble or f" {error}"
            continue
        is_settings = path.suffix == ".json" and max(len(column.cells) for column in columns) == 1
        if path.name != SCHEMA_FILE and not is_settings:
            found = guess(columns, None)
            asks = bool(found.input and found.input.has("input|question|query|prompt"))
            is_named = any(word in path.stem.lower() for word in _TEST_WORDS)
            scored = bool(found.targets) or found.has_own_checks
            depth = len(path.parts)
            ranked.append((not scored, depth > 1, not asks, not is_named, depth, path.as_posix()))
    if not ranked:
        raise InputError(
            f"There is no dataset in this folder.{trouble} Save a CSV with the columns `input` and "
            "`target` here, or name one: contlab init DATASET."
        )
    return [each[-1] for each in sorted(ranked)]
