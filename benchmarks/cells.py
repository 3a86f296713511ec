"""Recurrent layers, forward and backward, beside a dense `nn.LSTM`."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.report import Comparison

_CELLS = ["peephole", "coupled", "gru", "simple"]
_OWN = ["a user's cell", "a user's cell, compile=true"]
# Batch, length, input width and state width; the goals for `_CELLS` and for a user's cell; the passes in a round.
_SHAPES = [((64, 100, 128, 256), 1.25, 1.4, 5), ((32, 200, 32, 32), 2.7, 4, 25)]


def cells(bench: Bench) -> Iterator[Comparison]:
    """Each cell in the recurrent encoder, on rows of half to full length."""
    for shape, goal, own_goal, steps in _SHAPES:
        job = {"worker": "layers", "do": "recurrent", "shape": shape, "cells": _CELLS, "own": _OWN, "steps": steps}
        rounds = bench.race({"layers": job})["layers"]
        times = {name: [1000 * figures[name] for figures in rounds] for name in rounds[0]}
        for name in ("lstm", "lstm, both directions", *_CELLS):
            other, most = (name.replace("lstm", "nn.LSTM"), 1.15) if name.startswith("lstm") else ("nn.LSTM", goal)
            yield Comparison(f"{name}, width {shape[-1]}", "ms", times[name], other, times[other], at_most=most)
        for name in _OWN:
            work = f"{name}, width {shape[-1]}"
            yield Comparison(work, "ms", times[name], "nn.LSTM", times["nn.LSTM"], at_most=own_goal)
        yield Comparison(f"gru, width {shape[-1]}", "ms", times["gru"], "nn.GRU", times["nn.GRU"])
