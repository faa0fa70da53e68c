"""What the reports on evaluations share: tables, warnings and short names for models."""

from collections.abc import Iterable, Sequence

from contlab.analyze import tables
from contlab.analyze.figures import Notice
from contlab.analyze.names import ShortNames
from contlab.terminal import WIDEST_PROSE, columns, labelled, out, plain, print_line, print_prose

RAISE_THE_LIMIT = "Ask the rest, adding a higher --max-cost"  # a resumed run keeps its limit


def print_tables(made: Iterable[tables.Table]) -> None:
    for table in (table for table in made if table.columns):
        out.print()
        if table.title:
            print_line(table.title)
        out.print(columns(table.columns, table.text))
        if table.note:
            print_prose(table.note, "dim")


def print_warnings(warnings: Sequence[Notice], short: ShortNames | None = None) -> None:
    if warnings:
        out.print()
    for warning in warnings:
        message = short.within(warning.message) if short else warning.message
        out.print(labelled([("!", plain(message))], "bold yellow", gap=1), width=WIDEST_PROSE)


def print_legend(names: Iterable[str]) -> ShortNames:
    short = ShortNames(names)
    for name, label in short.changed.items():
        print_line(f"{label} is {name}", "dim")
    return short
