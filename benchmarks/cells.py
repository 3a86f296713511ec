"""Recurrent layers, forward and backward, beside a dense `nn.LSTM`."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.report import Comparison

_CELLS = ["peephole", "coupled", "gru", "simple"]
_OWN = ["a user's cell", "a user's cell, compile=true"]
_WIDE, _NARROW = (64, 100, 128, 256), (32, 200, 32, 32)  # Batch, length, input width and state width.
# Each shape with the goals for `_CELLS` and for a user's cell, and the passes in a round.
_SHAPES = [(_WIDE, 1.25, 1.4, 5), (_NARROW, 2.7, 4, 25)]


def cells(bench: Bench) -> Iterator[Comparison]:
    """Each cell in the recurrent encoder, on rows of half to full length."""
    for shape, goal, own_goal, steps in _SHAPES:
        job = {"worker": "layers", "do": "recurrent", "shape": shape, "cells": _CELLS, "own": _OWN, "steps": steps}
        profiled = ["peephole", _OWN[1]] if shape == _WIDE and bench.device == "cpu" else []
        rounds = bench.race({"layers": job | {"profiled": profiled}})["layers"]
        times = {name: [1000 * figures[name] for figures in rounds] for name in rounds[0]}
        for name in ("lstm", "lstm, both directions", *_CELLS):
            other, most = (name.replace("lstm", "nn.LSTM"), 1.15) if name.startswith("lstm") else ("nn.LSTM", goal)
            yield Comparison(f"{name}, width {shape[-1]}", "ms", times[name], other, times[other], at_most=most)
        for name in _OWN:
            work = f"{name}, width {shape[-1]}"
            yield Comparison(work, "ms", times[name], "nn.LSTM", times["nn.LSTM"], at_most=own_goal)
        for name in (f"{name}, products alone" for name in profiled):
            yield Comparison(f"{name}, width {shape[-1]}", "ms", times[name], "nn.LSTM", times["nn.LSTM"])
        yield Comparison(f"gru, width {shape[-1]}", "ms", times["gru"], "nn.GRU", times["nn.GRU"])
