"""Writes the reference pages from the code: `python -m tests.docs.reference`."""

import inspect
from collections import defaultdict
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import docstring_parser
from pydantic import BaseModel
from pydantic_core import to_json

import contlab
from contlab import options
from contlab.cli.commands import GROUPS, examples
from contlab.evaluation import eval_file
from contlab.knowledge.corpus import read_corpus
from contlab.knowledge.records import Knob, MetricRule
from contlab.lab.api import USE_CASES
from contlab.lab.compare import CompareOptions
from contlab.options import offered, plain_type
from contlab.server.app import create_app
from contlab.server.guards import Access
from contlab.training import experiment
from contlab.verifiers.base import Verifier
from contlab.verifiers.specs import TYPES
from tests.promises.surface import commands

DOCS = Path(__file__).parents[2] / "docs"
_WORDS = {str: "text", int: "whole number", float: "number", bool: "true or false", Path: "path"}


def _prose(text):
    return " ".join((text or "").split())


def _table(headings, rows):
    def line(cells):
        return "|" + "".join(f" {_prose(cell).replace('|', '&#124;')} |" for cell in cells)

    return "\n".join([line(headings), "|" + "---|" * len(headings), *map(line, rows)])


def _codes(names):
    return ", ".join(f"`{name}`" for name in names)


def _kind(annotation):
    """A type, in words that fit YAML, JSON and Python alike."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _kind(inner[0])
    if origin is Literal:
        return _codes(inner)
    if origin in (Union, UnionType):
        left_out = (NoneType, int) if float in inner else (NoneType,)
        return ", or ".join(dict.fromkeys(_kind(each) for each in inner if each not in left_out))
    if inspect.isclass(kind := origin or annotation):
        if issubclass(kind, Enum):
            return _codes(each.value for each in kind)
        if kind in _WORDS:
            return _WORDS[kind]
        if issubclass(kind, BaseModel) or hasattr(kind, "keys"):
            return "mapping"
        if hasattr(kind, "__iter__"):
            return "list"
    return "any"


def _default(field):
    if field.is_required():
        return "required"
    is_plain = isinstance(field.default, bool | int | float | str) and field.default != ""
    return f"`{to_json(field.default).decode().strip(chr(34))}`" if is_plain else ""


def _docstrings(model):
    """Those under a class's fields, which most models do not read, to start sooner."""
    found = options._docstrings(model.__module__).items()
    return {field: text for (name, field), text in found if name == model.__name__}


def _fields(fields, heading="Key", notes=None):
    rows = [
        [
            f"`{field.alias or name}`",
            _kind(plain_type(field)),
            _default(field),
            field.description or (notes or {}).get(name),
        ]
        for name, field in fields.items()
    ]
    width = 4 if any(row[3] for row in rows) else 3
    return _table([heading, "Takes", "Default", "Meaning"][:width], [row[:width] for row in rows])


def _argument(argument):
    choices, default = _codes(argument.get_choices() or ()), argument.field_info.default
    notes = [
        argument.parameter.help,
        f"One of {choices}." if choices else "",
        "Required." if argument.required else "",
        f"Default: `{default}`." if type(default) in (int, float, str) and default != "" else "",
    ]
    return [_codes(argument.names), " ".join(filter(None, notes))]


def cli():
    yield "# Commands"
    yield "This page is generated from each command's `--help`, with its examples."
    found = list(commands())
    for job, listed in GROUPS.items():
        yield f"## {job}"
        for name in listed:
            for command, app, arguments in (e for e in found if e[0].split()[1] == name.name):
                yield f"### {command}"
                about = docstring_parser.parse(app.default_command.__doc__)
                yield from filter(None, [about.short_description, about.long_description])
                yield "\n".join(f"- `{line}`" for line in examples(command.partition(" ")[2]))
                if arguments:
                    yield _table(["Argument", "Meaning"], map(_argument, arguments))


def python():
    yield "# Python functions"
    yield (
        "This page is generated from the code. Each function returns an object with the fields "
        "of its command's `--json`, and raises `contlab.ContlabError` where the command would "
        "print an error. [Python, HTTP and MCP](../surfaces.md) shows how to call them."
    )
    for name in sorted(USE_CASES):
        case, parameters = USE_CASES[name], inspect.signature(getattr(contlab, name)).parameters
        first = [each.name for each in parameters.values() if each.kind is not each.KEYWORD_ONLY]
        yield f"## contlab.{name}"
        yield f"`contlab.{name}({', '.join(first + ['…'] * (len(first) < len(parameters)))})`"
        yield _prose(case.summary)
        if fields := offered(case.options):
            fields = {key: fields.get(key) or fields["run"] for key in parameters}
            yield _fields(fields, "Argument")


def http():
    yield "# HTTP routes"
    yield (
        "This page is generated from `/api/openapi.json`, which also has each route's body and "
        "answer. [Python, HTTP and MCP](../surfaces.md#http) shows how to call them."
    )
    groups = defaultdict(list)
    for path, methods in create_app(Access(token="unused")).openapi()["paths"].items():
        for method, route in methods.items():
            queries = [
                each["name"] for each in route.get("parameters", ()) if each["in"] == "query"
            ]
            about = route.get("description", f"{route['summary'].rstrip('.')}.")
            row = [f"`{method.upper()} {path}`", _codes(queries), about.partition("\n\n")[0]]
            groups[path.split("/")[2]].append(row)
    for group, rows in sorted(groups.items()):
        yield f"## /api/{group}"
        yield _table(["Route", "Query", "Does"], rows)


def eval_yaml():
    yield "# eval.yaml"
    yield (
        "This page is generated from the code. The keys are the flags of `contlab compare`, and "
        "may be written with `-` or `_`. Paths start from the file's folder. "
        "[Your own application](../applications.md) has examples."
    )
    yield _fields(eval_file.keys(CompareOptions))


def experiment_yaml():
    def keys(model):
        fields = {name: field for name, field in model.model_fields.items() if name != "file"}
        return _fields(fields, notes=_docstrings(model))

    yield "# experiment.yaml"
    yield "This page is generated from the code. [Training runs](../training.md) has an example."
    yield keys(experiment.Experiment)
    for title, model in {
        "Each of params": experiment.Param,
        "metric": experiment.JudgedMetric,
        "Each of constraints": experiment.Limit,
        "resources": experiment.Resources,
        "evaluation": experiment.ModelEvaluation,
    }.items():
        yield from filter(None, [f"## {title}", _prose(model.__doc__), keys(model)])
    yield "## Roles"
    yield "A parameter with one of these names needs no `role`."
    rows = ([f"`{k.id}`", k.title, _codes(k.aliases)] for k in read_corpus().of(Knob))
    yield _table(["Role", "Meaning", "Other names"], sorted(rows))


def verifiers():
    yield "# Verifier settings"
    yield (
        "This page is generated from the code. Each heading is a `type` of a verifier's file. "
        "Without `expected`, the item's target stands for it. [Verifiers](../verifiers.md) has "
        "the shorthands, and examples. Every type takes these keys:"
    )
    yield _fields({name: f for name, f in Verifier.model_fields.items() if name != "type"})
    for name, verifier in sorted(TYPES.items()):
        own = verifier.model_fields.keys() - {*Verifier.model_fields, "expected"}
        yield f"## {name}"
        yield _prose(verifier.__doc__) + " It needs `--allow-code`." * verifier.executable
        if own:
            fields = {key: f for key, f in verifier.model_fields.items() if key in own}
            yield _fields(fields, notes=_docstrings(verifier))


def findings():
    yield "# Findings"
    yield (
        "This page is generated from the rules that a review applies, which are model-written. "
        "A code may have several rules. A hypothesis is a likely cause that the log alone cannot "
        "prove. [Diagnosis](../diagnosis.md) explains how to read a finding."
    )
    domains = defaultdict(list)
    for rule in read_corpus().of(MetricRule):
        row = [f"`{rule.finding}`", rule.title, rule.basis]
        domains[", ".join(rule.domains).replace("_", " ")].append(row)
    for domain, rows in sorted(domains.items()):
        yield f"## {domain.capitalize().replace('Llm', 'LLM') or 'Any training run'}"
        yield _table(["Code", "Given when", "Basis"], sorted(rows, key=lambda row: row[0]))


def written():
    """Each page's path and text."""
    pages = {DOCS / "cli.md": cli}
    for page in (python, http, eval_yaml, experiment_yaml, verifiers, findings):
        pages[DOCS / "reference" / f"{page.__name__.replace('_', '-')}.md"] = page
    return {path: "\n\n".join(page()) + "\n" for path, page in pages.items()}


if __name__ == "__main__":
    for path, text in written().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8", newline="\n")
