import codecs
import gzip
import unicodedata
import zipfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework.core.errors import ConfigError, DataError
from framework.core.messages import collected_notices
from framework.io import compression as packing
from framework.io import textfile
from framework.io.storage import read_json, read_yaml
from framework.io.textfile import read_blocks, read_lines, read_text

CHINESE = ["很好吃，送餐也快", "太慢了, 2 hours"]
WESTERN = ["Müller’s entrée", "Größe"]


def lines_of(content, name="a.txt", encoding=None):
    Path(name).write_bytes(content)
    with collected_notices() as notices:
        return list(read_lines(Path(name), encoding)), " ".join(notices)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize(
    ("lines", "encoding", "announced"),
    [
        (CHINESE, "utf-8", None),
        (CHINESE, "utf-8-sig", None),
        (CHINESE, "utf-16", "utf-16"),
        (CHINESE, "utf-32", "utf-32"),
        (CHINESE, "utf-16-le", "utf-16-le"),
        (CHINESE, "utf-16-be", "utf-16-be"),
        (CHINESE, "gb18030", "gb18030"),
        (["這個飯店的環境很乾淨"], "gbk", "gb18030"),
        (["text,label", "好,1"], "gbk", "gb18030"),
        (WESTERN, "cp1252", "cp1252"),
        (["entrée", "don’t"], "cp1252", "cp1252"),  # These bytes are valid GB18030 too.
    ],
)
def test_encodings_and_line_ends(lines, encoding, announced, end):
    for last in ("", end):
        found, notices = lines_of((end.join(lines) + last).encode(encoding))
        assert found == lines
        assert (f"read as {announced}" in notices and "data.encoding" in notices) if announced else not notices


def test_only_a_line_feed_ends_a_line():
    assert lines_of("a\x85b\u2028c\rd\x0ce\r\n\nf".encode())[0] == ["a\x85b\u2028c\rd\x0ce", "", "f"]


def test_joined_files_lose_their_marks():
    assert lines_of(codecs.BOM_UTF8 + b"a\n" + codecs.BOM_UTF8 + b"b\n")[0] == ["a", "b"]


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n\ufeff"), min_size=1), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(4, 40),
)
def test_lines_survive_wherever_blocks_end(lines, end, encoding, block):
    with mock.patch.object(packing, "BLOCK", block), mock.patch.object(textfile, "BLOCK", block):
        assert lines_of("".join(line + end for line in lines).encode(encoding), encoding=encoding)[0] == lines


def test_an_accent_late_in_a_large_file_decides_the_encoding():
    found, _ = lines_of(b"plain line\n" * 50_000 + "café au lait\n".encode("cp1252"))
    assert len(found) == 50_001 and found[-1] == "café au lait"


def test_a_file_without_line_ends_comes_in_bounded_pieces_of_whole_words():
    Path("a.txt").write_text(text := "seven words and no end of line " * 60_000, encoding="utf-8")
    blocks = list(read_blocks(Path("a.txt")))
    assert "".join(blocks) == text and max(map(len, blocks)) <= 2 * packing.BLOCK
    assert {word for block in blocks for word in block.split()} == set(text.split())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Привет, как дела сегодня", "cp1251"),
        ("これはとても良い映画でした。音楽も素晴らしく、俳優の演技に感動しました。", "shift_jis"),
        ("這個飯店的環境很乾淨", "big5"),
        ("이 영화는 정말 재미있어요", "euc-kr"),
    ],
)
def test_other_encodings_are_announced_unless_they_are_named(text, encoding):
    lines, notices = lines_of(text.encode(encoding))
    assert lines == [text] and "data.encoding" in notices
    assert lines_of(text.encode(encoding), encoding=encoding) == ([text], "")


def test_damaged_utf8_is_not_taken_for_another_encoding_and_can_be_read_past():
    content = "这是一杯很好的茶，我们都说\n不错\n".encode() + "entrée\n".encode("cp1252")
    with pytest.raises(DataError, match=r"line 3: this is not valid utf-8.*data\.encoding=utf-8:replace"):
        lines_of(content)
    lines, notices = lines_of(content, encoding="utf-8:replace")
    assert lines == ["这是一杯很好的茶，我们都说", "不错", "entr\ufffde"] and "in 1 place, first at line 3" in notices
    assert lines_of("sound \ufffd".encode()) == (["sound \ufffd"], "")


def test_a_named_encoding_is_checked():
    with pytest.raises(DataError, match="line 2: this is not valid utf-8"):
        lines_of(b"a\n\xe9\n", encoding="utf-8")
    for name in ("utf-9", "rot13"):
        with pytest.raises(ConfigError, match=f'no encoding "{name}"'):
            lines_of(b"a", encoding=name)


def test_a_byte_order_mark_beats_a_named_encoding():
    assert lines_of("好".encode("utf-8-sig"), encoding="gbk")[0] == ["好"]


def test_a_binary_file_is_refused_but_a_stray_zero_is_not():
    with pytest.raises(DataError, match="not a text file"):
        lines_of(bytes(range(8)) * 50)
    assert lines_of(b"one\0\n" + b"two\n" * 99)[0] == ["one\0", *["two"] * 99]
    assert lines_of(b"one\0\ntwo\n", encoding="utf-8")[0] == ["one\0", "two"]


def test_gzip_is_known_by_its_content():
    assert lines_of(gzip.compress(b"a\n"), "a.TXT.GZ")[0] == lines_of(b"a\n", "b.txt.gz")[0] == ["a"]
    with pytest.raises(DataError, match=r"Cannot read a\.gz"):
        lines_of(gzip.compress(b"a\n" * 100)[:-6], "a.gz")


def test_a_zip_may_hold_system_files_and_notes_beside_its_file():
    with zipfile.ZipFile("a.ZIP", "w") as archive:
        for name in ("d/", "d/a.CSV", "__MACOSX/d/._a.CSV", "d/.DS_Store", "_about.txt"):
            archive.writestr(name, name)
    assert read_text(Path("a.ZIP")) == "d/a.CSV" and packing.content_suffix(Path("a.ZIP")) == ".csv"
    with zipfile.ZipFile("a.ZIP", "a") as archive:
        archive.writestr("b.csv", "")
    with pytest.raises(DataError, match="should hold one file, but holds 2"):
        read_text(Path("a.ZIP"))


def test_limits(monkeypatch):
    monkeypatch.setattr(textfile, "LONGEST_LINE", 400_000)
    with pytest.raises(DataError, match="line 2 has over 400,000 characters"):
        lines_of(b"a\n" + b"b" * 900_000)
    with pytest.raises(DataError, match="limit for one text"):
        read_text(Path("a.txt"))
    monkeypatch.setattr(packing, "FREE_BYTES", 100_000)
    with pytest.raises(DataError, match="unpacks to over"):
        lines_of(gzip.compress(b"\n" * 900_000), "a.gz")


def test_our_own_files_are_utf8_and_nothing_is_guessed_of_them():
    for encoding in ("utf-8", "utf-8-sig"):
        Path("a").write_bytes('{"train": "评论数据.csv"}'.encode(encoding))
        assert read_yaml(Path("a")) == read_json(Path("a")) == {"train": "评论数据.csv"}
    Path("a").write_bytes('{"train": "评论数据.csv"}'.encode("gbk"))
    for read in (read_yaml, read_json):
        with pytest.raises(DataError, match="damaged"):
            read(Path("a"))


def test_text_is_not_normalized_on_reading():
    decomposed = unicodedata.normalize("NFD", "café")
    assert lines_of(decomposed.encode())[0] == [decomposed]
