"""The public surface: each command, route, function and MCP tool, with what it takes and gives.

`python -m tests.promises.surface` adds what is new to `surface.txt`. It never takes a name away.
A line there is a subject, a colon, and the names that are promised of it.
"""

import asyncio
import inspect
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import contlab
from contlab.cli.main import build_app
from contlab.mcp_server import build_server
from contlab.registry import open_store
from contlab.server.app import create_app
from contlab.server.guards import Access

PROMISED = Path(__file__).with_name("surface.txt")
_DEPTH = 3


def commands(app=None, words=("contlab",)):
    """Each command's words and its arguments."""
    app = app or build_app()
    if app.default_command:
        arguments = app.assemble_argument_collection(
            default_parameter=build_app().default_parameter, parse_docstring=True
        )
        yield " ".join(words), app, [each for each in arguments if each.show and not each.children]
    for name in app:
        if not name.startswith("-"):
            yield from commands(app[name], (*words, name))


def _taken(subject, name, is_required):
    """An argument must stay, and one that could be left out must not become required."""
    yield f"{subject} takes", name
    if not is_required:
        yield f"{subject} can do without", name


def _of_commands():
    for command, _, arguments in commands():
        yield "commands", command.removeprefix("contlab ").replace(" ", ".")
        for argument in arguments:
            flags = [name for name in argument.names if name.startswith("-")]
            if argument.field_info.is_positional:
                flags.append(f"word{argument.index}")
            for flag in flags:
                yield from _taken(command, flag, argument.required)
                yield from ((f"{command} {flag} is", each) for each in argument.get_choices() or ())


def _objects(schema, named):
    """The objects that a schema stands for, through references, unions, lists and maps."""
    if "$ref" in schema:
        schema = named[schema["$ref"].rpartition("/")[2]]
    if "properties" in schema:
        yield schema
    inner = [schema.get("items"), schema.get("additionalProperties")]
    for each in [*schema.get("anyOf", ()), *schema.get("oneOf", ()), *inner]:
        if isinstance(each, dict) and each:
            yield from _objects(each, named)


def _fields_taken(subject, schema, named):
    for body in _objects(schema, named):
        for name in body["properties"]:
            yield from _taken(subject, name, name in body.get("required", ()))


def _fields_given(subject, schema, named, path=()):
    for answer in _objects(schema, named) if len(path) < _DEPTH else ():
        for name, inner in answer["properties"].items():
            yield " ".join([subject, "gives", *path]), name
            yield from _fields_given(subject, inner, named, (*path, name))


def _of_routes():
    def schema(body):
        return body.get("content", {}).get("application/json", {}).get("schema", {})

    document = create_app(Access(token="unused")).openapi()
    named = document["components"]["schemas"]
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield from _fields_taken(route, schema(operation.get("requestBody", {})), named)
            for each in operation.get("parameters", ()):
                if each["in"] == "query":
                    yield from _taken(route, f"?{each['name']}", each.get("required"))
            for status, answer in operation["responses"].items():
                if status.startswith("2"):
                    yield f"{route} answers", status
                    yield from _fields_given(route, schema(answer), named)


def _of_functions():
    for name in contlab.__all__:
        yield "contlab has", name
        if inspect.isfunction(value := getattr(contlab, name)):
            for at, each in enumerate(inspect.signature(value).parameters.values()):
                if each.kind is each.POSITIONAL_OR_KEYWORD:
                    yield f"contlab.{name} argument {at} is", each.name
                if each.kind is not each.VAR_KEYWORD:
                    yield from _taken(f"contlab.{name}", each.name, each.default is each.empty)


def _of_tools():
    with TemporaryDirectory() as home, open_store(home=Path(home)) as store:
        for flag in ("", "read_only", "allow_run"):
            tools = asyncio.run(build_server(store, **{flag: True} if flag else {}).list_tools())
            yield from ((f"MCP {flag or 'by default'} has", tool.name) for tool in tools)
    for tool in tools:
        schema = tool.input_schema
        yield from _fields_taken(f"MCP tool {tool.name}", schema, schema.get("$defs"))


def surface():
    return {*_of_commands(), *_of_routes(), *_of_functions(), *_of_tools()}


def promised():
    lines = (line.split(": ") for line in PROMISED.read_text().splitlines())
    return {(subject, name) for subject, names in lines for name in names.split()}


def promise(more):
    names = defaultdict(list)
    for subject, name in sorted(promised() | more):
        names[subject].append(name)
    PROMISED.write_text("".join(f"{key}: {' '.join(names[key])}\n" for key in names), newline="\n")


if __name__ == "__main__":
    promise(surface())
