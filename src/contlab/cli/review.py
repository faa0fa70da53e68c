from pathlib import Path

from rich.text import Text

from contlab.agent.review.records import Action
from contlab.agent.review.report import Review
from contlab.agent.runtimes.envelope import ADVICE
from contlab.cli.curves import print_curves
from contlab.cli.flags import flattened
from contlab.cli.output import Json, open_lab, print_json, print_next
from contlab.cli.table import print_runs
from contlab.cli.values import near
from contlab.evaluation import kinds as evaluations
from contlab.knowledge.findings import Evidence, Finding, figure, said_once
from contlab.knowledge.records import GENERAL
from contlab.lab import agent
from contlab.terminal import out, plain, print_line, print_list, print_prose, print_title
from contlab.training.sweeps.stored import KINDS as SWEEPS

_RUNS_SHOWN = 5
_EARLY = (
    "This review is early: training has not finished. It and its follow-ups go stale when the "
    "log grows or the run ends."
)


@flattened()
def review(options: agent.ReviewOptions, *, json: Json = False) -> None:
    """Say what happened in a training run or an evaluation, and what to try next.

    Each finding comes with its evidence. By default built-in rules do this, with no model call.
    """
    with open_lab() as store:
        found = agent.review(store, options)
        if json:
            print_json(found)
            return
        if found.asked:
            _answer(found)
            return
        _heading(found)
        if store.get(found.run_id).kind in SWEEPS:
            print_runs(agent.table_of(store, found), _RUNS_SHOWN)
        if plot := agent.plot_of(store, found):
            out.print()
            print_curves(plot)
    _render(found)


def _answer(found: Review) -> None:
    """A question gets its answer, and not the whole review again."""
    _title(found)
    out.print()
    print_prose(found.message)
    if found.runtime != "rules":
        print_findings(
            [each for each in found.findings if each.basis == "hypothesis"], found.run_id
        )
        _print_decisions(found)
    out.print()
    print_next("See the whole review", "review", found.run_id)


def _title(found: Review) -> None:
    kind = f"{found.domain.replace('_', ' ')}, " if found.domain != GENERAL else ""
    about = f"{kind}by {found.runtime}, saved as {found.checkpoint_id}"
    print_title(f"Review of {found.run_id}", aside=about)


def _heading(found: Review) -> None:
    _title(found)
    for line in (found.picked, *found.notes):
        print_prose(line)
    if found.stale or found.early:
        print_prose(found.stale or _EARLY, "yellow")


def _render(found: Review) -> None:
    if found.runtime != "rules" or not found.findings:
        out.print()
        print_prose(found.message)
    print_findings(found.findings, found.run_id)
    print_list(
        "Not assessable", [("?", Text(plain(f"{n.code}: {n.log}"))) for n in found.not_assessable]
    )
    _print_decisions(found)
    if found.sources:
        out.print("\nSources", style="bold")
    for source in found.sources:  # unwrapped, so that its address can be opened
        print_line(f"- {source.title} [{source.id}] {source.url}", "dim")
    out.print()
    if found.starter_path:
        print_starter(found.starter_path)
    elif found.early:
        print_next("Review it again when it has ended", "review", found.run_id)
    elif any(action.kind != ADVICE for action in found.actions):
        # Training takes more, since some runs go to testing the best one on new seeds.
        budget = "3" if found.domain == evaluations.DOMAIN else "8"
        print_next("Run follow-ups", "continue", found.run_id, "--budget", budget)
    else:
        print_next("See its history", "lineage", found.run_id)


def print_starter(draft: Path) -> None:
    """A log does not say how to train again."""
    print_prose("To try fixes, contlab needs an experiment.yaml that says how to train.")
    if Path("experiment.yaml").is_file():
        print_line(f"There is one here. If it is for other code, adapt this draft: {near(draft)}")
        print_next("Train with it", "run", "experiment.yaml")
    else:
        print_line(f"Copy this draft beside your script, and correct it: {near(draft)}")
        print_next("Then", "run", "experiment.yaml")


def _print_decisions(found: Review) -> None:
    print_actions("To try next", found.actions)
    refused = [each for each in found.decisions if not each.allowed]
    lines = [f"{each.action.label}: {each.reason} [{each.rules[0]}]" for each in refused]
    print_list("Refused by policy", [("×", Text(plain(line))) for line in lines])


def print_findings(findings: list[Finding], run_id: str) -> None:
    marks = {"alarm": Text("!", "bold red"), "note": Text("·", "cyan")}
    shown = said_once(findings)
    print_list("Findings", [(marks[each.severity], _finding(each, run_id)) for each in shown])


def _finding(finding: Finding, run_id: str) -> Text:
    text = Text.assemble((finding.code, "bold"), f" ({finding.basis}) ", plain(finding.summary))
    if finding.evidence:
        points = "; ".join(_point(each, run_id) for each in finding.evidence)
        text.append(plain(f"\nEvidence: {points}"), "dim")
    if finding.sources:
        text.append(f"\nSources: {', '.join(finding.sources)}", "dim")
    return text


def _point(point: Evidence, run_id: str) -> str:
    value = "not finite" if point.value is None else figure(point.value)
    step = "" if point.step is None else f" at {figure(point.step)}"
    return f"{point.series} {value}{step}" + (f" in {point.run}" if point.run != run_id else "")


def print_actions(title: str, actions: list[Action]) -> None:
    print_list(title, [(f"{at}.", _action(each)) for at, each in enumerate(actions, 1)])


def _action(action: Action) -> Text:
    if action.kind == ADVICE:
        return Text(plain(action.rationale))
    heading = (plain(action.label), "cyan")
    return Text.assemble(heading, (f"  action {action.id}\n", "dim"), plain(action.rationale))
