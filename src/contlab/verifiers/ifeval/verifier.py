"""The verifier that holds a reply to a prompt's IFEval instructions, strictly and loosely."""

from functools import cache
from inspect import signature
from typing import Any, ClassVar, Literal

from pydantic import (
    Field,
    JsonValue,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from contlab.errors import suggest
from contlab.verifiers import jsontext
from contlab.verifiers.base import Verdict, Verifier, excerpt, failed, passed
from contlab.verifiers.ifeval.instructions import KINDS, Fault

Settings = dict[str, JsonValue]


class IfEval(Verifier):
    """The reply follows every instruction. The fields are the benchmark's own columns."""

    blocks: ClassVar[bool] = True
    unreadable: ClassVar[str] = "constraint_violation"

    type: Literal["ifeval"] = "ifeval"
    normalization: Literal["NFC", "NFD", "NFKC", "NFKD", "none"] = "none"
    """None by default, since the benchmark reads the reply as it is."""
    instruction_id_list: list[str] = Field(min_length=1)
    """The instructions, by their ids in IFEval."""
    kwargs: list[Settings] = Field(
        default=[], validate_default=True, description="One for each instruction. Null is absent."
    )

    @field_validator("instruction_id_list", "kwargs", mode="before")
    @classmethod
    def _from_a_cell(cls, given: Any) -> Any:
        is_cell = isinstance(given, str) and jsontext.is_json(given)
        return jsontext.loads(given) if is_cell else given

    @field_validator("instruction_id_list")
    @classmethod
    def _are_known(cls, kinds: list[str]) -> list[str]:
        if (unknown := next((kind for kind in kinds if kind not in KINDS), None)) is not None:
            hint = suggest(unknown, KINDS).rstrip(".?")
            raise ValueError(f"{excerpt(unknown)!r} is not one of IFEval's 25{hint and '.'}{hint}")
        return kinds

    @field_validator("kwargs")
    @classmethod
    def _fit_their_kinds(cls, given: list[Settings], info: ValidationInfo) -> list[Settings]:
        kinds = info.data.get("instruction_id_list", [])
        if kinds and given and len(given) != len(kinds):
            raise ValueError(f"there are {len(given)}, for {len(kinds)} instructions")
        return [_checked(kind, given[at] if given else {}) for at, kind in enumerate(kinds)]

    def judge(self, answer: str) -> Verdict:
        asked = list(zip(self.instruction_id_list, self.kwargs, strict=True))
        faults = [_fault(kind, settings, answer) for kind, settings in asked]
        loose = [
            not fault or any(not _fault(kind, settings, text) for text in _loosened(answer))
            for (kind, settings), fault in zip(asked, faults, strict=True)
        ]
        broken = [(kind, fault) for (kind, _), fault in zip(asked, faults, strict=True) if fault]
        verdict = passed()
        if broken:
            verdict = failed(
                "constraint_violation",
                " ".join(f"Breaks {kind} ({fault})." for kind, fault in broken),
                broken=[kind for kind, _ in broken],
                matched=len(asked) - len(broken),
            )
        verdict.measures = {
            "prompt_loose": float(all(loose)),
            "instruction_strict": [float(not fault) for fault in faults],
            "instruction_loose": [float(each) for each in loose],
        }
        return verdict

    def describe(self) -> str:
        return "; ".join(
            " ".join([kind, *(f"{name}={excerpt(repr(value))}" for name, value in given.items())])
            for kind, given in zip(self.instruction_id_list, self.kwargs, strict=True)
        )


def _fault(kind: str, settings: Settings, reply: str) -> Fault:
    return KINDS[kind](reply, **settings) if reply.strip() else "the reply is empty"


def _loosened(reply: str) -> set[str]:
    """The reply without its first line, its last line or its asterisks, in each combination."""
    lines = reply.split("\n")
    cut = {"\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1])}
    return (cut | {text.replace("*", "") for text in (reply, *cut)}) - {reply}


def _checked(kind: str, given: Settings) -> Settings:
    """The official scorer draws a missing setting at random. Here it is refused."""
    given = {name: value for name, value in given.items() if value is not None}
    if given.keys() != (types := _settings_of(kind)).keys():
        takes, has = (", ".join(names) or "none" for names in (types, given))
        raise ValueError(f"{kind} takes {takes}, and has {excerpt(has)}")
    settings = {}
    for name, adapter in types.items():
        try:
            settings[name] = adapter.validate_python(given[name])
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ValueError(f"{name} of {kind}: {reason}") from None
    if "nth_paragraph" in settings and settings["nth_paragraph"] > settings["num_paragraphs"]:
        raise ValueError(f"nth_paragraph of {kind} is past num_paragraphs")
    return settings


@cache
def _settings_of(kind: str) -> dict[str, TypeAdapter[Any]]:
    _, *parameters = signature(KINDS[kind]).parameters.values()
    return {each.name: TypeAdapter(each.annotation) for each in parameters}
