"""Muon, against torch's own and against a singular value decomposition."""

import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import framework
from framework.nn.heads import PooledHead
from framework.training import muon
from tests.training.recipes import assert_same_outcome, recipe, stop_at


@pytest.fixture(autouse=True)
def _in_float32(monkeypatch):
    monkeypatch.setattr(muon, "mixed_precisions", lambda device: [])


@given(st.integers(2, 12), st.integers(2, 12), st.integers(0, 99))
def test_the_directions_stay_and_their_sizes_come_near_one(rows, columns, seed):
    random = torch.randn(rows, columns, generator=torch.Generator().manual_seed(seed))
    left, _, right = torch.linalg.svd(random, full_matrices=False)
    (found,) = muon.orthogonalized((left * torch.linspace(0.1, 5, len(right)) @ right)[None])
    sizes = left.T @ found @ right.T
    assert (sizes - sizes.diag().diag()).abs().max() < 1e-3 and (sizes.diag() - 1).abs().max() < 0.35


@pytest.mark.parametrize(("adam", "iterations"), [({}, 5), ({"betas": [0.5, 0.7], "eps": 0.1}, 2)])
def test_hidden_matrices_move_as_under_torchs_muon_and_the_rest_as_under_adamw(adam, iterations):
    torch.manual_seed(0)
    ours = nn.ModuleList([nn.Linear(6, 8, bias=False), PooledHead(8, 3).requires_grad_(True)])
    theirs, start = copy.deepcopy(ours), copy.deepcopy(ours)
    optimizer = muon.Muon(list(ours.parameters()), lr=0.01, weight_decay=0, iterations=iterations, **adam)
    optimizer.assign_layers(ours)
    references = [
        torch.optim.Muon(
            theirs[0].parameters(), 0.01, 0, momentum=0.9, ns_steps=iterations, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW(theirs[1].parameters(), 0.01, weight_decay=0, **{"betas": (0.9, 0.98)} | adam),
    ]
    for _ in range(3):
        for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            one.grad = other.grad = torch.randn_like(one)
        for each in (optimizer, *references):
            each.step()
    torch.testing.assert_close(list(ours[1].parameters()), list(theirs[1].parameters()))
    change, expected = (model[0].weight - start[0].weight for model in (ours, theirs))
    assert (change - expected).norm() < 0.05 * expected.norm()  # torch's works in bfloat16.


def test_a_run_resumes_exactly(seqlab):
    overrides = recipe("translate", "optimizer=muon", "trainer.max_steps=9")
    framework.train([*overrides, "run_dir=whole"])
    stop_at(4, [*overrides, "run_dir=run"])
    seqlab("resume", "run")
    assert_same_outcome("run", "whole")
