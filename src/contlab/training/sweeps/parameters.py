"""Which parameters tell runs apart: settings, as against seeds and mere labels."""

import json
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import isclose, isfinite
from typing import Any

from contlab.errors import InputError, suggest
from contlab.knowledge.corpus import Corpus
from contlab.registry import digest
from contlab.training.stored import Training
from contlab.training.sweeps.results import Result

CODE = "(code)"
"""Stands for the code as a parameter, where launched runs differ in it."""
NAME = "(name)"
"""Stands for what is in the runs' names and not among their parameters, as in `vit_seed1`."""

Setting = float | str | None

_OUTPUT = (
    "out|output|log|logging|save|saving|ckpt|checkpoint|result|work|working|run|exp|experiment|job|"
    "cache|tmp|temp|tb|tensorboard|artifact|snapshot|root|project|sweep|wandb|report|export"
)
_OF_A_RUN = "run|exp|expt|experiment|job|trial|project|study|sweep|group|wandb|version|log|logger"
_LABEL = re.compile(
    rf"(?:name|id|version|tags?|group|project|dir|entity|user|cwd|comment|notes?|description)"
    rf"|(?:wandb|mlflow|hydra|slurm|logger|comet|neptune)_.*"
    rf"|(?:.*_)?(?:(?:{_OUTPUT})s?_?(?:dir|directory|path|folder|file|filename|root|prefix|to)"
    rf"|(?:{_OF_A_RUN})_?(?:name|id|idx|number|num|tag|hash|uid|label|notes?|description)"
    r"|hub_model_id|uuid|timestamp|time_stamp|datetime|(?:start|end|creation)_(?:time|date)"
    r"|created(?:_at)?|port|pid|host|hostname|master_addr|dist_url|(?:local|node|global)_rank"
    r"|gpu_ids?|device_ids?|visible_devices)"
    r"|out|output|save|experiment|exp|run|trial|date|time|now|gpu|resume|argv|command|cmd"
)
_SEED = re.compile(r"(?:.*_)?(?:seed|random_state)(?:_(?:everything|value|num|id))?")
_SEED_IN_NAME = re.compile(r"(?<![a-z])seed[ _=-]?(\d+)", re.I)
_STAMP = re.compile(
    r"(?:19|20)\d\d[-_/.]?[01]\d[-_/.]?[0-3]\d[-_T /]?[0-2]\d|[0-9a-f]{8}-?[0-9a-f]{4}"
)
_GPU = re.compile(r"(?:cuda|gpu)(?::\d+)?|\d+")
_INPUT = re.compile(r"model|data|arch|backbone|encoder|net|config|pretrain|init|env|task|algo|opt")
_LONG_AGO = 1e9  # in seconds since 1970
_CONDITION = re.compile(r"([^<>=!]+)(<=|>=|!=|==|=|<|>)(.*)", re.S)
_PART = re.compile(r"(?:\[[^][]*\]|[^,])+")  # a list is one value, whatever its commas
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def setting(value: Any) -> Setting:
    """A value as it is compared: 1, 1.0 and "1" are one, and so are null and empty text."""
    if value is None or value in ("", "None"):
        return None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float | str):
        with suppress(ValueError, OverflowError):
            # Twelve digits, since 0.1 * 3 is 0.3. Seeds have more, and stay whole.
            if isfinite(number := float(value)):
                return value if isinstance(value, int) else float(f"{number:.12g}")
        return str(value).lower() if value in ("True", "False") else str(value)
    return json.dumps(value, sort_keys=True)


@dataclass(frozen=True)
class Parameters:
    values: dict[str, dict[str, Any]]
    """By run: its own, with the code and a seed in its name as parameters too."""
    varied: list[str]
    """The settings that differ."""
    seeds: list[str]
    """The seeds that differ."""
    labels: list[str]
    """What differs but only names a run or its machine, such as an output folder or a port."""
    constant: dict[str, Any]
    roles: dict[str, str]

    @cached_property
    def has_fixed_seed(self) -> bool:
        given = (name for name, value in self.constant.items() if setting(value) is not None)
        return any(self.roles.get(name) == "seed" or is_seed(name) for name in given)

    def configuration(self, row: Result) -> tuple[Setting, ...]:
        """Equal for runs that differ only in their seeds."""
        values = self.values[row.run_id]
        if not row.params:  # nothing says that it is like any other, but for its name
            return ("name", _stem(row.made_as) if "seed" in values else row.run_id)
        return tuple(setting(values.get(name)) for name in self.varied)

    def seed(self, row: Result) -> tuple[Setting, ...]:
        return tuple(setting(self.values[row.run_id].get(name)) for name in self.seeds)


def parameters(
    rows: Sequence[Result], trainings: Mapping[str, Training], corpus: Corpus
) -> Parameters:
    values = {row.run_id: _with_seed(row) for row in rows}
    for run_id, version in _code_versions(trainings).items():
        values[run_id][CODE] = version
    experiments = filter(None, (training.experiment for training in trainings.values()))
    declared = {name: param for each in experiments for name, param in each.params.items()}
    found = Parameters(values, [], [], [], {}, {})
    described = [values[row.run_id] for row in rows if values[row.run_id]]
    for name in dict.fromkeys(name for each in described for name in each):
        param, column = declared.get(name), [each.get(name) for each in described]
        if role := corpus.role_of(param.role if param and param.role else name):
            found.roles[name] = role
        if all(value == column[0] for value in column) or len(set(map(setting, column))) == 1:
            found.constant[name] = column[0]
        elif role == "seed" or is_seed(name):
            found.seeds.append(name)
        elif not (param and param.bounded) and _is_label(name, rows):
            found.labels.append(name)
        else:
            found.varied.append(name)
    if _differ_in_name(rows, found):
        found.varied.append(NAME)
        for row in rows:
            values[row.run_id][NAME] = _stem(row.made_as)
    return found


def _stem(name: str) -> str:
    return _SEED_IN_NAME.sub("", name).strip("_-/ ")


def _differ_in_name(rows: Sequence[Result], found: Parameters) -> bool:
    """Whether runs with the same parameters and the same seed are named as different things."""
    stems: dict[object, set[str]] = {}
    for row in (row for row in rows if _SEED_IN_NAME.search(row.made_as)):
        stems.setdefault((found.configuration(row), found.seed(row)), set()).add(_stem(row.made_as))
    different = {stem for alike in stems.values() for stem in alike}
    return any(len(alike) > 1 for alike in stems.values()) and len(different) < len(rows)


def _with_seed(row: Result) -> dict[str, Any]:
    named = _SEED_IN_NAME.search(row.made_as)
    if not named or any(is_seed(name) for name in row.params):
        return dict(row.params)
    return row.params | {"seed": int(named[1])}


def _code_versions(trainings: Mapping[str, Training]) -> dict[str, str]:
    """Files that only some runs had are left out: using one takes an edit to another."""
    codes = {id: training.code for id, training in trainings.items() if training.code}
    shared = set.intersection(*map(set, codes.values())) if codes else set()
    versions = {id: digest({name: code[name] for name in shared})[:6] for id, code in codes.items()}
    return versions if len(set(versions.values())) > 1 else {}


def _words(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def is_seed(name: str) -> bool:
    return bool(_SEED.fullmatch(_words(name)))


def is_label(name: str) -> bool:
    """By its name alone."""
    return bool(_LABEL.fullmatch(_words(name)))


def _is_label(name: str, rows: Sequence[Result]) -> bool:
    """By its name, or by values that no two runs share and that look like times or run names."""
    values = [(row.params[name], row.made_as) for row in rows if name in row.params]
    words = _words(name)
    if is_label(name) or (
        words.endswith("device") and all(_GPU.fullmatch(str(v)) for v, _ in values)
    ):
        return True
    if not len({str(value) for value, _ in values}) == len(values) > 1:
        return False
    is_output = not _INPUT.search(words)
    is_folder = is_output and words.endswith(("dir", "folder")) and len(values) > 2

    def names_a_run(value: Any, run: str) -> bool:
        if not isinstance(text := setting(value), str):
            return isinstance(text, int | float) and text > _LONG_AGO and "time" in words
        has_its_name = is_output and run in text and (run != text or not run.isalpha())
        return bool(is_folder or has_its_name or _STAMP.search(text) or _SEED_IN_NAME.search(text))

    return all(names_a_run(*each) for each in values)


def condition(text: str, known: Sequence[str]) -> Callable[[Mapping[str, Any]], bool]:
    """`NAME=VALUE`, with several values between commas, or with != < <= > or >=."""
    parts = _CONDITION.fullmatch(text)
    if not parts or not parts[1].strip():
        raise InputError(f"--where takes NAME=VALUE, as in lr=0.001 or 'lr<0.01', not {text!r}.")
    name, relation, wanted = _named(parts[1].strip(), known), parts[2], parts[3].strip()
    if relation not in _ORDERINGS:
        allowed = [setting(each.strip()) for each in (wanted, *_PART.findall(wanted))]
        return lambda values: (
            any(_same(setting(values.get(name)), each) for each in allowed) != (relation == "!=")
        )
    bound = setting(wanted)
    if not isinstance(bound, float):
        raise InputError(f"--where {text}: {relation} needs a number, and {wanted!r} is none.")

    def holds(values: Mapping[str, Any]) -> bool:
        value = setting(values.get(name))
        if not isinstance(value, int | float):
            return False
        return "=" in relation if _same(value, bound) else _ORDERINGS[relation](value, bound)

    return holds


def _named(name: str, known: Sequence[str]) -> str:
    """In any letter case, and without its section where that is clear: `lr` for `optim.lr`."""
    spelled = [each for each in known if _words(each) == _words(name)]
    ending = [each for each in known if each.lower().endswith(f".{name.lower()}")]
    found = [name] if name in known else spelled or ending
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"--where {name} could mean {' or '.join(found)}. Give the whole name.")
    listed = ", ".join(known[:30]) or "none"
    raise InputError(f"No run has a parameter {name!r}.{suggest(name, known)} They have {listed}.")


def _same(value: Setting, wanted: Setting) -> bool:
    if isinstance(value, float) and isinstance(wanted, float):
        return isclose(value, wanted, rel_tol=1e-7)  # as far as a 32-bit float keeps
    if isinstance(value, str) and isinstance(wanted, str):
        return value.lower().replace(" ", "") == wanted.lower().replace(" ", "")
    return value == wanted or (value is None and str(wanted).lower() in ("none", "null"))
