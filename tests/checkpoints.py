"""Small random checkpoints, written by `transformers` with no network."""

import json
import string

import numpy as np
import pytest
import torch
from PIL import Image
from tokenizers import ByteLevelBPETokenizer

_WORDS = "the cat dog sat ran on mat good bad film was un ##believ ##able cafe café The Cat 北 京 好 \u2028 。 . , ! '"
_VOCABULARY = [
    *("[PAD]", "[unused0]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
    *_WORDS.split(" "),
    *(prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase),
]
_SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24}
_FAMILY_SIZES = {
    "DistilBert": {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 24, "max_position_embeddings": 96},
    "XLMRoberta": _SIZES | {"max_position_embeddings": 98, "type_vocab_size": 1},
    "Roberta": _SIZES | {"max_position_embeddings": 98},
    "GPT2": {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 96, "bos_token_id": 0, "eos_token_id": 0},
    "Llama": _SIZES | {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 96},
    "Qwen2": _SIZES | {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 96},
    "Qwen3": _SIZES | {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8},
    "ModernBert": _SIZES
    | {"num_hidden_layers": 4, "local_attention": 4, "max_position_embeddings": 96, "pad_token_id": 0}
    | {"bos_token_id": 3, "cls_token_id": 3, "eos_token_id": 4, "sep_token_id": 4},
    "Dinov2": {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 28, "patch_size": 4},
    "T5": {"d_model": 16, "d_kv": 6, "d_ff": 24, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": 0},
    "ResNet": {"embedding_size": 8, "hidden_sizes": [12, 20], "depths": [2, 1], "num_labels": 3},
}


@pytest.fixture(scope="session")
def transformers():
    module = pytest.importorskip("transformers")
    module.logging.set_verbosity_error()
    module.logging.disable_progress_bar()
    return module


def _scrambled(model):
    """Biases start at 0 and norms at 1, which would hide a tensor in the wrong place."""
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            noise = torch.randn(parameter.shape, generator=generator) * 0.3
            parameter.copy_(noise + (("norm" in name.lower() or "ln_" in name) and name.endswith("weight")))
        for name, statistic in model.named_buffers():
            if "running_" in name:
                statistic.add_(torch.rand(statistic.shape, generator=generator))
    return model.eval()


@pytest.fixture(scope="session")
def vocabulary():
    return list(_VOCABULARY)


@pytest.fixture(scope="session")
def save_bert(transformers):
    """Write a BERT of a `transformers` class into a folder, and return it with its tokenizer."""

    def save(folder, kind="BertForPreTraining", tokens=_VOCABULARY, lower=True, **settings):
        sizes = _SIZES | {"vocab_size": len(tokens), "max_position_embeddings": 32}
        model = _scrambled(getattr(transformers, kind)(transformers.BertConfig(**sizes | settings)))
        tokenizer = transformers.BertTokenizer({token: i for i, token in enumerate(tokens)}, do_lower_case=lower)
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return model, tokenizer

    return save


@pytest.fixture(scope="session")
def save_vit(transformers):
    """The same for a ViT and its image preparation."""

    def save(folder, kind="ViTForImageClassification", preparation=(), **settings):
        config = transformers.ViTConfig(**_SIZES | {"image_size": 16, "patch_size": 4, "num_labels": 3} | settings)
        model = _scrambled(getattr(transformers, kind)(config))
        processor = transformers.ViTImageProcessorPil(**{"size": {"height": 16, "width": 16}} | dict(preparation))
        model.save_pretrained(folder)
        processor.save_pretrained(folder)
        return model, processor

    return save


def _preparation(transformers, family):
    """A small tokenizer of the family's own kind, or its image processor."""
    if family == "ResNet":
        return transformers.ConvNextImageProcessorPil(size={"shortest_edge": 32}, image_mean=[0.48, 0.45, 0.4])
    if family == "Dinov2":
        return transformers.BitImageProcessorPil(size={"shortest_edge": 20}, crop_size={"height": 16, "width": 16})
    if family in ("DistilBert", "ModernBert"):
        return transformers.DistilBertTokenizer({token: i for i, token in enumerate(_VOCABULARY)})
    pieces = ["▁", *string.ascii_letters, *".,!北京", "▁the", "▁cat", "▁sat", "at"]
    scored = [(piece, -9.0 + len(piece)) for piece in pieces]
    if family == "T5":
        return transformers.T5Tokenizer([(s, 0.0) for s in ("<pad>", "</s>", "<unk>")] + scored, extra_ids=0)
    if family == "XLMRoberta":
        special = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>", "<mask>")]
        return transformers.XLMRobertaTokenizer(special + scored)
    if family == "Llama":
        tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *pieces, "▁c"]
        merges = [("a", "t"), ("▁", "c"), ("▁c", "at")]
        return transformers.LlamaTokenizer({token: i for i, token in enumerate(tokens)}, merges, add_bos_token=True)
    special = ["<|endoftext|>"] if family in ("GPT2", "Qwen2", "Qwen3") else ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    learner = ByteLevelBPETokenizer()
    learner.train_from_iterator([_WORDS], 290, 1, show_progress=False, special_tokens=special)
    learned = json.loads(learner.to_str())["model"]
    tokenizer = getattr(transformers, f"{family.replace('Qwen3', 'Qwen2')}Tokenizer")
    return tokenizer(learned["vocab"], [tuple(pair) for pair in learned["merges"]])


@pytest.fixture(scope="session")
def save_checkpoint(transformers):
    """The same for a class of any other family, such as `LlamaForCausalLM`."""

    def save(folder, kind, **settings):
        family = next(family for family in _FAMILY_SIZES if kind.startswith(family))
        preparation = _preparation(transformers, family)
        sizes = _FAMILY_SIZES[family] | ({} if family in ("ResNet", "Dinov2") else {"vocab_size": len(preparation)})
        config = getattr(transformers, f"{family}Config")(**sizes | settings)
        model = getattr(transformers, kind)(config)
        if family == "T5" and settings.get("tie_word_embeddings") is False:  # The library ties them regardless.
            model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
        _scrambled(model).save_pretrained(folder)
        preparation.save_pretrained(folder)
        return model, preparation

    return save


@pytest.fixture(scope="session")
def photos():
    """Colour images of several shapes: smooth fields with some noise."""
    chance, images = np.random.default_rng(0), []
    for width, height in ((320, 200), (57, 131), (224, 224), (9, 5)):
        smooth = Image.fromarray(chance.integers(0, 200, (4, 4, 3), np.uint8)).resize((width, height))
        images.append(
            Image.fromarray(np.asarray(smooth) // 8 * 7 + chance.integers(0, 30, (height, width, 3), np.uint8))
        )
    return images
