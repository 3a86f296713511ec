"""How the cells' weights start."""

import pytest
import torch

from framework.core.registry import Part


@pytest.mark.parametrize(
    "config", [{"name": "simple", "gain": 1.0}, *({"name": n} for n in ("lstm", "peephole", "coupled", "gru"))]
)
def test_weights_start_orthogonal_or_as_in_torch(config):
    usual = Part.from_config("cell", config)(16, 64).recurrent.weight[:64]
    torch.testing.assert_close(usual @ usual.T, torch.eye(64), atol=1e-5, rtol=0)
    ours, theirs = Part.from_config("cell", config | {"initialization": "uniform"})(16, 64), torch.nn.LSTM(16, 64)
    for own, peer in ((ours.input.weight, theirs.weight_ih_l0), (ours.recurrent.weight, theirs.weight_hh_l0)):
        for measure in (torch.std, torch.min, torch.max):
            assert measure(own).item() == pytest.approx(measure(peer).item(), rel=0.05)
