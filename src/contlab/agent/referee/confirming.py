"""Prune a line's kept changes, measure what is left on fresh seeds, and hand it over."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from contlab import progress
from contlab.agent.referee import cautions, changes, pruning, ruling
from contlab.agent.referee.guard import RefusalError
from contlab.agent.referee.lines import ConfirmState, Line, Trial, locked
from contlab.agent.referee.project import Contents, Project
from contlab.agent.referee.pruning import Changes, Effect, Estimate, Settled
from contlab.agent.referee.records import Change, Confirmation, Interval
from contlab.agent.referee.rule import Result
from contlab.agent.referee.staging import unconfined_because
from contlab.agent.referee.subsets import Subsets
from contlab.agent.referee.trials import CutShortError, Trials, judged_by, seed_value
from contlab.errors import InputError, NotFoundError
from contlab.knowledge.findings import figure
from contlab.registry import Store
from contlab.training.stored import Note

FEWEST_RUNS = 2


def line_of(store: Store, experiment: Path) -> Line:
    if line := Line.find(store, experiment):
        return line
    if not experiment.exists():
        raise NotFoundError(f"There is no file {experiment}.")
    raise NotFoundError(
        f"Nothing has been tried on {experiment} in this lab. Begin with `contlab try`."
    )


def confirm(
    store: Store, experiment: Path, budget: int, *, branch: str | None = None
) -> Confirmation:
    """The same call goes on after a kill. With nothing new, only a larger budget runs again."""
    if budget < FEWEST_RUNS:
        raise InputError(
            f"--budget must be at least {FEWEST_RUNS}: a run of the start and one of the changes. "
            "An interval takes 4, and a useful one 6."
        )
    line = line_of(store, experiment)
    with store.exclusive(f"confirm-{line.run_id}"), store.depending_on(line.run_id):
        ruling.catch_up(line, wait=True)
        with locked(store):
            subsets = Subsets(line)
            key, state = _state_for(line, budget)
        project = _project(line, branch, state) if branch else None
        found = state.found
        if found is None:
            found = state.found = _Confirmer(line, subsets, state, key).run()
        elif state.budget != budget:
            said = f"Nothing new was kept, so this is the answer of a budget of {state.budget}."
            warnings = [*found.warnings, Note(code="repeated", message=said)]
            found = found.model_copy(update={"runs": 0, "warnings": warnings})
        state.left = subsets.tree(Changes(state.remaining))
        with locked(store):  # this moves the head
            line.confirms.put(key, state)
            notes = cautions.of_untested(line.ever_kept[state.keeps :])
        if project and branch and state.remaining:
            project.add_branch(branch, list(_commits(line, subsets, state, found)))
            assert state.found
            found.branch = state.found.branch = branch
            line.confirms.put(key, state)
        elif project:
            progress.note(f"No change is left, so the branch {branch} was not made.")
    notes += cautions.of_removed(line, line.head)
    return found.model_copy(update={"warnings": [*found.warnings, *notes]})


def _state_for(line: Line, budget: int) -> tuple[str, ConfirmState]:
    """One that has its answer from at least this budget, or one to go on with, or a new one."""
    keeps = len(line.ever_kept)
    for key, each in sorted(line.current_confirms, key=lambda each: -each[1].budget):
        if each.budget == budget or (each.found and each.budget > budget):
            return key, each.model_copy(update={"keeps": keeps})
    earlier = list(line.confirms)
    # Above the seeds of an earlier one that is unfinished, too.
    used = [trial.seed + 1 for trial in line.trials]
    used += [each.first_seed + each.budget for each in earlier]
    fresh = ConfirmState(
        head=line.last_kept,
        keeps=keeps,
        budget=budget,
        first_seed=max(used, default=0),
        noise=line.noise(),
    )
    return f"{len(earlier) + 1:06d}", fresh


def _project(line: Line, branch: str, state: ConfirmState) -> Project | None:
    """None if this very answer has made the branch already."""
    root = (line.layout.top / line.start.root).resolve()
    project = Project.of(line.layout.folder)
    if not (project and line.start.commit and project.root == root):
        raise InputError(
            "--branch needs a line that began in a git repository, with its editable files inside "
            "it. Leave it out, and use the patch."
        )
    try:
        project.check_branch(branch)
    except InputError:
        if state.found and state.found.branch == branch:
            return None
        raise
    return Project(project.root, line.start.commit)


def _commits(
    line: Line, subsets: Subsets, state: ConfirmState, found: Confirmation
) -> Iterator[tuple[str, Contents]]:
    repository, places = line.repository, state.remaining
    trees = [subsets.tree(Changes(places[:count])) or "" for count in range(len(places) + 1)]
    touched = [repository.changed(*trees[at : at + 2]) for at in range(len(places))]

    def contents(tree: str, names: Sequence[str]) -> Contents:
        files = repository.files(tree)
        blobs = {line.layout.top / name: files.get(name) for name in names}
        return {
            path: blob and (blob.mode, repository.content(blob)) for path, blob in blobs.items()
        }

    at_start = [*line.start.uncommitted, *(name for names in touched for name in names)]
    yield "Add what the start held beyond its commit\n", contents(trees[0], at_start)
    for place, tree, names in zip(places, trees[1:], touched, strict=True):
        change = next(c for c in found.changes if c.number == subsets.ideas[place].number)
        yield (
            f"{change.message}\n\n{change.verdict.title()}. {change.reason}\n",
            contents(tree, names),
        )


class _Confirmer:
    def __init__(self, line: Line, subsets: Subsets, state: ConfirmState, key: str) -> None:
        self.line, self.subsets, self.state, self.key = line, subsets, state, key
        self.ran: list[Trial] = []
        self.finals: dict[Changes, list[Trial]] = {}
        self.task = progress.Task("")

    def run(self) -> Confirmation:
        line, first = self.line, judged_by(self.line)
        found = Confirmation(
            line_id=line.run_id,
            metric=first and first.metric,
            direction=first and first.direction,
            warnings=[*cautions.of_line(line), *cautions.of_folder(line)],
        )
        if not self.subsets.kept:
            found.gain, found.interval = 0.0, (0.0, 0.0)
            found.summary = "No change was kept, so there is nothing to confirm."
            return found
        if unconfined := unconfined_because(line.layout.experiment):
            found.warnings.append(Note(code="unconfined", message=unconfined))
        settled = self._settle()
        found.gain, found.interval, _ = settled.gain
        found.confirmed, found.runs = settled.confirmed, len(self.ran)
        changed = (change for each in settled.effects for change in self._changes(each))
        found.changes = sorted([*self._removed_earlier(), *changed], key=lambda each: each.number)
        self.state.remaining = sorted(settled.remaining)
        if settled.remaining:
            self._add_finals(found, settled)
            self._add_patch(found, settled.remaining)
        found.summary = _summary(found)
        return found

    def _removed_earlier(self) -> list[Change]:
        """As the `confirm` that removed them left them."""
        numbers = self.subsets.kept[-1].without
        earlier = (each for s in self.line.confirms if s.found for each in s.found.changes)
        removed = (each for each in earlier if each.verdict == "removed" and each.number in numbers)
        return list({each.number: each for each in removed}.values())

    def _settle(self) -> Settled:
        state, kept = self.state, self.subsets.kept
        self.line.confirms.put(self.key, state)
        gains = {place: each.gain for place, each in enumerate(kept)}
        try:
            changes.check_data(self.line)
            with progress.task("Confirming", state.budget) as self.task:
                groups = self.subsets.groups()
                settled = pruning.settle(groups, gains, state.noise, state.budget, self._run)
            changes.check_data(self.line)
        except RefusalError as error:
            raise InputError(str(error)) from error
        except CutShortError as error:
            raise InputError(f"{error} The same command goes on from there.") from error
        return settled

    def _run(self, chosen: Changes, seed: int, is_final: bool) -> Result | None:
        self.task.done += 1
        if (tree := self.subsets.tree(chosen)) is None:
            return None
        seed += self.state.first_seed
        self.ran.append(trial := Trials(self.line).get(tree, seed, "confirm", holdout=is_final))
        if is_final:
            self.finals.setdefault(chosen, []).append(trial)
        return trial.result

    def _changes(self, effect: Effect) -> Iterator[Change]:
        numbers = [self.subsets.ideas[place].number for place in sorted(effect.changes)]
        value, interval, _ = effect.estimate
        said = "Its effect was not measured."
        if value is not None:
            said = f"Its effect is {_with_interval(value, interval)}."
        if effect.basis == "try":
            said += " That is from its try: there were no runs left to test it again."
        if numbers[1:]:
            said += (
                f" Ideas {', '.join(map(str, numbers))} depend on each other, so they were "
                "tested together, and this is their joint effect."
            )
        for place in effect.changes:
            idea = self.subsets.ideas[place]
            yield Change(
                run_id=idea.entry and idea.entry.run_id,
                message=idea.message,
                verdict=effect.standing,
                effect=value,
                interval=interval,
                number=idea.number,
                together=[number for number in numbers if number != idea.number],
                reason=said,
            )

    def _add_finals(self, found: Confirmation, settled: Settled) -> None:
        start, final = self.finals.get(Changes(), []), self.finals.get(settled.remaining, [])
        experiment = self.line.layout.experiment
        found.seeds = [seed_value(experiment, trial.seed) for trial in final]
        found.start, found.value = (_mean([t.value for t in side]) for side in (start, final))
        found.start_seconds, found.seconds = (
            _mean([trial.seconds for trial in side if trial.result]) for side in (start, final)
        )
        found.warnings += cautions.of_time(found.start_seconds, found.seconds)
        found.warnings += self._doubts(settled, start, final)
        if experiment.holdout:
            pairs = [
                (a.sign * a.holdout, b.sign * b.holdout)
                for a, b in zip(start, final, strict=False)
                if a.holdout is not None and b.holdout is not None
            ]
            found.holdout_gain, interval, _ = Estimate.paired(pairs)
            found.holdout_interval = interval if found.interval else None
            found.warnings += self._holdout_doubts(found, [*start, *final])

    def _doubts(self, settled: Settled, start: list[Trial], final: list[Trial]) -> Iterator[Note]:
        for name, side in (("The start", start), ("The changed code", final)):
            if broken := [trial for trial in side if not trial.result]:
                said = f"{name} gave no value on {len(broken)} of {len(side)} fresh seeds."
                yield Note(code="no_value", message=f"{said} {broken[0].problem}")
        if settled.is_fixed and self.state.noise.sd != 0:
            yield Note(
                code="fixed_seed",
                message="With the changes the result does not vary with the seed, so all its runs "
                "count as one, which may have a lucky seed.",
            )
        if outside := [trial.outside for trial in final if trial.outside]:
            said = f"It ended outside the constraints on {len(outside)} of {len(final)} seeds"
            yield Note(code="outside_constraints", message=f"{said}: {outside[0]}.")

    def _holdout_doubts(self, found: Confirmation, trials: list[Trial]) -> Iterator[Note]:
        if problems := [
            trial.problem for trial in trials if trial.result and trial.holdout is None
        ]:
            said = f"The holdout gave no figure in {len(problems)} of {len(trials)} runs."
            yield Note(code="no_holdout", message=f"{said} {problems[0]}".strip())
        gain, held = found.gain, found.holdout_gain
        if gain and held is not None and gain > 0 and held < gain / 2:
            yield Note(
                code="holdout_lower",
                message="The holdout shows less than half of the gain, so the changes may fit "
                "the validation data, and not the task.",
            )
        earlier = (each.found for each in self.line.confirms if each.found)
        if looks := sum(each.holdout_gain is not None for each in earlier):
            yield Note(
                code="holdout_reused",
                message=f"This is look {looks + 1} at the holdout. Choices that followed an "
                "earlier look may fit it too.",
            )

    def _add_patch(self, found: Confirmation, remaining: Changes) -> None:
        line, tree = self.line, self.subsets.tree(remaining) or self.state.head
        file = line.store.artifact(line.run_id, f"confirm-{int(self.key)}.diff")
        file.write_bytes(line.patch(line.start.tree, tree))
        found.patch, found.patch_file = line.diff(line.start.tree, tree), str(file)
        found.warnings += cautions.of_patch(line)
        before, after = line.layout.experiment.values, line.experiment_at(tree).values
        found.params = {name: value for name, value in after.items() if value != before[name]}


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _with_interval(value: float, interval: Interval | None) -> str:
    ends = f" (95% interval {figure(interval[0])} to {figure(interval[1])})" if interval else ""
    return figure(value) + ends


def _summary(found: Confirmation) -> str:
    if all(change.verdict == "removed" for change in found.changes):
        return "No kept change held up on fresh seeds, so all were removed."
    if found.gain is None:
        return "Not confirmed: no fresh seed gave a value both with and without the changes."
    said = (
        f"{'Confirmed' if found.confirmed else 'Not confirmed'}: {found.metric} gains "
        f"{_with_interval(found.gain, found.interval)} on {len(found.seeds)} fresh "
        f"seed{'s' * (len(found.seeds) > 1)}."
    )
    if not found.interval:
        said += " There are too few independent runs for an interval."
    if found.holdout_gain is not None:
        said += f" The holdout gains {_with_interval(found.holdout_gain, found.holdout_interval)}."
    if found.seconds and found.start_seconds:
        said += f" Training takes {found.seconds:.1f} s, from {found.start_seconds:.1f} s."
    return said
