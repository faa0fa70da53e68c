"""Run a study, have a judge vote, and search for a better prompt."""

from pathlib import Path

from pydantic import Field

from contlab.errors import InputError
from contlab.evaluation.options import CallOptions, GivenRows
from contlab.evolve import evolving
from contlab.formats import yamlfile
from contlab.generate import library
from contlab.generate.studies import running as studies
from contlab.generate.studies.config import studies as catalogue
from contlab.options import RunOptions
from contlab.preference import voting
from contlab.preference.results import VoteResult
from contlab.preference.votes import Vote, VoteTerms
from contlab.registry import Store


class StudyOptions(library.SaltOptions, CallOptions):
    UNUSED = ("tags", "executor")

    config: str | None = Field(default=None, kw_only=False)
    """A study's id, or its YAML file."""
    out: Path | None = None
    """Also write study.json and study.md to this folder."""


def study(store: Store, options: StudyOptions) -> studies.StudyView:
    """Ask models the same problems in several locales, and ask the publication gate."""
    if options.config is None:
        raise InputError("Name a study, such as mock, or its file. --list shows them all.")
    view = studies.run_study(store, catalogue().find(options.config), options, options.salt)
    view.artifact = studies.copy_to(view, options.out) if options.out else view.artifact
    return view


class VoteOptions(RunOptions, CallOptions):
    UNUSED = ("tags", "executor", "allow_code", "allow_unconfined_code")

    judge: str | None = None
    """The model that votes. [default: you, or the judge of an unfinished vote]"""
    rubric: Path | None = None
    """A file that tells the judge what to look for."""
    sample: int | None = None
    """Only a seeded random sample of this many prompts."""
    seed: int = 0
    """Chooses the sample."""

    def open(self, store: Store, *, grading: bool = False) -> Vote:
        criteria = yamlfile.read_text(self.rubric) if self.rubric else None
        terms = VoteTerms(
            sample=self.sample, seed=self.seed, grading=grading, judge=self.judge, criteria=criteria
        )
        return voting.open_vote(store, self.run, terms)


def vote(store: Store, options: VoteOptions) -> VoteResult:
    """Have a judge vote blind on a comparison's answers, or finish its vote."""
    if not (options.judge or store.find(options.run).params.get("judge")):
        raise InputError("Name a judge. To vote yourself, use `contlab vote` or the workbench.")
    return voting.judge(options.open(store), options)


class EvolveOptions(evolving.Goal):
    dataset: GivenRows = Field(default="", kw_only=False)
    """A dataset; run:RUN, for that run's items; or cohort:NAME, for saved failures."""
    models: list[str] = Field(min_length=1)
    """The model that the prompt is for, or several to compare."""
    inputs: list[str] = []
    """Questions for a judge to score, in place of a dataset."""


def evolve(store: Store, options: EvolveOptions) -> evolving.Evolved:
    """Search for a better system prompt, and test it once on held-out items."""
    dataset = options.dataset
    if isinstance(dataset, str) and not dataset:
        if not options.inputs:
            raise InputError("Choose a dataset, or give some inputs.")
        dataset = [{"input": text} for text in options.inputs]
    return evolving.evolve(store, dataset, options.models, options)
