"""A lineage as `lineage` prints it."""

from pydantic_core import to_json
from rich.text import Text
from rich.tree import Tree

from contlab.agent.review.lineage import HistoryEntry, Lineage, Member, Trace
from contlab.cli.curves import number
from contlab.cli.output import print_next
from contlab.cli.values import changes
from contlab.terminal import out, plain, print_list

_LONGEST_EVENT = 600
_DEEPEST = 12


def render(found: Lineage) -> None:
    if found.trace:
        _print_trace(found.trace)
        out.print()
    top = Tree("", hide_root=True, guide_style="dim")
    nodes: dict[str | None, tuple[Tree, int]] = {}
    for member in found.runs:
        parent, depth = nodes.get(member.parent_id, (top, 0))
        node = parent.add(_run(member, found))
        # A long chain goes on at one depth, or it would leave the screen.
        nodes[member.run_id] = (node, depth + 1) if depth < _DEEPEST else (parent, depth)
        for entry in found.history:
            if entry.run_id == member.run_id and (entry.action is None or entry.state != "done"):
                node.add(_entry(entry))
    out.print(top)
    out.print()
    if any(each.kind == "sweep" for each in found.runs):
        print_next("Rank its runs", "table", found.root_id)
    print_next("Review the best run", "review", found.best_id or found.root_id)


def _run(member: Member, found: Lineage) -> Text:
    text = Text.assemble((member.run_id, "bold"), f"  {member.kind}, {member.status}")
    if member.primary:
        metric = f"{member.value_is or ''} {member.primary.metric}".strip()
        text.append(plain(f"  {metric} {number(member.value)}"))
    text.append(f"  {changes(member.changes)}" if member.changes else "", "cyan")
    if member.action:
        reason = member.action.finding or ("exploration" if member.value_is else member.action.kind)
        text.append(plain(f"  follow-up for {reason}"), "dim")
    text.append("  repeat on a new seed" * member.seed_check, "dim")
    text.append("  ★ best" * (member.run_id == found.best_id), "bold green")
    text.append("  current" * any(each.run_id == member.run_id for each in found.current), "green")
    return text


def _entry(entry: HistoryEntry) -> Text:
    if entry.action:
        said = f"action {entry.action.id} is {entry.state}: {entry.action.label}"
        return Text(plain(said), "yellow")
    origin = f" from {entry.parent_checkpoint_id}" if entry.parent_checkpoint_id else ""
    complete = entry.type in ("created", "resumed", "branched")
    what = f"{'checkpoint' if complete else 'turn'} {entry.checkpoint_id} {entry.type}{origin}"
    said = plain(" ".join(entry.text.split()), 160)
    return Text(f"{what} ({entry.runtime}): {said}", "dim" if complete else "yellow")


def _print_trace(trace: Trace) -> None:
    turn = trace.turn
    lines = []
    for event in trace.events:
        data = to_json(event.data).decode() if event.data else ""
        said = " ".join(filter(None, [event.name, event.text, data]))
        lines.append((Text(event.kind, "dim"), Text(plain(said, _LONGEST_EVENT))))
    for decision in trace.decisions:
        said = f"{decision.action.id} {decision.reason} [{', '.join(decision.rules)}]"
        lines.append((Text("allowed" if decision.allowed else "refused", "dim"), Text(plain(said))))
    if turn.reason:
        lines.append((Text(turn.state, "yellow"), Text(plain(turn.reason))))
    print_list(f"{turn.kind} {turn.turn_id}, by {turn.runtime}: {turn.state}", lines)
