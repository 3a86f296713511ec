import gzip
import math
import os
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from framework.core.errors import DataError
from framework.core.messages import collected_notices
from framework.data.readers.conll import ConllReader
from framework.data.readers.corpus import CorpusReader
from framework.data.readers.folders import ImageFolderReader, TextFolderReader
from framework.data.readers.idx import IdxReader
from framework.data.readers.pairs import PairsReader
from framework.data.readers.table import TableReader


def read(kind, content=None, targets=None, train="a.txt", **options):
    if content is not None:
        Path(train).write_bytes(content.encode())
    with collected_notices() as notices:
        examples = list(kind(targets or kind.offers[0], train=train, val_share=0, **options).split("train")())
    return examples, " ".join(notices)


def pairs(examples):
    return [(example.texts[0], example.target) for example in examples]


def test_table_columns_and_targets():
    content = "t;n;c;y\n007;1,5; NA ;2,5\nb;?;;\n;;x;3\n"
    (first, last), notices = read(TableReader, content, "number", text="t", numeric="n", categorical="c", label="y")
    assert (first.texts, first.numbers, first.categories, first.target) == (("007",), (1.5,), ("NA",), 2.5)
    assert last.texts == ("",) and math.isnan(last.numbers[0]) and last.origin == "a.txt, line 4"
    assert 'skipped 1 row with no "y", first at line 3' in notices


def test_label_map_takes_any_spelling():
    examples, _ = read(TableReader, "t,y\na,1.0\nb, 0\nc,x\n", text="t", label="y", label_map={"1": "good", "0": "bad"})
    assert [example.target for example in examples] == ["good", "bad", "x"]


def test_only_labels():
    content, options = "t,y\na,0\nb,1\nc,2.0\nd,3\n", {"text": "t", "label": "y", "label_map": {"0": "zero"}}
    assert pairs(read(TableReader, content, only_labels=["zero", "2"], **options)[0]) == [("a", "zero"), ("c", "2.0")]
    with pytest.raises(DataError, match=r'no row of data\.train has the label "zeros"\. Did you mean "zero"'):
        read(TableReader, content, only_labels=["zeros", "2"], **options)


@pytest.mark.parametrize("kind", [PairsReader, ConllReader, CorpusReader])
def test_an_empty_file(kind):
    with pytest.raises(DataError, match=r"data\.train: a\.txt holds no examples"):
        read(kind, "")


def test_a_header_alone():
    with pytest.raises(DataError, match="holds no examples"):
        read(TableReader, "t,y\n", text="t", label="y")


def test_pairs_with_quotes_as_text():
    rows = [('"Hi, Tom."', '"Hallo."'), ('"Open', "Offen"), ('"Why?" he said.', "Warum"), ("Shut", 'Zu"')]
    assert pairs(read(PairsReader, "".join(f"{source}\t{target}\tCC-BY\n" for source, target in rows))[0]) == rows


def test_pairs_from_a_spreadsheet():
    examples, notices = read(PairsReader, '"""Hi,"" he said."\tHallo\r\n\t\r\n"two\nlines"\t"a\tb"\r\nhalf\t\r\n')
    assert pairs(examples) == [('"Hi," he said.', "Hallo"), ("two\nlines", "a\tb"), ("half", "")]
    assert "1 blank line, first at line 2" in notices and "one side is empty in 1 pair, first at line 5" in notices


def test_pairs_by_column_number():
    assert pairs(read(PairsReader, "a\tb\tc\n", source=2, target=0)[0]) == [("c", "a")]
    with pytest.raises(DataError, match="line 2: expected 2 columns separated by tabs, but found 1"):
        read(PairsReader, "a\tb\nc,d\n")


@pytest.mark.parametrize("first", ["source\ttarget", "EN\tzh\tnote", "原文\t译文", "英文\t中文"])
def test_pairs_under_a_usual_header(first):
    examples, notices = read(PairsReader, f"{first}\nen\tde\n")
    assert pairs(examples) == [("en", "de")] and "line 1 is read as a header" in notices
    assert len(read(PairsReader, header=False)[0]) == 2


@pytest.mark.parametrize("first", ["Hi.\t嗨。", "English\t英语", "Question\tquestion"])
def test_any_other_first_line_is_a_pair_unless_it_is_called_a_header(first):
    examples, notices = read(PairsReader, f"{first}\na\tb\n")
    assert len(examples) == 2 and not notices
    assert pairs(read(PairsReader, header=True)[0]) == [("a", "b")]


def test_parallel_files():
    Path("a.de.gz").write_bytes(gzip.compress('"eins\tund\x85\n@@\rzwei\u2028\n\n'.encode()))
    Path("a.en").write_bytes("one\r\ntwo".encode("utf-16"))
    options = {"train": "a", "source": "de", "target": "en"}
    assert pairs(read(PairsReader, **options)[0]) == [('"eins\tund\x85', "one"), ("@@\rzwei\u2028", "two")]
    Path("a.en").write_bytes(b"one\n")
    with pytest.raises(DataError, match=r"a\.de\.gz has 3 lines and a\.en has 1 line"):
        read(PairsReader, **options)
    with pytest.raises(DataError, match=r"suffixes as data\.source"):
        read(PairsReader, train="a")


def conllu(*rows):
    return "".join("\t".join([n, word, "_", tag, tag.lower(), *"_____"]) + "\n" for n, word, tag in rows)


def test_conllu():
    rows = [("1-2", "don't", "_"), ("1", "do", "AUX"), ("2", "New York", "PROPN"), ("2.1", "x", "X"), ("3", "#", "SYM")]
    content = "# newdoc\n# text = a\tb\n" + conllu(*rows) + "\n\n" + conllu(("1", "Go", "VERB"))
    examples, _ = read(ConllReader, content)
    assert [(e.words, e.target) for e in examples] == [
        (("do", "New York", "#"), ("AUX", "PROPN", "SYM")),
        (("Go",), ("VERB",)),
    ]
    assert read(ConllReader, content, tag="xpos")[0][1].target == ("verb",)
    with pytest.raises(DataError, match="line 11: expected a word and a tag"):
        read(ConllReader, content + "2\tbroken\tX\n")


def test_plain_conll():
    examples, _ = read(ConllReader, "-DOCSTART- -X- O\n\n# id = 1\n# SYM O\n\u3000 X O\n北京  NN B-LOC \n")
    assert [(e.words, e.target) for e in examples] == [(("#", "\u3000", "北京"), ("O", "O", "B-LOC"))]
    with pytest.raises(DataError, match="line 1"):
        read(ConllReader, "only\nwords\n")


@pytest.mark.parametrize(
    ("documents", "content", "expected"),
    [
        ("blank_line", "a\nb\n \nc", [["a", "b"], ["c"]]),
        ("file", "a\n\nb\n", [["a", "b"]]),
        ("heading", " \n = T = \n \na\n = = S = = \nb\n = x = \n \n# U\nc\n", [["a", "b", "=", "x", "="], ["c"]]),
    ],
)
def test_documents(documents, content, expected):
    found = {}
    for example in read(CorpusReader, content, "sentences", documents=documents)[0]:
        found.setdefault(example.document, []).extend(example.texts[0].split())
    assert list(found.values()) == expected


@pytest.mark.parametrize("name", ["books", "books.zip"])
def test_a_corpus_of_many_files(name, pack):
    pack(name, {"a.txt": "one", "b/c.TXT": "第二本书\r\n".encode("gbk"), "cover.png": b"\x89PNG\0\0", ".DS_Store": "x"})
    examples, notices = read(CorpusReader, train=name)
    assert "".join(example.texts[0] for example in examples) == "one\n第二本书\n"
    assert "Read 1 file as gb18030" in notices and "Skipped 1 file with no text" in notices


REVIEWS = {"pos/1.txt": "good\x85", "pos/more/2.TXT": "fine", "差评/1.txt": "太慢了".encode("gbk")}
LITTER = [
    "pos/.DS_Store",
    "pos/Thumbs.db",
    "pos/.ipynb_checkpoints/1.txt",
    "__MACOSX/pos/1.txt",
    "unsup/1.txt",
    "README",
]


@pytest.mark.parametrize(("name", "wrapping"), [("a b [1]", ""), ("a.zip", ""), ("a.tar.gz", "set/reviews/")])
def test_text_folder(name, wrapping, pack):
    pack(name, {wrapping + member: text for member, text in (REVIEWS | dict.fromkeys(LITTER, "x")).items()})
    examples, notices = read(TextFolderReader, train=name)
    assert pairs(examples) == [("good\x85", "pos"), ("fine", "pos"), ("太慢了", "差评")]
    assert '"unsup" is taken for unlabelled' in notices and "1 file outside any class" in notices
    assert {e.target for e in read(TextFolderReader, train=name, ignore=["pos"])[0]} == {"unsup", "差评"}


@pytest.mark.parametrize(("name", "wrapping"), [("set", ""), ("set.tar.gz", "aclImdb/")])
def test_splits_are_not_taken_for_classes(name, wrapping, pack):
    pack(name, {f"{wrapping}{split}/{member}": text for member, text in REVIEWS.items() for split in ("train", "test")})
    with pytest.raises(DataError, match="holds splits, not classes") as refusal:
        read(TextFolderReader, train=name)
    advised = str(refusal.value).partition("data.train=")[2].removesuffix(".")
    assert len(read(TextFolderReader, train=advised)[0]) == 3


def test_a_folder_without_classes(pack):
    with pytest.raises(DataError, match="one sub-folder for each class"):
        read(TextFolderReader, train=str(pack("flat", {"a.txt": "a"})))


@pytest.mark.skipif(sys.platform != "linux", reason="needs names of any bytes")
def test_undecoded_names_and_a_link_that_loops(pack):
    name = os.fsdecode("差评".encode("gbk"))
    pack("set", {f"{name}/1.txt": "bad"})
    Path("set", name, "up").symlink_to("..")
    (example,), _ = read(TextFolderReader, train="set")
    assert (example.target, example.origin) == ("差评", "set/差评/1.txt")


def test_image_folder(pack):
    pack("set", {"cat/notes.txt": "x", "dog/Thumbs.db": "x"})
    for name in ("set/cat/a.PNG", "set/dog/b.jpeg"):
        Image.new("RGB", (2, 2)).save(name)
    examples, notices = read(ImageFolderReader, train="set")
    assert [(e.image.name, e.target) for e in examples] == [("a.PNG", "cat"), ("b.jpeg", "dog")]
    assert "Skipped 1 file" in notices and "notes.txt" in notices


def test_idx():
    pixels = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)
    images = struct.pack(">4I", 0x803, 2, 2, 3) + pixels.tobytes()
    Path("a-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
    labels = Path("a-labels-idx1-ubyte")
    labels.write_bytes(struct.pack(">2I", 0x801, 2) + b"\7\0")
    for name in ("a", "a-images-idx3-ubyte.gz"):
        examples, _ = read(IdxReader, train=name)
        assert np.array_equal([e.image for e in examples], pixels) and [e.target for e in examples] == ["7", "0"]
    for content, message in [
        (struct.pack(">2I", 0x801, 1) + b"\7", "has 2 images, but .* has 1 labels"),
        (struct.pack(">2I", 0x801, 2) + b"\7", "is damaged"),
        (struct.pack(">2I", 0x801, 2**32 - 1), "limit|damaged"),
        (images, "not an IDX file"),
    ]:
        labels.write_bytes(content)
        with pytest.raises(DataError, match=message):
            read(IdxReader, train="a")


def tagged(examples):
    return [(" ".join(example.words), " ".join(example.target)) for example in examples]


@pytest.mark.parametrize(
    ("content", "announced"),
    [
        ("#\tsource\n1\tAda\tB\n2\tran\tO\n", "data.word"),
        ("0.0 Ada B\n1.0 ran O\n", "data.word"),
        ("Ada NNP B\nran VBD O\n", "last of 3 columns"),
        ("My sentences\n\nWord\tTag\nAda\tB\nran\tO\n", 'line 3, "Word\tTag", as a title or a header'),
        ('"Ada"\t"B"\n"ran"\t"O"\n', ""),
        ("  Ada B\n  ran O\n", ""),
    ],
)
def test_layouts_of_conll(content, announced):
    examples, notices = read(ConllReader, content)
    assert tagged(examples) == [("Ada ran", "B O")]
    assert announced in notices if announced else not notices


def test_the_column_of_words_can_be_named():
    examples, notices = read(ConllReader, "1\tx\tB\n2\ty\tO\n", word=0)
    assert tagged(examples) == [("1 2", "B O")] and not notices
    assert tagged(read(ConllReader, "B Ada\nO ran\n", word=1, tag=0)[0]) == [("Ada ran", "B O")]
    assert tagged(read(ConllReader, "1 B\n2 O\n")[0]) == [("1 2", "B O")]


@pytest.mark.parametrize("gap", ["\t", " "])
def test_a_space_is_a_word(gap):
    (example,), _ = read(ConllReader, f" {gap}O\nAda{gap}B\nran{gap}O\n")
    assert (example.words, example.target) == ((" ", "Ada", "ran"), ("O", "B", "O"))


def test_words_beside_their_tags():
    Path("a.in").write_text("Ada ran\n\nStop\n")
    Path("a.out").write_text("B O \n\nO\n")
    options = {"targets": "tags", "train": "a", "source": "in", "target": "out"}
    assert tagged(read(PairsReader, **options)[0]) == [("Ada ran", "B O"), ("Stop", "O")]
    Path("a.out").write_text("B O\n\nO O\n")
    with pytest.raises(DataError, match=r"a\.in, line 3 has 1 word but 2 tags"):
        read(PairsReader, **options)


@pytest.mark.parametrize(
    ("content", "sentence"),
    [
        ('s,w,t\n1,NA,B\n,",",O\n2,Stop,O\n', "s"),
        ('s,w,t\n1,NA,B\n1,",",O\n2,Stop,O\n', "s"),
        ('w,t\n"NA ,",B O\nStop,O\n', None),
        ('{"w": ["NA", ","], "t": ["B", "O"]}\n{"w": ["Stop"], "t": ["O"]}\n', None),
    ],
)
def test_tags_in_a_table(content, sentence):
    examples, _ = read(TableReader, content, "tags", text="w", label="t", sentence=sentence)
    assert tagged(examples) == [("NA ,", "B O"), ("Stop", "O")]


def test_nested_keys():
    content = '{"pair": {"en": "cat", "de": ["Katze"]}, "a.b": "flat"}\n'
    assert pairs(read(TableReader, content, "text", text="pair.en", label="pair.de.0")[0]) == [("cat", "Katze")]
    assert pairs(read(TableReader, content, "text", text="a.b", label="pair.en")[0]) == [("flat", "cat")]
    with pytest.raises(DataError, match=r'no column "pair\.fr"\. Its first "pair" is: {"en"'):
        read(TableReader, content, "text", text="pair.en", label="pair.fr")


@pytest.mark.parametrize("label", ['{"name": {"Ada": [[0, 2]]}}', '[[0, 3, "name"]]', '[{"start": 0}]'])
def test_spans_are_no_classes(label):
    with pytest.raises(DataError, match=r"line 1: .*data=spans"):
        read(TableReader, f'{{"t": "Ada ran", "y": {label}}}', text="t", label="y")


@pytest.mark.parametrize("above", ["My pairs\n", "My pairs\t\n\nMade today\t\nsource\ttarget\n"])
def test_a_title_above_pairs(above):
    examples, notices = read(PairsReader, above + "Hi.\tHallo.\n")
    assert pairs(examples) == [("Hi.", "Hallo.")] and "as a title" in notices


def test_pairs_by_the_names_in_their_header():
    assert pairs(read(PairsReader, "zh\ten\n猫\tcat\n", source="en", target="zh")[0]) == [("cat", "猫")]
    assert "no header with en and zh" in read(PairsReader, "猫\tcat\n", source="en", target="zh")[1]


def test_options_that_the_files_leave_without_effect(pack):
    assert "data.tag=upos has no effect" in read(ConllReader, "Ada B\n", tag="upos")[1]
    pack("set", {"a/1.txt": "x", "b/1.txt": "y"})
    assert 'no sub-folder "c"' in read(TextFolderReader, train="set", ignore=["c"])[1]
