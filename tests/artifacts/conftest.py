"""Small random checkpoints, written by `transformers` with no network."""

import string

import numpy as np
import pytest
import torch
from PIL import Image

_WORDS = "the cat dog sat ran on mat good bad film was un ##believ ##able cafe café The Cat 北 京 好 \u2028 。 . , ! '"
_VOCABULARY = [
    *("[PAD]", "[unused0]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
    *_WORDS.split(" "),
    *(prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase),
]
_SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24}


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
            parameter.copy_(noise + ("norm" in name.lower() and name.endswith("weight")))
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
