"""Try one change: read it, refuse it or run it, and enter it in the ledger."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from contlab import progress, settings
from contlab.agent.referee import cautions, changes, rule, ruling
from contlab.agent.referee.guard import RefusalError, listed
from contlab.agent.referee.lines import Idea, Line, locked
from contlab.agent.referee.records import Entry
from contlab.agent.referee.staging import unconfined_because
from contlab.agent.referee.trials import Trials
from contlab.agent.referee.working import Working
from contlab.registry import Store
from contlab.registry.records import new_id
from contlab.training.experiment import Value
from contlab.training.stored import Note
from contlab.training.trials.launching import capacity

_LONGEST_REFUSED_DIFF = 100_000


def try_change(
    store: Store,
    experiment: Path,
    message: str,
    *,
    patch: str | None = None,
    params: Mapping[str, Value] | None = None,
    revert: bool = False,
    restart: bool = False,
    key: str | None = None,
    allowance: rule.Allowance | None = None,
) -> Entry:
    """With no patch and no params, the change is the working folder's edits.

    A call that repeats a `key` gives that call's entry, and takes up its trials.
    """
    in_folder, lease = patch is None and not params, f"try-{new_id()}"
    earlier = None if restart else Line.find(store, experiment)
    with store.lease(lease):
        if earlier and key and (entry := _resumed(earlier, key, lease)):
            return entry
        if earlier:
            ruling.catch_up(earlier, wait=True)
        with locked(store):
            line = Line.current(store, experiment, restart=restart, as_committed=in_folder)
            unconfined = unconfined_because(line.layout.experiment)
            capacity(line.layout.experiment)
            idea = Idea(
                number=len(line.ideas) + 1,
                message=settings.redact(message, settings.secrets()),
                created=datetime.now(UTC),
                key=key,
                allowance=allowance or rule.Allowance(),
                lease=lease,
                head=line.head,
                tree=line.head,
                warnings=[Note(code="unconfined", message=unconfined)] if unconfined else [],
            )
            working = Working(line) if in_folder else None
            _read(line, idea, working, patch or "", params or {})
            line.save(idea := _or_interrupted(line, idea))
        with store.depending_on(line.run_id):
            entry = idea.entry or ruling.rule_on(line, idea)
    is_in_head = entry.verdict == "kept" or (idea.tree == idea.head and entry.verdict != "refused")
    if revert and working and entry.is_evidence and not is_in_head:
        _revert(line, working)
    return entry


def tried(line: Line, patch: str = "", params: Mapping[str, Value] | None = None) -> Entry | None:
    """The newest entry with this idea."""
    head = line.head

    def identity_on(base: str) -> str:
        tree = changes.from_patch(line, base, patch) if patch.strip() else base
        tree = changes.with_params(line, tree, params or {})[0]
        return changes.identity(line, base, tree) if tree != base else ""

    # One that the head has already is a change only to a head before it.
    for base in dict.fromkeys([head, *reversed(line.heads)]):
        try:
            identity = identity_on(base)
        except RefusalError:
            break
        if identity:
            return next((idea.entry for idea in reversed(ruling.same_ideas(line, identity))), None)
    refused = (idea.entry for idea in line.ideas if patch and idea.diff == patch)
    return next((entry for entry in refused if entry and entry.is_evidence), None)


def measure_head(line: Line) -> str | None:
    """The id of a run of the head. The start is run, on two seeds, if nothing has been."""
    if (found := ruling.head_trial(line)) and found.purpose != "confirm":
        return found.run_id
    unconfined_because(line.layout.experiment)
    if found:  # an agent is shown this run, so it must be one that no holdout has scored
        return Trials(line).get(line.head, ruling.current_seed(line)[0], "try").run_id
    first, _ = (Trials(line).get(line.head, seed, "start") for seed in (0, 1))
    return first.run_id


def runs_needed(line: Line) -> int:
    """The most that the next try of a new idea can spend, with no allowance."""
    seed, head = rule.seed_for(*ruling.current_seed(line)), line.head
    have = {trial.seed for trial in line.trials if trial.tree == head and trial.result}
    return 2 + len({seed, seed + 1} - have)


def _resumed(line: Line, key: str, lease: str) -> Entry | None:
    with locked(line.store):
        idea = next((each for each in line.ideas if each.key == key), None)
        if idea is None or (idea.entry and idea.entry.is_evidence):
            return idea.entry if idea else None
        unconfined_because(line.layout.experiment)
        idea.entry, idea.lease, idea.is_unheard = None, lease, False
        line.save(idea)
    return ruling.rule_on(line, idea)


def _or_interrupted(line: Line, idea: Idea) -> Idea:
    """A command that was killed, and is given again, keeps its place in the ledger."""
    removed = line.removed_numbers
    for other in (each for each in line.ideas if each.number not in removed):
        is_in_head = other.kept and idea.tree == idea.head and other.message == idea.message
        is_refused = idea.entry and idea.entry.verdict == "refused"
        if other.is_unheard and other.entry and not is_refused:
            if other.entry.is_evidence and (is_in_head or other.tree == idea.tree):
                return other.model_copy(update={"is_unheard": False})
            if other.tree == idea.tree and not idea.entry:
                return idea.model_copy(update={"number": other.number})
    return idea


def _read(
    line: Line, idea: Idea, working: Working | None, patch: str, params: Mapping[str, Value]
) -> None:
    """Fill in the idea's code, and its entry too if it needs no run."""
    head = idea.head
    try:
        if working:
            idea.working, idea.tree = working.tree, working.change(head)
        else:
            idea.warnings += cautions.of_folder(line)
        if not working and (patch.strip() or not params):
            idea.tree = changes.from_patch(line, head, patch)
        idea.tree, idea.params = changes.with_params(line, idea.tree, params)
        changes.check_data(line)
    except RefusalError as error:
        given = patch[:_LONGEST_REFUSED_DIFF].encode(errors="replace").decode()
        diff = line.diff(working.base, working.everything()) if working else given
        idea.diff = settings.redact(diff, settings.secrets())
        idea.entry = ruling.entry_for(line, idea, "refused", str(error))
        return
    idea.diff, held = line.diff(head, idea.tree), cautions.of_removed(line, idea.tree)
    idea.warnings += held
    if idea.tree != head:
        idea.identity = changes.identity(line, head, idea.tree)
    same = ruling.same_ideas(line, idea.identity)
    is_in = any(
        each.kept and line.repository.carry(each.head, each.tree, head) == head for each in same
    )
    if is_in or (idea.tree == head and ruling.head_trial(line)):
        why = "nothing new was edited" if held else "the code to improve already has all of it"
        said = f"There is no change to try: {why}."
        idea.tree, idea.entry = head, ruling.entry_for(line, idea, "dropped", said)
        return
    current, drops = ruling.current_seed(line)
    idea.seed = rule.seed_for(current, drops, {each.seed for each in same if each.head == head})
    if working and not same:
        idea.warnings += _left_in_place(line, idea)


def _left_in_place(line: Line, idea: Idea) -> list[Note]:
    def added(by: Idea) -> set[str]:
        return {each for _, _, new in changes.hunks(line, by.head, by.tree) for each in new}

    ours = added(idea)
    for other in reversed(list(line.ideas)):
        is_lost = other.working and other.head == idea.head and other.entry and not other.kept
        if is_lost and set() < added(other) < ours:
            said = (
                f"The working folder still holds idea {other.number}, which was not kept, so "
                "this change includes it. --revert undoes an edit that is not kept."
            )
            return [Note(code="left_in_place", message=said)]
    return []


def _revert(line: Line, working: Working) -> None:
    undone, left = (list(map(line.layout.shown, names)) for names in working.revert())
    if undone:
        progress.note(f"Reverted {listed(undone)}. `contlab ledger --diffs` still has the edit.")
    if left:
        progress.note(
            "Not reverted, since it is data, is committed, is older than the line or was "
            f"edited again: {listed(left)}."
        )
