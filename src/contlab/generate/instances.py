"""A template's problems as the rows of a dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from contlab import progress
from contlab.confinement import allowing_unconfined
from contlab.errors import InputError
from contlab.generate import draws
from contlab.generate.templates import Problem, Template, TranslationStatus
from contlab.verifiers.base import excerpt


@dataclass(slots=True)
class Instance:
    id: str
    input: str
    target: str | None
    """None for a format-only task."""
    verifier: Any
    seed: int
    locale: str
    cluster: str
    """Shared by a problem's translations, and by two seeds that drew the same problem."""
    index: int
    difficulty: str
    translation_status: TranslationStatus
    template: str
    template_version: int
    template_hash: str
    generator_version: int = draws.VERSION


def instances(
    template: Template,
    count: int,
    locales: Sequence[str] = (),
    difficulty: str | None = None,
    salt: str = "",
) -> Iterator[Instance]:
    """A stream of `count` problems, each in every one of `locales`. Bad options fail at once."""
    if count < 1:
        raise InputError(f"The number of problems must be at least 1, not {count}.")
    tags = list(dict.fromkeys(map(template.locale, locales))) or [template.locale(None)]
    return _stream(template, count, tags, template.level(difficulty), salt)


def _stream(
    template: Template, count: int, tags: list[str], level: str, salt: str
) -> Iterator[Instance]:
    with progress.task(template.id, count) as task:
        for index in range(count):
            seed = draws.seed_of(template.id, index, salt)
            problem = template.problem(seed, level)
            if not problem.verifier.executable:
                check_reference(template, problem)
            spec = problem.verifier.spec()
            for tag in tags:
                yield Instance(
                    id=f"{template.id}/{level}/{index}/{tag}",
                    input=template.prompt(problem, tag),
                    target=None if template.file.target is None else problem.right,
                    verifier=spec,
                    seed=seed,
                    locale=tag,
                    cluster=f"{template.id}/{problem.fingerprint}",
                    index=index,
                    difficulty=level,
                    translation_status=template.locales[tag].status,
                    template=template.id,
                    template_version=template.file.version,
                    template_hash=template.hash,
                )
            task.done += 1


@allowing_unconfined()  # the reference is the template's code, not a model's
def check_reference(template: Template, problem: Problem) -> None:
    """A problem that its own reference fails would count our fault against a model."""
    verdict = problem.verifier.check(problem.right)
    if not verdict.passed:
        why = verdict.message or "It gives only a score; set its `threshold`."
        raise template.place.at(template.right_key).error(
            f"{excerpt(problem.right)!r} does not pass the verifier. {why}"
        )
