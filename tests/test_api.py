"""The public names, and the forms in which `train` takes its settings and its data."""

import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import Dataset, TensorDataset

import framework
from framework.config.arguments import as_overrides
from framework.config.overrides import mapping_from, value_of

PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8")
LISTED = {
    module: re.findall(r"`(\w+)`", names) for module, names in re.findall(r"^\| `(framework[\w.]*)` \|(.*)", PAGE, re.M)
}
QUICK = {"trainer": {"max_steps": 2, "logger": False, "accelerator": "cpu"}, "encoder.width": 8}
ROWS = {"review": [f"{word} number {n}" for n in range(20) for word in ("good", "bad")], "label": ["007", "NA"] * 20}


@pytest.mark.parametrize("module", LISTED)
def test_the_public_names_are_those_of_the_manual(module):
    imported = importlib.import_module(module)
    assert [name for name in LISTED[module] if not hasattr(imported, name)] == []
    exported = {name for name in getattr(imported, "__all__", ()) if not isinstance(getattr(imported, name), type(re))}
    assert exported <= set(LISTED[module])


def test_seqlab_is_framework_under_another_name():
    program = (
        "import sys, seqlab; assert 'torch' not in sys.modules; from seqlab.nn import Cell; import seqlab.checks, "
        "framework.nn; from seqlab.nn.cells.lstm import LSTMCell; assert Cell is framework.nn.Cell and "
        "seqlab.train is framework.train and LSTMCell.__module__.startswith('framework.')"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])}
    assert subprocess.run([sys.executable, "-c", program], env=environment, check=False).returncode == 0


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
TEXTS = st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="$"), max_size=8)


@given(SCALARS | TEXTS | st.lists(SCALARS | TEXTS, max_size=3) | st.dictionaries(TEXTS, TEXTS, min_size=1, max_size=3))
def test_a_python_value_arrives_as_it_is(value):
    (override,) = as_overrides({"data": {"label_map" if isinstance(value, dict) else "limit": value}})
    assert mapping_from(value_of(override)) == value


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_mapping_and_a_frame_train_a_model_that_loads_from_its_run(library):
    frame = pytest.importorskip(library).DataFrame(ROWS)
    settings = {"model": "gru", "data": {"text": "review", "label": "label", "label_map": {"007": "a,b"}}}
    run = framework.train(settings | QUICK | {"optimizer": {"name": "sgd", "lr": 0.5}}, train=frame, test=frame.head(6))
    model = framework.load(run)
    assert sorted(model.predict(frame)[0]["probabilities"]) == ["NA", "a,b"]
    assert (run.config["optimizer"]["name"], run.config["optimizer"]["lr"]) == ("sgd", 0.5)
    assert model.evaluate(frame.head(6))["test/loss"] == pytest.approx(run.metrics["test/loss"])


class Pairs(Dataset):
    def __len__(self):
        return 40

    def __getitem__(self, index):  # It does not end with an IndexError.
        return ROWS["review"][index % 40], torch.tensor(index % 2)


@pytest.mark.parametrize(
    ("model", "dataset", "item"),
    [
        ("lstm", Pairs(), "good number"),
        ("features", TensorDataset(torch.randn(40, 2), torch.arange(40) % 2), {"x1": 0.5, "x2": 1}),
        ("lstm", TensorDataset(torch.rand(40, 1, 6, 6), torch.arange(40) % 2), np.zeros((6, 6), np.uint8)),
    ],
)
def test_a_torch_dataset_trains(model, dataset, item):
    run = framework.train({"model": model} | QUICK, train=dataset)
    assert list(framework.load(run).predict([item])[0]["probabilities"]) == ["0", "1"]


@pytest.mark.parametrize(
    ("settings", "data", "words"),
    [
        ({"data.train": "a.csv"}, pandas.DataFrame(ROWS), "given twice"),
        ({"optimizer.lr": object()}, None, "plain values"),
        ({}, TensorDataset(torch.randn(9, 6, 6), torch.arange(9)), "not normalized"),
        ({}, [1, 2], "An item of a Dataset"),
    ],
)
def test_wrong_arguments_are_refused(settings, data, words):
    with pytest.raises(framework.UserError, match=words):
        framework.train({"model": "lstm"} | settings, train=data)
