"""Whether a change to the code is real. The answer is the referee's verdict."""

from contlab.agent.referee.ledger import line_view
from contlab.agent.referee.records import KIND
from contlab.registry import Run, RunFilter, Store


def refereed(store: Store, run: Run) -> str | None:
    """None unless `run` is a trial of a line."""
    lines = store.runs(RunFilter(kinds=[KIND], id_part=run.parent_id)) if run.parent_id else []
    if not lines:
        return None
    book = line_view(store, lines[0])
    found = book.confirmation
    settled = {change.number: change for change in found.changes} if found else {}
    said = [found.summary] if found else []
    for entry in book.entries:
        if change := settled.get(entry.number):
            standing = f"{change.verdict}. {change.reason}"
        elif entry.verdict == "kept":
            standing = "kept on one run, which may be noise. `contlab confirm` will tell."
        elif entry.run_id == run.run_id:
            standing = f"{entry.verdict}. {entry.reason}"
        else:
            continue
        said.append(f"- Idea {entry.number}, {entry.message.rstrip('.')}: {standing}")
    return "\n".join(said) or "No change has been kept, so there is no gain."
