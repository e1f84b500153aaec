import datetime
import sys

import pandas as pd
import pytest

from gwsolve.tables import read_table
from gwsolve.tables.writer import check_writable, write_table

openpyxl = pytest.importorskip("openpyxl")

ROWS = [
    ["Report"],
    [],
    ["size", "code", "day", "price", "ok"],
    [1.234, "007", datetime.datetime(2024, 3, 1), "$1,200", True],
    [None, "x", None, 7.5, False],
    [2, 1, datetime.datetime(2024, 3, 2, 10), 1, True],
]


def save(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_gives_its_values_and_row_numbers(tmp_path):
    table = read_table(save(tmp_path / "in.xlsx", Data=ROWS), decimal=".")
    assert table.column("size").dropna().tolist() == [1.234, 2]
    assert table.column("day").tolist() == [ROWS[3][2], pd.NaT, ROWS[5][2]]
    assert table.numbers("price").tolist() == [1200, 7.5, 1]
    assert table.numbers("ok").tolist() == [1, 0, 1]
    assert table.text("code") == ["007", "x", "1"]
    with pytest.raises(ValueError, match="'size', row 5"):
        table.numbers("size")


def test_no_sheet_is_silently_left_out(tmp_path):
    path = save(tmp_path / "in.xlsx", May=[["a"], [1]], June=[["a"], [2]])
    assert read_table(path, sheet="june").text("a") == ["2"]
    with pytest.raises(ValueError, match="May, June; choose one with --sheet"):
        read_table(path, column="a")
    with pytest.raises(ValueError, match="no sheet 'July'"):
        read_table(path, sheet="July")


def test_a_sheet_of_notes_is_passed_over(tmp_path):
    path = save(tmp_path / "in.xlsx", Notes=[["Read me"]], Data=[["Loss"], [2]])
    assert read_table(path, column="loss").text("Loss") == ["2"]


def test_text_is_written_as_text_and_numbers_as_numbers(load, tmp_path):
    table = load("=a,code,version,x\n=1+1,007,1.1,0.5\n#N/A,010,1.10,\n@b,1,2,-3\n")
    write_table(table, {"weight": [0.5, 0.25, 0.25]}, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(sheet.values) == [
        ("=a", "code", "version", "x", "weight"),
        ("=1+1", "007", "1.1", 0.5, 0.5),
        ("#N/A", "010", "1.10", None, 0.25),
        ("@b", "1", "2", -3, 0.25),
    ]
    assert {cell.data_type for cell in sheet["A"]} == {"s"}


@pytest.mark.parametrize("name", ["out.xlsx", "out.csv", "out.parquet"])
def test_a_workbook_is_written_back_in_any_format(tmp_path, name):
    pytest.importorskip("pyarrow")
    table = read_table(save(tmp_path / "in.xlsx", Data=ROWS))
    write_table(table, {}, tmp_path / name)
    again = read_table(tmp_path / name)
    assert again.text("code") == table.text("code")
    assert again.column("size").dropna().tolist() == [1.234, 2]
    assert again.column("day").tolist() == table.column("day").tolist()


@pytest.mark.parametrize("cell", ["\x1b[0m", "x" * 40_000], ids=["control", "long"])
def test_a_cell_that_excel_cannot_hold_is_refused(load, tmp_path, cell):
    with pytest.raises(ValueError, match="cannot hold row 2 of column 'b'"):
        write_table(load(f"a,b\n1,{cell}\n"), {}, tmp_path / "out.xlsx")


def test_what_cannot_be_read_or_written_says_why(load, tmp_path, monkeypatch):
    (tmp_path / "text.xlsx").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="not an Excel workbook"):
        read_table(tmp_path / "text.xlsx")
    with pytest.raises(ValueError, match=r"use \.xlsx"):
        check_writable(load("a\n1\n"), tmp_path / "out.xls")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ValueError, match="pip install openpyxl"):
        check_writable(load("a\n1\n"), tmp_path / "out.xlsx")
