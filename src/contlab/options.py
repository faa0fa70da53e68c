"""The base of each use case's options. A field's docstring is its help on every surface."""

import ast
import inspect
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import CoreSchema

from contlab.errors import InputError

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Plain:
    """Annotates a field that takes more from Python, with its type as a flag or in JSON."""

    type: Any


@cache
def _docstrings(module: str) -> dict[tuple[str, str], str]:
    """By class and field."""
    found = {}
    statements = ast.parse(inspect.getsource(sys.modules[module])).body
    for node in (each for each in statements if isinstance(each, ast.ClassDef)):
        for pair in pairwise(node.body):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[node.name, name] = " ".join(text.split())
    return found


class Documented(BaseModel):
    # A field's docstring becomes its description. Pydantic's `use_attribute_docstrings` searches
    # all loaded modules for each class, which takes a tenth of a command's start.
    @classmethod
    def _describe(cls) -> None:
        for name, field in cls.model_fields.items():
            if field.description is None:
                field.description = _docstrings(cls.__module__).get((cls.__name__, name))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        cls._describe()
        return handler(source)

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        cls._describe()  # with `defer_build`, no schema has been asked for yet


class BaseOptions(Documented):
    """A field with `kw_only=False` may be given by position."""

    model_config = ConfigDict(extra="forbid")
    UNUSED: ClassVar[Collection[str]] = ()
    """Inherited fields that mean nothing here, and that no surface offers."""


class RunOptions(BaseOptions):
    run: str = Field(kw_only=False)
    """A run id, a unique part of one, or `latest`."""


def offered(schema: type[BaseModel]) -> dict[str, FieldInfo]:
    """The fields that a user may give: positional ones, the class's own, then inherited ones."""
    fields, unused = schema.model_fields, getattr(schema, "UNUSED", ())
    names = [name for base in schema.__mro__ for name in inspect.get_annotations(base)]
    names = [name for name in fields if fields[name].kw_only is False] + names
    return {name: fields[name] for name in names if name in fields and name not in unused}


def plain_type(field: FieldInfo) -> Any:
    return next((each.type for each in field.metadata if isinstance(each, Plain)), field.annotation)


def validated(schema: type[M], values: Mapping[str, Any]) -> M:
    """`values` as a `schema`, where None means the default, or an error that names the option."""
    try:
        return schema(**{name: value for name, value in values.items() if value is not None})
    except ValidationError as error:
        # Of a union's errors, the deepest is of the type that was meant.
        problem = max(error.errors(), key=lambda each: len(each["loc"]))
        name = str(problem["loc"][0])
        if problem["type"] == "value_error":
            message = f"{problem['ctx']['error']}."
        else:
            message = f"--{name.replace('_', '-')}: {problem['msg']}."
        raise InputError(message) from error
