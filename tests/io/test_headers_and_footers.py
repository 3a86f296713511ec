from pathlib import Path

import pytest

from framework.core.errors import DataError
from framework.core.messages import collected_notices
from framework.io.tables import open_table

ROWS = [[f"2024-01-0{day}", f"{day}0"] for day in range(1, 7)]
BODY = "".join(",".join(row) + "\n" for row in ROWS)


def read(content, wanted=("date", "sold"), numeric=("sold",), times=("date",), **options):
    Path("a.csv").write_text(content, encoding="utf-8")
    with collected_notices() as notices:
        table = open_table(Path("a.csv"), wanted, numeric=numeric, times=times, **options)
        return [[cells[table.position(name)] for name in wanted] for _, cells in table.rows()], " ".join(notices)


@pytest.mark.parametrize(
    "header",
    [
        "Price,sold\nTicker,XMPL\ndate,\n",
        "date,sold\n,(in 1000)\n",
        "date,sold\nyyyy-mm-dd,m3\n",
        "date,sold\n日期,销量\n",
        "Report of the shop\n\ndate,All shops\n,sold\n",
    ],
)
def test_a_header_of_several_lines(header):
    rows, notices = read(header + BODY)
    assert rows == ROWS and "as one header" in notices


def test_headings_are_joined_where_one_alone_is_not_enough():
    content = "Price,Close,Close\nTicker,AAA,BBB\nDate,,\n2024-01-01,1,2\n2024-01-02,3,4\n"
    assert read(content, ["Date", "Close BBB"], ["Close BBB"], ["Date"])[0] == [
        ["2024-01-01", "2"],
        ["2024-01-02", "4"],
    ]
    with pytest.raises(DataError, match=r'2 columns called "Close".*all of the headings'):
        read(content, ["Close"], ["Close"], [])
    merged = ",North,,South,\ndate,sold,price,sold,price\n2024-01-01,1,2,3,4\n2024-01-02,5,6,7,8\n"
    assert read(merged, ["South price"], ["South price"], [])[0] == [["4"], ["8"]]


@pytest.mark.parametrize(
    ("footer", "said"),
    [
        ("Total,210\n", "1 total, first at line 8"),
        ("合计,210\nAverage,35\n", "2 totals"),
        (",210\n", "1 closing line"),
        ("注：以上数字均为虚构。,\n数据来源：示例,\n", "2 closing lines, first at line 8"),
        ("Grand Total:,210\n\nSource: the shop, 2024, page 3\n* provisional\n,\n", "2 closing lines"),
        ("Exported on 2024-02-01\n", "1 closing line"),
    ],
)
@pytest.mark.parametrize("times", [["date"], []])
def test_totals_and_footnotes_are_skipped_and_counted(footer, said, times):
    rows, notices = read("date,sold\n" + BODY + footer, [*times, "sold"], times=times)
    assert rows == [row[1 - len(times) :] for row in ROWS] and said in notices


def test_totals_among_the_rows():
    assert read("date,sold\nTotal,420\n" + BODY + "Subtotal 2024,210\n" + BODY)[0] == ROWS * 2


def test_the_footer_can_be_given():
    assert read("date,sold\n" + BODY + "Total,210\n", footer=0)[0][-1] == ["Total", "210"]
    assert read("date,sold\n" + BODY + "\nall,210\n\n", footer=2)[0] == ROWS[:-1]


@pytest.mark.parametrize(
    "last", ["2024-01-07,", "7 January 2024,70", "soon,70", "Prose in the middle,\n2024-01-07,70"], ids=repr
)
def test_rows_that_may_be_data_are_kept(last):
    assert read(f"date,sold\n{BODY}{last}\n")[0] == ROWS + [row.split(",") for row in last.split("\n")]


def test_texts_and_names_that_look_like_a_footer_are_kept():
    rows = [["good", "1"], ["bad", "2"], ["fine", "3"], ["Average", "4"], ["Note: call me back", ""]]
    for body in (rows, rows[:4], [["Total", "0"], *rows[:3], ["Total", "5"]], [*rows, ["Total", "5"], ["Total", "6"]]):
        assert read("\n".join(map(",".join, [["text", "sold"], *body])), ["text", "sold"], times=[])[0] == body
    assert read("text,sold\na,1\nb,2\nc,3\nd,4\nTotal,10", ["text", "sold"], times=[])[0][-1] == ["d", "4"]
