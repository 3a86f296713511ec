"""Mixers, forward and backward, with their fast paths and without."""

import copy
from functools import partial

import torch
from torch import Tensor

from benchmarks.workers.meter import Meter
from framework.core.registry import Part
from framework.nn import Mixer, set_fast


def _passes(mixer: Mixer, x: Tensor) -> None:
    outputs, _ = mixer(x, x.new_ones(x.shape[:2], dtype=torch.bool), mixer.initial_state(len(x)))
    torch.autograd.grad(outputs, [x, *mixer.parameters()], x.detach())


def main(meter: Meter) -> None:
    torch.manual_seed(0)
    x, works = torch.randn(meter.job["shape"], device=meter.device, requires_grad=True), {}
    for name in meter.job["mixers"]:
        mixer = Part.from_config("mixer", name).inheriting(heads=meter.job["heads"])(x.size(2))
        works[name] = partial(_passes, mixer.to(meter.device), x)
        works[f"{name} loop"] = partial(_passes, set_fast(copy.deepcopy(mixer), False), x)
    while True:
        seconds = {}
        for name, work in works.items():
            start = meter.now()
            work()
            seconds[name] = meter.now() - start
        meter.answer(seconds)


if __name__ == "__main__":
    main(Meter())
