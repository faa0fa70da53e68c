"""Copy an example out of the package. It writes files, so only the command line offers it."""

import json
import os
import re
import sys
from pathlib import Path

from pydantic import BaseModel

from contlab.errors import ConflictError, NotFoundError, explained, suggest

SOURCE = Path(__file__).parents[1] / "examples"
EXAMPLES = {
    "training": "A training log with a fault in it, and the script that wrote it.",
    "app": "A small application to evaluate, with its test cases.",
    "research": "Training code to improve, with helpful, lucky and cheating changes.",
}
_PYTHON = re.compile(r"(?<=\[)python(?=,)")


class Copied(BaseModel):
    name: str
    folder: Path
    files: list[str]


def copy_example(name: str, folder: Path | None = None) -> Copied:
    """Into a folder that is new or empty."""
    if name not in EXAMPLES:
        known = ", ".join(EXAMPLES)
        raise NotFoundError(f"There is no example {name!r}, only {known}.{suggest(name, EXAMPLES)}")
    source, folder = SOURCE / name, folder or Path(name)
    # An installer may compile the scripts, and leave the results beside them.
    paths = (path for path in source.rglob("*") if "__pycache__" not in path.parts)
    files = sorted(path.relative_to(source).as_posix() for path in paths if path.is_file())
    with explained(f"The example cannot be copied to {folder}"):
        if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
            raise ConflictError(
                f"{folder} is in use, and is left alone. Name a new folder, as in "
                f"`contlab example {name} my-{name}`."
            )
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(_text_of(source / file), "utf-8", newline="\n")
    return Copied(name=name, folder=folder, files=files)


def _text_of(file: Path) -> str:
    """An experiment gets our own Python: it has NumPy, and the path may have no `python` at all."""
    text, python = file.read_text("utf-8"), json.dumps(sys.executable, ensure_ascii=False)
    return _PYTHON.sub(lambda _: python, text) if file.name == "experiment.yaml" else text
