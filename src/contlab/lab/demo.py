"""The whole loop in a minute: mend a training run, referee two changes, compare two models."""

from contextlib import suppress
from itertools import count
from pathlib import Path

from pydantic import BaseModel

from contlab import progress, settings
from contlab.agent.actions.continuing import Continuation, ContinueOptions, continue_run
from contlab.agent.referee.confirming import confirm
from contlab.agent.referee.records import Confirmation, Entry
from contlab.agent.referee.repository import git
from contlab.agent.referee.trying import try_change
from contlab.agent.review.report import Review
from contlab.analyze.report import Report
from contlab.confinement import allowing_unconfined
from contlab.errors import ContlabError, InputError, explained
from contlab.evaluation.stored import Evaluation
from contlab.lab.agent import ReviewOptions, review
from contlab.lab.compare import CompareOptions, RescoreOptions, compare, rescore
from contlab.lab.example import copy_example
from contlab.models.local import DownloadError
from contlab.models.local.engine import sparing_memory
from contlab.registry import Store
from contlab.training.experiment import Experiment
from contlab.training.report import Plot, plot
from contlab.training.stored import Training
from contlab.training.trials.following import see_through
from contlab.training.trials.launching import launch

DATASET = "builtin:demo"
MODELS = {
    "SmolLM2-135M": "local/HuggingFaceTB/SmolLM2-135M-Instruct",
    "SmolLM2-360M": "local/HuggingFaceTB/SmolLM2-360M-Instruct",
}
CHANGES = {"Read 4 letters, not 2": "helpful-context", "Use 44 units, not 48": "lucky-narrower"}
_TAGS = ["demo"]
_FOLDER = "contlab-demo"
_FOLLOW_UPS = 3
_SEEDS = 3  # the fewest on which a gain can be confirmed
_RUNS_TO_CONFIRM = 2 * _SEEDS + 2 * len(CHANGES)


class Diagnosis(BaseModel):
    plot: Plot
    review: Review


class TrainingDemo(Diagnosis):
    continued: Continuation


class Tries(BaseModel):
    experiment: Path
    tried: list[Entry]


class RefereeDemo(Tries):
    confirmation: Confirmation


class Example(BaseModel):
    model: str
    kind: str
    asked: str
    expected: str
    got: str


class Demo(BaseModel):
    run_id: str
    """The last comparison that the demo made. Offline, its first training run."""
    compared: Report | None = None
    """Scored by exact match. None offline."""
    examples: list[Example] = []
    """Its first failure of each kind that a rescore can tell apart."""
    rescored: Report | None = None
    """The same replies, scored by their final number. None offline, or if some call failed."""
    training: TrainingDemo | None
    referee: RefereeDemo | None = None
    """None without git."""
    folder: Path
    """The code that it ran, which stays so that its runs can be continued."""


class Audience:
    """Is shown each part as soon as it is ready."""

    def diagnosed(self, made: Diagnosis) -> None: ...

    def fixed(self, made: Continuation) -> None: ...

    def tried(self, made: Tries) -> None: ...

    def confirmed(self, made: Confirmation) -> None: ...

    def comparing(self) -> None: ...


def run_demo(
    store: Store, audience: Audience | None = None, *, offline: bool = False, referee: bool = False
) -> Demo:
    """`referee` is not for the server: it leaves editable code, which a request could then run."""
    audience, folder = audience or Audience(), _new_folder()
    trained = _train(store, folder / "training", audience)
    judged = _referee(store, folder / "research", audience) if referee and _has_git() else None
    if offline:
        return Demo(run_id=trained.review.run_id, training=trained, referee=judged, folder=folder)
    audience.comparing()
    compared, rescored = _compare(store), None
    if not compared.unfinished:
        options = RescoreOptions(run=compared.run_id, verifier="number", tags=_TAGS)
        rescored = rescore(store, options).or_interrupt()
    return Demo(
        run_id=(rescored or compared).run_id,
        compared=compared,
        examples=_examples(Evaluation.find(store, compared.run_id)),
        rescored=rescored,
        training=trained,
        referee=judged,
        folder=folder,
    )


def _new_folder() -> Path:
    """Not inside the lab, which the referee closes to the code that it runs."""
    here = settings.workspace()
    names = (f"{_FOLDER}-{number}" if number > 1 else _FOLDER for number in count(1))
    with explained(f"The demo needs a folder for its code, and cannot make one in {here}"):
        while True:
            with suppress(FileExistsError):
                (folder := here / next(names)).mkdir()
                (folder / ".gitignore").write_text("*\n", "utf-8")
                return folder


def _train(store: Store, folder: Path, audience: Audience) -> TrainingDemo:
    """A small model that overfits, and the search that mends it."""
    experiment = Experiment.load(copy_example("training", folder).folder)
    run = see_through(store, launch(store, experiment, tags=_TAGS).run_id, progress.stop_event())
    progress.check_stop()
    if run.status != "done":
        raise ContlabError(f"The demo's training run failed. {run.error}")
    reviewed = review(store, ReviewOptions(run=run.run_id, runtime="rules"))
    audience.diagnosed(found := Diagnosis(plot=plot(Training(store, run)), review=reviewed))
    # Where a trial is stopped early depends on the machine's speed, and so would the search.
    options = ContinueOptions(
        run=run.run_id, budget=_FOLLOW_UPS, runtime="rules", seeds=_SEEDS, prune=False
    )
    continued = continue_run(store, options)
    if continued.stopped == "interrupted":
        raise KeyboardInterrupt
    audience.fixed(continued)
    return TrainingDemo(**dict(found), continued=continued)


def _has_git() -> bool:
    """Only trying tells: macOS has a `git` that does nothing but offer to install one."""
    try:
        git("--version", cwd=settings.workspace())
    except ContlabError:
        progress.note(
            "The part about code changes is left out: it needs git. Install git to see it."
        )
        return False
    return True


def _referee(store: Store, folder: Path, audience: Audience) -> RefereeDemo:
    """A real change and a lucky one. The code is our own, so it runs where none can be confined."""
    experiment = copy_example("research", folder).folder / "experiment.yaml"
    patches = {idea: folder / f"patches/{name}.diff" for idea, name in CHANGES.items()}
    with allowing_unconfined():
        tried = [
            try_change(store, experiment, idea, patch=file.read_text("utf-8"))
            for idea, file in patches.items()
        ]
        if failed := next((each for each in tried if each.value is None), None):
            raise ContlabError(f"The demo's change could not be run. {failed.reason}")
        audience.tried(tries := Tries(experiment=experiment, tried=tried))
        audience.confirmed(found := confirm(store, experiment, _RUNS_TO_CONFIRM))
    return RefereeDemo(**dict(tries), confirmation=found)


def _compare(store: Store) -> Report:
    # With no cache, a second demo is as live as the first. With every call in flight, batches fill.
    options = CompareOptions(
        dataset=DATASET,
        models=MODELS,
        verifier="exact",
        max_tokens=128,
        cache=False,
        concurrency=128,
        tags=_TAGS,
    )
    try:
        with sparing_memory():
            return compare(store, options).or_interrupt()
    except DownloadError as error:
        raise InputError(
            "The demo needs the network once, to download two models (1 GB).\n"
            "`contlab demo --offline` leaves them out.\n"
            f"{error}"
        ) from error


def _examples(evaluation: Evaluation) -> list[Example]:
    first: dict[str, Example] = {}
    for item, results in evaluation.results_by_item():
        for result in results:
            if result.kind in ("format", "wrong_answer") and result.kind not in first:
                first[result.kind] = Example(
                    model=result.variant,
                    kind=result.kind,
                    asked=str(item.input),
                    expected=item.target or "",
                    got=result.replies[-1].text,
                )
    return [first[kind] for kind in sorted(first)]
