"""Prove over many seeds that a template is fit to test a model with."""

from pydantic import BaseModel

from contlab import progress
from contlab.confinement import allowing_unconfined
from contlab.errors import InputError
from contlab.generate.draws import seed_of
from contlab.generate.instances import check_reference
from contlab.generate.templates import Problem, Template
from contlab.verifiers.base import excerpt

LEAST_DISTINCT = 0.9  # with more repeats, a set holds far less evidence than its size says
_SEEDS_PER_PROCESS = 50
"""An executable verifier costs a process or more, so it judges one seed in this many."""


class TemplateCheck(BaseModel):
    template: str
    instances: int = 0
    """Over all levels of difficulty, each worded in every locale."""
    distinct: int = 0
    judged: int = 0
    """Instances whose reference and near misses went to the verifier."""
    problems: list[str] = []


def check(template: Template, seeds: int, *, allow_code: bool) -> TemplateCheck:
    checked = TemplateCheck(template=template.id, problems=_wording_problems(template))
    with (
        allowing_unconfined(allow_code),
        progress.task(template.id, seeds * len(template.file.difficulty)) as task,
    ):
        for level in template.file.difficulty:
            try:
                _check_level(template, level, seeds, allow_code, checked)
            except InputError as error:
                checked.problems.append(str(error))
            task.done += seeds
    checked.problems = list(dict.fromkeys(checked.problems))
    return checked


def _wording_problems(template: Template) -> list[str]:
    (first, original), *others = template.locales.items()
    problems = []
    for tag, locale in others:
        place = template.place.at("locales", tag, "prompt")
        if differing := ", ".join(sorted(locale.reads ^ original.reads)):
            problems.append(place.error(f"only one of {tag} and {first} uses {differing}"))
        same = template.file.locales[tag].model_copy(update={"translation_status": original.status})
        if locale.status != "untranslated" and same == template.file.locales[first]:
            problems.append(place.error(f"it is marked {locale.status}, but is a copy of {first}"))
    return list(map(str, problems))


def _check_level(
    template: Template, level: str, seeds: int, allow_code: bool, checked: TemplateCheck
) -> None:
    prompts: dict[str, dict[str, str]] = {tag: {} for tag in template.locales}
    for index in range(seeds):
        problem = template.problem(seed_of(template.id, index), level)
        problem.verifier.refuse_unless(allow_code)
        for tag, seen in prompts.items():
            prompt = template.prompt(problem, tag)
            if not _accepts(problem, seen.setdefault(prompt, problem.right)):
                raise template.place.at("locales", tag, "prompt").error(
                    f"{excerpt(prompt)!r} stands for problems with different answers"
                )
        if not (problem.verifier.executable and index % _SEEDS_PER_PROCESS):
            _check_verdicts(template, problem)
            checked.judged += 1
    distinct = min(map(len, prompts.values()))
    checked.instances += seeds
    checked.distinct += distinct
    if distinct < LEAST_DISTINCT * seeds:
        raise template.place.at("parameters").error(
            f"only {distinct} of {seeds} {level} instances differ; widen the ranges"
        )


def _accepts(problem: Problem, reply: str) -> bool:
    return reply == problem.right or bool(problem.verifier.check(reply).passed)


def _check_verdicts(template: Template, problem: Problem) -> None:
    check_reference(template, problem)
    for at, near in enumerate(template.near_misses(problem)):
        if problem.verifier.check(near).passed is not False:
            raise template.place.at("near_miss", at).error(
                f"{excerpt(near)!r} passes where the reference is {excerpt(problem.right)!r}"
            )
