"""Where a turn's time goes, by torch's profiler."""

import re

import torch

# Each kind of work, and the names of torch's operations that do it. The first match counts.
KINDS = {
    "products": re.compile(r"aten::(addmm_?|addmv_?|mm|mv|bmm|baddbmm_?|.*conv\w+_backward)$|mkldnn::_linear"),
    "attention": re.compile(r"aten::_scaled_dot_product"),
    "other operations": re.compile(r"aten::"),
}


class Profile:
    """Starts when it is made."""

    def __init__(self) -> None:
        self._profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])
        self._profiler.start()

    def stop(self) -> dict[str, float]:
        """The seconds in each kind of operation, without the operations that it calls."""
        self._profiler.stop()
        seconds = dict.fromkeys(KINDS, 0.0)
        for event in self._profiler.key_averages():
            if kind := next((kind for kind, names in KINDS.items() if names.match(event.key)), None):
                seconds[kind] += event.self_cpu_time_total / 1e6
        return seconds
