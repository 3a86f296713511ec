"""What people write when they have few labels. Each function gives its test score: `python -m ... NAME ARGUMENT...`."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union


def _read(*paths: str) -> list[pd.DataFrame]:
    return [pd.read_json(path, lines=True) if ".jsonl" in path else pd.read_csv(path) for path in paths]


def _accuracy(train: Any, labels: Any, test: Any, truth: Any) -> float:
    return float(LogisticRegression(C=100, max_iter=1000).fit(train, labels).score(test, truth))


def _counted(vectorizer: Any, train: str, test: str, text: str, label: str) -> float:
    known, new = _read(train, test)
    return _accuracy(vectorizer.fit_transform(known[text]), known[label], vectorizer.transform(new[text]), new[label])


def tf_idf(*files_and_columns: str) -> float:
    """Words and their pairs, and runs of two to five characters."""
    runs = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    return _counted(make_union(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), runs), *files_and_columns)


def characters(*files_and_columns: str) -> float:
    """Characters and their pairs."""
    return _counted(TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True), *files_and_columns)


def sentence_vectors(train: str, test: str, text: str, label: str, name: str) -> float:
    """Logistic regression on those of sentence-transformers."""
    from sentence_transformers import SentenceTransformer

    (known, new), encode = _read(train, test), SentenceTransformer(name, device="cpu").encode
    return _accuracy(encode(list(known[text])), known[label], encode(list(new[text])), new[label])


def image_vectors(train: str, test: str, name: str) -> float:
    """The same on DINOv2's class token."""
    import torch
    from PIL import Image
    from transformers import BitImageProcessorPil, Dinov2Model

    prepare, model, arguments = BitImageProcessorPil.from_pretrained(name), Dinov2Model.from_pretrained(name), []
    for folder in (train, test):
        files = sorted(Path(folder).glob("*/*.png"))
        pixels = prepare([Image.open(file).convert("RGB") for file in files], return_tensors="pt")["pixel_values"]
        with torch.no_grad():
            vectors = torch.cat([model(batch).pooler_output for batch in pixels.split(16)])
        arguments += [vectors.numpy(), [file.parent.name for file in files]]
    return _accuracy(*arguments)


def _windows(words: Sequence[str]) -> list[list[str]]:
    padded = ["^", "^", *words, "$", "$"]
    spans = [(start, size) for size in (1, 2, 3) for start in range(6 - size)]
    return [
        [f"{a},{n}={''.join(padded[at + a : at + a + n])}" for a, n in spans] + ["bias"] for at in range(len(words))
    ]


def crf(*overrides: str) -> float:
    """On the runs of one to three characters within two places. Its penalties did best of three on validation data."""
    import pycrfsuite
    from seqeval.metrics import f1_score

    from framework.config.composition import plan
    from framework.tasks import build_task

    reader, tagger = build_task(plan(overrides).config).reader, pycrfsuite.Tagger()
    trainer = pycrfsuite.Trainer(verbose=False, params={"c1": 0.1, "c2": 0.01, "max_iterations": 100})
    for example in reader.read_split("train"):
        trainer.append(_windows(example.words), list(example.target))
    with tempfile.NamedTemporaryFile() as file:
        trainer.train(file.name)
        tagger.open(file.name)
    pairs = [(example.target, tagger.tag(_windows(example.words))) for example in reader.read_split("test")]
    return float(
        f1_score(*([[tag.replace("M-", "I-") for tag in tags] for tags in side] for side in zip(*pairs, strict=True)))
    )


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
