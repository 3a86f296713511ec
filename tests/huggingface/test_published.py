"""Published tokenizers and real checkpoints against `transformers`.

SEQLAB_TEST_LARGE=1 adds the base models, which are over 1 GB to download. `-s` shows the largest differences.
"""

import json
import os
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import framework
from framework.core.errors import DataError
from framework.data import Example
from framework.training.transfer import open_source

AWKWARD = [
    *(
        "",
        " \t\n",
        "The Cat sat.",
        "unbelievable!",
        "Café cafe\u0301 naïve İstanbul STRASSE ß",
        "don't e-mail $3.50, U.S.A.",
    ),
    *("北京好。The cat在mat上，ＡＢＣ１２３", "한국어 ひらがな ไทย العربية", "emoji 😀👩‍👩‍👧 𠀀", "a" * 120),
    *(
        "zero\u200bwidth so\xadft \x00nul \ufffd \u2028 no\xa0break\r\n",
        "[MASK] [mask] [SEP]x[CLS] [UNK] [unused0] ##able",
    ),
]
MASKED = [
    *("Paris is the [MASK] of France.", "[MASK]", "The naïve café [MASK] un[MASK] 😀, didn't it?"),
    *(
        "北京是中国的[MASK]都。",
        "今天[MASK]气很好，我们去 Park [MASK]步。",
        "The dog ran home. " * 40 + "It was [MASK].",
    ),
]
large = pytest.mark.skipif(not os.environ.get("SEQLAB_TEST_LARGE"), reason="large downloads: set SEQLAB_TEST_LARGE=1")


def assert_same_ids(field, theirs, *texts):
    ours, expected = field.encode(Example(texts=texts)), theirs(*([text] for text in texts))
    assert ours["tokens"].tolist() == expected["input_ids"][0], texts
    if len(texts) > 1:
        assert ours["segments"].tolist() == expected["token_type_ids"][0]


@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("file", ["tokenizer.json", "vocab.txt"])
def test_token_ids(save_bert, transformers, vocabulary, file, lower):
    _, tokenizer = save_bert("theirs", lower=lower, max_position_embeddings=256, vocab_size=len(vocabulary) + 3)
    tokenizer.add_tokens(["e-mail"])
    tokenizer.save_pretrained("theirs")
    if file == "vocab.txt":
        Path("theirs/tokenizer.json").unlink()
        Path("theirs/vocab.txt").write_bytes("".join(token + "\r\n" for token in vocabulary).encode())
        Path("theirs/tokenizer_config.json").write_text(json.dumps({"do_lower_case": lower}))
        Path("theirs/added_tokens.json").write_text(json.dumps({"e-mail": len(vocabulary)}))
    field, theirs = open_source("theirs").task().text, transformers.BertTokenizer.from_pretrained("theirs")
    assert field.tokenizer.encode("The e-mail") == [vocabulary.index("the" if lower else "The"), len(vocabulary)]
    assert field.tokenizer.encode("cat \udcff") == [vocabulary.index("cat")]
    assert field.tokenizer.decode(field.tokenizer.encode("unbelievable cat, 北京")) == "unbelievable cat,北京"
    for text in AWKWARD:
        assert_same_ids(field, theirs, text)

    @given(
        st.lists(
            st.lists(st.sampled_from([*vocabulary, " "]) | st.text(max_size=3), max_size=9).map("".join),
            min_size=1,
            max_size=2,
        )
    )
    def any_text_or_pair(texts):
        assert_same_ids(field, theirs, *texts)

    any_text_or_pair()


def test_a_cased_vocabulary_with_no_config_is_pointed_out(save_bert, seqlab, vocabulary):
    tokens = [*vocabulary, *"ABCDEFGH"]
    save_bert("theirs", tokens=tokens)
    for file in Path("theirs").glob("tokenizer*"):
        file.unlink()
    Path("theirs/vocab.txt").write_text("\n".join(tokens), encoding="utf-8")
    assert "do_lower_case" in seqlab("import", "theirs", "ours").err


def published(name):
    try:
        return framework.load(open_source(name).folder, device="cpu")
    except DataError as error:
        if "Hugging Face hub" not in str(error):
            raise
        pytest.skip(f"needs the hub: {error}")


def downloaded(name):
    """The files that the import fetched, so that `transformers` needs no network of its own."""
    from huggingface_hub import try_to_load_from_cache

    return Path(try_to_load_from_cache(name, "config.json")).parent


@pytest.mark.parametrize(
    "name",
    [
        "google/bert_uncased_L-2_H-128_A-2",
        pytest.param("google-bert/bert-base-uncased", marks=large),
        pytest.param("google-bert/bert-base-chinese", marks=large),
    ],
)
@torch.no_grad()
def test_published_bert(transformers, name):
    ours = published(name)
    tokenizer = transformers.BertTokenizer.from_pretrained(downloaded(name))
    model = transformers.BertForPreTraining.from_pretrained(downloaded(name)).eval()
    for text in [*AWKWARD, *MASKED]:
        assert_same_ids(ours.task.text, tokenizer, text)
        assert_same_ids(ours.task.text, tokenizer, "A first one.", text)
    differences = []
    for text, prediction in zip(MASKED, ours.predict(MASKED), strict=True):
        ids = tokenizer(text, return_tensors="pt")["input_ids"]
        outputs, masks = model(ids), ids == tokenizer.mask_token_id
        expected = outputs.prediction_logits[masks].softmax(-1)
        for offers, row in zip(prediction["candidates"], expected, strict=True):
            differences += [abs(o["probability"] - row[tokenizer.convert_tokens_to_ids(o["token"])]) for o in offers]
        encoding = ours.module.encode({"tokens": ids})
        differences.append((ours.module.head(encoding.states[masks]).softmax(-1) - expected).abs().max())
        relation = ours.module.sentence_head(encoding).softmax(-1)
        differences.append((relation - outputs.seq_relationship_logits.softmax(-1)).abs().max())
    print(f"{name}: largest difference {max(differences):.1e}")
    assert max(differences) < 1e-4


@large
@torch.no_grad()
def test_published_vit(transformers, photos):
    name = "google/vit-base-patch16-224"
    ours = published(name)
    processor = transformers.ViTImageProcessorPil.from_pretrained(downloaded(name))
    model = transformers.ViTForImageClassification.from_pretrained(downloaded(name)).eval()
    expected = model(**processor(photos, return_tensors="pt")).logits.softmax(-1)
    predictions = ours.predict(photos)
    difference = (torch.tensor([list(p["probabilities"].values()) for p in predictions]) - expected).abs().max()
    print(f"{name}: largest difference {difference:.1e}")
    assert difference < 1e-4
    assert [p["prediction"] for p in predictions] == [model.config.id2label[i] for i in expected.argmax(-1).tolist()]
