import json
import unicodedata
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from framework.core.errors import DataError
from framework.text import Usage, subwords
from framework.text.scripts import split_sentences
from framework.text.subwords import BytePairTokenizer, WordPieceTokenizer
from framework.text.vocabulary import SPECIAL_NAMES
from framework.text.words import CharTokenizer, WordTokenizer

ALL = [WordTokenizer, CharTokenizer, BytePairTokenizer, WordPieceTokenizer]
FRAGMENTS = [*"aB1 \n\t#'’\".,-($é\u0301我们，。あก😀\u200d\xa0\u3000", "##", "the", "[UNK]", "  "]
prose = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)


def fitted(kind, texts, usage=Usage.READ, **options):
    tokenizer = kind(usage, **options)
    tokenizer.fit(texts)
    return tokenizer


def tokens(kind, text, training=None, **options):
    tokenizer = fitted(kind, training or [text], **options)
    return [tokenizer.tokens[i] for i in tokenizer.encode(text)]


@pytest.mark.parametrize("kind", ALL)
@given(text=prose)
@example(text='He said: "don\'t" (twice) - 3.5%, e-mail; 我有2个iPhone。\n\n  Next')
def test_generated_text_comes_back_as_written(kind, text):
    composed = unicodedata.normalize("NFC", text)
    for usage, expected in [(Usage.STREAM, composed), (Usage.WRITE, " ".join(composed.split()))]:
        tokenizer = fitted(kind, [text], usage)
        assert tokenizer.decode(tokenizer.encode(text)) == expected


@pytest.mark.parametrize("kind", ALL)
@given(text=st.text(st.characters(), max_size=20), usage=st.sampled_from(Usage))
@example(text="a\udce9 好\udc80好\0", usage=Usage.READ)
def test_a_restored_tokenizer_gives_the_same_ids_for_any_text(kind, text, usage):
    tokenizer = fitted(kind, [text[::2], "a b\n"], usage)
    restored = kind()
    restored.restore(json.loads(json.dumps(tokenizer.state(), ensure_ascii=False).encode()))
    ids = tokenizer.encode(text)
    assert restored.encode(text) == ids == tokenizer.encode_long(text).tolist()
    assert not {0, 2, 3, 4} & set(ids)


@pytest.mark.parametrize("kind", ALL)
def test_forms_of_one_text_give_the_same_ids(kind):
    tokenizer = fitted(kind, ["café au lait"])
    forms = ["café au lait", "CAFE\u0301 au\xa0lait", "\ufeffca\xadfé\x85au\u2028lait\x08 ", "café\rau\t\u200blait"]
    assert len({tuple(tokenizer.encode(form)) for form in forms}) == 1 and 1 not in tokenizer.encode(forms[0])


@pytest.mark.parametrize("unknown", ["keep", "drop"])
@pytest.mark.parametrize("text", ["to be, or not\n\x08" * 400, "e\u0301 生存还是毁灭😀\n" * 500])
def test_the_fast_path_for_characters_equals_the_plain_one(text, unknown):
    options = {"vocab_size": 10, "unknown": unknown}
    tokenizer = fitted(CharTokenizer, [text], Usage.STREAM, **options)
    assert tokenizer.tokens == fitted(CharTokenizer, text.splitlines(True), Usage.STREAM, **options).tokens
    assert tokenizer.encode_long(text + "new 新").tolist() == tokenizer.encode(text + "new 新")


def test_words():
    assert tokens(WordTokenizer, "Don't stop, Zoë!") == ["don't", "stop", ",", "zoë", "!"]
    assert tokens(WordTokenizer, "我喜欢北京的iPhone。") == ["我", "喜欢", "北京", "的", "iphone", "。"]
    assert tokens(WordPieceTokenizer, "喜欢") == ["喜", "欢"]


@given(st.lists(st.sampled_from("abcdefg"), min_size=1), st.integers(6, 12), st.integers(1, 3))
def test_the_vocabulary_keeps_the_most_frequent(words, size, least):
    kept = fitted(WordTokenizer, [" ".join(words)], vocab_size=size, min_count=least).tokens
    frequent = [count for _, count in Counter(words).most_common(size - 5) if count >= least]
    assert tuple(kept[:5]) == SPECIAL_NAMES and [words.count(word) for word in kept[5:]] == frequent


def test_unknown_tokens():
    assert tokens(WordTokenizer, "a new b", ["a b"]) == ["a", "[UNK]", "b"]
    assert tokens(WordTokenizer, "a new b", ["a b"], unknown="drop") == ["a", "b"]


def test_subwords_cut_a_new_word_into_known_pieces():
    training = ["low low low low newest newest newest widest widest test best rest"]
    assert tokens(BytePairTokenizer, "lowest", training) == [" low", "est"]
    assert tokens(WordPieceTokenizer, "lowest", training) == ["low", "##est"]
    assert len(fitted(BytePairTokenizer, training, vocab_size=20).tokens) == 20


@pytest.mark.parametrize("kind", [BytePairTokenizer, WordPieceTokenizer])
def test_subwords_are_the_same_every_time_and_for_thinned_counts(kind, monkeypatch):
    training = ["ab cd ef gh abcd efgh cdef"] * 100
    first, second = (fitted(kind, training, vocab_size=22).tokens for _ in range(2))
    monkeypatch.setattr(subwords, "_ENOUGH_WORDS", 70)
    assert first == second == fitted(kind, training, vocab_size=22).tokens


def test_cleaning():
    assert tokens(WordTokenizer, "a<br /><br />b &amp; 1 < 2", strip_html=True) == ["a", "b", "&", "1", "<", "2"]
    assert tokens(WordTokenizer, "it's good, 好！", strip_punctuation=True) == ["it's", "good", "好"]
    assert tokens(WordTokenizer, "Good", lowercase=False) == ["Good"]


def test_stop_words():
    assert tokens(WordTokenizer, "The theme is not good", stop_words="english") == ["theme", "not", "good"]
    assert tokens(WordTokenizer, "我的目的", stop_words="chinese") == ["目的"]
    Path("stop.txt").write_bytes("Film\r\n电影\r\n".encode("utf-16"))
    state = fitted(WordTokenizer, ["good film"], stop_words="stop.txt").state()
    Path("stop.txt").unlink()
    (restored := WordTokenizer(stop_words="stop.txt")).restore(state)
    assert restored.decode(restored.encode("good FILM 电影")) == "good"
    with pytest.raises(DataError, match="not english, chinese or a file"):
        restored.fit([])


def test_spelling():
    pytest.importorskip("symspellpy")
    found = tokens(WordTokenizer, "A Wonderfull perfomance, isn't it NASA 好", spelling=True, lowercase=False)
    assert found == ["A", "Wonderful", "performance", ",", "isn't", "it", "NASA", "好"]


def test_sentences():
    text = 'Dr. Li paid 3.5 dollars. "Why?" He was\nnot sure.\n很好。“真的吗？”是的！'
    expected = ["Dr. Li paid 3.5 dollars.", '"Why?"', "He was not sure.", "很好。", "“真的吗？”", "是的！"]
    assert split_sentences(text) == expected
