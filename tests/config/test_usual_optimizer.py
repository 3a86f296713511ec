"""Which optimizer, rate and precision a run gets when it names none."""

from pathlib import Path

import pytest

import framework
from framework.config.composition import plan


def optimizer_of(overrides, config_dir=None):
    optimizer = plan(overrides.split(), config_dir).config["optimizer"]
    return optimizer["name"], optimizer["lr"]


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("model=vit", ("muon", 6e-3)),
        ("model=vit optimizer=adamw", ("adamw", 2e-3)),
        ("model=vit optimizer.lr=1e-4", ("muon", 1e-4)),
        ("model=vit ~tuned/rate", ("muon", 2e-3)),
        ("model=vit trainer.devices=2 trainer.strategy=fsdp", ("adamw", 2e-3)),
        ("model=vit_base", ("adamw", 5e-5)),
        ("model=lstm", ("adamw", 3e-3)),
        ("model=lstm data=python_docs", ("adamw", 9e-3)),
        ("model=lstm data=python_docs optimizer=sgd", ("sgd", 0.2)),
    ],
)
def test_the_rate_suits_the_optimizer(overrides, expected):
    assert optimizer_of(overrides) == expected


def test_trained_weights_get_adamw_at_a_safe_rate_unless_muon_is_typed(trained):
    source = trained("model=llama").dir
    assert optimizer_of(f"model=llama init={source}") == ("adamw", 4e-4)
    assert optimizer_of(f"model=llama init={source} optimizer=muon optimizer.lr=1e-4") == ("muon", 1e-4)


def test_a_users_file_of_the_same_name_keeps_its_own_rate():
    Path("own/model").mkdir(parents=True)
    Path("own/model/vit.yaml").write_text("# @package _global_\ndefaults: [vit]\noptimizer: {lr: 1e-5}\n")
    assert optimizer_of("model=vit", "own") == ("muon", 1e-5)


@pytest.mark.parametrize(("batch", "mixed"), [(2, False), (32, True)])
def test_a_cpu_takes_bfloat16_only_for_large_steps(monkeypatch, batch, mixed):
    monkeypatch.setattr("framework.training.precision.cpu_has_bfloat16", lambda: True)
    brief = ["trainer.max_steps=1", "trainer.limit_val_batches=1", "trainer.limit_test_batches=0", "trainer=cpu"]
    run = framework.train(["model=llama", "data.max_length=64", f"data.batch_size={batch}", *brief])
    assert ("bf16-mixed" in run.record["hardware"]) == mixed
