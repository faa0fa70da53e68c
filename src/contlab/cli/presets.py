from contlab.cli.output import Json, emit, print_next
from contlab.evaluation.presets import user_folder
from contlab.lab import presets as listing
from contlab.lab.models import defaults
from contlab.options import BaseOptions
from contlab.terminal import columns, out, print_prose


def presets(*, json: Json = False) -> None:
    """List the benchmarks that `--preset` reads and `preset:NAME` downloads."""
    emit(listing.presets(BaseOptions()), json, _render)


def _render(found: list[listing.PresetInfo]) -> None:
    named = {
        "preset": [each.name + " (yours)" * bool(each.path) for each in found],
        "what it is": [each.summary for each in found],
    }
    table = columns(named, text=2)
    table.columns[0].no_wrap = True
    out.print(table)
    print_prose(f"--json gives each one's source. Your own go in {user_folder()}.\n", "dim")
    print_next("Try one", "compare", "preset:gsm8k", "--limit", "50", "-m", defaults()[0])
