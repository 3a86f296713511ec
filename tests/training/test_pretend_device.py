"""Every model on a device that is not the CPU, as far as that can be tried without one."""

import copy

import numpy as np
import pytest
import torch

from framework.config.catalog import config_files
from framework.config.composition import plan
from framework.core.arrays import as_tensors
from framework.decoding import Search
from framework.nn.dropout import Dropout
from framework.tasks import build_task
from framework.tasks.backends import evaluating
from framework.tasks.evaluation import tally_batches
from framework.tasks.preparation import prepare
from tests.training.pretend_device import DEVICE, Elsewhere, moved, pretending
from tests.training.recipes import TASKS, recipe

# The base models differ only in size, and a probe has no layers of its own.
MODELS = [name for name in config_files("model") if not name.endswith(("_base", "_probe", "setfit"))]
BRIEF = ["data.batch_size=3", "data.limit=40"]
OTHERS = [
    "model=stack data=dates encoder.mixers=[gru,attention] positions=rotary mlp=swiglu normalization=rms",
    "model=stack positions=relative mixer.window=3 mixer.key_heads=2",
    "model=lstm head.pooling=attention embedding=one_hot",
]


def test_the_device_refuses_what_a_real_one_would():
    with pretending():
        there = torch.ones(2).to(DEVICE)
        assert isinstance(there, Elsewhere) and (there + torch.arange(2, device=DEVICE)).tolist() == [1, 2]
        for mistake in (lambda: there + torch.ones(2), there.double, there.numpy):
            with pytest.raises((RuntimeError, TypeError)):
                mistake()


def compare_with_cpu(overrides):
    task = build_task(plan(overrides).config)
    splits, rng = prepare(task).splits, np.random.default_rng(0)
    batch = as_tensors(task.collate(splits["train"], task.plan(splits["train"], rng)[0], rng))
    here, scoring = task.build(), task.plan(splits["val"], None)[:1]
    for module in here.modules():
        if isinstance(module, Dropout):
            module.rate = 0.0
    there, example = moved(copy.deepcopy(here)), next(iter(task.reader.split("train")()))
    if task.targets == "future":  # Its last steps stand for the future, of which the known columns are needed.
        example.value.values[-task.series.horizon :, 0] = np.nan
    search = task.search and Search(beam=2, max_tokens=4)
    task.search = search

    def results(model):
        loss = task.loss(model, task.backend(model).place(batch))
        loss.total.backward()
        with evaluating(model):
            predicted = task.predict(model, [example], search, [0])
            if search:
                task.predict(model, [example], Search(temperature=1.0, top_p=0.9, max_tokens=2), [0])
        norm = sum(p.grad.square().sum().item() for p in model.parameters() if p.grad is not None)
        scores = task.metrics(tally_batches(task, model, splits["val"], scoring))
        return loss.total.item(), norm, scores["loss"], len(predicted)

    expected = results(here)
    with pretending():
        assert results(there) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("overrides", [*(f"model={name}" for name in MODELS), *OTHERS])
def test_a_model_learns_scores_and_predicts_as_on_the_cpu(overrides):
    compare_with_cpu([*overrides.split(), *BRIEF])


@pytest.mark.parametrize("task", TASKS)
def test_a_task_learns_scores_and_predicts_as_on_the_cpu(task):
    compare_with_cpu(recipe(task))
