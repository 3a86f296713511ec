import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework.core.errors import DataError
from framework.core.messages import collected_notices
from framework.io.numbers import NumberColumn
from framework.io.tables import Table
from framework.io.typed_tables import as_cell


def read(cells, delimiter="\t", decimal=None, beside="1", trained=None, size=0.0):
    table = Table("a.csv", ["n", "other"], lambda: enumerate(([cell, beside] for cell in cells), 2), delimiter)
    reader = NumberColumn(table, "n", decimal, ["other"], trained, size).read
    return [reader(row[0], line) for line, row in table.rows()]


@pytest.mark.parametrize(
    ("cell", "value"),
    {
        " 12 ": 12,
        "-.5": -0.5,
        "1e-3": 0.001,
        "3,5": 3.5,
        "0,125": 0.125,
        "1,5E+03": 1500,
        "1,234.5": 1234.5,
        "1.234,5": 1234.5,
        "1,234,567": 1234567,
        "1.234.567": 1234567,
        "1\u00a0234,5": 1234.5,
        "1'234": 1234,
        "12,34,567": 1234567,
        "−4": -4,
        "１２．５": 12.5,
        "-$1,200.50": -1200.5,
        "3,5 €": 3.5,
        "(7.5)": -7.5,
        "7.5-": -7.5,
        "50%": 0.5,
        "R$ 1.234,56": 1234.56,
        "CHF 1'234.50": 1234.5,
        "₹12,34,567": 1234567,
        "1 234,5 zł": 1234.5,
        "€ -5": -5,
        "$(1,200.00)": -1200,
        "($12)": -12,
        "1.200,- €": 1200,
        "1.5万元": 15000,
    }.items(),
)
def test_spellings(cell, value):
    assert read([cell]) == [value]


def test_missing():
    assert all(map(math.isnan, read(["", " ?", "NA", "N/A", "#N/A", "nan", "NULL", "None", "-", "\\N"])))


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_amounts_in_any_convention(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert read(cells) == [amount / 100 for amount in cents]


def test_neighbours_settle_an_ambiguous_number():
    with collected_notices() as notices:
        assert read(["1,234", "2,5"]) == [1.234, 2.5]
    assert 'line 2: "1,234" in column "n" is read as 1.234' in next(iter(notices))
    assert read(["1,234", "2.5"]) == [1234, 2.5]
    assert read(["1.234"], beside="2,5") == read(["1,234"], beside="2.5") == read(["1,234"], ",") == [1234]
    assert read(["1.234"]) == read([as_cell(1.234)], decimal=",") == [1.234]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("mark", ".,")
def test_hundreds_beside_it_show_a_thousands_mark(mark, delimiter):
    assert read(["950", "987", f"1{mark}024"], delimiter) == [950, 987, 1024]


def test_a_guess_without_evidence_is_announced():
    with collected_notices() as notices:
        assert read(["101", "99.125"]) == [101, 99.125]
    assert "data.decimal" in next(iter(notices))


def test_the_mark_of_training_holds_unless_the_column_shows_another():
    assert read(["4.000", "4,000"], trained=",") == [4000, 4]
    assert read(["4.125", "3.5"], trained=",") == [4.125, 3.5]


@pytest.mark.parametrize(("cell", "delimiter"), [("1,234", "\t"), ("1,234", ";"), ("1.234", ";")])
def test_without_evidence_the_user_is_asked(cell, delimiter):
    with pytest.raises(DataError, match=r"line 2.*data\.decimal"):
        read([cell], delimiter)
    assert read([cell], delimiter, cell[1]) == [1.234]


@pytest.mark.parametrize("cell", ["twelve", "12 kg", "1,2,3", "1_000", "inf", "1e999", "1.2.2024", "$", ",", "AB12"])
def test_text_is_refused(cell):
    with pytest.raises(DataError, match=r'a\.csv, line 3: ".*" in column "n"'):
        read(["1", cell])


def test_where_nothing_shows_the_mark_the_size_in_training_may():
    assert (read(["1,224"], size=400), read(["1,224"], size=-2)) == ([1224], [1.224])
    with pytest.raises(DataError, match="thousands separator"):
        read(["1,224"], size=40)
