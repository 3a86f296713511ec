import csv
import gzip
import io
import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework.core.errors import DataError
from framework.core.messages import collected_notices
from framework.io.tables import open_table

WANTED = ("text", "label")
CLEAN = [["good film", "pos"], ["NA", "007"]]


def read(content, name="a.csv", wanted=WANTED, **options):
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    with collected_notices() as notices:
        table = open_table(Path(name), wanted, **options)
        rows = [[cells[table.position(column)] for column in wanted] for _, cells in table.rows()]
    return rows, " ".join(notices)


@pytest.mark.parametrize(
    ("content", "announced"),
    [
        ("text,label\ngood film,pos\nNA,007", ""),
        ("label,text\npos,good film\n007,NA\n\n\n", ""),
        ('"text","label"\n"good film", "pos"\n"NA","007"\n', ""),
        (",text,label\n0,good film,pos\n1,NA,007\n", ""),
        ("text,label,,\ngood film,pos\nNA,007,,,\n", ""),
        (" text , label\ngood film,pos\nNA,007\n", ""),
        ("text;label\ngood film;pos\nNA;007\n", "semicolons"),
        ("text\tlabel\ngood film\tpos\nNA\t007\n", "tabs"),
        ("sep=;\ntext;label\ngood film;pos\nNA;007\n", "1 line above"),
        ("Text,LA BEL\ngood film,pos\nNA,007\n", '"LA BEL" is taken for "label"'),
        ("My text, by label\n\ntext,label\ngood film,pos\nNA,007\n", "1 line above the table, first line 1"),
        ("text,\nMade on,Monday\ntext,label\ngood film,pos\nNA,007\n", "2 lines above"),
        ("text,label\n\ngood film,pos\n , \nNA,007\n", "2 blank rows, first at line 2"),
        ("text,label\ngood film,pos\ntext,label\nNA,007\n", "1 repeated header, first at line 3"),
    ],
)
def test_the_same_rows_as_the_clean_file(content, announced):
    rows, notices = read(content)
    assert rows == CLEAN
    assert announced in notices if announced else not notices


def test_row_numbers_without_a_heading():
    assert read("text,label\n1,a,x\n2,b,y\n3,c,z\n")[0] == [["a", "x"], ["b", "y"], ["c", "z"]]


def test_commas_in_the_text_do_not_hide_semicolons():
    assert read("text;label\na, b, c;x\nd, e, f;y\n")[0] == [["a, b, c", "x"], ["d, e, f", "y"]]


cells = st.text('ab好 ,;\t"\n\r\x85\u2028', max_size=8).filter(lambda cell: "\r\n" not in cell)


@given(
    st.lists(st.tuples(cells, cells.filter(str.strip)), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_is_read_back(rows, delimiter, quoting):
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter, quoting=quoting).writerows([WANTED, *rows])
    assert read(written.getvalue())[0] == [list(row) for row in rows]


@given(st.lists(st.lists(st.sampled_from(['"a', 'b"', '"c" d', "e", '"']), min_size=2, max_size=2), min_size=1))
def test_a_tsv_with_literal_quotes_loses_no_row(rows):
    assert read("".join("\t".join(row) + "\n" for row in [WANTED, *rows]), "a.tsv")[0] == rows


def test_quotes_that_are_only_text_in_a_csv():
    content = 'text,label\n"Jaws" is good,a\n"never closed,b\n5" disk,c\n"real, quoting",d\nstray\rreturn,e\n"last,f\n'
    texts = ['"Jaws" is good', '"never closed', '5" disk', "real, quoting", "stray\rreturn", '"last']
    assert [text for text, _ in read(content)[0]] == texts


def test_the_reading_of_quotes_is_announced_and_can_be_set():
    content = 'text\tlabel\n"Yes, sir."\ta\nNo.\tb\nMaybe.\tc\n'
    rows, notices = read(content, "a.tsv")
    assert rows[0][0] == "Yes, sir." and "first line 2" in notices and "data.quoted=false" in notices
    assert read(content, "a.tsv", quoted=False)[0][0][0] == '"Yes, sir."'


def test_a_very_long_field():
    text = "many words,\n" * 50_000
    assert read(f'text,label\n"{text}",a\n')[0] == [[text, "a"]]


def test_one_column():
    assert read('text\nHello, world\n""\n"a, b"\ntext\n', wanted=["text"])[0] == [
        ["Hello, world"],
        [""],
        ["a, b"],
        ["text"],
    ]


def test_a_cell_that_spells_a_missing_column_is_no_header():
    with pytest.raises(DataError, match=r'no column "text"\. It has "word", "kind"'):
        read("word,kind\ncat,noun\ntext,noun\ndog,noun\n", wanted=["text"])


def test_a_file_without_a_header():
    rows, notices = read("|1x3 Cross validator\n25, x, a\n38, y, b\n\n", "a.test", columns=["age", *WANTED])
    assert rows == [[" x", " a"], [" y", " b"]] and "1 line above" in notices
    assert read("label;text\na;x\n", columns=["age", *WANTED])[0] == [["x", "a"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (",\n,\n", "is empty|no column"),
        ("review,stars\na,1\n", 'no column "text". It has "review", "stars"'),
        ("texts,label\na,1\n", 'Did you mean "texts"'),
        ("text:label\na:1\n", r"data\.delimiter"),
        ("text,text,label\na,b,1\n", '2 columns called "text"'),
        ('text,label\n"a\nb",1\nc, d,0\n', "line 4: this row has 3 fields, but the header has 2"),
        ("text,label\na,1\nb\n", "line 3: this row has 1 field"),
        ('{"text": "a", "label": 1}\n{"text": \n', "line 2 is not valid JSON"),
        ('{"text": "a", "label": 1}\n[1]\n', "line 2: expected an object"),
        (b"\xd0\xcf\x11\xe0\0\0\0", "Save it as plain xlsx"),
    ],
)
def test_refusals(content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_a_named_delimiter():
    assert read("text::label\na:b::1\n", delimiter="::")[0] == [["a:b", "1"]]
    assert read("text\tlabel\na\t1\n", delimiter="tab") == ([["a", "1"]], "")


def test_packed_tables():
    content = b"text\tlabel\ngood film\tpos\nNA\t007\n"
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("A.TSV", content)
    assert read(gzip.compress(content), "评论 [1]=~.TSV.gz") == read(None, "a.zip") == (CLEAN, "")


def test_json():
    objects = [{"text": "a\u2028b", "label": 1}, {"label": 1.5, "more": [1]}, {"text": "cut \ud83d", "label": True}]
    expected = [["a\u2028b", "1"], ["", "1.5"], ["cut \ufffd", "True"]]
    assert read("\n\n".join(map(json.dumps, objects)), "a.jsonl")[0] == expected
    assert read(json.dumps(objects, indent=1), "a.json")[0] == expected


def test_parquet():
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(arrow.table({"Text": ["007", None], "label": [1.0, float("nan")]}), "a.parquet")
    assert read(None, "a.parquet")[0] == [["007", "1.0"], ["", ""]]
    with pytest.raises(DataError, match="damaged, or is not Parquet"):
        read(Path("a.parquet").read_bytes()[:-20], "a.parquet")


def test_xlsx():
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in (["Reviews"], [], [None, "Text", "label"], [1, "007", 1.0], [], [2, "a_x000D_\nb"]):
        sheet.append(row)
    book.save("a.XLSX")
    rows, notices = read(None, "a.XLSX")
    assert rows == [["007", "1"], ["a\nb", ""]] and 'only "Data" is read' in notices
    with pytest.raises(DataError, match="damaged, or is not an xlsx"):
        read("text,label\n", "b.xlsx")
