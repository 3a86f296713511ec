"""Adversarial training, against the closed form for a linear model and against random steps of the same size."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import framework
from framework.tasks.adversarial import worst_nearby


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.floats(0.01, 0.9), st.integers(0, 1000))
def test_a_linear_loss_rises_by_the_step_times_the_norm_of_its_weights(lengths, size, seed):
    generator = torch.Generator().manual_seed(seed)
    x, weights = torch.randn(2, len(lengths), 5, 3, generator=generator)
    mask = torch.arange(5) < torch.tensor(lengths)[:, None]
    moved = worst_nearby(lambda vectors: (vectors * weights).sum(), x, mask, size)
    for row, length in enumerate(lengths):
        expected = size * x[row, :length].norm() * weights[row, :length].norm()
        assert ((moved - x) * weights)[row].sum().item() == pytest.approx(expected.item(), rel=1e-3)
        assert torch.equal(moved[row, length:], x[row, length:])


def test_vectors_with_no_gradient_stay_and_the_step_is_not_differentiated():
    x, mask = torch.ones(2, 3, 4, requires_grad=True), torch.ones(2, 3, dtype=torch.bool)
    moved = worst_nearby(lambda vectors: vectors[0].square().sum(), x, mask, 0.5)
    assert torch.allclose(moved[0], 1.5 * x[0]) and torch.equal(moved[1], x[1])
    assert torch.equal(torch.autograd.grad(moved.sum(), x)[0], torch.ones_like(x))


@pytest.mark.parametrize("model", ["gru", "bidirectional_rnn", "transformer_encoder", "vit", "resnet", "features"])
def test_it_raises_the_training_loss_and_leaves_scoring_alone(trained, model):
    still = f"model={model} data.examples=120 optimizer=sgd optimizer.lr=1e-12"
    plain, attacked = (trained(f"{still} task.adversarial={size}", 1) for size in (0, 0.1))
    assert attacked.history[0]["train/loss"] > plain.history[0]["train/loss"]
    assert attacked.metrics["val/loss"] == pytest.approx(plain.metrics["val/loss"])


def test_it_works_on_a_frozen_embedding_and_the_model_still_learns():
    options = ["data.distance=2", "freeze=embedding", "embedding.spread=1", "encoder.width=16", "trainer.max_steps=150"]
    run = framework.train(["model=gru", "task.adversarial=0.03", "optimizer.lr=2e-2", *options])
    assert run.metrics["test/accuracy"] > 0.9
