"""Settings that lie beside a log. Pickles, such as `training_args.bin`, are never opened."""

import ast
import re
import tomllib
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from contlab import settings, workspace
from contlab.errors import InputError
from contlab.formats import tabular, yamlfile
from contlab.training.log import Log, LogFiles
from contlab.training.readers import naming

MAPPING: TypeAdapter[dict[Any, Any] | None] = TypeAdapter(dict[Any, Any] | None)

_ANY: TypeAdapter[Any] = TypeAdapter(Any)
_FILE = re.compile(
    r"(.*[-_.])?(args|config|cfg|params|parameters|opt|options|flags|variant|hyp|hparams|"
    r"hyper_?param(eter)?s)([-_.].*)?\.(ya?ml|json|toml)",
    re.IGNORECASE,
)
_OF_ANY_RUN = ("", "adapter", "used", "resolved", "sft", "dpo", "grpo", "ppo", "exp", "experiment")
_INNER_FOLDER = re.compile(r"logs?|tb|tb_logs|tensorboard|summaries|events|metrics|csv", re.I)
_HYDRA_DEPTH = 4  # as in RUN/csv/lightning_logs/version_0
_SECRET = re.compile(
    r"api_?key|secret|passw(or)?d|credential|webhook|authorization|"
    r"(access|private|auth|licen[sc]e|wandb|openai|hf|comet|neptune)[._]?key$|"
    r"(?<!pad_)(?<![be]os_)(?<!unk_)(?<!sep_)(?<!cls_)(?<!mask_)(?<!per_)token$",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,17})|[-+]?(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d{1,2})?", re.I)
_WORDS = {"true": True, "false": False, "True": True, "False": False, "None": None, "null": None}
_REFERENCE = re.compile(r"\$\{([\w.]+)\}")
_MOST = 500  # a record stays small, even beside a whole model config
_LONGEST_TEXT = 300  # room for a path, and not for a dumped object
_LONGEST_LITERAL = 8192
_DEEPEST = 16
_LARGEST = 1e300


def is_settings(file: Path) -> bool:
    return bool(_FILE.fullmatch(file.name))


def gather(source: LogFiles, log: Log) -> dict[str, Any]:
    """Flat and free of secrets. What the log itself states outranks the files."""
    found: dict[str, Any] = {}
    # The files beside a database are not of any one run in it.
    for file in [] if source.key else _files(source):
        found |= _flat(_read(file, log))
    return tidy(found | dict(_flat(log.params)))


def tidy(values: Mapping[str, Any]) -> dict[str, Any]:
    """Nested names are joined with dots, and text that spells a number is that number."""
    flat = {name: value for name, value in _flat(values) if not _SECRET.search(name)}
    kept = {name: _resolved(value, flat) for name, value in list(flat.items())[:_MOST]}
    texts = {name: value for name, value in kept.items() if isinstance(value, str)}
    # One look at all of them, since each look reads the settings.
    if (joined := "\n".join(texts.values())) and settings.without_secrets(joined) != joined:
        texts = {name: settings.without_secrets(text) for name, text in texts.items()}
    return kept | {name: text[:_LONGEST_TEXT] for name, text in texts.items()}


def _files(source: LogFiles) -> list[Path]:
    """The later ones are nearer to the log."""
    folder, found = source.folder, list[Path]()
    for up in (folder, *folder.parents[:_HYDRA_DEPTH]):
        if (up / ".hydra").is_dir():
            found += (up / ".hydra" / name for name in ("overrides.yaml", "config.yaml"))
            break
    # A project's own config is today's, and may not be what a run in its `logs` was given.
    is_inner = _INNER_FOLDER.fullmatch(folder.name) and not any(folder.parent.glob("*.py"))
    own = naming.label(source.anchor.name) if source.anchor != folder else ""
    for each in dict.fromkeys([*[folder.parent] * bool(is_inner), folder, source.files[-1].parent]):
        listed = _listed(each, each.stat().st_mtime_ns)
        found += (file for label in _OF_ANY_RUN for file in listed.get(label, ()))
        found += listed.get(own, ()) if own else ()
    return [file for file in found if file not in source.files and workspace.may_read(file)]


@lru_cache(maxsize=8)
def _listed(folder: Path, _version: int) -> dict[str, list[Path]]:
    """By the run that each is named for. One folder may hold the files of hundreds."""
    found: dict[str, list[Path]] = {}
    for file in sorted(folder.iterdir()):
        label = naming.label(file.name)
        if is_settings(file) or (label not in _OF_ANY_RUN and file.suffix in (".yaml", ".yml")):
            found.setdefault(label, []).append(file)
    return found


def _read(file: Path, log: Log) -> dict[Any, Any]:
    try:
        text = yamlfile.read_text(file)
        if file.suffix.lower() == ".toml":
            return tomllib.loads(text)
        # Python tags, as Lightning writes for paths and tuples, are dropped: the data stays.
        found = yamlfile.parse(re.sub(r"!!python/\S+", "", text), _ANY, file.name)
    except (InputError, ValueError, RecursionError) as error:
        log.reading.note("hyperparameters_unread", f"Settings were left out. {error}")
        return {}
    match found:
        case dict():
            return {} if "architectures" in found else found
        case [[*pairs]]:  # an OrderedDict without its tag
            return {str(pair[0]): pair[1] for pair in pairs if type(pair) is list and pair[1:]}
        case [*overrides]:  # Hydra's, which alone say which option of a group was chosen
            parts = (str(each).partition("=") for each in overrides)
            return {name.lstrip("+"): value for name, equals, value in parts if equals}
    return {}


def _flat(values: Mapping[Any, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and "value" in value and set(value) <= {"value", "desc"}:
            value = value["value"]  # as W&B wraps it
        name, value = prefix + str(key).replace("/", "."), _typed(value)
        if (str(key).startswith("_") and key != "_target_") or not tabular.is_unicode(name):
            continue
        if isinstance(value, dict) and depth < _DEEPEST:
            yield from _flat(value, f"{name}.", depth + 1)
        elif is_simple(value):
            yield name, value
        elif _is_short_list(value):
            yield name, list(value)


def _typed(value: Any) -> Any:
    """MLflow and command lines keep every value as text."""
    if not isinstance(value, str):
        return value
    if number := _NUMBER.fullmatch(value) if len(value) < 40 else None:
        return int(value) if number[1] else float(value)
    if value.startswith(("{", "[", "(")) and len(value) <= _LONGEST_LITERAL:
        errors = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
        with suppress(*errors), warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(value)
    return _WORDS.get(value, value)


def _resolved(value: Any, flat: Mapping[str, Any]) -> Any:
    """Hydra saves `${lr}` as it was written."""
    reference = _REFERENCE.fullmatch(value) if isinstance(value, str) else None
    return flat.get(reference[1], value) if reference else value


def is_simple(value: Any) -> bool:
    """What cannot be stored, or is too large to compute with, is no setting."""
    if isinstance(value, str):
        return tabular.is_unicode(value)
    return value is None or _is_number(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < _LARGEST)


def _is_short_list(value: Any) -> bool:
    return (
        isinstance(value, list | tuple) and len(value) <= 16 and all(map(_is_number_or_name, value))
    )


def _is_number_or_name(value: Any) -> bool:
    return _is_number(value) or (
        isinstance(value, str) and value.isidentifier() and len(value) < 24
    )
