"""Low-rank adapters: against `peft`, and through a run."""

import copy

import pytest
import torch
from safetensors.torch import load_file

import framework
from framework.config.composition import plan
from framework.core.arrays import as_tensors
from framework.store.weights import snapshot
from framework.tasks import build_task
from framework.tasks.preparation import prepare
from framework.training.lora import Adapted, add_adapters, merged
from framework.training.settings import LoRAOptions
from tests.training.recipes import TASKS, assert_same_outcome, recipe, stop_at, uncalibrated


@pytest.mark.parametrize("name", ["translate", "classify", "images"])
def test_adapters_compute_learn_and_merge_as_pefts_do(name):
    peft = pytest.importorskip("peft")
    task = build_task(plan(recipe(name)).config)
    split = prepare(task).splits["val"]
    batch, ours = as_tensors(task.collate(split, task.plan(split, None)[0], None)), task.build().eval()
    base = copy.deepcopy(ours)
    add_adapters(ours, LoRAOptions(rank=2, alpha=6), trained=())
    adapted = {path: layer for path, layer in ours.eval().named_modules() if isinstance(layer, Adapted)}
    wrapped = peft.get_peft_model(base, peft.LoraConfig(r=2, lora_alpha=6, target_modules=list(adapted))).eval()
    pairs = []
    for path, layer in adapted.items():
        twin = base.get_submodule(path)
        pairs += [(layer.down.weight, twin.lora_A.default.weight), (layer.up.weight, twin.lora_B.default.weight)]
    for own, theirs in pairs:
        theirs.data = own.data.normal_(std=0.2).clone()
    losses = [task.loss(model, batch).total for model in (ours, base)]
    gradients = [torch.autograd.grad(loss, side) for loss, side in zip(losses, zip(*pairs, strict=True), strict=True)]
    torch.testing.assert_close((losses[0], gradients[0]), (losses[1], gradients[1]), rtol=1e-3, atol=1e-4)
    assert sum(p.requires_grad for p in ours.parameters()) == len(pairs) > 0
    torch.testing.assert_close(merged(ours, snapshot(ours)), snapshot(wrapped.merge_and_unload()))


@pytest.mark.parametrize("name", TASKS)
def test_a_run_changes_its_matrices_by_the_rank_and_saves_a_plain_model(name):
    source = framework.train(recipe(name, "trainer.max_steps=0"))
    tuning = [item for item in recipe(name, "trainer.max_steps=3") if not item.startswith("tokenizer")]
    run = framework.train([*tuning, f"init={source.dir}", "lora.rank=1", "optimizer.lr=0.05", *uncalibrated(name)])
    before, after = (load_file(each.model_dir / "model.safetensors") for each in (source, run))
    changes = {key: after[key] - before[key] for key in before if not torch.equal(after[key], before[key])}
    assert before.keys() == after.keys() and changes and not any("table" in key for key in changes)
    assert {int(torch.linalg.matrix_rank(change.flatten(1), rtol=1e-3)) for change in changes.values()} == {1}
    assert run.metrics["val/loss"] == pytest.approx(run.history[-1]["val/loss"], rel=1e-4)
    assert framework.load(run).evaluate()["test/loss"] == pytest.approx(run.metrics["test/loss"])


def test_a_new_head_learns_whole_and_the_run_resumes_exactly(seqlab):
    source = framework.train(recipe("pretrain", "trainer.max_steps=1"))
    overrides = [item for item in recipe("classify", "trainer.max_steps=9") if not item.startswith(("model", "e"))]
    overrides += [f"init={source.dir}", "lora.rank=2", "lora.targets=[query,value]", "lora.dropout=0.1"]
    whole = framework.train([*overrides, "run_dir=whole"])
    stop_at(4, [*overrides, "run_dir=run"])
    seqlab("resume", "run")
    assert_same_outcome("run", "whole")
    before, after = (load_file(each.model_dir / "model.safetensors") for each in (source, whole))
    body = [key for key in after if key.startswith("e")]  # The table of positions has grown, at its end.
    changed = {key.split(".")[-2] for key in body if not torch.equal(after[key][: len(before[key])], before[key])}
    assert changed == {"query", "value"}
    assert (
        "of which 322 learn" in (whole.dir / "train.log").read_text()
    )  # Two adapters of 32, and an output layer of 258.
