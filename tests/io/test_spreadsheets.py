import csv
import json
from pathlib import Path

import pytest

from framework.core.errors import ConfigError
from framework.core.messages import collected_notices
from framework.io import spreadsheets
from framework.io.spreadsheets import escape_formula, write_spreadsheet

ROWS = [['好, "very"\ngood', "007"], ["=1+1", "-3.5"]]


@pytest.mark.parametrize("text", ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "  =A1", "\t=A1"])
def test_a_formula_is_made_escape_formula(text):
    assert escape_formula(text) == f"'{text}"


@pytest.mark.parametrize("cell", ["-3.5", "+1e-3", "-5%", "-", "a=b", "<=50K", "", -1, None])
def test_other_cells_stay(cell):
    assert escape_formula(cell) == cell


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.TSV", "\t")])
def test_delimited(name, delimiter):
    write_spreadsheet(Path(name), ["text", "=n"], ROWS)
    assert Path(name).read_bytes().startswith(b"\xef\xbb\xbf")
    with open(name, encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file, delimiter=delimiter)) == [["text", "'=n"], ROWS[0], ["'=1+1", "-3.5"]]


def test_columns_of_one_name_all_survive():
    parquet = pytest.importorskip("pyarrow.parquet")
    expected = [{"": text, "_": number} for text, number in ROWS]
    write_spreadsheet(Path("a.jsonl"), ["", ""], ROWS)
    write_spreadsheet(Path("a.parquet"), ["", ""], ROWS)
    assert [json.loads(line) for line in Path("a.jsonl").read_bytes().splitlines()] == expected
    assert parquet.read_table("a.parquet").to_pylist() == expected


def test_xlsx_holds_text_and_says_what_it_cut():
    openpyxl = pytest.importorskip("openpyxl")
    with collected_notices() as notices:
        write_spreadsheet(Path("a.xlsx"), ["text", "n"], [*ROWS, ["a\x08\uffff", 2], ["x" * 40_000, 3]])
    sheet = openpyxl.load_workbook("a.xlsx").active
    assert list(sheet.values)[1:4] == [*map(tuple, ROWS), ("a\\x08\ufffd", 2)] and sheet["A3"].data_type == "s"
    assert list(notices) == ["Cut 1 cell to Excel's 32,767 characters, first in row 5."]


def test_a_failure_leaves_the_old_file(monkeypatch):
    pytest.importorskip("openpyxl")
    monkeypatch.setattr(spreadsheets, "_XLSX_ROWS", 2)
    Path("a.xlsx").write_bytes(b"old")
    with pytest.raises(ConfigError, match="at most 2 rows"):
        write_spreadsheet(Path("a.xlsx"), ["text", "n"], ROWS)
    assert [path.read_bytes() for path in Path().iterdir()] == [b"old"]
