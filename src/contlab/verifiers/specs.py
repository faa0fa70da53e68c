"""From what a user writes (a shorthand, a spec or a list of specs) to a verifier."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.json_schema import models_json_schema

from contlab import regexes
from contlab.errors import InputError, suggest
from contlab.formats import yamlfile
from contlab.verifiers import jsontext
from contlab.verifiers.algebra import MathEquiv, SympyEquiv
from contlab.verifiers.base import Verifier, excerpt
from contlab.verifiers.choices import final_choice
from contlab.verifiers.code import PythonCompletion, PythonUnittest
from contlab.verifiers.elements import OrderedEquality, SetEquality
from contlab.verifiers.fields import Fields
from contlab.verifiers.ifeval import IfEval
from contlab.verifiers.labels import Label
from contlab.verifiers.latex import LatexMatch
from contlab.verifiers.lists import AllOf, AnyOf
from contlab.verifiers.numbers import DecimalMark, final_number, spell, with_decimal_point
from contlab.verifiers.numeric import NumericTolerance
from contlab.verifiers.qa import QaMatch, TokenF1
from contlab.verifiers.schema import JsonSchema
from contlab.verifiers.targets import Target
from contlab.verifiers.text import Chrf, Contains, Exact, FormatConstraint, Regex

PLUG_IN_GROUP = "contlab.verifiers"
# An accountant's negatives, and an error. One digit in brackets is more often an option's label.
_OF_A_SPREADSHEET = regexes.lazy(r"\([$€£]?\d[\d., ]+\)|[$€£]?[\d., ]*\d-|#DIV/0!")
MAX_ELEMENTS = 64  # each is run on every reply

_BUILT_IN: list[type[Verifier]] = [
    *(Exact, Contains, Regex, FormatConstraint, Chrf, NumericTolerance, JsonSchema),
    *(SetEquality, OrderedEquality, MathEquiv, SympyEquiv, PythonUnittest),
    *(PythonCompletion, Label, Fields, IfEval, QaMatch, TokenF1, LatexMatch),
]
TYPES: dict[str, type[Verifier]] = {each.model_fields["type"].default: each for each in _BUILT_IN}


class SpecError(InputError):
    """`location` leads to the fault within the spec, for a caller that can name its line."""

    def __init__(self, message: str, *location: str | int) -> None:
        super().__init__(message)
        self.location = location


def _number(target: str, mark: DecimalMark = ".") -> Verifier:
    if _OF_A_SPREADSHEET.fullmatch(target.strip()):
        raise SpecError(
            f"The target {excerpt(target)!r} may be a spreadsheet's negative or error. "
            "Write a plain number, such as -3.25."
        )
    if (value := final_number(with_decimal_point(target) if mark == "," else target)) is None:
        raise SpecError(
            f"The target {excerpt(target)!r} has no number for the verifier 'number' to compare. "
            "Use 'exact' for text, or 'math' for a formula."
        )
    return NumericTolerance(expected=spell(value), extract="number", decimal_mark=mark)


def _choice(target: str) -> Verifier:
    if (letter := final_choice(target)) is None:
        raise SpecError(
            f"The target {excerpt(target)!r} is not an option's letter (A, B, C…), "
            "which the verifier 'choice' needs."
        )
    return Exact(expected=letter, extract="choice")


def _json(target: str) -> Verifier:
    try:
        return JsonSchema.equal_to(jsontext.loads(target))
    except ValueError as error:
        raise SpecError(f"The target {excerpt(target)!r} is not JSON: {error}.") from None


SHORTHANDS: dict[str, Callable[[str], Verifier]] = {
    "exact": lambda target: Exact(expected=target, trim=True),
    "number": _number,
    "choice": _choice,
    "contains": lambda target: Contains(expected=target.strip(), whole_words=True),
    "json": _json,
    "chrf": lambda target: Chrf(expected=target),
    "math": lambda target: MathEquiv(expected=target),
    "qa": lambda target: QaMatch(expected=target),
    "f1": lambda target: TokenF1(expected=target),
    "label": lambda target: Label(**Label.expecting(target, {})),
    "fields": lambda target: Fields(**Fields.expecting(target, {})),
}


def json_schema() -> dict[str, Any]:
    """Of a verifier file. `expected` is optional, since an item's target may stand for it."""
    keyed, schema = models_json_schema([(each, "validation") for each in _BUILT_IN])
    for definition in schema["$defs"].values():
        if "const" in definition.get("properties", {}).get("type", {}):
            definition["required"] = sorted(
                {*definition.get("required", ()), "type"} - {"expected"}
            )
    one = {"anyOf": [{"enum": list(SHORTHANDS)}, *keyed.values()]}
    several = {"type": "array", "items": one, "minItems": 1, "maxItems": MAX_ELEMENTS}
    return {"title": "contlab verifier", "anyOf": [one, several], **schema}


def read_spec(argument: str) -> Any:
    """What `--verifier` takes, as plain JSON: a shorthand's name, a file, or a spec as JSON."""
    if (name := argument.strip().lower()) in SHORTHANDS:
        return name
    if re.fullmatch(r"\w*", argument) and not Path(argument[:100]).is_file():
        raise _unknown_shorthand(argument)
    is_inline = name.startswith(("{", "["))
    text = argument if is_inline else yamlfile.read_text(Path(argument))
    source = "--verifier" if is_inline else argument
    spec = yamlfile.parse(text, object, source)
    try:
        check_without_target(spec)
    except SpecError as error:
        line = yamlfile.line_of(text, error.location)
        raise InputError(f"{source}, line {line}: {error}") from None
    return spec


def check_without_target(spec: Any) -> None:
    for place, element in _elements(spec) if isinstance(spec, list) else [((), spec)]:
        try:
            build([element] if place else element, None)
        except NoTargetError:
            continue
        except SpecError as error:
            raise SpecError(str(error), *place, *error.location[len(place) :]) from None


class NoTargetError(SpecError):
    pass


def build(spec: Any, target: Target | str | None) -> Verifier:
    """The verifier for one item. Its target fills in a shorthand, or a missing `expected`."""
    target = Target(target) if isinstance(target, str) else target
    if isinstance(spec, str) and spec.lstrip().startswith(("{", "[")):
        try:
            spec = jsontext.loads(spec)
        except ValueError as error:
            raise SpecError(f"The verifier is not JSON: {error}.") from None
    if not isinstance(spec, list):
        return _one(spec, target)
    elements = []
    for place, element in _elements(spec):
        try:
            elements.append(_one(element, target))
        except SpecError as error:
            error.location = (*place, *error.location)
            raise
    return AllOf(elements=tuple(elements))


def _elements(spec: list[Any]) -> list[tuple[tuple[int, ...], Any]]:
    if not 0 < len(spec) <= MAX_ELEMENTS:
        raise SpecError(f"A list of verifiers holds 1 to {MAX_ELEMENTS}, not {len(spec)}.")
    for index, element in enumerate(spec):
        if isinstance(element, list):
            raise SpecError("A list of verifiers cannot be nested. Make it flat.", index)
        if isinstance(element, dict) and _type(element).executable:
            message = f"{element['type']!r} is executable, so it cannot be in a list. Use it alone."
            raise SpecError(message, index)
    return [((index,), element) for index, element in enumerate(spec)]


def _one(spec: Any, target: Target | None) -> Verifier:
    is_one_answer = target is None or not target.listed or target.answers == [target.text]
    if target is None or is_one_answer or not _takes_any_answer(spec, target):
        return _single(spec, target)
    usable, errors = {}, []
    for answer in target.answers:
        try:
            usable[answer] = _single(spec, Target(answer, None, target.decimal_mark))
        except SpecError as error:  # such as "three" beside 3, under `number`
            errors.append(error)
    if not usable:
        raise errors[0]
    elements = list(usable.values())
    if isinstance(elements[0], Exact | MathEquiv | Chrf) and elements[0].extract != "choice":
        elements.append(_single(spec, target))  # a reply that is the whole list is not wrong
    return AnyOf(expected=tuple(usable), elements=tuple(elements))


def _takes_any_answer(spec: Any, target: Target) -> bool:
    """Otherwise the list is itself the answer, as under `json` or `set_equality`."""
    if isinstance(spec, dict):
        name, is_single = spec.get("type"), "expected" not in spec and _type(spec).one_answer
        is_single = is_single and spec.get("extract") != "json"
    else:
        is_single = (name := str(spec).strip().lower()) not in ("json", "label", "fields")
    return is_single and not (name in ("math", "math_equiv") and target.may_be_interval)


def _decimal_mark(target: Target) -> DecimalMark:
    """The target's own where it shows one, else its column's."""
    own = target.decimal_marks - {None}
    return (own.pop() if len(own) == 1 else target.decimal_mark) or "."


def _single(spec: Any, target: Target | None) -> Verifier:
    try:
        verifier = _shorthand(spec, target) if isinstance(spec, str) else _full(spec, target)
    except ValidationError as error:
        raise _explained(error, spec) from None
    except ValueError as error:
        raise SpecError(f"Bad verifier: {error}.") from None
    verifier.require()
    return verifier


def _shorthand(name: str, target: Target | None) -> Verifier:
    if (expand := SHORTHANDS.get(name.strip().lower())) is None:
        raise _unknown_shorthand(name)
    if target is None:
        raise NoTargetError(f"The verifier {name!r} needs a target, and there is none.")
    return _number(target.text, _decimal_mark(target)) if expand is _number else expand(target.text)


def _full(spec: Any, target: Target | None) -> Verifier:
    if not isinstance(spec, dict):
        raise SpecError(f"A verifier is a name, an object or a list, not {excerpt(repr(spec))}.")
    kind = _type(spec)
    if target is not None and "expected" not in spec and "expected" in kind.model_fields:
        if kind is NumericTolerance:
            spec = {"decimal_mark": _decimal_mark(target), **spec}
        spec = kind.expecting(target.text, spec)
    return kind.model_validate(spec)


def _type(spec: dict[str, Any]) -> type[Verifier]:
    name = spec.get("type")
    if isinstance(name, str) and (kind := TYPES.get(name) or _plug_in(name)):
        return kind
    found = "has no type" if name is None else f"type {excerpt(str(name))!r} is unknown"
    hint = suggest(str(name), TYPES)
    raise SpecError(f"The verifier {found}.{hint} The types are {', '.join(TYPES)}.", "type")


@cache
def _plug_in(name: str) -> type[Verifier] | None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=PLUG_IN_GROUP, name=name):
        try:
            kind = entry.load()
        except Exception as error:
            raise SpecError(f"The plug-in {entry.value} cannot be loaded: {error!r}.") from error
        if not (isinstance(kind, type) and issubclass(kind, Verifier)):
            raise SpecError(f"The plug-in {entry.value} is not a contlab.verifiers.Verifier.")
        return kind
    return None


def _unknown_shorthand(name: str) -> SpecError:
    return SpecError(
        f"The verifier {excerpt(name)!r} is unknown.{suggest(name, SHORTHANDS)} "
        f"Give a spec, or one of {', '.join(SHORTHANDS)}."
    )


def _explained(error: ValidationError, spec: Any) -> SpecError:
    name = spec if isinstance(spec, str) else spec["type"]
    faults = [f for f in error.errors() if (f["type"], f["loc"]) != ("missing", ("expected",))]
    if not faults:
        return NoTargetError(f"The verifier {name!r} needs `expected`, or an item with a target.")
    fault = max(faults, key=lambda each: each["type"] in ("extra_forbidden", "value_error"))
    key, reason = str((*fault["loc"], "")[0]), fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        known = [field.alias or each for each, field in _type(spec).model_fields.items()]
        unknown = str(fault["loc"][-1])
        message = f"The verifier {name!r} has no key {unknown!r}.{suggest(unknown, known)}"
        return SpecError(f"{message} Its keys are {', '.join(known)}.", *fault["loc"])
    return SpecError(f"Bad {name!r} verifier: {key and f'{key}: '}{reason}.", *fault["loc"])
