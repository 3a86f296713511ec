"""Imported checkpoints against `transformers`, and those that must be refused."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import safetensors.torch
import torch

import framework

TEXTS = ["The cat sat on the mat.", "unbelievable café 北京!", "bad"]
MASKED = "the cat [MASK] on the [MASK]."


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture
def imported(seqlab):
    def run(source="theirs", folder="ours"):
        seqlab("import", source, folder)
        return framework.load(folder, device="cpu")

    return run


def edit(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


def assert_same_classes(predictions, logits):
    ours = torch.tensor([list(prediction["probabilities"].values()) for prediction in predictions])
    torch.testing.assert_close(ours, logits.softmax(-1), atol=1e-5, rtol=0)


def assert_same_masks(ours, model, tokenizer, *texts):
    inputs = tokenizer(*texts, return_tensors="pt")
    expected = model(**inputs)[0][inputs["input_ids"] == tokenizer.mask_token_id].softmax(-1)
    candidates = ours.predict([texts, "a [MASK]"])[0]["candidates"]
    for offers, row in zip(candidates, expected, strict=True):
        row[tokenizer.all_special_ids] = 0
        best = row.topk(5)
        tokens = [token.strip() for token in tokenizer.convert_ids_to_tokens(best.indices.tolist())]
        assert [offer["token"] for offer in offers] == tokens
        assert [offer["probability"] for offer in offers] == pytest.approx(best.values.tolist(), abs=1e-5)


def test_pre_training_heads(save_bert, imported):
    model, tokenizer = save_bert("theirs")
    ours = imported()
    assert_same_masks(ours, model, tokenizer, MASKED)
    assert_same_masks(ours, model, tokenizer, "the cat sat.", "the [MASK] ran.")
    inputs = tokenizer("the cat sat.", "the dog ran.", return_tensors="pt")
    encoding = ours.module.encode({"tokens": inputs["input_ids"], "segments": inputs["token_type_ids"]})
    torch.testing.assert_close(ours.module.sentence_head(encoding), model(**inputs).seq_relationship_logits)


@pytest.mark.parametrize(
    "settings",
    [{}, {"tie_word_embeddings": False}, {"hidden_act": "gelu_new", "layer_norm_eps": 0.01}, {"type_vocab_size": 1}],
    ids=str,
)
def test_masked_language_model(save_bert, imported, settings):
    model, tokenizer = save_bert("theirs", "BertForMaskedLM", **settings)
    ours = imported()
    assert_same_masks(ours, model, tokenizer, MASKED)
    assert ours.module.sentence_head is None


def test_padding_that_is_not_token_zero(save_bert, imported, vocabulary):
    tokens = ["[MASK]", *(token for token in vocabulary if token != "[MASK]")]
    model, tokenizer = save_bert("theirs", "BertForMaskedLM", tokens, pad_token_id=1)
    assert_same_masks(imported(), model, tokenizer, MASKED)


def test_classifier_of_texts_and_pairs(save_bert, imported, seqlab):
    names = ["negative", "正面", "mixed"]
    model, tokenizer = save_bert("theirs", "BertForSequenceClassification", id2label=dict(enumerate(names)))
    ours = imported()
    shutil.rmtree("theirs")
    logits = model(**tokenizer(TEXTS, padding=True, return_tensors="pt")).logits
    assert_same_classes(ours.predict(TEXTS), logits)
    pairs = tokenizer(TEXTS[:2], TEXTS[1::-1], padding=True, return_tensors="pt")
    assert_same_classes(ours.predict([TEXTS[:2], TEXTS[1::-1]]), model(**pairs).logits)

    best = [names[i] for i in logits.argmax(-1)]
    assert seqlab("predict", "ours", stdin="\n".join(TEXTS) + "\n").out.splitlines() == best
    wrong = next(name for name in names if name != best[1])
    Path("test.tsv").write_text(f"text\tlabel\n{TEXTS[0]}\t{best[0]}\n{TEXTS[1]}\t{wrong}\n", encoding="utf-8")
    assert json.loads(seqlab("evaluate", "ours", "data.test=test.tsv", "--json").out)["test/accuracy"] == 0.5


def test_a_classifier_that_is_cut_on_the_left_reads_the_tail(save_bert, imported, transformers):
    model, _ = save_bert("theirs", "BertForSequenceClassification")
    edit("theirs/tokenizer_config.json", truncation_side="left")
    tokenizer, long = transformers.AutoTokenizer.from_pretrained("theirs"), "the good cat " * 20 + "bad film " * 20
    predictions = imported().predict([long])
    assert_same_classes(predictions, model(**tokenizer(long, truncation=True, max_length=32, return_tensors="pt"))[0])
    assert "last 30" in predictions[0]["notices"][0]


def test_next_sentence_alone(save_bert, imported):
    model, tokenizer = save_bert("theirs", "BertForNextSentencePrediction")
    predictions = imported().predict([TEXTS[:2]])
    assert_same_classes(predictions, model(**tokenizer(*TEXTS[:2], return_tensors="pt")).logits)
    assert list(predictions[0]["probabilities"]) == ["follows", "unrelated"]


def test_tagger(save_bert, imported, seqlab):
    names = ["O", "B-PER", "I-PER", "B-LOC"]
    model, tokenizer = save_bert("theirs", "BertForTokenClassification", id2label=dict(enumerate(names)))
    words = "the cat sat on good mat".split()
    inputs = tokenizer(" ".join(words), return_tensors="pt")
    logits, ours = model(**inputs).logits, imported()
    torch.testing.assert_close(ours.module({"tokens": inputs["input_ids"]}), logits)
    tags = [names[i] for i in logits[0, 1:-1].argmax(-1)]
    assert ours.predict([words])[0]["tags"] == tags
    Path("test.conll").write_text("".join(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True)))
    assert json.loads(seqlab("evaluate", "ours", "data.test=test.conll", "--json").out)["test/accuracy"] == 1


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("BertModel", {}),
        ("BertForQuestionAnswering", {}),
        ("BertForMultipleChoice", {}),
        ("BertForSequenceClassification", {"problem_type": "multi_label_classification"}),
    ],
)
def test_a_missing_head_gives_vectors_but_no_guess(save_bert, seqlab, kind, settings):
    model, tokenizer = save_bert("theirs", kind, **settings)
    assert "no head" in seqlab("import", "theirs", "ours").err
    assert "no head" in seqlab("predict", "ours", TEXTS[0], status=2).err
    vector = [float(x) for x in seqlab("predict", "ours", TEXTS[0], "--vectors").out.split()]
    states = model.base_model(**tokenizer(TEXTS[0], return_tensors="pt")).last_hidden_state
    assert vector == pytest.approx(states[0, 0].tolist(), abs=1e-4)


@pytest.mark.parametrize("form", ["sharded", "pickle", "sharded pickle", "first release", "half"])
def test_forms_of_weights(save_bert, imported, form):
    model, tokenizer = save_bert("theirs")
    Path("theirs/model.safetensors").unlink()
    weights = model.state_dict()
    if form == "sharded":
        model.save_pretrained("theirs", max_shard_size="8KB")
        assert len(list(Path("theirs").glob("*.safetensors"))) > 1
    elif form == "half":
        model.bfloat16().save_pretrained("theirs")
        model.float()
    elif form == "sharded pickle":
        shards = {name: f"part{number % 2}.bin" for number, name in enumerate(weights)}
        for shard in set(shards.values()):
            torch.save({name: weights[name] for name in weights if shards[name] == shard}, f"theirs/{shard}")
        Path("theirs/pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": shards}))
    else:
        if form == "first release":
            old = {n: n.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta") for n in weights}
            weights = {old[name]: tensor for name, tensor in weights.items() if "decoder" not in name}
            config = json.loads(Path("theirs/config.json").read_text())
            del config["model_type"], config["architectures"], config["layer_norm_eps"]
            Path("theirs/config.json").write_text(json.dumps(config))
        torch.save(weights, "theirs/pytorch_model.bin")
    assert_same_masks(imported(), model, tokenizer, MASKED)


@pytest.mark.parametrize(
    ("preparation", "settings"),
    [
        ({}, {}),
        ({"image_mean": [0.48, 0.45, 0.4], "image_std": [0.22, 0.3, 0.25], "resample": 3}, {"qkv_bias": False}),
        ({"do_normalize": False, "rescale_factor": 0.01}, {}),
        ({"size": {"height": 8, "width": 20}}, {"image_size": [8, 20]}),
    ],
    ids=["usual", "other statistics", "other scale", "oblong"],
)
def test_image_classifier(save_vit, imported, photos, preparation, settings):
    model, processor = save_vit("theirs", preparation=preparation, **settings)
    assert_same_classes(imported().predict(photos), model(**processor(photos, return_tensors="pt")).logits)


def test_image_classifier_from_a_state_dict_with_a_repeated_label(save_vit, imported, photos, seqlab):
    model, processor = save_vit("theirs", id2label={0: "crane", 1: "hen", 2: "crane"})
    Path("theirs/model.safetensors").unlink()
    torch.save(model.state_dict(), "theirs/pytorch_model.bin")
    predictions = imported().predict(photos)
    assert_same_classes(predictions, model(**processor(photos, return_tensors="pt")).logits)
    assert list(predictions[0]["probabilities"]) == ["crane", "hen", "crane (2)"]
    for number, (photo, prediction) in enumerate(zip(photos, predictions, strict=True)):
        (folder := Path("test", prediction["prediction"])).mkdir(parents=True, exist_ok=True)
        photo.save(folder / f"{number}.png")
    assert json.loads(seqlab("evaluate", "ours", "data.test=test", "--json").out)["test/accuracy"] == 1


def test_bare_image_encoder(save_vit, imported, photos):
    model, processor = save_vit("theirs", "ViTModel")
    predictions = imported().predict(photos, vectors=True)
    states = model(**processor(photos, return_tensors="pt")).last_hidden_state
    torch.testing.assert_close(torch.tensor([p["vector"] for p in predictions]), states[:, 0], atol=1e-4, rtol=0)
    assert {p["prediction"] for p in predictions} == {"(no head)"}


def drop_a_tensor():
    weights = safetensors.torch.load_file("theirs/model.safetensors")
    del weights["bert.encoder.layer.1.output.dense.bias"]
    safetensors.torch.save_file(weights, "theirs/model.safetensors")


def pickle_an_object():
    Path("theirs/model.safetensors").unlink()
    torch.save({"settings": SimpleNamespace(rate=1)}, "theirs/pytorch_model.bin")


FAULTS = {
    '"deberta"': lambda: edit("theirs/config.json", model_type="deberta"),
    "relative_key": lambda: edit("theirs/config.json", position_embedding_type="relative_key"),
    "decoder": lambda: edit("theirs/config.json", is_decoder=True),
    'hidden_act to "mish"': lambda: edit("theirs/config.json", hidden_act="mish"),
    "its config makes": lambda: edit("theirs/config.json", intermediate_size=25),
    "do not fit together": lambda: edit("theirs/config.json", num_attention_heads=3),
    "config.json is missing or damaged": lambda: Path("theirs/config.json").write_text("{"),
    "no config.json": lambda: Path("theirs/config.json").unlink(),
    "no model.safetensors": lambda: Path("theirs/model.safetensors").unlink(),
    "model.safetensors is damaged": lambda: Path("theirs/model.safetensors").write_text("version https://git-lfs"),
    "no tokenizer.json or vocab.txt": lambda: Path("theirs/tokenizer.json").unlink(),
    "tokenizer.json is damaged": lambda: Path("theirs/tokenizer.json").write_text("{}"),
    "encoder.layer.1.output.dense.bias": drop_a_tensor,
    "something other than tensors": pickle_an_object,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_checkpoint_is_refused_with_its_cause(save_bert, seqlab, cause):
    save_bert("theirs")
    FAULTS[cause]()
    assert cause in seqlab("import", "theirs", "ours", status=2).err
    assert not Path("ours").exists()


def test_nothing_is_overwritten(save_bert, seqlab):
    save_bert("theirs")
    Path("ours").mkdir()
    seqlab("import", "theirs", "ours")
    Path("notes").write_text("mine")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for used in ("ours", "theirs", "notes"):
        assert "already exists" in seqlab("import", "theirs", used, status=2).err
    assert "already a seqlab model" in seqlab("import", "ours", "again", status=2).err
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A hub that serves the folder `theirs` under any name, and raises `trouble[file]` where there is one."""
    state = SimpleNamespace(fetched=[], trouble={})
    snapshot = tmp_path / "snapshot"
    snapshot.mkdir()

    def info(name, timeout):
        if "listing" in state.trouble:
            raise state.trouble["listing"]
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=path.name) for path in Path("theirs").iterdir()])

    def download(name, file):
        if file in state.trouble:
            raise state.trouble[file]
        state.fetched.append(file)
        return str(shutil.copy(Path("theirs", file), snapshot))

    monkeypatch.setenv("SEQLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub, "model_info", info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(
        huggingface_hub, "try_to_load_from_cache", lambda _, f: str(snapshot / f) if (snapshot / f).exists() else None
    )
    return state


def test_a_name_is_fetched_once_and_then_works_offline(save_bert, imported, hub):
    from framework.training.transfer import open_source

    model, tokenizer = save_bert("theirs")
    Path("theirs/pytorch_model.bin").write_text("not needed beside safetensors")
    first = open_source("someone/bert").folder
    assert sorted(hub.fetched) == ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    hub.trouble["listing"] = ConnectionError("no route")
    assert open_source("someone/bert").folder == first
    assert_same_masks(imported("someone/bert"), model, tokenizer, MASKED)


def test_the_weights_of_another_architecture_are_not_fetched(seqlab, hub):
    Path("theirs").mkdir()
    Path("theirs/config.json").write_text('{"model_type": "bart"}')
    Path("theirs/model.safetensors").write_text("large")
    assert '"bart"' in seqlab("import", "someone/model", "ours", status=2).err
    assert hub.fetched == ["config.json"]


def test_trouble_with_a_name_gets_one_message(save_bert, seqlab, hub):
    def message(name):
        lines = seqlab("import", name, "ours", status=2).err.splitlines()
        assert not Path("ours").exists() and [line for line in lines if "Fetching" not in line] == lines[-1:]
        return lines[-1]

    for path in ("./typo", "~/no-such-folder", "outputs/run/model"):
        assert message(path) == f"Error: There is no folder {path}."
    hub.trouble["listing"] = ConnectionError("no route")
    assert "no folder outputs/typo" in message("outputs/typo") and "cannot be reached" in message("outputs/typo")
    hub.trouble["listing"].response = SimpleNamespace(status_code=404)
    assert "no model of that name" in message("someone/typo")
    # Without this file a cased model would be taken for an uncased one.
    save_bert("theirs", lower=False)
    hub.trouble = {"tokenizer_config.json": TimeoutError("timed out")}
    assert "Cannot download tokenizer_config.json" in message("someone/bert")
