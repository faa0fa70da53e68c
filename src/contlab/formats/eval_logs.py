"""Tell an evaluation's log from a training log. The two sides share nothing else about them."""

import json
import mmap
import re
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from contlab.errors import InputError
from contlab.formats import tabular, yamlfile

Tool = Literal["Inspect", "promptfoo", "lm-eval", "contlab"]

MAX_BYTES = 2**30  # one JSON document is held in memory, at several times its size

_EXPORTED = {"model", "item_id", "sample", "status", "passed", "score"}
_TELLING = (b'"task_id"', b'"success"', b'"versions"', b'"resps"', b'"item_id"')
# How each begins, so that a file which is cut off or too large is still known.
_OPENINGS: dict[Tool, re.Pattern[bytes]] = {
    "Inspect": re.compile(rb'\W*version": ?\d+,\s*"status": ?"\w+",\s*"eval":'),
    "promptfoo": re.compile(rb'\W*evalId": ?[^,]+,\s*"results":'),
    "lm-eval": re.compile(rb'\W*results": ?\{\s*"[^"]+": ?\{[^{}]*"(alias|\w+_stderr,[^"]+)":'),
}
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# What comes along from a chat or a README. Left in, the file would pass for printed output.
_ASIDES = ("```", "//")
_OPENING_ASIDES = re.compile(r"\A(?:\s*+(?:```|//).*+)++")
_HEADER_LINES = 10


def tool_of(path: Path) -> Tool | None:
    """The tool whose results these are, by the file's content. None for any other file."""
    suffix = path.suffix.lower()
    with suppress(InputError, OSError, ValueError):
        if not path.is_file():
            return None
        if suffix == ".eval":
            with path.open("rb") as file:
                return "Inspect" if file.read(2) == b"PK" else None
        if suffix in (".csv", ".tsv"):
            heads = (re.findall(r"\w+", line.lower()) for line in _head(path))
            return "contlab" if any(map(_EXPORTED.issubset, heads)) else None
        if suffix in (".json", ".jsonl", ".ndjson"):
            return _tool_of_json(path.resolve(), path.stat().st_mtime_ns, path.stat().st_size)
    return None


def _head(path: Path) -> list[str]:
    return list(islice(filter(str.strip, tabular.lines(path)), _HEADER_LINES))


@lru_cache(maxsize=1024)
def _tool_of_json(path: Path, *_version: int) -> Tool | None:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for tool, opening in _OPENINGS.items():
            if opening.match(data[:500]):
                return tool
        # Most of a folder's JSON files are passed over here, unparsed.
        if all(data.find(key) < 0 for key in _TELLING):
            return None
    match first_row(path) or load(path):
        case {"eval": {"task": _, "model": _}}:
            return "Inspect"
        case {"results": dict(), "versions": dict()} | {"doc_id": _, "resps": _}:
            return "lm-eval"
        case [{"doc_id": _, "resps": _}, *_]:
            return "lm-eval"
        case {"results": {"results": [row, *_]}} | {"results": [row, *_]} | [row, *_] | row:
            pass
    keys = set(row if isinstance(row, dict) else ())
    if keys >= {"success", "prompt"} and keys & {"vars", "testCase"}:
        return "promptfoo"
    return "contlab" if keys >= _EXPORTED else None


def first_row(path: Path) -> dict[str, Any] | None:
    """The first line, if that is a whole object."""
    with suppress(InputError):
        row = parse(next(filter(is_data, tabular.lines(path)), ""), "")
        return row if isinstance(row, dict) else None
    return None


def is_data(line: str) -> bool:
    return bool(text := line.lstrip()) and not text.startswith(_ASIDES)


def load(path: Path) -> Any:
    text = _OPENING_ASIDES.sub("", yamlfile.read_text(path, MAX_BYTES))
    return parse(text.rstrip().removesuffix("```"), str(path))


def parse(text: str, place: str) -> Any:
    """NaN is read, as Inspect writes it for no score. Half a character becomes a question mark."""
    try:
        value = json.loads(text)
        if _SURROGATE.search(text):
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InputError(f"{place}: not valid JSON: {reason}. Was it copied whole?") from error
    return value
