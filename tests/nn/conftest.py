"""Comparing two computations of one function."""

import pytest
import torch


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def assert_same():
    """Check that two results agree, and so do their gradients with respect to `leaves`."""

    def check(ours, theirs, leaves, tolerance=1e-9):
        ours, theirs = ([part] if isinstance(part, torch.Tensor) else list(part) for part in (ours, theirs))
        torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=tolerance)
        weights, leaves = [torch.randn_like(part) for part in theirs], list(leaves)
        gradients = [
            torch.autograd.grad(side, leaves, weights, retain_graph=True, materialize_grads=True)
            for side in (ours, theirs)
        ]
        torch.testing.assert_close(*gradients, atol=tolerance, rtol=tolerance)

    return check


@pytest.fixture(scope="session")
def scrambled():
    """Give a module random weights, so that no zero bias or unit scale hides a mistake."""

    def scramble(module, dtype=torch.float64):
        with torch.no_grad():
            for parameter in module.parameters():
                parameter.normal_(std=0.4)
        return module.to(dtype).eval()

    return scramble


@pytest.fixture(scope="session")
def mask_of():
    """The mask of rows of the given lengths."""
    return lambda *lengths: torch.arange(max(lengths)) < torch.tensor(lengths).unsqueeze(1)
