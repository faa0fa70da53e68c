"""What sort of line a printed line is: pairs, a bar, part of a table, or a marker.

A line is learnt once. All lines that differ from it only in their digits then have its shape, so
nothing here may depend on what a number is.
"""

import re
from itertools import islice, takewhile

from contlab.training.log import is_axis
from contlab.training.readers.printed import names
from contlab.training.readers.printed.kinds import Kind, Shape, has_values
from contlab.training.readers.printed.pairs import LOOKED_BACK, NUMBER, Line

LONGEST_LINE = 20_000  # room for the hundreds of pairs that some trainers print in one
_TQDM = re.compile(
    r"(?:[0-9]{1,3}%(?:\|[^|]{0,400}\||(?: [━╸─]{1,99})?) *|━ +)"
    r"(?P<count>[0-9]+)/(?P<total>[0-9]+) +(?:\[|[0-9]+:|[0-9.]+(?:it/s|s/it|s\b))"
    r"|(?<![0-9])[0-9]+(?:it|batch) \[(?=[0-9]+:)"
)
_CELL = re.compile(
    r"\s*[|│](?P<indent> *+)(?P<name>[^|│]{1,80})[|│] *+"
    rf"(?P<number>{NUMBER}|nan|-?inf)? *[|│]\s*"
)
_COLUMN = re.compile(r"[^\s|│┃]+")
_WIDE_COLUMN = re.compile(r"[^\s|│┃]+(?: [^\s|│┃]+)*")
_ENTRY = re.compile(
    rf"(?P<number>{NUMBER}|nan|-?inf)(?:/(?P<total>[0-9]+)|[%sGM*]?)|(?P<word>all)|[-0-9:.hms]+"
)
_NOT_A_HEADER = re.compile(r"(?<![^\s|│┃])[-+.]?[0-9]|[=,'\"]|:(?![.0-9])")
_RULE = re.compile(r"\s*-{12,}\s*")
_ANNOUNCES_BEST = re.compile(r"best iteration(?: is)?:\s*$", re.IGNORECASE)
_RECAP = re.compile(r"--result\s*")
_CHECKPOINT = re.compile(  # Lightning's
    r"Epoch (?P<epoch>[0-9]+), global step [0-9]+: '?(?P<name>[^' ]{1,80})'? reached "
    rf"(?P<number>{NUMBER})"
)
_HEADING = re.compile(
    r"(?:.{0,100}INFO\W{0,9}(?:\w+ - +|\w+:)?)?\W{0,60}(?:(?:running|start|starting|final) )?"
    rf"({'|'.join(names.SIDES)})(?: (?:results?|metrics|set|phase|model|stats|summary|error))?\W*",
    re.IGNORECASE,
)
_ANY_NUMBER = re.compile(r"[0-9]|nan|inf", re.IGNORECASE)
_SENTENCE = re.compile(r"(?<!\S)(?:[A-Za-z]++ ){4}[A-Za-z]")
_MARKED = re.compile(r"[:=：|]|(?i:epoch|step|iter)")
_MOST_COLUMNS = 40


def learn(line: str) -> Shape | None:
    """None for a line that bears on no metric."""
    if len(line) > LONGEST_LINE:
        return None
    if cell := _CELL.fullmatch(line):
        return Line(line).as_cell(cell)
    if marker := _marker(line):
        return Shape(marker)
    if saved := _CHECKPOINT.search(line):
        return Line(line).as_checkpoint(saved)
    bar = _TQDM.search(line)
    if tabled := _in_columns(line, line[: bar.start()].rstrip(": ") if bar else line):
        return tabled
    if not _ANY_NUMBER.search(line):
        return None
    if _SENTENCE.search(line) and not (_MARKED.search(line) or names.may_hold_metrics(line)):
        return None
    if bar:
        # What is printed while a bar is drawn lands on the bar's line.
        end = line.find("]", bar.end()) + 1
        after = Line(line, end).as_pairs() if 0 < end < len(line.rstrip()) else None
        return after if after and has_values(after.kind) else Line(line).as_bar(bar)
    return Line(line).as_pairs()


def _marker(line: str) -> Kind | None:
    """A line with no number of its own, which says something of the lines below it."""
    if _RULE.fullmatch(line):
        return Kind(style="rule")
    if _ANNOUNCES_BEST.search(line[-80:]):
        return Kind(style="best")
    if _RECAP.fullmatch(line):
        return Kind(style="recap")
    if len(line) < 2 * LOOKED_BACK and (heading := _HEADING.fullmatch(line)):
        return Kind(style="heading", side=names.side_of(heading[1]))
    return None


def _in_columns(line: str, text: str) -> Shape | None:
    """A header or a row, if the `text` before any progress bar is one."""
    cells = list(islice(_COLUMN.finditer(text), _MOST_COLUMNS + 1))
    if not 1 < len(cells) <= _MOST_COLUMNS:
        return None
    entries = list(takewhile(bool, (_ENTRY.fullmatch(text, *cell.span()) for cell in cells)))
    if len(entries) == len(cells):
        return Line(line).as_row(list(filter(None, entries))) if "." in text else None
    is_keyed = any(is_axis(cell[0]) or cell[0] == "Class" for cell in cells[:2])
    if not is_keyed or _NOT_A_HEADER.search(text):
        return None
    wide = list(_WIDE_COLUMN.finditer(text))
    is_spaced = len(wide) > len(cells) / 2 or len(wide) > 2
    if not (is_spaced or names.may_hold_metrics(text)):
        return None
    return Line(line).as_header([cell for each in wide for cell in _titles_in(each, is_spaced)])


def _titles_in(cell: re.Match[str], is_spaced: bool) -> list[re.Match[str]]:
    """`Training Loss` is one title, but a long title may leave only one space before the next."""
    words = list(_COLUMN.finditer(cell.string, *cell.span()))
    return [cell] if is_spaced and not re.search(r"[_@]|\([A-Z]$", cell[0]) else words
