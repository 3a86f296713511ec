"""Raw text is cut as the training sentences were."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework.core.registry import Part
from framework.text import Usage
from framework.text.cutting import WordCutter

TREEBANK = ["Mr. Oda does n't own 3.5 acres , he said .", "Mira 's well - known boat cost 1,200 ( or less ) ."]
HYPHENS = ["A well-known ex-mayor can't stay .", "She left , sadly ."]
ATTACHED = ["Hello, Mira.", "Well, go home!"]
CHARACTERS = ["米 拉 是 C E O ， 2 0 1 9 年 去 了 维 登 。"]
LATIN_WORDS = ["米 拉 是 CEO ， 2019 年 去 了 维 登 。"]
CHINESE_WORDS = ["米拉 去了 维登 。", "托宾 喜欢 诺比 。"]


def cut(cutter, text):
    return "|".join(text[start:end] for start, end in cutter.cut(text))


@pytest.mark.parametrize(
    ("training", "text", "expected"),
    [
        (TREEBANK, "Mr. Tobin's ex-wife didn’t pay 2,500.75.", "Mr.|Tobin|'s|ex|-|wife|did|n’t|pay|2,500.75|."),
        (TREEBANK, '"Go (now)," he said', '"|Go|(|now|)|,|"|he|said'),
        (HYPHENS, "Tobin's ex-wife won't-", "Tobin's|ex-wife|won't|-"),
        (ATTACHED, "Go, Tobin (now).", "Go,|Tobin|(now)."),
        (["list flights to velden"], "to Velden, please", "to|Velden|,|please"),
        (["I saw Velden .", "Velden is far .", "We left Velden."] + ["Go ."] * 9, "See Velden.", "See|Velden|."),
        (CHARACTERS, "托宾是CFO， 35岁", "托|宾|是|C|F|O|，|3|5|岁"),
        (LATIN_WORDS, "托宾是CFO，35岁", "托|宾|是|CFO|，|35|岁"),
        (CHINESE_WORDS, "托宾去了维登大学。", "托宾|去了|维登|大学|。"),
        (["买 T恤 了", *CHINESE_WORDS], "买 T恤衫 了", "买|T恤|衫|了"),
        (CHINESE_WORDS, "托宾去了维登 托宾喜欢诺比", "托宾|去了|维登|托宾|喜欢|诺比"),
        (CHINESE_WORDS, "欧达 去 了 卡萨。", "欧达|去|了|卡萨|。"),
        (TREEBANK, "Zoe\u0308 👩\u200d🚀!", "Zoe\u0308|👩\u200d🚀|!"),
    ],
)
def test_rules_are_learned_from_the_training_sentences(training, text, expected):
    assert cut(WordCutter.learn(sentence.split() for sentence in training), text) == expected


def test_spaces_are_words_if_training_had_them():
    assert cut(WordCutter.learn([list("Mira went home")]), "go on") == "g|o| |o|n"


@pytest.mark.parametrize(
    ("training", "tokenizer", "entities", "text", "expected"),
    [
        *[
            (CHARACTERS, name, True, "米拉去了北京3号", "米|拉|去|了|北|京|3|号")
            for name in ("bpe", "word", "char", "wordpiece")
        ],
        (CHARACTERS, "bpe", False, "北京CEO", "北|京|C|E|O"),
        (LATIN_WORDS, "bpe", True, "北京CEO", "北|京|CEO"),
        *[(CHINESE_WORDS, name, False, "喜欢北京", "喜欢|北京") for name in ("bpe", "word", "char", "wordpiece")],
        *[(TREEBANK, name, True, "Oda's 3.5, no.", "Oda|'s|3.5|,|no|.") for name in ("word", "char", "wordpiece")],
        (TREEBANK + HYPHENS[1:] * 3, "bpe", True, "Oda's ex-wife, no.", "Oda|'s|ex|-|wife|,|no|."),
        (HYPHENS, "bpe", True, "Oda's ex-wife, no.", "Oda's|ex-wife|,|no|."),
        (ATTACHED, "bpe", True, "Go, Oda.", "Go,|Oda."),
    ],
)
def test_a_model_without_rules_is_read_off_its_vocabulary(training, tokenizer, entities, text, expected):
    fitted = Part("tokenizer", tokenizer)(Usage.READ)
    fitted.fit(training)
    assert cut(WordCutter.from_vocabulary(fitted, entities), text) == expected


texts = st.text(st.sampled_from("ab'’n't.,-^]\\3 \n米拉维登。あก\u0e31\u0301\u200d😀") | st.characters(), max_size=20)


@given(st.lists(texts, max_size=4), texts)
def test_no_character_is_lost_or_read_twice(training, text):
    spans = WordCutter.learn(sentence.split(" ") for sentence in training).cut(text)
    assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())
    assert all(start < end for start, end in spans)
