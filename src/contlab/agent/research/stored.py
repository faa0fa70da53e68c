"""A night as the registry holds it."""

from contlab.agent.research.budget import Budget
from contlab.agent.research.records import KIND, Idea, State, Waiting
from contlab.errors import ConflictError, NotFoundError
from contlab.registry import Run, RunFilter, Store, Table


class Night:
    def __init__(self, store: Store, run: Run) -> None:
        self.store, self.run, self.run_id = store, run, run.run_id
        self._ideas = Table(store, run.run_id, "ideas", Idea)
        run.check_version(run.params["version"], State.model_fields["version"].default)
        self._states = Table(store, run.run_id, "research", State)
        self.state = self._states.get("state") or State.model_validate(run.params)

    def save(self) -> None:
        self._states.put("state", self.state)

    def ideas(self) -> list[Idea]:
        """Oldest first, as they are now: another process may have decided on one."""
        return list(self._ideas.values())

    def idea(self, number: int) -> Idea | None:
        return self._ideas.get(f"{number:06}")

    def put(self, idea: Idea) -> None:
        self._ideas.put(f"{idea.number:06}", idea)

    def waiting(self) -> Idea | None:
        """Only the newest can be."""
        newest = self.idea(len(self._ideas))
        return newest if newest and newest.state == "waiting" else None

    def decide(self, number: int | None, *, approve: bool, note: str = "") -> Idea:
        """The first decision stands, wherever it was made."""
        with self.store.exclusive(KIND):
            idea = self.waiting() if number is None else self.idea(number)
            if idea is None:
                raise NotFoundError(f"Research {self.run_id} has no such change waiting.")
            if idea.state != "waiting":
                raise ConflictError(f"Proposal {idea.number} is {idea.state} already.")
            idea.state, idea.note = "approved" if approve else "rejected", note
            self.put(idea)
        return idea.shown()

    def spent(self) -> Budget:
        state = self.state
        runs = sum(idea.entry.runs for idea in self.ideas() if idea.entry)
        runs += (state.start_runs or 0) + (state.confirmation.runs if state.confirmation else 0)
        return Budget(runs=runs, seconds=state.seconds, cost=state.cost)


def all_waiting(store: Store) -> list[Waiting]:
    runs = (run for run in store.runs(RunFilter(kinds=[KIND])) if run.status != "done")
    return [
        Waiting(
            run_id=night.run_id,
            name=night.run.name,
            experiment=night.state.experiment,
            idea=idea.shown(),
            is_live=night.run.status == "running",
        )
        for night in (Night(store, run) for run in runs)
        if (idea := night.waiting())
    ]
