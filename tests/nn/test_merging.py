"""Merged products against the graph that they came from. No compiler is needed for this."""

import pytest
import torch
from torch._inductor.pattern_matcher import stable_topological_sort
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.passes.dialect.common.cse_pass import CSEPass
from torch.nn import functional as F

from framework.nn.fast.merging import merge_products

STEPS = 4
PRODUCTS = (torch.ops.aten.mm.default, torch.ops.aten.addmm.default)

# A step, and its products forward and backward: those at every step, and those that are left once for all steps.
CELLS = {
    "linear layers": (lambda x, h, w, u, b: torch.tanh(F.linear(x, w, b) + F.linear(h, u)), 2, 4),
    "matrices on the right": (lambda x, h, w, u, b: torch.tanh(x @ w + h @ u + b), 2, 4),
    "a function of the input": (lambda x, h, w, u, b: F.linear(x.sin() * b, w) * F.linear(h, u).sigmoid(), 2, 4),
    "one matrix for both": (lambda x, h, w, u, b: F.linear(torch.cat([x, h], 1), torch.cat([w, u], 1), b), None, None),
    "a gated input": (lambda x, h, w, u, b: F.linear(x * F.linear(h, u).sigmoid(), w, b).tanh(), 4, 2),
    "a matrix used twice": (lambda x, h, w, u, b: F.linear(F.linear(x, w).tanh() + F.linear(h, u), w, b), None, None),
    "a matrix in no product": (lambda x, h, w, u, b: (F.linear(x, w, b) + F.linear(h, u) * u.mean()).sin(), None, None),
    "a scaled product": (lambda x, h, w, u, b: torch.addmm(b, x, w, alpha=2).sub(h @ u, alpha=3).tanh(), None, None),
    "the state as a bias": (lambda x, h, w, u, b: torch.addmm(h @ u + b, x, w).tanh(), None, None),
}


def _inputs(batch, seed):
    generator = torch.Generator().manual_seed(seed)
    shapes = [(STEPS, batch, 3), (batch, 3), (3, 3), (3, 3), (3,)]
    return [torch.randn(shape, generator=generator, dtype=torch.float64).requires_grad_() for shape in shapes]


@pytest.mark.parametrize("batch", [1, 3, 5])
@pytest.mark.parametrize("name", CELLS)
def test_the_results_stay_and_the_products_are_fewer(name, batch):
    step, at_every_step, once = CELLS[name]

    def loop(*inputs):
        x, h, *weights = inputs
        outputs = torch.stack([h := step(item, h, *weights) for item in x])
        return outputs, *torch.autograd.grad(outputs.square().sum(), inputs)

    as_the_compiler_has_it = {torch.ops.aten.t.default: lambda matrix: matrix.permute(1, 0)}
    module = CSEPass()(make_fx(loop, as_the_compiler_has_it, "fake")(*_inputs(batch, 0))).graph_module
    merge_products(module.graph, STEPS)
    stable_topological_sort(module.graph)
    module.graph.eliminate_dead_code()
    module.recompile()

    torch.testing.assert_close(module(*_inputs(batch, 1)), loop(*_inputs(batch, 1)))
    if once and batch > 1:
        assert sum(node.target in PRODUCTS for node in module.graph.nodes) == at_every_step * STEPS + once
