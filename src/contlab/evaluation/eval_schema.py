"""The JSON Schema of eval.yaml, for editors."""

from typing import Any

from pydantic import BaseModel, create_model

from contlab.evaluation.eval_file import SAMPLING, is_repeated, keys, spellings
from contlab.evaluation.judge.builtin import RUBRICS
from contlab.evaluation.metrics.specs import MetricEntry
from contlab.evaluation.plan import Variant
from contlab.verifiers import SHORTHANDS, specs

Schema = dict[str, Any]
_TEXT = {"type": "string"}


def eval_schema(options: type[BaseModel]) -> Schema:
    fields = keys(options)
    written = {
        "dataset": _any_of(_TEXT, _list_of({"type": "object"})),
        "models": _one_or_more(_any_of(_TEXT, _ref("Variant"))),
        "variants": _any_of(_TEXT, _list_of(_ref("Variant"))),
        "verifier": _ref("verifier"),
        "metrics": _any_of(
            _TEXT, _ref("metrics"), _list_of(_any_of(_ref("metric"), _ref("metrics")))
        ),
        "target": _one_or_more(_TEXT),
    }
    typed: dict[str, Any] = {n: (f.annotation, f) for n, f in fields.items() if n not in written}
    typed |= {"variant": (Variant, ...), "metric": (MetricEntry, ...)}
    model = create_model("model", **typed)
    derived = model.model_json_schema()
    properties: Schema = {"no_cache": {"type": "boolean"}, "no-cache": {"type": "boolean"}}
    for name, field in fields.items():
        shape = written.get(name) or derived["properties"][name]
        if is_repeated(field) and shape.get("type") == "array":
            shape = _one_or_more(shape["items"])
        shape = {key: value for key, value in shape.items() if key != "title"}
        described = _any_of(shape, {"type": "null"}) | {"description": field.description}
        properties |= dict.fromkeys(spellings(name, field), _ref(f"option_{name}"))
        derived["$defs"][f"option_{name}"] = described
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "contlab eval.yaml",
        "type": "object",
        "required": ["dataset"],
        "additionalProperties": False,
        "properties": properties,
        "$defs": _definitions(derived["$defs"]),
    }


def _definitions(derived: Schema) -> Schema:
    verifier, variant = specs.json_schema(), derived["Variant"]
    del variant["required"]
    variant["anyOf"] = [{"required": ["model"]}, {"required": ["http"]}]
    for name in SAMPLING:
        variant["properties"] |= dict.fromkeys(
            (name, name.replace("_", "-")), _ref(f"option_{name}")
        )
    derived["MetricEntry"]["properties"]["verifier"] |= _ref("verifier")
    file = _TEXT | {"pattern": r"\W", "description": "A spec file, or a function as file.py:name."}
    words = {"enum": [*SHORTHANDS, "recall", "mrr", *RUBRICS]}
    metric = _any_of(words, _TEXT, _ref("MetricEntry"), _ref("verifier"), {"type": "null"})
    return {
        **derived,
        **verifier["$defs"],
        "verifier": _any_of(*verifier["anyOf"], file),
        "metric": metric,
        "metrics": {"type": "object", "additionalProperties": _ref("metric")},
    }


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _any_of(*shapes: Schema) -> Schema:
    return {"anyOf": list(shapes)}


def _list_of(shape: Schema) -> Schema:
    return {"type": "array", "items": shape}


def _one_or_more(shape: Schema) -> Schema:
    return _any_of(shape, _list_of(shape))
