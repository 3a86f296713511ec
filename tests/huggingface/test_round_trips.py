"""A checkpoint through import, perhaps fine-tuning, and export: `transformers` must find what it had written."""

import json
import os
from pathlib import Path

import pytest
import torch

import framework
from framework.core.errors import DataError
from framework.huggingface import import_model, publish
from framework.store.saved_model import SavedModel
from tests.huggingface.test_families import LLAMA_3
from tests.training.recipes import write_data

TEXTS = ["The cat sat on the mat.", "bad cat, 北京!"]
BRIEF = ["trainer.max_steps=1", "trainer.logger=false", "data.max_length=32", "init=theirs"]
CHAT = [{"role": "user", "content": "the cat"}]
TEMPLATE = "{{ bos_token }}{% for m in messages %}«{{ m.role }}»\n{{ m.content }}{{ eos_token }}{% endfor %}"
SAMPLING = {"do_sample": True, "temperature": 0.6, "top_k": 7, "top_p": 0.9, "repetition_penalty": 1.1}
# What may come back otherwise, since it says the same in other words, or concerns a head that the class lacks.
REWORDED = {"_name_or_path", "dtype", "n_inner", "n_positions", "classifier_dropout", "type_vocab_size"}


def edit(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


def imported(source="theirs", folder="ours"):
    import_model(str(source), Path(folder))
    return framework.load(folder, device="cpu")


def export(model="ours"):
    publish(SavedModel.open(model), Path("back"))


def fine_tuned(*overrides):
    write_data()
    run = framework.train([*BRIEF, *overrides])
    export(run.dir)
    return framework.load(run, device="cpu")


@pytest.fixture
def save(save_bert, save_vit, save_checkpoint):
    def of_any_family(kind, **settings):
        writer = save_bert if kind.startswith("Bert") else save_vit if kind.startswith("ViT") else save_checkpoint
        return writer("theirs", kind, **settings)

    return of_any_family


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("BertForSequenceClassification", {"num_labels": 3, "classifier_dropout": 0.3, "hidden_act": "gelu_new"}),
        ("BertForMaskedLM", {"tie_word_embeddings": False}),
        ("DistilBertForSequenceClassification", {"seq_classif_dropout": 0.3}),
        ("DistilBertForMaskedLM", {}),
        ("RobertaForTokenClassification", {"initializer_range": 0.05}),
        ("XLMRobertaForSequenceClassification", {"num_labels": 1}),
        ("GPT2LMHeadModel", {"scale_attn_weights": False}),
        ("LlamaForCausalLM", {"head_dim": 8, "rope_theta": 50.0, "hidden_act": "gelu", "pad_token_id": 2}),
        ("LlamaForCausalLM", {"rope_parameters": LLAMA_3}),
        ("Qwen3ForCausalLM", {"eos_token_id": 0}),
        ("ModernBertForSequenceClassification", {"norm_bias": True, "classifier_bias": True}),
        ("ModernBertForMaskedLM", {"norm_bias": True, "classifier_bias": True}),
        ("T5ForConditionalGeneration", {}),
        ("T5ForConditionalGeneration", {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
        ("ViTForImageClassification", {"hidden_dropout_prob": 0.2}),
        ("ResNetForImageClassification", {"layer_type": "basic", "embedding_size": 12}),
        ("ResNetForImageClassification", {"layer_type": "bottleneck"}),
    ],
)
@torch.no_grad()
def test_each_family_comes_back_with_its_class_settings_and_outputs(save, transformers, photos, kind, settings):
    model, preparation = save(kind, **settings)
    imported()
    export()
    found, loading = getattr(transformers, kind).from_pretrained("back", output_loading_info=True)
    assert not any(loading.values())
    before, after = model.config.to_dict(), found.config.to_dict()
    assert {key for key in before if before[key] not in (None, after.get(key))} <= REWORDED - set(settings)
    if "Image" in kind:
        both = preparation, transformers.AutoImageProcessor.from_pretrained("back")
        theirs, ours = (prepare(photos, return_tensors="pt") for prepare in both)
    else:
        both = preparation, transformers.AutoTokenizer.from_pretrained("back")
        assert both[0].special_tokens_map.items() <= both[1].special_tokens_map.items()
        assert both[0].padding_side == both[1].padding_side
        theirs, ours = (tokenize(*TEXTS, return_tensors="pt") for tokenize in both)
    more = {"decoder_input_ids": theirs["input_ids"]} if "T5" in kind else {}
    torch.testing.assert_close(found(**ours, **more).logits, model(**theirs, **more).logits, atol=1e-4, rtol=1e-4)


def test_a_t5_writes_all_that_seqlab_writes(save, transformers):
    save("T5ForConditionalGeneration", n_positions=40)
    expected = [prediction["prediction"] for prediction in imported().predict(TEXTS)]
    export()
    tokenizer = transformers.AutoTokenizer.from_pretrained("back")
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained("back")
    written = model.generate(**tokenizer(TEXTS, padding=True, return_tensors="pt"))
    assert written.size(1) == 40
    assert tokenizer.batch_decode(written, skip_special_tokens=True) == expected


@pytest.mark.parametrize("kind", ["LlamaForCausalLM", "GPT2LMHeadModel"])
@pytest.mark.parametrize("asked", [{"do_sample": False}, {"do_sample": True, "top_k": 1}, {"num_beams": 3}], ids=str)
def test_predict_and_the_exports_pipeline_write_as_the_checkpoint_asks(save, transformers, kind, asked):
    save(kind)
    edit("theirs/generation_config.json", max_new_tokens=9, **asked)
    ours = imported().predict(TEXTS)
    export()
    for text, prediction in zip(TEXTS, ours, strict=True):
        tokenizer = transformers.AutoTokenizer.from_pretrained("theirs")
        written = transformers.AutoModelForCausalLM.from_pretrained("theirs").generate(
            **tokenizer(text, return_tensors="pt")
        )
        assert text + prediction["prediction"] == tokenizer.decode(written[0], skip_special_tokens=True)
        assert (
            transformers.pipeline("text-generation", "back")(text)[0]["generated_text"]
            == text + prediction["prediction"]
        )


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("LlamaForCausalLM", "data=corpus data.train=prose.txt"),
        ("LlamaForCausalLM", "data=pairs data.train=pairs.tsv task.beam=null"),
        ("T5ForConditionalGeneration", "data=pairs data.train=pairs.tsv task.beam=null"),
    ],
)
def test_sampling_and_the_chat_template_outlast_fine_tuning(save, transformers, kind, data):
    _, tokenizer = save(kind)
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained("theirs")
    edit("theirs/generation_config.json", max_new_tokens=12, **SAMPLING)
    search = fine_tuned(*data.split()).task.search
    assert (search.temperature, search.top_k, search.top_p, search.max_tokens) == (0.6, 7, 0.9, 12)
    found = transformers.GenerationConfig.from_pretrained("back").to_dict()
    assert (SAMPLING | {"max_new_tokens": 12}).items() <= found.items()
    assert (
        transformers.AutoTokenizer.from_pretrained("back").apply_chat_template(CHAT)["input_ids"]
        == (tokenizer.apply_chat_template(CHAT)["input_ids"])
    )


def test_a_run_on_pairs_is_exported_with_the_beam_that_scored_it(save, transformers):
    save("LlamaForCausalLM")
    edit("theirs/generation_config.json", max_length=5, **SAMPLING)
    fine_tuned("data=pairs", "data.train=pairs.tsv")
    found = transformers.GenerationConfig.from_pretrained("back")
    found.validate(strict=True)
    assert (found.do_sample, found.num_beams, found.max_new_tokens) == (False, 5, 31)


def test_generation_settings_in_an_older_config_count(save):
    save("T5ForConditionalGeneration")
    Path("theirs/generation_config.json").unlink()
    edit("theirs/config.json", num_beams=4, length_penalty=2.0, max_length=30, no_repeat_ngram_size=3)
    search = imported().task.search
    assert (search.beam, search.length_penalty, search.max_tokens) == (4, 2.0, 29)
    export()
    assert json.loads(Path("back/generation_config.json").read_text())["no_repeat_ngram_size"] == 3
    edit("theirs/config.json", max_length=20)  # The library's default, which old releases wrote out.
    assert imported(folder="again").task.search.max_tokens is None


@pytest.mark.parametrize("form", ["in the config", "several files"])
def test_every_form_of_chat_template_is_kept(save, transformers, form):
    _, tokenizer = save("GPT2LMHeadModel")
    if form == "in the config":
        edit("theirs/tokenizer_config.json", chat_template=TEMPLATE)
    else:
        tokenizer.chat_template = {"default": TEMPLATE, "tool_use": "工具"}
        tokenizer.save_pretrained("theirs")
    imported()
    export()
    theirs, ours = (transformers.AutoTokenizer.from_pretrained(folder).chat_template for folder in ("theirs", "back"))
    assert theirs and ours == theirs


@pytest.mark.parametrize(("typed", "side"), [([], "left"), (["data.keep=head"], "right")])
def test_the_side_that_is_cut_outlasts_fine_tuning(save, transformers, typed, side):
    save("BertForSequenceClassification")
    edit("theirs/tokenizer_config.json", truncation_side="left")
    text = fine_tuned("data=table", "data.train=labels.csv", "data.text=text", "data.label=label", *typed).task.text
    tokenizer, long = transformers.AutoTokenizer.from_pretrained("back"), "good " * 30 + "bad " * 30
    assert tokenizer.truncation_side == side
    assert text.frame([text.tokenizer.encode(long)])["tokens"].tolist() == tokenizer(long, truncation=True)["input_ids"]


def scores(transformers, folder, items=TEXTS):
    return [(found["label"], found["score"]) for found in transformers.pipeline("text-classification", folder)(items)]


@pytest.mark.parametrize("problem", [None, "regression", "multi_label_classification"])
def test_one_output_is_the_pipelines_score(save, transformers, problem):
    save("BertForSequenceClassification", id2label={0: "toxic"}, problem_type=problem)
    expected, model = scores(transformers, "theirs"), imported()
    numbers = [score for _, score in expected]
    assert [found["prediction"] for found in model.predict(TEXTS)] == pytest.approx(numbers, abs=1e-5)
    Path("test.tsv").write_text(f"text\tlabel\n{TEXTS[0]}\t{numbers[0] + 0.25}\n")
    assert model.evaluate(data="test.tsv")["test/mae"] == pytest.approx(0.25, abs=1e-5)
    export()
    assert scores(transformers, "back") == [("toxic", pytest.approx(score, abs=1e-5)) for score in numbers]


def test_an_onnx_export_keeps_the_sigmoid(save, transformers, seqlab):
    pytest.importorskip("onnxruntime")
    save("BertForSequenceClassification", num_labels=1, num_hidden_layers=1)
    imported()
    seqlab("export", "ours", "shipped")
    found = [prediction["prediction"] for prediction in framework.load("shipped").predict(TEXTS)]
    assert found == pytest.approx([score for _, score in scores(transformers, "theirs")], abs=1e-4)


def test_fine_tuning_on_numbers_leaves_the_sigmoid_behind(save, transformers):
    save("BertForSequenceClassification", num_labels=1)
    Path("n.csv").write_text("text,size\n" + "".join(f"cat {'a' * n},{1000 + n}\n" for n in range(1, 30)))
    model = fine_tuned("task=regress", "data=table", "data.train=n.csv", "data.text=text", "data.label=size")
    numbers = [found["prediction"] for found in model.predict(TEXTS)]
    assert min(numbers) > 900
    assert scores(transformers, "back") == [("size", pytest.approx(number, abs=1e-2)) for number in numbers]


def test_a_published_cross_encoder_scores_as_its_pipeline(transformers):
    name, question = "cross-encoder/ms-marco-MiniLM-L6-v2", "Which river runs through Vienna?"
    pairs = [(question, text) for text in ("The Danube flows through Vienna.", "Vienna is large.", "Cats purr.")]
    try:
        found = [prediction["prediction"] for prediction in imported(name).predict(pairs)]
    except DataError as error:
        if "Hugging Face hub" not in str(error):
            raise
        pytest.skip(f"needs the hub: {error}")
    export()
    for source in (name, "back"):
        expected = scores(transformers, source, [{"text": first, "text_pair": second} for first, second in pairs])
        assert found == pytest.approx([score for _, score in expected], rel=1e-3)


def test_an_export_holds_no_path(save):
    save("LlamaForCausalLM")
    paths = {"_name_or_path": os.path.abspath("theirs"), "vocab_file": "C:\\Users\\private\\vocab"}
    for file in ("config.json", "generation_config.json", "tokenizer_config.json"):
        edit(f"theirs/{file}", **paths)
    fine_tuned("data=corpus", "data.train=prose.txt")
    for file in Path("back").iterdir():
        assert os.getcwd().encode() not in file.read_bytes() and b"private" not in file.read_bytes()


def test_a_stored_import_of_t5_exports(transformers):
    export(stored := Path(__file__).parents[1] / "compatibility/release_2_imports/t5")
    tokenizer = transformers.AutoTokenizer.from_pretrained("back")
    written = transformers.AutoModelForSeq2SeqLM.from_pretrained("back").generate(
        **tokenizer("good", return_tensors="pt")
    )
    assert (
        tokenizer.decode(written[0], skip_special_tokens=True)
        == framework.load(stored).predict("good")[0]["prediction"]
    )
