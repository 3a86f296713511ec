"""Each family of checkpoints against `transformers`: token ids, logits and generated text.

The checkpoints are small and random. SEQLAB_TEST_LARGE=1 adds the published ones, which are 5 GB to download, and
`-s` shows their largest differences.
"""

import json
import os
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import framework
from framework.core.arrays import as_tensors
from framework.core.errors import DataError
from framework.data import Example
from framework.training.transfer import open_source

TEXTS = ["The cat sat on the mat.", "unbelievable café 北京!", "bad"]
PAIRS = [(TEXTS[0], TEXTS[1]), (TEXTS[2], TEXTS[0])]
PROMPTS = [*TEXTS, "translate English to German: The house is wonderful."]
TOLERANCE = 1e-4
LLAMA_3 = {"rope_type": "llama3", "rope_theta": 100.0, "factor": 8.0, "original_max_position_embeddings": 48}
LLAMA_3 |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
large = pytest.mark.skipif(not os.environ.get("SEQLAB_TEST_LARGE"), reason="large downloads: set SEQLAB_TEST_LARGE=1")


def small(kind, **settings):
    return pytest.param(kind, settings, id="-".join([kind, *settings]))


def published(kind, name):
    return pytest.param(kind, name, id=f"published-{name}", marks=large)


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


def imported(source="theirs"):
    return framework.load(open_source(source).folder, device="cpu")


def edit(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


@pytest.fixture
def both(save_checkpoint, transformers):
    """Our model, theirs, and their tokenizer or image processor, given a small model's settings or a name."""

    def load(kind, source):
        if isinstance(source, dict):
            theirs = save_checkpoint("theirs", kind, **source)
            return imported(), *theirs
        model = getattr(transformers, kind).from_pretrained(source, dtype=torch.float32).eval()
        preparation = transformers.ConvNextImageProcessorPil if "ResNet" in kind else transformers.AutoTokenizer
        ours = imported(source)
        if "ResNet" not in kind:  # In float32, rounding alone moves the logits of either side by more than 1e-4.
            ours.module.double(), model.double()
        return ours, model, preparation.from_pretrained(source)

    return load


def assert_close(what, ours, theirs):
    assert ours.shape == theirs.shape
    difference = (ours - theirs).abs().max()
    print(f"\n  {what}: differs by {difference:.1e}, with values up to {theirs.abs().max():.0f}", end="")
    assert difference < TOLERANCE


def batches(ours, tokenizer, items):
    """The same padded batch as each library makes it, once their ids are known to agree."""
    texts = [(item,) if isinstance(item, str) else item for item in items]
    batch = as_tensors(ours.task.stack([ours.task.encode_inputs(Example(texts=item)) for item in texts]))
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    theirs = tokenizer(*map(list, zip(*texts, strict=True)), padding=True, padding_side="right", return_tensors="pt")
    real = theirs["attention_mask"].bool()
    assert torch.equal(batch["tokens"] != ours.task.text.pad, real)
    assert torch.equal(batch["tokens"][real], theirs["input_ids"][real])
    return batch, theirs, real


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        *(small(f"{family}ForMaskedLM") for family in ("DistilBert", "Roberta", "XLMRoberta")),
        *(small(f"{family}ForSequenceClassification") for family in ("DistilBert", "Roberta")),
        *(small(f"{family}ForTokenClassification") for family in ("DistilBert", "XLMRoberta", "GPT2", "Llama", "T5")),
        small("DistilBertForMaskedLM", activation="relu", sinusoidal_pos_embds=True, tie_word_embeddings=False),
        small("XLMRobertaForSequenceClassification", num_labels=1),
        small("GPT2ForSequenceClassification", pad_token_id=0),
        small("LlamaForSequenceClassification", pad_token_id=2),
        *(small(f"ModernBertFor{head}") for head in ("MaskedLM", "SequenceClassification", "TokenClassification")),
        small("ModernBertForSequenceClassification", classifier_pooling="mean", norm_bias=True, mlp_bias=True),
        published("ModernBertForMaskedLM", "answerdotai/ModernBERT-base"),
        published("DistilBertForMaskedLM", "distilbert/distilbert-base-uncased"),
        published("DistilBertForSequenceClassification", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"),
        published("RobertaForMaskedLM", "FacebookAI/roberta-base"),
        published("XLMRobertaForMaskedLM", "FacebookAI/xlm-roberta-base"),
        published("BertForTokenClassification", "dslim/bert-base-NER"),
    ],
)
def test_logits_of_texts_and_pairs(both, kind, source):
    ours, model, tokenizer = both(kind, source)
    for what, items in (("texts", TEXTS), ("pairs", PAIRS)):
        batch, theirs, real = batches(ours, tokenizer, items)
        logits, expected = ours.module(batch), model(**theirs).logits
        assert_close(what, *((logits, expected) if logits.ndim == 2 else (logits[real], expected[real])))


@pytest.mark.parametrize("source", [{}, {"qkv_bias": False}, pytest.param("facebook/dinov2-small", marks=large)])
def test_vectors_of_dinov2(save_checkpoint, transformers, photos, source):
    if isinstance(source, dict):
        (model, processor), source = save_checkpoint("theirs", "Dinov2Model", **source), "theirs"
    else:
        model = transformers.Dinov2Model.from_pretrained(source).eval()
        processor = transformers.BitImageProcessorPil.from_pretrained(source)
    ours = torch.tensor([line["vector"] for line in imported(source).predict(photos, vectors=True)])
    assert_close("vectors", ours, model(**processor(photos, return_tensors="pt")).pooler_output)


@large
def test_vectors_of_the_multilingual_minilm():
    name, texts = (
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        [*PROMPTS, "手机很好用，就是电池不行。" * 30],
    )
    theirs = pytest.importorskip("sentence_transformers").SentenceTransformer(name, device="cpu")
    ours = torch.tensor([line["vector"] for line in imported(name).predict(texts, vectors=True)])
    assert_close("vectors", ours, theirs.encode(texts, convert_to_tensor=True))


def stepped(module, state, tokens):
    logits = []
    for column in tokens.T:
        step, state = module.step(column, state)
        logits.append(step)
    return torch.stack(logits, 1)


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        small("GPT2LMHeadModel"),
        small("GPT2LMHeadModel", scale_attn_weights=False, n_inner=20, tie_word_embeddings=False),
        small("LlamaForCausalLM"),
        small("LlamaForCausalLM", head_dim=8, attention_bias=True, rope_theta=50.0, tie_word_embeddings=True),
        small("LlamaForCausalLM", mlp_bias=True, hidden_act="gelu"),
        small("LlamaForCausalLM", head_dim=16, rope_parameters=LLAMA_3),
        small("LlamaForCausalLM", rope_scaling={"rope_type": "linear", "factor": 3.0}),
        small("Qwen2ForCausalLM", eos_token_id=0),
        small("Qwen3ForCausalLM", eos_token_id=0, tie_word_embeddings=True),
        published("GPT2LMHeadModel", "openai-community/gpt2"),
        published("LlamaForCausalLM", "HuggingFaceTB/SmolLM2-135M"),
    ],
)
def test_language_model(both, kind, source):
    ours, model, tokenizer = both(kind, source)
    batch, theirs, real = batches(ours, tokenizer, TEXTS)
    expected = model(**theirs).logits[real]
    assert_close("padded", ours.module(batch)[real], expected)
    for text, prediction in zip(TEXTS, ours.predict(TEXTS, temperature=0, max_tokens=12), strict=True):
        prompt = tokenizer(text, return_tensors="pt")
        written = model.generate(**prompt, max_new_tokens=12, do_sample=False)[0]
        assert text + prediction["prediction"] == tokenizer.decode(written, skip_special_tokens=True)
    ids = theirs["input_ids"]
    assert_close("stepped", stepped(ours.module, ours.module.start(ids[:, :0]), ids)[real], expected)


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        small("T5ForConditionalGeneration", relative_attention_num_buckets=8, relative_attention_max_distance=12),
        small(
            "T5ForConditionalGeneration",
            feed_forward_proj="gated-gelu",
            tie_word_embeddings=False,
            num_decoder_layers=1,
        ),
        published("T5ForConditionalGeneration", "google-t5/t5-small"),
        published("T5ForConditionalGeneration", "google/flan-t5-small"),
    ],
)
def test_t5(both, kind, source):
    ours, model, tokenizer = both(kind, source)
    batches(ours, tokenizer, PAIRS)
    _, theirs, _ = batches(ours, tokenizer, PROMPTS)
    targets = PROMPTS[::-1]
    examples = [Example(texts=(text,), target=target) for text, target in zip(PROMPTS, targets, strict=True)]
    batch = as_tensors(ours.task.stack([ours.task.encode(example)[0] for example in examples]))
    labels = tokenizer(targets, padding=True, return_tensors="pt")
    real = labels["attention_mask"].bool()
    output = model(**theirs, labels=labels["input_ids"].masked_fill(~real, -100))
    assert_close("padded", ours.module(batch)[real], output.logits[real])
    assert ours.task.loss(ours.module, batch).terms == real.sum()
    written = model.generate(**theirs, max_new_tokens=12, do_sample=False)
    predictions = [prediction["prediction"] for prediction in ours.predict(PROMPTS, max_tokens=12)]
    assert predictions == tokenizer.batch_decode(written, skip_special_tokens=True)
    assert_close(
        "stepped", stepped(ours.module, ours.module.start(batch), batch["previous"])[real], output.logits[real]
    )


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        small("ResNetForImageClassification", layer_type="basic"),
        small("ResNetForImageClassification", layer_type="bottleneck"),
        published("ResNetForImageClassification", "microsoft/resnet-18"),
        published("ResNetForImageClassification", "microsoft/resnet-50"),
    ],
)
def test_resnet(both, photos, kind, source):
    ours, model, processor = both(kind, source)
    batch = as_tensors(ours.task.stack([ours.task.encode_inputs(Example(image=photo)) for photo in photos]))
    assert_close("images", ours.module(batch), model(**processor(photos, return_tensors="pt")).logits)


def test_a_centre_crop(save_vit, photos):
    crop = {"size": {"height": 21, "width": 21}, "do_center_crop": True, "crop_size": {"height": 16, "width": 16}}
    _, processor = save_vit("theirs", preparation=crop)
    task = open_source("theirs").task()
    pixels = as_tensors(task.stack([task.encode_inputs(Example(image=photo)) for photo in photos]))["image"]
    assert_close("pixels", pixels, processor(photos, return_tensors="pt")["pixel_values"])


def test_generation_stops_at_any_end_token(save_checkpoint):
    model, tokenizer = save_checkpoint("theirs", "LlamaForCausalLM")
    likeliest = int(model(**tokenizer(TEXTS[0], return_tensors="pt")).logits[0, -1].argmax())
    assert imported().predict([TEXTS[0]], temperature=0, max_tokens=3)[0]["prediction"]
    edit("theirs/generation_config.json", eos_token_id=[2, likeliest])
    for search in ({"temperature": 0}, {"beam": 2, "length_penalty": 0}):
        assert imported().predict([TEXTS[0]], **search)[0]["prediction"] == ""


@pytest.mark.parametrize("kind", ["RobertaModel", "XLMRobertaModel", "GPT2Model", "LlamaModel", "T5EncoderModel"])
def test_any_text_gets_the_same_ids_whole_or_word_by_word(save_checkpoint, kind):
    _, theirs = save_checkpoint("theirs", kind)
    field = open_source("theirs").task().text
    word = st.sampled_from(["the", "cat", "北京", "e-mail"]) | st.text(st.characters(categories="LNPS"), min_size=1)

    @given(st.lists(word, min_size=1, max_size=4))
    def check(words):
        ids = theirs.encode(" ".join(words), add_special_tokens=False)
        assert field.tokenizer.encode(" ".join(words)) == ids
        assert [i for place, word in enumerate(words) for i in field.tokenizer.encode_word(word, not place)] == ids
        assert field.tokenizer.decode(ids) == theirs.decode(ids, skip_special_tokens=True)

    check()
    assert field.before + field.after == theirs.num_special_tokens_to_add()


def test_vocabulary_and_merges_alone_with_a_space_before_the_first_word(save_checkpoint, transformers):
    _, tokenizer = save_checkpoint("theirs", "RobertaForTokenClassification")
    tokenizer.backend_tokenizer.model.save("theirs")
    Path("theirs/tokenizer.json").unlink()
    edit("theirs/tokenizer_config.json", add_prefix_space=True)
    ours, theirs = imported(), transformers.RobertaTokenizer.from_pretrained("theirs")
    batches(ours, theirs, PAIRS)
    assert ours.task.text.tokenizer.encode_word("cat", True) == tokenizer.encode(" cat", add_special_tokens=False)


def test_a_mask_in_either_spelling_is_filled_with_plain_text(both):
    ours, model, tokenizer = both("RobertaForMaskedLM", {})
    ids = tokenizer("the cat<mask> on", return_tensors="pt")["input_ids"]  # Published masks swallow their space.
    expected = model(ids).logits[ids == tokenizer.mask_token_id][0].softmax(-1)
    expected[tokenizer.all_special_ids] = 0
    for prediction in ours.predict(["the cat [MASK] on", "the cat <mask> on"]):
        assert prediction["prediction"] == f"the cat {tokenizer.decode([int(expected.argmax())]).strip()} on"
        assert prediction["candidates"][0][0]["probability"] == pytest.approx(expected.max().item(), abs=1e-5)


def test_an_empty_text_without_a_frame_gets_no_label(both):
    ours, *_ = both("GPT2ForSequenceClassification", {})
    assert [found["prediction"] is None for found in ours.predict(["", "cat"])] == [True, False]


@pytest.mark.parametrize(
    ("kind", "key", "value"),
    [
        ("llama", "rope_scaling", {"rope_type": "yarn", "factor": 8.0}),
        ("llama", "rope_scaling", {"type": "dynamic", "factor": 2.0}),
        ("llama", "rope_parameters", {"rope_type": "yarn"}),
        ("llama", "quantization_config", {"bits": 4}),
        ("gpt2", "scale_attn_by_inverse_layer_idx", True),
        ("gpt2", "add_cross_attention", True),
        ("roberta", "pruned_heads", {"0": [1]}),
        ("resnet", "downsample_in_bottleneck", True),
    ],
)
def test_a_setting_that_is_not_implemented_is_refused_by_name(kind, key, value):
    Path("theirs").mkdir()
    Path("theirs/config.json").write_text(json.dumps({"model_type": kind, key: value}))
    with pytest.raises(DataError, match=f"it sets {key}"):
        open_source("theirs")


def test_settings_and_weights_with_no_place_are_named(save_checkpoint, seqlab):
    save_checkpoint("theirs", "LlamaForCausalLM", attention_bias=True)
    assert "Note" not in seqlab("import", "theirs", "first").err
    edit("theirs/config.json", softcap=30)
    edit("theirs/generation_config.json", repetition_penalty=1.2)
    notes = seqlab("import", "theirs", "second").err
    assert "not used: softcap." in notes and "without repetition_penalty" in notes
    edit("theirs/config.json", attention_bias=False)
    assert "layers.0.self_attn.q_proj.bias" in seqlab("import", "theirs", "third", status=2).err


@pytest.fixture
def library():
    return pytest.importorskip("sentence_transformers")


def list_modules(*modules, pooling, **reading):
    """Make the folder `theirs` a sentence-transformers model, in the format that most published ones have."""
    listed = [
        {"idx": i, "name": str(i), "path": f"{i}_{name}" * bool(i), "type": f"sentence_transformers.models.{name}"}
        for i, name in enumerate(["Transformer", "Pooling", *modules])
    ]
    Path("theirs/modules.json").write_text(json.dumps(listed))
    Path("theirs/sentence_bert_config.json").write_text(json.dumps(reading))
    Path("theirs/1_Pooling").mkdir(exist_ok=True)
    modes = {"pooling_mode_mean_tokens": False, f"pooling_mode_{pooling}": True}
    Path("theirs/1_Pooling/config.json").write_text(json.dumps({"word_embedding_dimension": 16} | modes))


def assert_same_vectors(source, theirs):
    texts = [*TEXTS, "", " the cat ", "The good cat ran. " * 80]
    vectors = torch.tensor([prediction["vector"] for prediction in imported(source).predict(texts, vectors=True)])
    assert_close("vectors", vectors, theirs.encode(texts, convert_to_tensor=True))


@pytest.mark.parametrize(
    ("kind", "pooling", "modules", "reading"),
    [
        ("DistilBertModel", "mean_tokens", ["Normalize"], {"max_seq_length": 20}),
        ("RobertaForMaskedLM", "max_tokens", [], {"max_seq_length": 40, "do_lower_case": True}),
        ("XLMRobertaModel", "cls_token", ["Normalize"], {"max_seq_length": 96}),
    ],
)
def test_sentence_vectors(save_checkpoint, library, kind, pooling, modules, reading):
    save_checkpoint("theirs", kind)
    list_modules(*modules, pooling=pooling, **reading)
    theirs = library.SentenceTransformer("theirs", device="cpu")
    assert_same_vectors("theirs", theirs)
    theirs.save("newer", create_model_card=False)
    assert_same_vectors("newer", theirs)


@large
@pytest.mark.parametrize("name", ["all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2"])
def test_published_sentence_vectors(library, name):
    name = f"sentence-transformers/{name}"
    assert_same_vectors(name, library.SentenceTransformer(name, device="cpu"))


def test_sentence_modules_that_are_not_implemented_are_refused_by_name(save_bert):
    save_bert("theirs", "BertModel")
    for modules, pooling, cause in (
        (["Dense"], "mean_tokens", "models.Dense"),
        ([], "weightedmean_tokens", "weighted"),
    ):
        list_modules(*modules, pooling=pooling)
        with pytest.raises(DataError, match=cause):
            open_source("theirs")
