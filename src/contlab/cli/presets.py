from contlab.cli.output import Json, emit, print_next
from contlab.evaluation.presets import user_folder
from contlab.lab import presets as listing
from contlab.lab.models import defaults
from contlab.options import BaseOptions
from contlab.terminal import print_prose, print_table


def presets(*, json: Json = False) -> None:
    """List the benchmarks that `--preset` reads and `preset:NAME` downloads."""
    emit(listing.presets(BaseOptions()), json, _render)


def _render(found: list[listing.PresetInfo]) -> None:
    columns = {
        "preset": [each.name + " (yours)" * bool(each.path) for each in found],
        "what it is": [each.summary for each in found],
    }
    print_table(columns, text=2)
    print_prose(f"--json gives each one's source. Your own go in {user_folder()}.\n", "dim")
    print_next("Try one", "compare", "preset:gsm8k", "--limit", "50", "-m", defaults()[0])
