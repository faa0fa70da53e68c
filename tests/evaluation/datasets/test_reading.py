import csv
import json
import sys
from datetime import datetime
from pathlib import Path

import duckdb
import openpyxl
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contlab.errors import InputError
from contlab.evaluation.datasets import dataset, file_hash, open_dataset
from contlab.formats import workbooks

ROWS = [
    {"id": "007", "input": " Code?\u2028Say it ", "target": "0049", "topic": "NA"},
    {"id": "b", "input": 'Two\n"lines", café', "target": "None", "topic": "x"},
    {"id": "c", "input": "echo ${#arr[@]} {{target}} {x}", "target": "NA", "topic": "x"},
]


def items(source, **options):
    return [item for _, item in open_dataset(source, **options).items()]


def saved(name, text):
    Path(name).write_bytes(text.encode())
    return name


def save_sheet(name, rows):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(name)
    return book


def save(name, rows):
    grid = [list(rows[0]), *([row[name] for name in rows[0]] for row in rows)]
    match Path(name).suffix:
        case ".jsonl":
            saved(name, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
        case ".json":
            saved(name, json.dumps(rows, indent=2))
        case ".csv" | ".tsv":
            with Path(name).open("w", newline="", encoding="utf-8-sig") as file:
                csv.writer(file, delimiter="," if name.endswith("csv") else "\t").writerows(grid)
        case ".xlsx":
            save_sheet(name, grid)
        case ".parquet":
            duckdb.read_json(save("source.jsonl", rows)).write_parquet(name)
    return name


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "tsv", "xlsx", "parquet"])
def test_every_format_gives_the_same_items_as_typed(suffix):
    found = items(save(f"set [1].{suffix}", ROWS))
    assert [(i.id, i.input, i.target, i.tags["topic"]) for i in found] == [
        tuple(row.values()) for row in ROWS
    ]
    assert found == items(ROWS)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ROWS),
        json.dumps({"name": "mine", "other": {"data": [1]}, "data": ROWS}, indent=1),
        pandas.DataFrame(ROWS).to_json(),
        pandas.DataFrame(ROWS).to_json(orient="records", lines=True),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
    ],
    ids=["array", "wrapped", "columns", "lines", "indented objects"],
)
def test_json_in_each_usual_layout(text):
    assert items(saved("set.json", text)) == items(ROWS)


def test_a_frame_and_the_csv_that_it_saves_give_the_same_items():
    frame = pandas.DataFrame([*ROWS, {"id": "d", "input": "Open?"}])
    frame.to_csv("set.csv")
    assert items(frame) == items("set.csv")
    assert items(frame)[-1].target is None


def test_a_csv_with_a_bom_semicolons_and_a_decimal_comma():
    [item] = items(saved("set.csv", "\ufeffQuestion;ANSWER\r\nHalf of 5?;2,5\r\n"))
    assert (item.id, item.input, item.target) == ("1", "Half of 5?", "2,5")


@pytest.mark.parametrize(
    "number", ["2.50", "3e-9", "1e999", "12345678901234567890123", "0", "true"]
)
def test_a_json_number_keeps_its_spelling(number):
    [item] = items(saved("set.jsonl", f'{{"input": "q", "target": {number}}}'))
    assert item.target == number
    item.decimal_mark = None  # which only a stored number has
    assert [item] == items(saved("set.csv", f"input,target\nq,{number}"))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("0.1::float", "0.1"),
        ("1.50::decimal(5, 2)", "1.50"),
        ("timestamptz '2024-01-02 03:04:05+02'", "2024-01-02 01:04:05+00"),
        ("uuid '4ac7a9e9-607c-4c8a-84f3-843f0191e3fd'", "4ac7a9e9-607c-4c8a-84f3-843f0191e3fd"),
        ("[{'a': map{'b': 1}, 'c': null}]", '[{"a": {"b": 1}}]'),
    ],
)
def test_parquet_is_read_with_no_extra_and_keeps_its_values(monkeypatch, value, text):
    duckdb.sql(f"SELECT 'q' AS input, {value} AS x").write_parquet("set.parquet")
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert items("set.parquet")[0].tags == {"x": text}


@pytest.mark.parametrize("kept", [slice(-9), slice(-8, None), slice(40, None)])
def test_a_damaged_parquet_file_is_refused(kept):
    path = Path(save("set.parquet", [{"input": "q"}]))
    path.write_bytes(path.read_bytes()[kept])
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        items(path)


def test_cells_may_hold_json():
    row = {
        "input": [{"role": "user", "content": "Call"}],
        "verifier": {"type": "exact", "expected": "a"},
        "tools": [{"name": "call"}],
        "expect": {"action": "BLOCK"},
    }
    [item] = items(save("set.csv", [{name: json.dumps(value) for name, value in row.items()}]))
    assert [item] == items([row]) == items(save("set.parquet", [row]))
    assert (item.input, item.verifier) == (row["input"], row["verifier"])
    assert item.script == {"tools": row["tools"], "expect": row["expect"]}


def test_text_that_looks_like_json_or_a_suite_stays_text():
    [item] = items(saved("set.csv", 'input,system,tools\n"[1, 2]",old,hammer\n'))
    assert (item.input, item.script) == ("[1, 2]", {})
    assert item.tags == {"system": "old", "tools": "hammer"}


def test_a_sheet_gives_what_was_typed():
    values = [49, 0.35, 2.5, 0.126, 7.0, 0.1 + 0.2, True, datetime(2024, 1, 2)]
    book = save_sheet("set.xlsx", [["input", "target"], *(["q", value] for value in values)])
    for line, shown in enumerate(["0000", "0%", "0.00", "0.00"], 2):
        book.worksheets[1].cell(line, 2).number_format = shown
    book.save("set.xlsx")
    targets = [item.target for item in items("set.xlsx")]
    assert targets == ["0049", "35%", "2.50", "0.126", "7", "0.3", "TRUE", "2024-01-02"]


def test_a_formula_with_no_value_is_not_an_empty_target():
    save_sheet("set.xlsx", [["input", "target"], ["q", "=1+1"]])
    with pytest.raises(InputError, match="line 2: the formula in B2"):
        items("set.xlsx")


def test_other_columns_can_be_chosen():
    rows = [{"Text": "q", "Label": "a", "answer": "old"}]
    [item] = items(rows, input="text", target="LABEL")
    assert (item.input, item.target, item.tags) == ("q", "a", {"answer": "old"})
    with pytest.raises(InputError, match=r"no column 'lable'.*Text, Label.*mean 'label'"):
        items(rows, input="text", target="lable")


def test_a_prompt_needs_no_input_column():
    rows = [{"a": "1", "b": "2"}, {"a": "1", "b": "3"}]
    first, second = (item for _, item in open_dataset(rows).items(needs_input=False))
    assert first.input is None
    assert first.hash != second.hash


def test_the_hash_follows_content_and_is_unique_in_a_set():
    def hashes(*rows):
        return [item.hash for item in items(rows)]

    row = {"input": "q", "target": "a"}
    assert hashes(row) == hashes({"id": "x", "Question": "q", "gold": "a", "topic": "t"})
    assert hashes(row) != hashes(row | {"target": "b"})
    assert len(set(hashes(row, row, row, row | {"passage": "p"}))) == 4


def test_the_dataset_hash_is_that_of_the_file():
    assert open_dataset(save("set.csv", ROWS)).hash == file_hash(Path("set.csv"))
    assert open_dataset(ROWS).hash != open_dataset(ROWS[1:]).hash


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", 'id,input\nx,"1\n2"\n\nx ,3\n', "a.csv, line 5: the id 'x' is also on line 2"),
        ("a.jsonl", '{"id":1,"input":"a"}\n\n{"id":"1","input":"b"}', "line 3: .*'1'.* line 1"),
        ("a.json", '[\n{"id":1,"input":"a"},\n{"id":1,"input":"b"}]', "line 3: .*'1'.* line 2"),
        ("a.csv", "text,label\na,b\n", "line 2: no column input.*text, label.*--input"),
        ("a.csv", "input,target\na, b,c\n", "line 2: this row has 3 cells"),
        ("a.csv", "input,target\na,b\nc\n", "line 3: this row has 1 cell"),
        ("a.csv", "input,Input\na,b\n", "line 1: two columns are named"),
        ("a.csv", "input,target\n,b\n", "line 2: 'input' is empty"),
        ("a.csv", "input,verifier\na,{oops\n", "line 2: column 'verifier': not valid JSON"),
        ("a.csv", "input,target\n", "has no items"),
        ("a.jsonl", "", "has no items"),
        ("a.json", "", "has no items"),
        ("a.json", '[\n{"input": "a"},\n{"input": ', "line 3: not valid JSON"),
        ("a.jsonl", '{"input":"a"}\n{"input": "b', "line 2: not valid JSON"),
        ("a.jsonl", '{"input":"a"}\n"b"', "line 2: a row must be an object"),
        ("a.jsonl", '{"input":"\\ud83d cut"}', "line 1: .*lone surrogate"),
        ("a.jsonl", '{"input":["a"]}', "line 1: message 1 of the input needs a role"),
        ("a.jsonl", '{"input":"a","x":' + "[" * 70 + "]" * 70 + "}", "limit of 64 levels"),
        ("a.jsonl", '{"input":' + "[" * 99_999, "limit of 64 levels"),
        ("a.json", "[" * 99_999, "limit of 64 levels"),
        ("a.xlsx", "input,target", "cannot be read as a workbook"),
        ("a.parquet", "input,target", "cannot be read as Parquet"),
        ("a.docx", "", "save it as one of .jsonl"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_place_and_the_cause(name, text, message):
    with pytest.raises(InputError, match=message):
        items(saved(name, text))


def test_rows_in_memory_are_checked_too():
    with pytest.raises(InputError, match=r"row 2: .*lone surrogate"):
        items([{"input": "a"}, {"input": "b", "note": "\ud83d"}])
    with pytest.raises(InputError, match="row 1: a row must be a dict"):
        items(["a"])


def test_limits_of_size(monkeypatch):
    monkeypatch.setattr(dataset, "MAX_ITEMS", 2)
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="limit of 2 items"):
        items(save("set.csv", ROWS))
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        items(save("set.xlsx", ROWS))


text = st.text(st.characters(codec="utf-8"), min_size=1).filter(str.strip)


@given(st.lists(st.fixed_dictionaries({"input": text, "target": text}), min_size=1, max_size=4))
def test_any_text_survives_csv_and_jsonl(rows):
    for name in ("set.csv", "set.jsonl"):
        assert [{"input": i.input, "target": i.target} for i in items(save(name, rows))] == rows
