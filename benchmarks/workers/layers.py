"""Single layers, forward and backward: seqlab's recurrent encoder beside torch.nn, and matrix multiplication."""

import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import nn

from benchmarks.workers.meter import Meter
from benchmarks.workers.profile import Profile
from framework.core.registry import Part, register
from framework.nn.cells.lstm import PeepholeCell
from framework.nn.dispatch import compile_steps
from framework.nn.encoders import RecurrentEncoder
from framework.nn.fast.products import product

Work = Callable[[], Any]


@register("cell", "own")
class OwnCell(PeepholeCell):
    """A peephole LSTM as a user would bring it: a class that no fast path knows, with only a `step`."""


def recurrent(meter: Meter) -> dict[str, Work]:
    batch, time, inputs, width = meter.job["shape"]
    x = torch.randn(batch, time, inputs, device=meter.device, requires_grad=True)
    lengths = torch.linspace(time // 2, time, batch).long()[torch.randperm(batch)]
    mask = (torch.arange(time) < lengths.unsqueeze(1)).to(meter.device)

    def passes(layer: nn.Module, *arguments: Any) -> Work:
        leaves = [x, *layer.to(meter.device).parameters()]
        gradient = torch.randn_like(layer(x, *arguments)[0]) * mask.unsqueeze(-1)
        return lambda: torch.autograd.grad(layer(x, *arguments)[0], leaves, gradient)

    works = {}
    for suffix, both in (("", False), (", both directions", True)):
        works[f"nn.LSTM{suffix}"] = passes(nn.LSTM(inputs, width, batch_first=True, bidirectional=both))
        works[f"lstm{suffix}"] = passes(RecurrentEncoder(inputs, width=width, bidirectional=both), mask)
    for cell in meter.job["cells"]:
        works[cell] = passes(RecurrentEncoder(inputs, cell=Part("cell", cell), width=width), mask)
    for name in meter.job.get("own", ()):
        encoder = RecurrentEncoder(inputs, cell=Part("cell", "own"), width=width)
        if "compile" in name:
            compile_steps(encoder.cells[0])
        works[name] = passes(encoder, mask)
    return works | {"nn.GRU": passes(nn.GRU(inputs, width, batch_first=True))}


def products(meter: Meter) -> dict[str, Work]:
    works: dict[str, Work] = {}
    for side in meter.job["sides"]:
        works[str(side)] = partial(product, *torch.randn(2, side, side, device=meter.device))
    return works


def main(meter: Meter) -> None:
    torch.manual_seed(0)
    works = {"recurrent": recurrent, "products": products}[meter.job["do"]](meter)
    repeats = 1
    while True:
        seconds: dict[str, list[float]] = {name: [] for name in works}
        for _ in range(repeats):
            for name, work in works.items():
                start = meter.now()
                work()
                seconds[name].append(meter.now() - start)
            for name in meter.job.get("profiled", ()):
                profile = Profile()
                works[name]()
                seconds.setdefault(f"{name}, products alone", []).append(profile.stop()["products"])
        meter.answer({name: statistics.median(times) for name, times in seconds.items()})
        repeats = meter.job["steps"]


if __name__ == "__main__":
    main(Meter())
