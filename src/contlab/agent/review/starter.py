"""A first `experiment.yaml` for runs that had none, with all that is known of them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeGuard

import yaml

from contlab import settings
from contlab.agent.review.policy import is_test_split
from contlab.agent.review.scripts import Script, scripts_in
from contlab.agent.review.subjects import Subject, TrainingSubject
from contlab.agent.review.subjects.sweep import SweepSubject
from contlab.knowledge.records import GENERAL
from contlab.training.experiment import PLACEHOLDER, Param, Value
from contlab.training.sweeps.parameters import is_label
from contlab.training.sweeps.signals import UNTUNED
from contlab.training.trials.commands import was_typed, with_placeholders

_EXAMPLES: dict[str, tuple[str, Value]] = {
    "learning_rate": ("lr", 0.001),
    "training_length": ("epochs", 10),
    "seed": ("seed", 0),
}
_SHARES = {"weight_decay": 1.0, "dropout": 0.9, "label_smoothing": 0.5}
"""The roles that may be zero, with a bound above."""
_OUTPUT = re.compile(r"(out|output|log|work|save|run)_?(dir|path)?")
_LOG_SCALE_FROM = 10  # highest over lowest
_NAME = re.compile(r"[A-Za-z_][\w.-]*")


@dataclass
class _Params:
    declared: dict[str, Param] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)

    def lines(self) -> Iterator[str]:
        """What a follow-up may change comes first."""
        for name, param in sorted(self.declared.items(), key=lambda each: not each[1].bounded):
            fields = param.model_dump(exclude_defaults=True)
            remark = f"  # {self.remarks[name]}" if name in self.remarks else ""
            yield f"  {_key(name)}: {_written(fields if len(fields) > 1 else param.value)}{remark}"


def starter(subject: Subject) -> str | None:
    """None for a run that has an experiment.yaml, or that trained nothing."""
    run = subject.leader if isinstance(subject, SweepSubject) else subject
    if not isinstance(run, TrainingSubject):
        return None
    experiment, launch = run.training.experiment, run.training.launch
    if experiment and not was_typed(experiment):
        return None
    command, values = with_placeholders(launch.command) if launch else (None, _logged(run))
    params = _declared(subject, values)
    if command is None and (script := _script(run, params)):
        command = _fitted_command(run, params, script)
        advice = "beside your training script, check the command and the values"
    elif command is None:
        _add_examples(run, params)
        command = _guessed_command(run, params)
        advice = "beside your training script, correct the command and the values"
    else:
        advice = "in the folder where the command ran, check the bounds"
    for name in (name for part in command for name in PLACEHOLDER.findall(part)):
        if name != "run_dir":  # braces of the command's own are kept, by standing for themselves
            params.declared.setdefault(name, Param(value=f"{{{name}}}"))
    lines = [
        f"# Save this {advice}, then:",
        "#   contlab run experiment.yaml && contlab continue latest --budget 5",
        f"name: {_written(subject.run.name or 'experiment')}",
        *_command_lines(command),
        *_reading_lines(run),
        f"params:{' {}' * (not params.declared)}  # a follow-up may change those with bounds",
        *params.lines(),
    ]
    return "\n".join([*lines, ""])


def _logged(run: TrainingSubject) -> dict[str, Value]:
    """Under names that a placeholder can have."""
    return {
        name if _NAME.fullmatch(name) else "_" + re.sub(r"[^\w.-]", "_", name): value
        for name, value in ((re.sub(r"[/\s]+", ".", n), v) for n, v in run.params.items())
        if _can_be_passed(value) and not is_label(name)
    }


def _declared(subject: Subject, values: dict[str, Value]) -> _Params:
    params = _Params()
    table = subject.table if isinstance(subject, SweepSubject) else None
    for name, value in values.items():
        if table and name in table.ignored:
            continue
        role = subject.corpus.role_of(name)
        others = (row.params.get(name) for row in table.rows) if table else ()
        tried = list(dict.fromkeys(filter(_can_be_passed, others)))
        if role == "seed":
            params.declared[name] = Param(value=value, role="seed")
        elif table and name in table.params and len(tried) > 1:
            params.declared[name] = _swept(value, tried, role)
            params.remarks[name] = "as far as the sweep went"
        else:
            params.declared[name] = _around(value, role)
    return params


def _can_be_passed(value: Any) -> TypeGuard[Value]:
    """As one word of a command."""
    return isinstance(value, Value) and value != "" and "\0" not in str(value)


def _is_number(value: Value) -> bool:
    return not isinstance(value, bool | str) and abs(value) < 1e300


def _swept(value: Value, tried: list[Value], role: str | None) -> Param:
    if not all(map(_is_number, (value, *tried))):
        return Param(value=value, choices=list(dict.fromkeys([value, *tried])))
    is_whole = all(isinstance(each, int) for each in tried) and role not in _SHARES
    value, *numbers = ((int if is_whole else float)(each) for each in (value, *tried))
    low, high = min(value, *numbers), max(value, *numbers)
    is_wide = low > 0 and high >= _LOG_SCALE_FROM * low
    return Param(value=value, min=low, max=high, scale="log" if is_wide else "linear")


def _around(value: Value, role: str | None) -> Param:
    """Bounds that are usual for its role. Any other parameter is kept as it was."""
    if role is None or role in UNTUNED or not _is_number(value) or float(value) < 0:
        return Param(value=value)
    number = float(value)
    if role in _SHARES:
        return Param(
            value=number, min=0.0, max=max(_SHARES[role], 4 * number * (number >= 1), number)
        )
    if number < 1e-300:
        return Param(value=value)
    if role == "subsample" and number <= 1:
        return Param(value=number, min=min(0.3, number), max=1.0)
    if role == "learning_rate" or not (
        isinstance(value, int) or (number.is_integer() and number > 1)
    ):
        reach = 100 if role == "learning_rate" else 10
        low, high = (float(f"{end:.2g}") for end in (number / reach, number * reach))
        return Param(value=number, min=low, max=high, scale="log")
    whole = int(number)
    low = 1 if role == "training_length" else math.ceil(whole / 4)
    return Param(value=whole, min=low, max=4 * whole)


def _add_examples(subject: TrainingSubject, params: _Params) -> None:
    roles = {subject.corpus.role_of(name) for name in params.declared}
    for role, (name, value) in _EXAMPLES.items():
        if role not in roles and name not in params.declared:
            seen = _epochs(subject) if role == "training_length" else None
            params.declared[name] = _declared(subject, {name: seen or value}).declared[name]
            params.remarks[name] = "as in the log" if seen else "an example: the log does not say"


def _epochs(run: TrainingSubject) -> int | None:
    steps = run.scored.curve.steps
    if "epoch" not in run.training.reading.step_name.lower() or len(steps) < 2:
        return None
    return math.ceil(float(steps[-1])) + int(steps[0] == 0)


def _script(run: TrainingSubject, params: _Params) -> Script | None:
    """Of the workspace's scripts that take a learning rate, the likeliest to have made the log."""
    return max(
        (
            script
            for script in scripts_in(settings.workspace())
            if "learning_rate" in map(run.corpus.role_of, script.flags)
        ),
        key=lambda script: (len(script.flags.keys() & params.declared), "train" in script.name),
        default=None,
    )


def _fitted_command(run: TrainingSubject, params: _Params, script: Script) -> list[str]:
    """With the script's own flags. `params` is left with only what those take."""
    logged, params.declared, command = params.declared, {}, ["python", script.name]
    role_of = run.corpus.role_of
    by_role = {role_of(name): name for name in logged if name not in script.flags}
    for held, flag in script.flags.items():
        role = role_of(held)
        name = held if held in logged or not role else by_role.pop(role, held)
        if name in logged:
            params.declared[name] = logged[name]
        elif role and isinstance(flag.default, int | float) and _NAME.fullmatch(name):
            seen = _epochs(run) if role == "training_length" and "epoch" in name else None
            params.declared[name] = _declared(run, {name: seen or flag.default}).declared[name]
            params.remarks[name] = "as in the log" if seen else "the script's default"
        else:
            continue
        command += [flag.spelling, f"{{{name}}}"]
    if run.training.reading.format != "printed":
        outputs = (flag.spelling for held, flag in script.flags.items() if _OUTPUT.fullmatch(held))
        command += [next(outputs, "--out"), "{run_dir}"]
    return command


def _guessed_command(run: TrainingSubject, params: _Params) -> list[str]:
    """Nested names are given as Hydra takes them."""
    command, names = ["python", "train.py"], list(params.declared)
    is_nested = any("." in name for name in names)
    for name in names:
        command += [f"{name}={{{name}}}"] if is_nested else [f"--{name}", f"{{{name}}}"]
    if run.training.reading.format != "printed":
        command += ["out={run_dir}"] if is_nested else ["--out", "{run_dir}"]
    return command


def _command_lines(command: list[str]) -> list[str]:
    lines = ["command: ["]
    for at, part in enumerate(command):
        if len(lines[-1]) > 80 and not command[at - 1].startswith("-"):
            lines[-1:] = [lines[-1].rstrip(), " " * len("command: [")]
        lines[-1] += _written(part) + (", " if at + 1 < len(command) else "]")
    return lines


def _reading_lines(run: TrainingSubject) -> Iterator[str]:
    experiment, domain = run.training.experiment, run.assessment.domain
    if domain != GENERAL:
        yield f"domain: {domain}"
    if not experiment and run.training.reading.format != "printed":
        yield 'logs: "{run_dir}"  # a new, empty folder for each run'
    if experiment and experiment.pattern:
        yield f"pattern: {_written(experiment.pattern)}"
    if primary := run.primary:
        if is_test_split(primary.metric):
            yield "# `continue` will not tune on a test split. Log and name a validation metric."
        yield f"metric: {_written({'name': primary.metric, 'direction': primary.direction})}"


def _key(name: str) -> str:
    return name if yaml.safe_load(name) == name else _written(name)


def _written(value: Any) -> str:
    """On one line. Text is quoted wherever a reader could take it for anything else."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_written(each)}" for name, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    if re.fullmatch(r"(--?)?[A-Za-z_][\w./-]*", value, re.ASCII) and yaml.safe_load(value) == value:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=math.inf).strip()
