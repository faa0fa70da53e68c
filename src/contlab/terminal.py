"""The two consoles: prose and tables on stdout, and progress on stderr."""

import os
import re
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from contlab import progress

WIDEST_PROSE = 100
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _Console(Console):
    def __init__(self, *, stderr: bool) -> None:
        on_terminal = (sys.stderr if stderr else sys.stdout).isatty()
        # A pipe has no edge: at rich's default of 80 columns, names and ids would be cut.
        width = None if on_terminal or "COLUMNS" in os.environ else 160
        super().__init__(
            stderr=stderr,
            markup=False,
            emoji=False,
            highlight=False,
            width=width,
            force_jupyter=False,
        )

    def on_broken_pipe(self) -> None:
        """Go on quietly, so that the command still ends with its own exit code."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


out = _Console(stderr=False)
err = _Console(stderr=True)


def plain(text: str, limit: int | None = None) -> str:
    """A user's or model's text with control characters spelled out, cut to `limit` characters."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 1] + "…"
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text.replace("\r\n", "\n"))


def live_bars(tasks: list[progress.Task]) -> Live:
    """A bar for each of the tasks that are in the list when it is drawn."""

    def bars() -> RenderableType:
        grid = Table.grid(padding=(0, 2))
        for task in list(tasks):
            bar = ProgressBar(task.total, task.done, width=24)
            grid.add_row(plain(task.label), bar, task.count, plain(task.detail))
        return grid

    return Live(console=err, get_renderable=bars, transient=True, redirect_stdout=False)


def table(*headers: str, right: tuple[str, ...] = ()) -> Table:
    """A table in the house style. Columns named in `right` hold numbers."""
    columns = (
        Column(header, justify="right" if header in right else "left", overflow="fold")
        for header in headers
    )
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def print_table(named: dict[str, list[str]], text: int = 1) -> None:
    """Print `columns` after a blank line, unless it has no row."""
    if (made := columns(named, text)).row_count:
        _keep_words_whole(made)
        out.print()
        out.print(made)


def _keep_words_whole(made: Table) -> None:
    """Left alone, rich narrows the widest columns, and so breaks a word while others have room."""
    texts = [[str(each) for each in (column.header, *column.cells)] for column in made.columns]
    full = [max(map(cell_len, each)) for each in texts]
    widths = [
        most if column.no_wrap else max(map(cell_len, " ".join(each).split()), default=0)
        for column, each, most in zip(made.columns, texts, full, strict=True)
    ]
    room = out.width - 2 * (len(widths) - 1)
    if sum(widths) <= room < sum(full):
        for _ in range(room - sum(widths)):
            widths[max(range(len(full)), key=lambda at: full[at] - widths[at])] += 1
        for column, width in zip(made.columns, widths, strict=True):
            column.max_width = width


def width_of(named: dict[str, list[str]], wrapped: Sequence[str] = ()) -> int:
    """What a table takes, if the `wrapped` columns break between words and no others break."""
    return sum(
        2 + max(map(len, " ".join([name, *cells]).split() if name in wrapped else [name, *cells]))
        for name, cells in named.items()
    )


def labelled(rows: Iterable[tuple[str, str | Text]], style: str = "dim", gap: int = 2) -> Table:
    """Texts that wrap, each beside its label."""
    grid = Table.grid(Column(style=style), Column(overflow="fold"), padding=(0, gap))
    for row in rows:
        grid.add_row(*row)
    return grid


def print_list(title: str, entries: Sequence[tuple[str | Text, Text]]) -> None:
    if entries:
        out.print(f"\n{title}", style="bold")
        grid = Table.grid(padding=(0, 1))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        for entry in entries:
            grid.add_row(*entry)
        out.print(grid, width=WIDEST_PROSE)


def print_title(name: str, state: str = "", aside: str = "") -> None:
    """A report's first line, as in `NAME: STATE  ASIDE`."""
    said = f": {plain(state)}" if state else ""
    out.print(Text.assemble((plain(name), "bold"), f"{said}  ", (plain(aside), "dim")))


def print_line(text: str, style: str = "") -> None:
    """Never wrapped, so that a path or a command in it can be copied."""
    out.print(plain(text), style=style, soft_wrap=True)


def print_parts(console: Console, *parts: tuple[str, str]) -> None:
    """One unwrapped line of texts, each with its style."""
    console.print(Text.assemble(*parts), soft_wrap=True)


def print_prose(text: str, style: str = "") -> None:
    out.print(Text(plain(text), style), width=WIDEST_PROSE, soft_wrap=not out.is_terminal)


def columns(named: dict[str, list[str]], text: int = 1) -> Table:
    """A table without its empty columns. The first `text` columns are words, the rest numbers."""
    kept = {name: cells for name, cells in named.items() if any(cells)}
    made = table(*map(plain, kept), right=tuple(map(plain, list(named)[text:])))
    made.collapse_padding = True
    for column in made.columns:
        column.no_wrap = column.justify == "right"
    for row in zip(*kept.values(), strict=True):
        made.add_row(*map(plain, row))
    return made
