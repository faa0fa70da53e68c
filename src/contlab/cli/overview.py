"""`contlab --help`: the three ways in, and then one line for each command."""

from rich.text import Text

from contlab.cli.commands import GROUPS, WAYS_IN, folded
from contlab.terminal import out

_ABOUT = """\
Usage: contlab COMMAND [OPTIONS]

Learn why a training run or an evaluation went as it did, whether the result is
real, and what to run next."""
_LIST = "All commands, each as an example of what follows `contlab`:"
_MORE = """\
`latest` is the newest run; any unique part of a run's id works in its place.
Most commands take --json. --version prints the version.
Options and more examples: contlab COMMAND --help"""


def print_overview() -> None:
    lines = [Text(_ABOUT)]
    for title, steps in WAYS_IN.items():
        lines += [Text(f"\n{title}", "bold")]
        lines += [_line(Text(f"contlab {step}", "cyan"), does, 36) for step, does in steps.items()]
    lines += [Text(f"\n{_LIST}")]
    for title, commands in GROUPS.items():
        lines += [Text(f"\n{title}", "bold")]
        for name, _, summary, (example, *_) in commands:
            typed = Text.assemble((name, "bold cyan"), (folded(example).removeprefix(name), "cyan"))
            lines += [_line(typed, summary, 33)]
    out.print(*lines, Text(f"\n{_MORE}"), sep="\n", soft_wrap=True)


def _line(example: Text, summary: str, width: int) -> Text:
    """After a long example, the summary goes on the next line."""
    gap = " " * (width - len(example)) if len(example) < width - 1 else "\n  " + " " * width
    return Text.assemble("  ", example, gap, summary)
