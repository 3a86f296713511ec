"""Fine-tuning with `init=`: what is inherited, what is new, and what is refused."""

import json
import re
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import framework
from framework.config.composition import plan
from framework.core.errors import UserError
from framework.training.transfer import open_source

TABLE = ["data=table", "data.train=rows.csv", "data.text=first", "data.label=label", "data.max_length=16"]
STILL = ["optimizer.lr=1e-12"]  # Weights stay as they were loaded.


@pytest.fixture(autouse=True)
def _rows():
    rows = [
        f"the film was {label},the {animal} sat,{label}\n" for label in ("good", "bad") for animal in ("cat", "dog")
    ]
    Path("rows.csv").write_text("first,second,label\n" + "".join(rows * 10))


@pytest.fixture
def tune(seqlab):
    """Train two steps. Returns the saved weights, and the line that says what was loaded."""

    def run(*overrides, folder="run"):
        quick = ["trainer.max_steps=2", "trainer.logger=false", "trainer.accelerator=cpu", f"run_dir={folder}"]
        lines = seqlab("train", *quick, *overrides).err.splitlines()
        return load_file(f"{folder}/model/model.safetensors"), "".join(s for s in lines if s.startswith("Loaded"))

    return run


def same(one, other):
    return one.shape == other.shape and torch.allclose(one, other, atol=1e-8, rtol=0)


def test_a_new_task_keeps_the_body_and_the_pooler(save_bert, tune):
    model, tokenizer = save_bert("theirs")
    _, report = tune(*TABLE, *STILL, "model=bert", "init=theirs", "data.text=[first,second]")
    assert report == (
        "Loaded: embedding, encoder, head.hidden; resized: embedding.positions from 32 to 16; new: head.output; "
        "left behind in the source: head, sentence_head.output."
    )
    shutil.rmtree("theirs")
    ours, pair = framework.load("run", device="cpu"), ("the film was good", "the cat sat")
    expected = model.bert(**tokenizer(*pair, return_tensors="pt"))
    prediction = ours.predict([pair], vectors=True)[0]
    assert prediction["vector"] == pytest.approx(expected.last_hidden_state[0, 0].tolist(), abs=1e-5)
    probabilities = (
        (ours.module.head.output(expected.pooler_output) / ours.task.temperature.value).softmax(-1)[0].tolist()
    )
    assert prediction["probabilities"] == pytest.approx(
        dict(zip(["bad", "good"], probabilities, strict=True)), abs=1e-5
    )


@pytest.mark.parametrize(("names", "kept"), [(["good", "bad"], True), (["spam", "ham"], False)])
def test_the_output_layer_is_kept_only_for_the_same_labels(save_bert, tune, names, kept):
    model, _ = save_bert("theirs", "BertForSequenceClassification", id2label=dict(enumerate(names)))
    weights, report = tune(*TABLE, *STILL, "init=theirs", "data.max_length=40")
    assert same(weights["head.output.weight"], model.classifier.weight.flip(0)) == kept  # Ours are in sorted order.
    assert ("new: head.output" in report) != kept
    positions = weights["embedding.positions.table"]
    assert len(positions) == 40 and same(positions[:32], model.bert.embeddings.position_embeddings.weight)
    assert "from 32 to 40" in report


def test_frozen_parts_stay_and_the_rest_learns(save_bert, tune):
    save_bert("theirs", "BertModel")
    before = open_source("theirs").weights()
    after, report = tune(*TABLE, "init=theirs", "data.max_length=32", "freeze=[embedding,encoder.blocks.0]")
    unchanged = {name for name in after if torch.equal(after[name], before[name])}
    frozen = {name for name in after if name.startswith(("embedding.", "encoder.blocks.0."))}
    assert frozen <= unchanged and all(name.endswith("key.bias") for name in unchanged - frozen)  # Its gradient is 0.
    assert "new: head.output" in report


def test_an_image_model_at_another_size(save_vit, tune, photos):
    model, processor = save_vit("theirs", preparation={"image_mean": [0.1, 0.2, 0.3]})
    _, report = tune(*STILL, "data=shapes", "data.size=24", "data.limit=16", "init=theirs")
    assert "embedding.positions from 4 by 4 to 6 by 6" in report and "new: head" in report
    pixels = processor(photos, size={"height": 24, "width": 24}, return_tensors="pt")
    expected = model.vit(**pixels, interpolate_pos_encoding=True).last_hidden_state[:, 0]
    vectors = [p["vector"] for p in framework.load("run", device="cpu").predict(photos, vectors=True)]
    torch.testing.assert_close(torch.tensor(vectors), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "overrides",
    [
        ["data=conll", "data.train=words.conll"],
        ["data=corpus", "data.train=prose.txt", "task=pretrain"],
        [*TABLE, "task=translate", "model=seq2seq_attention"],
        [*TABLE, "data.categorical=second"],
    ],
    ids=["tag", "pretrain", "translate", "columns"],
)
def test_other_tasks_start_from_a_bert(save_bert, tune, overrides):
    model, _ = save_bert("theirs")
    Path("words.conll").write_text("".join(f"the\tDET\nunbelievable\tADJ\ncat{i}\tNOUN\n\n" for i in range(20)))
    Path("prose.txt").write_text("The cat sat. The dog ran. The film was good.\n\n" * 30)
    weights, _ = tune(*overrides, *STILL, "init=theirs")
    assert same(weights["embedding.table"], model.bert.embeddings.word_embeddings.weight)
    assert same(
        weights["encoder.blocks.1.feed_forward.mlp.expand.bias"], model.bert.encoder.layer[1].intermediate.dense.bias
    )


def test_a_run_of_our_own_brings_its_architecture_and_vocabulary(tune):
    first, _ = tune(*TABLE, "model=gru", "encoder.width=12", folder="first")
    second, report = tune(*TABLE, *STILL, "init=first", "data.text=second", folder="second")
    assert first.keys() == second.keys() and all(same(first[name], second[name]) for name in first)
    assert report == "Loaded: embedding, encoder, head."
    assert Path("first/model/tokenizer.json").read_text() == Path("second/model/tokenizer.json").read_text()
    with pytest.raises(UserError, match=r"it is recurrent \(gru\), not recurrent \(lstm\)"):
        plan([*TABLE, "init=first", "model=lstm"])


def test_a_resumed_run_needs_its_source_no_more(save_bert, tune, seqlab):
    save_bert("theirs")
    tune(*TABLE, "init=theirs")
    shutil.rmtree("theirs")
    seqlab("resume", "run", "trainer.max_steps=3")
    assert json.loads(Path("run/metrics.json").read_text())["steps"] == 3


def test_a_folder_is_converted_again_when_it_changes(save_bert):
    save_bert("theirs")
    first = open_source("theirs")
    assert open_source("theirs").folder == first.folder
    save_bert("theirs", num_hidden_layers=1)
    assert open_source("theirs").config["encoder"]["layers"] == 1


def test_the_learning_rate_suits_the_source_unless_it_is_chosen(save_bert):
    save_bert("theirs", hidden_size=768, num_hidden_layers=1)
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/mine.yaml").write_text("# @package _global_\noptimizer: {lr: 3.0e-4}\n")

    def planned(*overrides):
        result = plan([*TABLE, "init=theirs", *overrides], "conf")
        return result.config["optimizer"]["lr"], " ".join(result.notices)

    for rate, notices in (planned(), planned("model=bert")):
        assert rate == 5e-5 and "optimizer.lr is 5e-05" in notices
    for rate, notices in (planned("optimizer.lr=3e-4"), planned("model=bert", "experiment=mine")):
        assert rate == 3e-4 and "may wreck" in notices
    assert planned("model=bert", "freeze=[embedding,encoder]")[0] == plan(["model=bert"]).config["optimizer"]["lr"]


def test_only_typed_options_change_the_source(save_bert):
    save_bert("theirs")
    config = plan([*TABLE, "init=theirs", "model=bert_base", "encoder.dropout=0.3", "embedding.dropout=0.2"]).config
    assert (config["encoder"]["width"], config["encoder"]["dropout"], config["embedding"]["dropout"]) == (16, 0.3, 0.2)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ([*TABLE, "tokenizer=bpe"], "the tokenizer comes from that model"),
        ([*TABLE, "encoder=recurrent"], "the encoder comes from that model"),
        ([*TABLE, "model=lstm"], "Leave model= out"),
        ([*TABLE, "encoder.width=32"], "no weights that fit"),
        ([*TABLE, "freeze=encodr"], 'Did you mean "encoder"'),
        (["data=shapes"], "that model reads text"),
        ([*TABLE, "init=./typo"], "There is no folder ./typo"),
        ([*TABLE, "init=."], "holds no saved model"),
    ],
)
def test_what_cannot_work_is_refused(save_bert, seqlab, overrides, cause):
    save_bert("theirs")
    source = [] if overrides[-1].startswith("init=") else ["init=theirs"]
    assert cause in seqlab("train", *overrides, *source, "run_dir=run", status=2).err
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("overrides", "fresh"),
    [
        (["encoder.layers=4"], "encoder.blocks.2-3"),
        (["mlp=swiglu"], "encoder.blocks.0-1.feed_forward.mlp"),
        (["encoder.mixers=[gru,attention]"], "encoder.blocks.0.mixing.mixer"),
    ],
)
def test_new_parts_start_fresh_and_are_named(save_bert, tune, overrides, fresh):
    save_bert("theirs")
    before = open_source("theirs").weights()
    after, report = tune(*TABLE, *STILL, "init=theirs", "data.max_length=32", *overrides)
    assert f"new: {fresh}, head.output;" in report
    body = {name for name in after if name.startswith(("embedding.", "encoder."))}
    kept = {name for name in body if name in before and same(after[name], before[name])}
    pattern = fresh.replace("0-1", "[01]").replace("2-3", "[23]")
    assert body - kept == {name for name in body if re.match(pattern, name)}


def test_a_hybrid_keeps_the_options_of_the_sources_attention(save_checkpoint):
    save_checkpoint("theirs", "LlamaForCausalLM")
    mixers = plan([*TABLE, "init=theirs", "encoder.mixers=[gru,attention]"]).config["encoder"]["mixers"]
    assert [mixer["name"] for mixer in mixers] == ["gru", "attention"] and mixers[1]["key_heads"] == 2


PAIRS, PROSE = ["data=pairs", "data.train=pairs.tsv", "task.beam=2"], ["data=corpus", "data.train=prose.txt"]
FAMILIES = [
    ("RobertaForMaskedLM", [*TABLE, "model=bert", "data.text=[first,second]"], "classify", "head"),
    ("RobertaForMaskedLM", [*PROSE, "task=pretrain"], "pretrain", "sentence_head"),
    ("GPT2LMHeadModel", [*PROSE, "model=gpt2"], "language_model", None),
    ("GPT2LMHeadModel", TABLE, "classify", "head"),
    ("LlamaForCausalLM", [*PAIRS, "model=llama"], "complete", None),
    ("GPT2LMHeadModel", PAIRS, "complete", None),
    ("T5ForConditionalGeneration", [*PAIRS, "model=t5"], "translate", None),
    ("T5ForConditionalGeneration", [*PAIRS, "task.vocabulary=separate"], "translate", None),
    ("ResNetForImageClassification", ["model=resnet", "data.examples=40"], "classify", "head"),
]


@pytest.mark.parametrize(("kind", "overrides", "task", "fresh"), FAMILIES)
def test_each_family_is_fine_tuned_with_all_that_still_applies(save_checkpoint, tune, kind, overrides, task, fresh):
    save_checkpoint("theirs", kind)
    Path("pairs.tsv").write_text("".join(f"the cat {'a' * n}\tthe dog sat\n" for n in range(20)))
    Path("prose.txt").write_text("The cat sat. The dog ran. The film was good.\n\n" * 30)
    before = open_source("theirs").weights()
    after, report = tune(*overrides, *STILL, "init=theirs")
    assert framework.load("run", device="cpu").config["task"]["name"] == task
    assert re.findall(r"new: ([^;]*?)(?:;|\.$)", report) == [fresh] * bool(fresh)
    for name in after:
        if not (name.startswith(f"{fresh}.") or re.search("embedding.positions|running_|num_batches", name)):
            assert same(after[name], before[name.removeprefix("target_")]), name


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [([*TABLE, "model=bert"], "head.pooling=last"), ([*PROSE, "task=pretrain"], "needs a mask token")],
)
def test_what_a_causal_source_cannot_do_is_refused(save_checkpoint, overrides, cause):
    save_checkpoint("theirs", "GPT2LMHeadModel")
    with pytest.raises(UserError, match=cause):
        plan([*overrides, "init=theirs"])


def test_an_import_by_another_importer_is_not_reused(save_bert, monkeypatch, tmp_path):
    from framework import huggingface

    save_bert("theirs")
    first = open_source("theirs").folder
    other = shutil.copytree(Path(huggingface.__file__).parent, tmp_path / "huggingface")
    monkeypatch.setattr(huggingface, "__file__", str(other / "__init__.py"))
    assert open_source("theirs").folder == first
    (other / "bert.py").write_text("# Another release.")
    assert open_source("theirs").folder != first
