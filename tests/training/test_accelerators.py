"""What only a CUDA or Apple GPU can show."""

import json
import math
from pathlib import Path

import pytest
import torch

import framework
from framework.config.catalog import CONF
from framework.store.run_folder import Run
from tests.training.recipes import TASKS, checkpoint, recipe, stop_at, uncalibrated

DEVICE = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
ON_DEVICE = f"trainer.accelerator={DEVICE}"
NEED_INIT = {"linear_probe", "setfit"}
pytestmark = pytest.mark.skipif(DEVICE is None, reason="needs a CUDA or Apple GPU")


def score(seqlab, run, device):
    return json.loads(seqlab("evaluate", run.dir, "--json", "--device", device).out)["test/loss"]


@pytest.mark.parametrize("precision", ["bf16-mixed", "16-mixed"])
@pytest.mark.parametrize("model", sorted({path.stem for path in (CONF / "model").glob("*.yaml")} - NEED_INIT))
def test_every_model_trains_in_mixed_precision(model, precision):
    from framework.training.precision import mixed_precisions

    if precision not in mixed_precisions(DEVICE):
        pytest.skip(f"this GPU lacks {precision}")
    brief = ["trainer.max_steps=8", "trainer.limit_val_batches=1", "trainer.limit_test_batches=1", "data.batch_size=8"]
    run = framework.train([f"model={model}", ON_DEVICE, f"trainer.precision={precision}", *brief])
    assert precision in (run.dir / "train.log").read_text(encoding="utf-8")
    assert all(math.isfinite(value) for value in run.metrics.values())
    assert any(state.any() for slots in checkpoint(run.dir)["optimizer"].values() for state in slots.values())


@pytest.mark.parametrize("task", TASKS)
def test_a_stopped_run_resumes_and_its_model_scores_the_same_on_the_cpu(seqlab, task):
    # SGD, because Adam magnifies the rounding noise in a gradient that should be zero.
    overrides = recipe(task, ON_DEVICE, "optimizer=sgd", "optimizer.lr=0.02", "trainer.max_steps=12")
    whole = framework.train(overrides)
    stop_at(3, [*overrides, "run_dir=run"])
    seqlab("resume", "run")
    torch.testing.assert_close(checkpoint("run")["weights"], checkpoint(whole.dir)["weights"], rtol=1e-3, atol=1e-3)
    assert score(seqlab, whole, "cpu") == pytest.approx(whole.metrics["test/loss"], rel=1e-2)


def test_the_gpu_makes_the_steps_that_the_cpu_makes():
    overrides = ["embedding.dropout=0", "head.dropout=0", "optimizer=sgd", "trainer.max_steps=7"]
    cpu, gpu = (checkpoint(framework.train(recipe("classify", *overrides, *more)).dir) for more in ([], [ON_DEVICE]))
    torch.testing.assert_close(gpu["weights"], cpu["weights"], rtol=1e-2, atol=1e-3)


def test_a_run_moves_between_the_gpu_and_the_cpu(seqlab):
    stop_at(2, recipe("language_model", ON_DEVICE, "trainer.precision=16-mixed", "trainer.max_steps=4", "run_dir=run"))
    seqlab("resume", "run", "trainer.accelerator=cpu", "trainer.precision=32-true")
    seqlab("resume", "run", ON_DEVICE, "trainer.max_steps=8")
    assert Run(Path("run")).metrics["steps"] == 8


def test_two_gpus_report_what_one_computes(seqlab):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two CUDA GPUs")
    run = framework.train(
        recipe("images", ON_DEVICE, "trainer.devices=2", "trainer.max_epochs=1", *uncalibrated("images"))
    )
    assert run.history[-1]["val/loss"] == pytest.approx(run.metrics["val/loss"], rel=1e-3)
    assert score(seqlab, run, "cuda") == pytest.approx(run.metrics["test/loss"], rel=1e-3)


@pytest.mark.parametrize("model", ["bidirectional_rnn", "llama"])
def test_a_prediction_is_explained_as_on_the_cpu(trained, model):
    run = trained(f"model={model} data=keyword")
    text = next(iter(framework.load(run).task.reader.split("val")()))
    cpu, gpu = (framework.load(run, device=device).explain(text)["tokens"] for device in ("cpu", DEVICE))
    assert [part["weight"] for part in gpu] == pytest.approx([part["weight"] for part in cpu], abs=1e-4)


def test_a_gpu_with_idle_tensor_cores_is_told(seqlab):
    if DEVICE != "cuda" or not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("needs a CUDA GPU with bfloat16")
    overrides = recipe("classify", "trainer.max_steps=1")
    assert "tensor cores" not in seqlab("train", *overrides).err
    assert "trainer.precision=bf16-mixed uses them" in seqlab("train", *overrides, ON_DEVICE).err
