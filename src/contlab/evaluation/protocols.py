"""Ask and score as a preset says, where the user says nothing else, and record any departure."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from contlab import progress
from contlab.errors import InputError
from contlab.evaluation.datasets import Dataset
from contlab.evaluation.plan import MetricSpec, Notice, Plan, Protocol, Variant
from contlab.evaluation.presets import Preset
from contlab.evaluation.records import Item
from contlab.evaluation.text import Shots
from contlab.models.stored import stored_source
from contlab.options import BaseOptions
from contlab.verifiers import SpecError, build

_Options = TypeVar("_Options", bound=BaseOptions)

_CHANGED = "Not the published protocol. This run changes: "
_WITH_SHOTS = ("text", "loglikelihood")


def follow(dataset: Dataset, plan: Plan) -> None:
    """Fill in what the plan leaves open from the dataset's preset, if it has one."""
    if (preset := dataset.preset) is None:
        return
    name = preset.name if preset.path is None else f"{preset.name} (your own preset)"
    plan.protocol = Protocol(
        name=name, summary=preset.summary, source=preset.source, stop=preset.stop
    )
    if not all(map(_is_asked, plan.variants)):
        plan.protocol.summary += " Of replies made elsewhere, only the scoring follows it."
    if (form := preset.unanswerable) and any(i.target == form.target for i in _items(dataset)):
        preset = preset.model_copy(update={"prompt": form.prompt})
        plan.protocol.blank = form.target
    plan.decimal_mark = "."
    if (dataset.columns.input, dataset.columns.target) != (preset.input, preset.target):
        depart(plan, "columns")
    _note_other_items(dataset, preset, plan)
    _ask(preset, plan, plan.protocol)
    _score(preset, plan)


def depart(plan: Plan, part: str) -> None:
    """Say in the run's protocol that it does this part another way."""
    if protocol := plan.protocol:
        if protocol.summary.startswith(_CHANGED):
            parts, _, rest = protocol.summary.removeprefix(_CHANGED).partition(". ")
            parts = ", ".join(dict.fromkeys([*parts.split(", "), part]))
        else:
            parts, rest = part, f"As published: {protocol.summary}"
        protocol.summary = f"{_CHANGED}{parts}. {rest}"


def _items(dataset: Dataset) -> Iterator[Item]:
    """Bad rows are reported when the items are checked."""
    return (item for _, item in dataset.items(needs_input=False, report=lambda _: None))


def _note_other_items(dataset: Dataset, preset: Preset, plan: Plan) -> None:
    for column, value in preset.published.items():
        if any(item.tags.get(column, value) != value for item in _items(dataset)):
            depart(plan, "items")
            message = (
                f"Published scores are of the items whose {column} is {value}, and this file has "
                f"others too. `contlab show RUN --by {column}` gives that figure."
            )
            plan.warnings.append(Notice(code="other_items", message=message))


def _is_asked(variant: Variant) -> bool:
    return not stored_source(variant.model)


def _ask(preset: Preset, plan: Plan, protocol: Protocol) -> None:
    for variant in filter(_is_asked, plan.variants):
        own_cap = variant.params.get("max_tokens") or variant.params.get("max_completion_tokens")
        for part, given, published in (
            ("prompt", variant.prompt, preset.whole_prompt),
            ("system prompt", variant.system, preset.system),
            ("token cap", preset.max_tokens and own_cap, preset.max_tokens),
            ("tool format", preset.tools and plan.suite_options.get("tools"), preset.tools),
        ):
            if given is not None and given != published:
                depart(plan, part)
    plan.variants = [_completed(variant, preset) for variant in plan.variants]
    stops = [_texts(variant.params.get("stop", preset.stop)) for variant in plan.variants]
    if any(each != preset.stop for each in stops):
        protocol.stop = [stop for stop in stops[0] if all(stop in each for each in stops)]
        depart(plan, "stop words")
    if preset.tools:
        plan.suite_options.setdefault("tools", preset.tools)


def _completed(variant: Variant, preset: Preset) -> Variant:
    params: dict[str, Any] = {}
    if preset.max_tokens and "max_completion_tokens" not in variant.params:
        params["max_tokens"] = preset.max_tokens
    # A server would also stop inside a model's thinking. Its replies are cut when they are scored.
    if preset.stop and variant.model.lower().startswith(("hf/", "local/")):
        params["stop"] = preset.stop
    system = preset.system if variant.system is None else variant.system
    asked = {"prompt": variant.prompt or preset.whole_prompt, "system": system}
    return variant.model_copy(update=asked | {"params": params | variant.params})


def _texts(value: Any) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each]


def _score(preset: Preset, plan: Plan) -> None:
    if preset.scoring == "loglikelihood":
        plan.suite_options["scoring"] = preset.scoring
        if preset.loglikelihood is None and preset.path is None:
            depart(plan, "scoring")
    if judge := plan.judge:
        if (preset.rubric or "").strip() not in (judge.builtin, judge.rubric.strip()):
            depart(plan, "scorer")
    elif plan.verifier_function or plan.verifier not in (None, preset.verifier):
        plan.overrides_row_verifiers = preset.verifies_by_row
        depart(plan, "scorer")
    elif not preset.verifies_by_row:
        plan.verifier = preset.verifier
    own = {name: spec for name, spec in preset.metrics.items() if name not in plan.metrics}
    plan.metrics = dict(_installed(own)) | plan.metrics


def _installed(metrics: dict[str, Any]) -> Iterator[tuple[str, MetricSpec]]:
    """A further figure that needs an extra does not hold up the run."""
    for name, spec in metrics.items():
        try:
            build(spec, "1")
        except SpecError:  # "1" is not a target for every verifier; the items will tell
            pass
        except InputError as error:
            progress.note(f"The metric {name} is left out. {error}")
            continue
        yield name, MetricSpec(verifier=spec)


def add_shots(
    dataset: Dataset,
    plan: Plan,
    count: int | None,
    asked: Iterable[Item],
    checked: Callable[[Dataset], Iterable[Item]],
) -> None:
    """Put the solved examples in the plan. None is as many as the preset has, if they exist."""
    preset = dataset.preset
    published = preset.shots if preset else 0
    if not any(map(_is_asked, plan.variants)):
        return
    if count is not None and count != published:
        depart(plan, "number of examples")
    if not (wanted := published if count is None else count):
        return
    if plan.suite not in _WITH_SHOTS:
        raise InputError(f"--shots is for text items, and these are {plan.suite} items.")
    try:
        solved = checked(dataset.examples()) if dataset.examples else None
        if preset and solved is None:
            _without_split(dataset, preset, plan, is_asked_for=count is not None)
        how, preamble = (preset.examples, preset.preamble) if preset else (None, "")
        shots = Shots.drawn(solved or asked, wanted, plan.seed, how, preamble)
        shots.set_aside = solved is not None
        for item in asked:
            shots.examples_for(item)
    except InputError as error:
        if count is not None:
            raise
        _warn(
            plan,
            f"The protocol has {wanted} solved examples, but the models are asked with none, so "
            f"their scores may be lower than published ones. {error}",
        )
    else:
        plan.suite_options["shots"] = shots.model_dump()


def _without_split(dataset: Dataset, preset: Preset, plan: Plan, *, is_asked_for: bool) -> None:
    absent = f"The benchmark's {preset.examples.split} split is not beside {dataset.name}."
    if not is_asked_for:
        raise InputError(f"{absent} Put its file there, or give --shots 0.")
    _warn(plan, f"{absent} So the solved examples are other items of the same file.")


def _warn(plan: Plan, message: str) -> None:
    depart(plan, "solved examples")
    plan.warnings.append(Notice(code="examples_missing", message=message))


def with_rubric(dataset: Dataset, options: _Options) -> _Options:
    """A judge that is named with no rubric takes the preset's."""
    rubric = dataset.preset and dataset.preset.rubric
    given = options.model_dump(include={"judge", "rubric", "rubric_text"}, exclude_none=True)
    if rubric and given.keys() == {"judge"}:
        return options.model_copy(update={"rubric_text": rubric})
    return options
