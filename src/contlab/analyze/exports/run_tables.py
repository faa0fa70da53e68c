"""A table of training runs as plain text, for a terminal, a page or Markdown."""

from collections.abc import Mapping, Sequence
from typing import Any

from contlab.analyze.tables import Table
from contlab.analyze.wording import count, one_line, some, without_middle
from contlab.training.sweeps.results import MEANINGS
from contlab.training.sweeps.table import RunTable

_LONGEST_VALUE = 28
_LONGEST_NAME = 36


def heading(table: RunTable) -> str:
    runs = count(len(table.rows), "run")
    if table.metric is None:
        return f"{runs}, with no metric that the corpus knows. Name one with --metric NAME:min."
    better = "lower" if table.direction == "min" else "higher"
    return f"{runs}, ranked by {table.keep} {table.metric} ({better} is better)."


def runs(table: RunTable, limit: int | None, most_params: int, *, ids: bool = True) -> Table:
    """The first rows, and then a few that did not finish, which would otherwise go unseen."""
    rows = table.rows[:limit]
    rows += [row for row in table.rows[len(rows) :] if row.state != "finished"][:5]
    places = {row.run_id: at for at, row in enumerate(table.rows, 1)}
    names = [*table.params[:most_params], *table.seeds[:1]]
    different = len({row.name for row in table.rows})
    is_named, ids = different > 1, ids or different < len(table.rows)
    words = {
        "#": [
            ("-" if row.value is None else f"{places[row.run_id]}")
            + " ★" * (row.run_id == table.best_id)
            for row in rows
        ],
        "run": [row.run_id * ids for row in rows],
        "name": [without_middle(row.name, _LONGEST_NAME) * is_named for row in rows],
        "state": [MEANINGS[row.state] for row in rows],
    }
    words |= _settings(names, [row.params for row in rows], taken=[*words, "best", "at", "last"])
    digits = _digits([row.value for row in rows])
    numbers = {
        "best": [_number(row.best_value, digits) for row in rows],
        "at": [f"{row.best_step:.10g}" if row.best_step is not None else "" for row in rows],
        "last": [_number(row.last_value, digits) for row in rows],
    }
    if not any(row.last_step for row in rows):  # one value each, and no curve
        numbers = {"value": numbers["best"]}
    notes = [f"And {count(len(table.rows) - len(rows), 'more run')}."] * (
        len(table.rows) > len(rows)
    )
    if table.best_id not in (None, *(row.run_id for row in rows[:1])):
        notes.append("The star is on the best run of the configuration with the best mean.")
    if hidden := table.params[most_params:]:
        notes.append(f"Also differ: {some(hidden, 12)}.")
    return _table(words, numbers, " ".join(notes))


def groups(table: RunTable, limit: int | None, most_params: int) -> Table | None:
    """None unless some configuration has had several seeds."""
    if all(group.n == 1 for group in table.groups):
        return None
    shown = table.groups[:limit]
    words = {"configuration": [str(at) for at in range(1, len(shown) + 1)]}
    taken = [*words, "seeds", "mean", "spread"]
    words |= _settings(table.params[:most_params], [group.params for group in shown], taken)
    if not table.params:
        words["such as"] = [without_middle(group.name, _LONGEST_NAME) for group in shown]
    digits = _digits([group.mean for group in shown])
    numbers = {
        "seeds": [str(group.n) for group in shown],
        "mean": [_number(group.mean, digits) for group in shown],
        "spread": [_number(group.spread, 2) for group in shown],
    }
    rest = f" And {len(table.groups) - len(shown):,} more." * (len(table.groups) > len(shown))
    return _table(words, numbers, f"The spread is the standard deviation over seeds.{rest}")


def value_text(value: Any, limit: int = _LONGEST_VALUE) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1e4 else f"{value:.10g}"
    text = "-" if value is None or value == "" else str(value)
    # The end of a path is what tells it from its neighbours.
    return f"…{text[1 - limit :]}" if len(text) > limit and "/" in text else one_line(text, limit)


def _settings(
    names: Sequence[str], rows: Sequence[Mapping[str, Any]], taken: Sequence[str]
) -> dict[str, list[str]]:
    return {
        f"{name} (parameter)" if name in taken else name: [
            value_text(row.get(name)) for row in rows
        ]
        for name in names
    }


def _table(words: dict[str, list[str]], numbers: dict[str, list[str]], note: str) -> Table:
    columns = words | numbers
    return Table.of(list(columns), list(zip(*columns.values(), strict=True)), len(words), note)


def _digits(values: Sequence[float | None]) -> int:
    """As few as tell the first values apart."""
    first = {value for value in values[:3] if value is not None}
    return next((d for d in (4, 5) if len({f"{v:.{d}g}" for v in first}) == len(first)), 6)


def _number(value: float | None, digits: int) -> str:
    return "" if value is None else f"{value:#.{digits}g}".removesuffix(".")
