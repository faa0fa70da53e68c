"""The rubrics that come with the package, and a judge from a rubric's name, file or text."""

from pathlib import Path

from contlab.errors import InputError, suggest
from contlab.evaluation.judge.rubric import Rubric
from contlab.evaluation.plan import Judge
from contlab.formats import yamlfile

RUBRICS = ("faithfulness", "relevance", "correctness")


def judge_with(model: str, rubric: Path | str, api_key_env: str | None) -> Judge:
    """A path is a file or, where there is none, a built-in rubric's name. A text is the rubric."""
    builtin = None
    if isinstance(rubric, Path):
        if not rubric.is_file() and (name := rubric.name.lower()) in RUBRICS:
            builtin, rubric = name, Path(__file__).with_name("rubrics") / f"{name}.txt"
        elif not (rubric.exists() or rubric.suffix):
            raise InputError(
                f"There is no rubric {str(rubric)!r}.{suggest(rubric.name, RUBRICS)} "
                f"Give a file, or one of {', '.join(RUBRICS)}."
            )
        rubric = yamlfile.read_text(rubric)
    text = Rubric.parse(rubric).text
    return Judge(model=model, rubric=text, api_key_env=api_key_env, builtin=builtin)
