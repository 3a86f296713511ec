"""A worker's end of the conversation: its job, its clock and its answers."""

import json
import os
import resource
import sys
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

import torch

from benchmarks.workers.profile import Profile


class Meter:
    """Times turns of `steps` steps, after `warm_up` steps. Between turns the process sleeps."""

    def __init__(self) -> None:
        self.job: dict[str, Any] = json.loads(sys.argv[1])
        self.device = torch.device(self.job["device"])
        self._left, self._work, self._start = self.job.get("warm_up", 0), 0.0, 0.0
        self._profile: Profile | None = None

    def now(self) -> float:
        """The time, once the device has caught up."""
        if self.device.type != "cpu":
            torch.accelerator.synchronize()
        return time.process_time() if self.job["clock"] == "cpu" else time.perf_counter()

    def step(self, work: Any) -> None:
        """Call this as each step begins, so that all that happens between two steps is timed too."""
        if not self._left:
            figures = {"work": float(self._work), "seconds": self.now() - self._start}
            request = self.answer(figures | (self._profile.stop() if self._profile else {}))
            self._profile = Profile() if request == "profile" else None
            self._left, self._work, self._start = self.job["steps"], 0.0, self.now()
        self._left -= 1
        self._work += work

    def answer(self, figures: dict[str, float]) -> str:
        """Hand in a turn, and wait for the request for the next. The first answer only says that all is ready."""
        os.write(self.job["pipe"], json.dumps(figures | {"peak_bytes": self._peak_bytes()}).encode() + b"\n")
        if not (request := sys.stdin.readline()):
            os._exit(0)  # What a system does after training is not measured.
        return request.strip()

    def _peak_bytes(self) -> int:
        if self.device.type == "cuda":
            return torch.cuda.max_memory_allocated()
        if sys.platform == "linux":  # There `ru_maxrss` starts at the parent's.
            return 1024 * int(Path("/proc/self/status").read_text(encoding="utf-8").split("VmHWM:")[1].split()[0])
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    def watch(self, owner: type, method: str, work: Any) -> None:
        """Count a step at each call of a system's own method; `work` gets the same arguments."""
        original = getattr(owner, method)

        def counted(*arguments: Any, **options: Any) -> Any:
            self.step(work(*arguments))
            return original(*arguments, **options)

        setattr(owner, method, counted)

    def search(self, translate: Callable[[list[str], int], list[str]]) -> None:
        """Warm up greedily on a sample, and then translate the source with a beam, `lines` of it in each turn."""
        job = self.job
        lines = Path(job["source"]).read_text(encoding="utf-8").splitlines()
        Path(f"{job['output']}.greedy").write_text("\n".join(translate(lines[::4], 1)) + "\n", "utf-8")
        found = [""] * len(lines)
        for start in cycle(range(0, len(lines), job["lines"])):
            part = slice(start, start + job["lines"])
            self.step(len(lines[part]))
            found[part] = translate(lines[part], job["beam"])
            Path(f"{job['output']}.beam").write_text("\n".join(found) + "\n", "utf-8")
