"""The public surface, a name on each line.

`python -m tests.promises.surface` adds new names to `surface.txt`. It never takes one away.
"""

import inspect
from pathlib import Path

import contlab
from contlab.cli.main import build_app
from contlab.server.app import create_app
from contlab.server.guards import Access

PROMISED = Path(__file__).with_name("surface.txt")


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


def _command_lines():
    for command, _, arguments in commands():
        yield command
        for argument in arguments:
            flags = [name for name in argument.names if name.startswith("-")]
            if argument.field_info.is_positional:
                flags.append(f"<word {argument.index}>")
            for flag in flags:
                yield f"{command} {flag}"
                yield from (f"{command} {flag} {each}" for each in argument.get_choices() or ())


def _route_lines():
    document = create_app(Access(token="unused")).openapi()

    def fields(body):
        schema = body.get("content", {}).get("application/json", {}).get("schema", {})
        name = schema.get("items", schema).get("$ref", "").rpartition("/")[2]
        return document["components"]["schemas"].get(name, {}).get("properties", ())

    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            queries = (each for each in operation.get("parameters", ()) if each["in"] == "query")
            yield from (f"{route} ?{each['name']}" for each in queries)
            yield from (f"{route} takes {n}" for n in fields(operation.get("requestBody", {})))


def _python_lines():
    for name in contlab.__all__:
        yield f"contlab.{name}"
        if inspect.isfunction(value := getattr(contlab, name)):
            for at, each in enumerate(inspect.signature(value).parameters.values()):
                if each.kind is each.POSITIONAL_OR_KEYWORD:
                    yield f"contlab.{name} {each.name}= <argument {at}>"
                elif each.kind is each.KEYWORD_ONLY:
                    yield f"contlab.{name} {each.name}="


def surface():
    return {*_command_lines(), *_route_lines(), *_python_lines()}


def promised():
    return set(PROMISED.read_text().splitlines())


if __name__ == "__main__":
    PROMISED.touch()
    PROMISED.write_text("".join(f"{line}\n" for line in sorted(promised() | surface())))
