import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.errors import InputError
from contlab.formats import tabular


def read(text, name="table.csv", known=("input", "target")):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    table = tabular.read_table(Path(name), known.__contains__)
    return table.header[1], list(table.rows)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('input,target\nHalf of 5?,"2,5"\n', 2),
        ("\ufeffinput;target\r\nHalf of 5?;2,5\r\n", 2),
        ("input\ttarget\rHalf of 5?\t2,5", 2),
        ("sep=;\ninput;target\nHalf of 5?;2,5\n", 3),
        ('input, target\nHalf of 5?, "2,5"\n', 2),
        ("Questions, March;\n;\ninput;target\n\n  \nHalf of 5?;2,5\n;\n;\n", 6),
        ("Input;by hand\nDate;today\n\ninput ;target \nHalf of 5?;2,5\n", 5),
        ("```csv\ninput;target\nHalf of 5?;2,5\n```\n", 3),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(text, line):
    assert read(text) == (["input", "target"], [(line, ["Half of 5?", "2,5"])])


def test_a_header_with_no_known_name_is_found_below_a_title():
    assert read("Sums\n\nq;a\n1+1;2\n2+2;4\n")[0] == ["q", "a"]


def test_a_cell_that_reads_like_a_name_is_not_the_header():
    assert read("q,kind\nWhy?,target\nHow?,other\n")[0] == ["q", "kind"]


def test_one_column_keeps_its_commas():
    _, rows = read('input\nYes, or no; why?\n"Two\nlines"\nLast\n')
    assert rows == [(2, ["Yes, or no; why?"]), (3, ["Two\nlines"]), (5, ["Last"])]


def test_a_tsv_joined_by_a_script_keeps_its_quotes():
    _, rows = read('input\ttarget\n"Go" means?\tgehen\n"Stop\thalt\n', "table.tsv")
    assert [cells[0] for _, cells in rows] == ['"Go" means?', '"Stop']


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('input,target\na,1\n"b,2\nc,3\n', "line 3: the quotes"),
        ("input,target\na,1\ncafé,2\n".encode("cp1252"), "line 3: not UTF-8"),
        ("input,target\na,1\n".encode("utf-16"), "line 1: not UTF-8"),
        ("\n \n", "is empty"),
    ],
)
def test_an_unreadable_table_names_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(tabular, "MAX_LINE", 50)
    with pytest.raises(InputError, match="line 2: longer than the limit of 50"):
        read("input,target\n" + "x" * 500)


cell = st.text('ab ,;\t|"\n\r\u2028é', min_size=1).filter(str.strip)


@given(st.lists(st.tuples(cell, cell), max_size=5), st.sampled_from(",;\t|"))
def test_whatever_csv_writes_is_read_back(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("input", "target"), *rows])
    assert [tuple(cells) for _, cells in read(text.getvalue())[1]] == rows
