"""`export --format hub`, against what `transformers` makes of the folder."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import framework
from framework.store.saved_model import save_weights
from framework.store.weights import snapshot
from tests.training.recipes import write_data

transformers = pytest.importorskip("transformers")

SMALL = "embedding.width=16 encoder.width=16 encoder.layers=2 trainer.max_steps=1 trainer.logger=false"
LABELS = "data=table data.train=labels.csv data.text=text data.label=label"
PROSE = "data=corpus data.train=prose.txt data.max_length=32"
TEXTS = ["Red cat,  sleeps!", "a blue bird’s 猫 runs", "horse"]


def published(seqlab, overrides, status=0):
    """A model with random weights everywhere, so that each counts, and its folder for transformers."""
    write_data()
    run = framework.train([*SMALL.split(), *overrides.split()])
    module = framework.load(run).module
    torch.manual_seed(0)
    for parameter in module.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    save_weights(run.model_dir, snapshot(module))
    result = seqlab("export", run.dir, "hub", "--format", "hub", status=status)
    return result.err if status else framework.load(run)


def assert_same_probabilities(ours, theirs, tolerance=1e-4):
    for prediction, scores in zip(ours, theirs, strict=True):
        assert {s["label"]: s["score"] for s in scores} == pytest.approx(prediction["probabilities"], abs=tolerance)


@pytest.mark.parametrize(
    "more",
    [
        "head.hidden=16",
        "head.hidden=8 tokenizer=bpe task.temperature_scaling=true",
        "head.hidden=null tokenizer=word",
        "head.hidden=16 tokenizer=char",
    ],
)
def test_a_bert_classifies_alike(seqlab, more):
    model, theirs = (
        published(seqlab, f"model=bert {LABELS} {more}"),
        transformers.pipeline("text-classification", "hub"),
    )
    assert_same_probabilities(model.predict(TEXTS), theirs(TEXTS, top_k=None))
    pair = theirs([{"text": TEXTS[0], "text_pair": TEXTS[1]}], top_k=None)
    assert_same_probabilities(model.predict([tuple(TEXTS[:2])]), pair)


def test_a_bert_gives_numbers_in_the_datas_units(seqlab):
    Path("n.csv").write_text("text,size\n" + "".join(f"cat {n},{1000 + n}\n" for n in range(30)))
    model = published(
        seqlab, "model=bert task=regress data=table data.train=n.csv data.text=text data.label=size head.hidden=16"
    )
    found = [answer["score"] for answer in transformers.pipeline("text-classification", "hub")(TEXTS)]
    assert found == pytest.approx([prediction["prediction"] for prediction in model.predict(TEXTS)], abs=1e-2)


def test_a_bert_tags_and_fills_masks_alike(seqlab):
    model = published(seqlab, "model=bert data=conll data.train=tags.conll tokenizer=word head.transform=null")
    found = transformers.pipeline("token-classification", "hub")("red cat sleeps")
    assert [token["entity"] for token in found] == model.predict("red cat sleeps")[0]["tags"]
    Path("hub").rename("tagger")
    model = published(seqlab, f"model=bert task=pretrain {PROSE} sentence_head.hidden=16")
    ours = model.predict("red [MASK] sleeps")[0]["candidates"][0][0]
    (found,) = transformers.pipeline("fill-mask", "hub")("red [MASK] sleeps", targets=[ours["token"]])
    assert found["score"] == pytest.approx(ours["probability"], abs=1e-5)


def test_a_fine_tuned_roberta_stays_one(seqlab):
    from tokenizers import ByteLevelBPETokenizer

    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(TEXTS, 280, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24}
    config = transformers.RobertaConfig(vocab_size=280, max_position_embeddings=66, type_vocab_size=1, **sizes)
    transformers.RobertaForMaskedLM(config).save_pretrained("base")
    pieces.save_model("base")
    model = published(seqlab, f"init=base {LABELS} data.max_length=64")
    theirs = transformers.pipeline("text-classification", "hub")
    assert type(theirs.model).__name__ == "RobertaForSequenceClassification"
    assert_same_probabilities(model.predict(TEXTS), theirs(TEXTS, top_k=None))


@pytest.mark.parametrize("data", ["data=digits", "data=shapes data.examples=60 data.channels=3"])
def test_a_vit_classifies_alike(seqlab, data):
    model = published(seqlab, f"model=vit {data}")
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(20, 24), dtype=np.uint8))
    processor = transformers.AutoImageProcessor.from_pretrained("hub")
    found = transformers.pipeline("image-classification", "hub", image_processor=processor)([image], top_k=10)
    assert_same_probabilities(model.predict([image]), found, 2e-3)


@pytest.mark.parametrize("overrides", ["model=gpt2", "model=llama tokenizer=bpe", "model=llama head.tie=false"])
def test_a_language_model_writes_alike(seqlab, overrides):
    model = published(seqlab, f"{overrides} {PROSE}")
    theirs = transformers.pipeline("text-generation", "hub")
    asked, search = theirs.model.generation_config, model.task.search
    assert (asked.do_sample, asked.temperature, asked.top_k) == (True, search.temperature, 0)
    assert len(theirs("Red cat", return_tensors=True)[0]["generated_token_ids"]) > (16 if "gpt2" in overrides else 200)
    found = theirs("Red cat", max_new_tokens=8, do_sample=False, return_full_text=False)[0]["generated_text"]
    assert found == model.predict("Red cat", temperature=0.0, max_tokens=8)[0]["prediction"]


@pytest.mark.parametrize("more", ["", "head.scale=true", "head.scale=true head.tie=false"])
def test_a_t5_translates_alike(seqlab, more):
    model = published(seqlab, f"model=t5 data=pairs data.train=pairs.tsv tokenizer=bpe task.beam=1 {more}")
    tokenizer, theirs = (
        kind.from_pretrained("hub") for kind in (transformers.AutoTokenizer, transformers.AutoModelForSeq2SeqLM)
    )
    written = theirs.generate(**tokenizer(TEXTS, padding=True, return_tensors="pt"), max_new_tokens=6)
    found = [" ".join(text.split()) for text in tokenizer.batch_decode(written, skip_special_tokens=True)]
    assert found == [prediction["prediction"] for prediction in model.predict(TEXTS, max_tokens=6)]


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        (f"model=lstm {LABELS}", "blocks of attention"),
        (f"model=bert {LABELS} head.hidden=16 head.pooling=mean", "head.pooling=mean"),
        (f"model=bert {LABELS} head.hidden=16 tokenizer.strip_html=true", "tokenizer.strip_html"),
        ("model=bert data=conll data.train=tags.conll head=crf", "crf.transitions"),
        (f"model=transformer_lm {PROSE}", "head.bias=false"),
        (f"model=llama {PROSE} mixer.window=2", "window=2"),
    ],
)
def test_what_transformers_lacks_is_refused_and_nothing_is_left(seqlab, overrides, reason):
    assert reason in published(seqlab, overrides, status=2)
    assert not list(Path().glob("*hub*"))
