"""What `compare --estimate` prints."""

from contlab.analyze.wording import count, dollars
from contlab.cli.output import print_again
from contlab.evaluation.estimate import Estimate
from contlab.terminal import out, print_prose, print_table


def render(estimate: Estimate) -> None:
    rows = estimate.models
    out.print(f"{count(estimate.items, 'item')} checked. No model was called.", style="bold")
    named = {
        "model": [row.model for row in rows],
        "calls": [f"{row.planned_calls:,}" for row in rows],
        "cached": [f"{row.cached:,}" if row.cached else "" for row in rows],
        "tokens in": [f"~{row.input_tokens:,}" for row in rows],
        "out, at most": [f"{row.max_output_tokens:,}" for row in rows],
        "cost": [(f"{dollars(r.min_cost)} to " if r.cost else "") + dollars(r.cost) for r in rows],
    }
    print_table(named)
    out.print()
    if estimate.sample_size:
        print_prose(f"{estimate.sample_size.message}\n")
    print_prose(
        "The higher cost has every reply running to --max-tokens. --max-cost sets a hard limit.",
        "dim",
    )
    print_again("Start it", without=("--dry-run", "--estimate"))
