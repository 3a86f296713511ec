"""A saved model: what it holds, that it can be moved, and what `predict` takes and gives."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

import framework
from framework import ConfigError, DataError

TEXTS = ["a red b c", "", "ᚠᚢᚦ ᚨᚱᚲ", "p " * 400, "3 May 2001", "二〇二〇年一月二日", "blue"]
ROWS = [
    {"age": 30, "visits": None, "country": "Peru", "plan": "free", "comment": "The app is fine."},
    {"age": "61.5", "visits": 9, "country": "Atlantis", "plan": "", "comment": ""},
]
IMAGES = [np.random.default_rng(size).integers(0, 256, (size, 16, 3), np.uint8) for size in (16, 9, 40)]
RECALL, SURVEY, DATES = (f"data={name} data.examples=100" for name in ("recall", "survey", "dates"))
TINY_TRANSFORMER = "model=transformer embedding.width=16 encoder.width=16 decoder.width=16"
PROSE = "data=python_docs data.limit=60 data.max_length=24 trainer.limit_val_batches=1"

CASES = {
    f"model=bidirectional_rnn {RECALL} head.pooling=max": TEXTS,
    f"model=self_attention_rnn {RECALL} data.max_length=30 data.fixed_length=true embedding=one_hot": TEXTS,
    f"model=transformer_encoder {RECALL} tokenizer=bpe head.pooling=attention data.max_length=30": TEXTS,
    f"model=gru {SURVEY} data.text=comment task=regress data.label=spend": ROWS,
    f"model=features {SURVEY}": ROWS,
    f"model=seq2seq_attention {DATES}": TEXTS,
    f"{TINY_TRANSFORMER} {DATES} task.vocabulary=separate": TEXTS,
    f"model=seq2seq {SURVEY} task=translate data.label=profile": ROWS,
    f"model=lstm {PROSE}": TEXTS,
    f"model=transformer_lm encoder.layers=1 {PROSE}": TEXTS,
    f"model=bert task=pretrain {PROSE}": ["The [MASK] is.", "", "[MASK] " * 40],
    f"model=bert task=classify {RECALL}": ["a b c d e f g", ("red", "b"), ""],
    "model=vit data.examples=100": IMAGES,
    "model=resnet data.examples=100": IMAGES,
}


def assert_same(ours, theirs):
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        assert_same(list(ours.values()), list(theirs.values()))
    elif isinstance(ours, list):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other)
    else:
        assert ours == (pytest.approx(theirs, rel=1e-4, abs=1e-5) if isinstance(ours, float) else theirs)


@pytest.mark.parametrize(("overrides", "inputs"), CASES.items(), ids=list(CASES))
def test_a_moved_model_predicts_the_same_alone_and_in_company(trained, overrides, inputs):
    run = trained(overrides)
    options = {"max_tokens": 30} if "python_docs" in overrides and "pretrain" not in overrides else {}
    together = framework.load(run.dir, device="cpu").predict(inputs, vectors=True, **options)
    moved = framework.load(shutil.copytree(run.model_dir, "别处"), device="cpu")
    assert len(together) == len(inputs)
    assert_same(moved.predict(inputs, batch_size=1, vectors=True, **options), together)
    json.dumps(together, allow_nan=False)


def test_a_model_needs_neither_its_data_nor_its_run_nor_the_cache(monkeypatch):
    Path("reviews.csv").write_text("text,label\n" + "很好吃,好\n太慢了,差\n" * 20, encoding="utf-8")
    Path("stop.txt").write_text("了", encoding="utf-8")
    Path("vectors.txt").write_text("很 1 2 3\n太 3 2 1\n", encoding="utf-8")
    data = "data=table data.train=reviews.csv data.text=text data.label=label"
    run = framework.train(f"model=lstm {data} tokenizer.stop_words=stop.txt embedding.vectors=vectors.txt".split())
    before = framework.load(run.dir).predict(["很好吃", "太慢了"])
    assert [result["prediction"] for result in before] == ["好", "差"]
    shutil.move(run.model_dir, "moved")
    shutil.rmtree("outputs")
    for name in ("reviews.csv", "stop.txt", "vectors.txt"):
        Path(name).unlink()
    monkeypatch.setenv("SEQLAB_CACHE", "nothing")
    assert framework.load("moved").predict(["很好吃", "太慢了"]) == before
    assert {path.suffix for path in Path("moved").iterdir()} == {".json", ".yaml", ".safetensors", ".npz"}


@pytest.fixture
def model(trained):
    return Path(shutil.copytree(trained(f"model=lstm {RECALL}").model_dir, "model"))


@pytest.mark.parametrize("name", ["manifest.json", "config.yaml", "model.safetensors", "tokenizer.json", "labels.json"])
@pytest.mark.parametrize("damage", [b"", b"{}", b"\x80\x04garbage: [", None])
def test_a_damaged_file_is_named(seqlab, model, name, damage):
    (model / name).unlink()
    if damage is not None:
        (model / name).write_bytes(damage)
    assert name in seqlab("predict", model, "a", status=2).err


def test_a_newer_format_is_refused(model):
    (model / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(DataError, match="newer seqlab"):
        framework.load(model)


def edit_config(model, change):
    config = yaml.safe_load((model / "config.yaml").read_text())
    change(config)
    (model / "config.yaml").write_text(yaml.safe_dump(config))


def test_a_stored_config_imports_nothing(seqlab, model):
    Path("trap.py").write_text("open('sprung', 'w')")
    edit_config(model, lambda config: config.update(plugins=[str(Path("trap.py").absolute())]))
    seqlab("predict", model, "a")
    seqlab("evaluate", model)
    assert not Path("sprung").exists()


def test_a_stored_config_does_not_read_the_environment(seqlab, model, monkeypatch):
    monkeypatch.setenv("SECRET", "swordfish")
    edit_config(model, lambda config: config["data"].update(test="${oc.env:SECRET}"))
    message = seqlab("evaluate", model, status=2).err
    assert "${oc.env:SECRET}" in message and "swordfish" not in message


def test_an_image_may_be_a_path_a_picture_or_an_array(trained):
    Image.fromarray(IMAGES[0]).save("image.png")
    model = framework.load(trained("model=vit data.examples=100").dir)
    first, *others = model.predict([IMAGES[0], "image.png", Path("image.png"), Image.fromarray(IMAGES[0])])
    assert_same(others, [first] * 3)


def test_wrong_inputs_and_options_are_explained(trained, model):
    with pytest.raises(DataError, match="reads text"):
        framework.load(model).predict([3.5])
    with pytest.raises(ConfigError, match="does not generate"):
        framework.load(model).predict(["a"], beam=2)
    with pytest.raises(DataError, match=r'no column "(age|country)"'):
        framework.load(trained(f"model=features {SURVEY}").dir).predict([{"plan": "free"}])


FORMAT_1 = Path(__file__).parents[1] / "compatibility/format_1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_run_in_the_first_format_predicts_as_it_did_and_resumes(seqlab, name):
    shutil.copytree(FORMAT_1 / name, name)
    shutil.copy(FORMAT_1 / "image.png", ".")
    case = EXPECTED[name]
    assert_same(framework.load(name, device="cpu").predict(case["inputs"], **case["options"]), case["predictions"])
    assert "at step 20" in seqlab("resume", name, "trainer.max_steps=22").err
    (run,) = json.loads(seqlab("compare", name, "--json").out)
    assert (run["status"], run["metrics"]["steps"]) == ("done", 22)
