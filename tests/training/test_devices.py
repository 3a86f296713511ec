"""`trainer.*`, the presets and the choice of precision."""

import logging
import os
from pathlib import Path

import lightning
import pytest
import torch

import framework
from framework.config.composition import plan
from framework.core.errors import ConfigError, TrainingError
from framework.core.messages import collected_notices
from framework.inference.loading import pick_device
from framework.nn.tf32 import tf32
from framework.store.run_folder import Run
from framework.training import precision
from framework.training.job import Job
from framework.training.trainer import make_trainer
from tests.training.recipes import checkpoint, recipe


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("trainer.max_epoch=3", 'Did you mean "max_epochs"'),
        ("trainer.max_time=soon", "DD:HH:MM:SS"),
        ("trainer.strategy=deepspeed", "trainer.strategy"),
        ("trainer.strategy=fsdp", "several devices"),
        ("trainer.callbacks=[ema]", "callbacks=[ema]"),
        ("callbacks=[emma]", 'Did you mean "ema"'),
        ("callbacks=[{name:early_stopping,monitor:bleu}]", 'no "bleu"'),
        ("logger=[tensorbored]", 'Did you mean "tensorboard"'),
        ("lora.rnak=4", 'Did you mean "rank"'),
        ("lora.targets=[query]", "lora.targets"),
        ("trainer.deterministic=perhaps", "trainer.deterministic"),
        ("trainer.accelerator=cudaa", 'Did you mean "cuda"'),
        ("trainer.devices=0", "devices"),
        ("trainer.devices=100000", "trainer.devices"),
        ("trainer.num_nodes=2", "torchrun"),
    ],
)
def test_a_wrong_trainer_is_refused_before_the_data_is_read(seqlab, override, message):
    overrides = recipe("classify", override)
    Path("labels.csv").unlink()
    assert message in seqlab("train", *overrides, status=2).err
    assert not Path("outputs").exists()


def test_a_layout_that_the_launcher_has_not_started_is_refused(seqlab, monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "x", "RANK": "0", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    assert "Set trainer.devices=2" in seqlab("train", *recipe("classify", "trainer.devices=4"), status=2).err


@pytest.mark.parametrize(
    ("preset", "there"),
    [("cpu", True), ("ddp", True), ("gpu", torch.cuda.is_available()), ("mps", torch.backends.mps.is_available())],
)
def test_a_preset_works_or_says_that_its_hardware_is_missing(seqlab, preset, there):
    overrides = [item for item in recipe("classify", "trainer.max_steps=1") if "accelerator" not in item]
    said = seqlab("train", *overrides, f"trainer={preset}", status=0 if there else 2).err
    assert ("Training lstm" if there else "Error: trainer:") in said


@pytest.mark.parametrize("strategy", ["auto", "ddp"])
def test_a_notebook_can_ask_for_several_devices(monkeypatch, strategy):
    monkeypatch.setattr("lightning.pytorch.trainer.connectors.accelerator_connector._IS_INTERACTIVE", True)
    job = Job(plan(recipe("classify", "trainer.devices=2", f"trainer.strategy={strategy}")).config)
    assert make_trainer(job).world_size == 2


@pytest.mark.parametrize(
    ("wanted", "device", "native", "chosen", "noticed"),
    [
        ("auto", "cuda", True, "bf16-mixed", False),
        ("auto", "cuda", False, "32-true", False),
        ("auto", "mps", False, "32-true", False),
        ("auto", "xpu", True, "32-true", False),
        ("bf16", "xpu", True, "bf16-mixed", False),
        ("bf16", "xla", True, "32-true", True),
        ("bf16", "cuda", False, "32-true", True),
        ("auto", "cpu", True, "bf16-mixed", False),
        ("auto", "cpu", False, "32-true", False),
        ("bf16-mixed", "cpu", True, "bf16-mixed", False),
        ("bf16-mixed", "cpu", False, "32-true", True),
        (16, "cpu", True, "32-true", True),
        (16, "mps", False, "16-mixed", False),
    ],
)
def test_mixed_precision_only_where_the_hardware_has_it(monkeypatch, wanted, device, native, chosen, noticed):
    for check in ("cuda.is_bf16_supported", "cpu._is_avx512_bf16_supported", "cpu._is_amx_tile_supported"):
        monkeypatch.setattr(f"torch.{check}", lambda **_: native)
    with collected_notices() as notices:
        assert precision.choose_precision(wanted, device) == chosen
    assert bool(notices) == noticed


@pytest.mark.parametrize("task", ["images", "translate", "language_model"])
def test_every_task_trains_under_autocast_and_saves_float32(monkeypatch, task):
    monkeypatch.setattr(precision, "mixed_precisions", lambda device: ["bf16-mixed"])  # Emulation will do here.
    run = framework.train(recipe(task, "trainer.precision=bf16-mixed", "trainer.max_steps=2"))
    assert "bf16-mixed" in (run.dir / "train.log").read_text(encoding="utf-8")
    assert {weight.dtype for weight in checkpoint(run.dir)["weights"].values()} <= {torch.float32, torch.int64}


def test_a_profiler_that_is_asked_for_reports(caplog):
    logger = logging.getLogger("lightning.pytorch.profilers")
    logger.addHandler(caplog.handler)
    try:
        framework.train(recipe("classify", "trainer.profiler=simple", "trainer.max_steps=1"))
    finally:
        logger.removeHandler(caplog.handler)
    assert "run_training_batch" in caplog.text


class Switches(lightning.Callback):
    """Notes whether TF32 is allowed whenever the model is used."""

    def __init__(self):
        self.seen = set()

    def on_fit_start(self, trainer, module):
        module.model.register_forward_pre_hook(self.note)

    def note(self, model, _):
        self.seen.add((model.training, torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.allow_tf32))


def test_float32_is_float32_in_training_validation_and_the_final_scores():
    with tf32(True):
        framework.train(recipe("classify", "trainer.max_steps=1"), callbacks=[switches := Switches()])
        assert torch.backends.cudnn.allow_tf32 and torch.backends.cuda.matmul.allow_tf32
    assert switches.seen == {(True, False, False), (False, False, False)}


def test_validation_is_in_float32_where_training_may_use_tf32(monkeypatch):
    monkeypatch.setattr("framework.training.fit.tf32", lambda _: tf32(True))
    framework.train(recipe("classify", "trainer.max_steps=1"), callbacks=[switches := Switches()])
    assert {(True, True, True), (False, False, False)} <= switches.seen


def test_an_overflow_in_float16_is_named(monkeypatch):
    class Large(lightning.Callback):
        def on_train_start(self, trainer, module):
            module.model.head.output.bias.data += 83_985

    monkeypatch.setattr(precision, "mixed_precisions", lambda device: ["16-mixed"])
    with pytest.raises(TrainingError, match="above 65,504"):
        framework.train(recipe("classify", "trainer.precision=16", "trainer.max_steps=1"), callbacks=[Large()])


def test_a_run_leaves_the_process_as_it_found_it():
    def state():
        levels = [logging.getLogger(f"lightning.pytorch{name}").level for name in ("", ".profilers")]
        flags = torch.are_deterministic_algorithms_enabled(), torch.backends.cudnn.benchmark
        return levels, flags, os.environ.get("CUBLAS_WORKSPACE_CONFIG"), torch.get_rng_state().tolist()

    before = state()
    framework.train(recipe("classify", "trainer.deterministic=true", "trainer.benchmark=true", "trainer.max_steps=1"))
    assert state() == before


@pytest.mark.parametrize(
    ("version", "hardware", "resumed"),
    [(2, "Tesla T4, 16-mixed", "16-mixed"), (2, "NVIDIA A100, bf16-mixed", "auto"), (3, "Tesla T4, 16-mixed", "auto")],
)
def test_an_old_run_keeps_the_float16_that_auto_gave_it(version, hardware, resumed):
    run = Run(framework.train(recipe("classify", "trainer.precision=auto", "trainer.max_steps=1")).dir)
    run.update(format_version=version, hardware=hardware)
    assert run.config["trainer"]["precision"] == resumed


def test_prediction_is_in_float32():
    model, switches = framework.load(framework.train(recipe("classify", "trainer.max_steps=1")).dir), Switches()
    model.module.register_forward_pre_hook(switches.note)
    with tf32(True):
        model.predict(["red cat"])
    assert switches.seen == {(False, False, False)}


@pytest.mark.parametrize("name", ["cudaa", "cuda:99", "xpu:99", "hpu:99", "meta"])
def test_a_device_that_cannot_compute_here_is_refused(name):
    with pytest.raises(ConfigError, match=f'no "{name}" on this machine'):
        pick_device(name)
