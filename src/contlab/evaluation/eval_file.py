"""eval.yaml: a comparison's options as a file. Its keys come from the options' own class."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_origin

from pydantic import BaseModel, ConfigDict, TypeAdapter, create_model
from pydantic.fields import FieldInfo

from contlab.errors import InputError, suggest
from contlab.evaluation.metrics.specs import MetricEntry, entries
from contlab.evaluation.options import VariantOptions, named_models, variants_of
from contlab.evaluation.plan import Variant
from contlab.formats import yamlfile
from contlab.options import offered, plain_type
from contlab.verifiers.specs import SpecError, check_without_target

SAMPLING = ("max_tokens", "temperature")
"""A variant may give these beside its `params`, as the file's top level does."""

_OTHER_TOOLS_WORDS = {
    **dict.fromkeys(("providers", "targets", "app"), "models"),
    **dict.fromkeys(("tests", "data"), "dataset"),
    **dict.fromkeys(("scorer", "assert", "grader"), "verifier"),
    "epochs": "samples",
}
_ALTERNATIVES = (({"verifier"}, {"rubric", "rubric_text"}), ({"rubric"}, {"rubric_text"}))

Location = tuple[str | int, ...]


def is_eval_file(dataset: object) -> bool:
    is_path = isinstance(dataset, str | Path) and "://" not in str(dataset)
    return is_path and str(dataset).lower().endswith((".yaml", ".yml"))


def keys(schema: type[BaseModel]) -> dict[str, FieldInfo]:
    """A file is shared, so it cannot consent to more than confined code."""
    fields = offered(schema).items()
    return {n: f for n, f in fields if n == "allow_code" or not n.startswith("allow_")}


def spellings(name: str, field: FieldInfo) -> list[str]:
    """As the option and as its flag: with `_` or `-`, and for a list, also in the singular."""
    forms = [name, name.removesuffix("s")] if is_repeated(field) else [name]
    return list(dict.fromkeys([*forms, *(form.replace("_", "-") for form in forms)]))


def is_repeated(field: FieldInfo) -> bool:
    return get_origin(plain_type(field)) in (list, dict)


def read(path: Path, schema: type[BaseModel]) -> dict[str, Any]:
    """The file's options by their names, checked. `models` are variants. No other file is read."""
    return _Reader(path, schema).values()


def merged(written: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """`given` over a file's options. Parameters and metrics are replaced name by name."""
    values = {**written, **given}
    for one, other in (*_ALTERNATIVES, *(pair[::-1] for pair in _ALTERNATIVES)):
        for name in other - given.keys() if one & given.keys() else ():
            values.pop(name, None)
    values["params"] = written.get("params", {}) | given.get("params", {})
    if "metrics" in written and "metrics" in given:
        values["metrics"] = _metrics_over(written["metrics"], given["metrics"])
    needs_judge = any(each.rubric for _, each in entries(values.get("metrics")))
    if "verifier" in given and "judge" not in given and not needs_judge:
        values.pop("judge", None)

    listed: list[Variant] = written.get("models", [])
    values["models"] = ()
    if given.get("models"):  # which may pick among the file's by name
        by_name, named = {each.name: each for each in listed}, named_models(given["models"])
        picked = [name for name, model in named if name in by_name and isinstance(model, str)]
        listed = [by_name[name] for name in picked]
        values["models"] = {name: model for name, model in named if name not in picked}
    further = variants_of((), VariantOptions(variants=values.get("variants")))
    return values | {"variants": [*listed, *further]}


def _metrics_over(written: Any, given: Any) -> list[Any]:
    metrics: dict[str, Any] = {}
    for name, entry in (*entries(written), *entries(given)):
        metrics[name or repr(entry)] = {name or "": entry.model_dump(exclude_defaults=True)}
    return list(metrics.values())


class _Reader:
    def __init__(self, path: Path, schema: type[BaseModel]) -> None:
        self._source, self._text, self._schema = str(path), yamlfile.read_text(path), schema
        self._fields = keys(schema)
        self._names = {s: n for n, f in self._fields.items() for s in spellings(n, f)}

    def values(self) -> dict[str, Any]:
        document = yamlfile.parse(self._text, object, self._source)
        yamlfile.refuse_nul(self._text, self._source)
        if not isinstance(document, dict):
            raise InputError(
                f"{self._source} must hold keys such as `dataset` and `models`. A dataset cannot "
                "be YAML. `contlab init` writes a starter."
            )
        values: dict[str, Any] = {}
        for key, value in document.items():
            with self._at(key):
                name, value = self._option(str(key), value)
                if name in values:
                    raise InputError(f"{name!r} is given twice, in two spellings.")
            if value is not None:
                values[name] = self._value(name, value, key)
        if "dataset" not in values:
            raise InputError(f"{self._source} has no `dataset`. Add `dataset: questions.csv`.")
        return values

    def _option(self, key: str, value: Any) -> tuple[str, Any]:
        plain = key.lower().replace("-", "_")
        if plain == "no_cache" and isinstance(value, bool):
            return "cache", not value
        if plain == "rubric" and isinstance(value, str) and "\n" in value:
            return "rubric_text", value
        if plain == "tools" and value not in ("json", "native") and not str(value).isalnum():
            return "toolbox", value  # so that `--tools native` does not take them away
        if plain in self._names:
            return self._names[plain], value
        if plain in (*self._schema.model_fields, "dry_run", "json"):
            flag = f"--{plain.replace('_', '-')}"
            raise InputError(f"{key!r} cannot be set in a file. Give {flag} on the command line.")
        near = suggest(_OTHER_TOOLS_WORDS.get(plain, plain), self._fields)
        near = near or f" The keys are {', '.join(self._fields)}."
        raise InputError(f"unknown key {key!r}.{near}")

    def _value(self, name: str, value: Any, key: str) -> Any:
        field = self._fields[name]
        if name == "models" or (name == "variants" and not isinstance(value, str)):
            if isinstance(value, list):
                return [self._variant(each, (key, at)) for at, each in enumerate(value)]
            return [self._variant(value, (key,))]
        if name == "metrics":
            self._check_metrics(value, (key,))
        elif name == "verifier":
            self._check_verifier(value, (key,))
        elif name == "dataset" and not isinstance(value, str | list):
            with self._at(key):
                raise InputError("the dataset is a file's name, or a list of rows.")
        elif name == "target" and isinstance(value, list):
            value = ",".join(map(str, value))
        elif get_origin(field.annotation) is list and not isinstance(value, list):
            value = [value]
        # A model of this one field, so that its bounds hold too.
        fields: dict[str, Any] = {key: (field.annotation, field)}
        config = ConfigDict(coerce_numbers_to_str=True, protected_namespaces=())
        one = create_model(name, __config__=config, **fields)
        return getattr(self._validated(one, {key: value}, ()), key)

    def _variant(self, given: Any, at: Location) -> Variant:
        entry = {"model": given} if isinstance(given, str) else given
        if isinstance(entry, dict):
            entry = {str(key).replace("-", "_"): value for key, value in entry.items()}
            if own := {name: entry.pop(name) for name in SAMPLING if name in entry}:
                params = entry.get("params") or {}
                entry["params"] = params | own if isinstance(params, dict) else params
            if entry.get("http") or entry.get("model"):
                entry["name"] = str(entry.get("name") or entry.get("model") or "http")
        variant: Variant = self._validated(Variant, entry, at)
        return variant

    def _check_metrics(self, value: Any, at: Location) -> None:
        if isinstance(value, list):
            for place, each in enumerate(value):
                is_one = isinstance(each, dict) and each.keys() & {
                    "type",
                    *MetricEntry.model_fields,
                }
                (self._check_metric if is_one else self._check_metrics)(each, (*at, place))
        elif isinstance(value, dict):
            for name, each in value.items():
                self._check_metric(name if each is None else each, (*at, name))
        elif isinstance(value, str):
            self._check_metric(value, at)
        else:
            with self._at(*at):
                raise InputError("metrics are a mapping, as in {overlap: f1}, or a list.")

    def _check_metric(self, value: Any, at: Location) -> None:
        if isinstance(value, dict) and "type" not in value:
            self._validated(MetricEntry, value, at)
            self._check_verifier(value.get("verifier"), (*at, "verifier"))
        elif not isinstance(value, str):
            self._check_verifier(value, at)
        with self._at(*at):
            list(entries([value]))

    def _check_verifier(self, value: Any, at: Location) -> None:
        """A file or a function is checked when it is read."""
        is_file = isinstance(value, str) and not value.isidentifier()
        if value is not None and not is_file:
            with self._at(*at):
                check_without_target(value)

    def _validated(self, schema: type[BaseModel], value: Any, at: Location) -> Any:
        return yamlfile.validate(value, TypeAdapter(schema), self._text, self._source, at)

    @contextmanager
    def _at(self, *at: str | int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            inner = error.location if isinstance(error, SpecError) else ()
            line = yamlfile.line_of(self._text, (*at, *inner))
            said = str(error).removeprefix("--metric: ")
            raise InputError(f"{self._source}, line {line}: {said}") from None
