"""The parallel forms of the recurrent mixers, beside their own step loops."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.report import Comparison

_MIXERS = ["min_gru", "slstm", "mlstm", "mamba", "delta_net"]
_SHAPE = (8, 512, 96)  # Batch, length, and the width of the model files.


def mixers(bench: Bench) -> Iterator[Comparison]:
    """Each recurrent mixer with its projections, forward and backward, at length 512."""
    job = {"worker": "mixers", "shape": _SHAPE, "heads": 4, "mixers": _MIXERS}
    rounds = bench.race({"mixers": job})["mixers"]
    for name in _MIXERS:
        fast, loop = ([_SHAPE[0] * _SHAPE[1] / figures[key] for figures in rounds] for key in (name, f"{name} loop"))
        yield Comparison(f"{name}, length {_SHAPE[1]}", "tokens/s", fast, "its step loop", loop, at_least=3)
