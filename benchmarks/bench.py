"""Running the sides of a comparison in turns, under the same conditions."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.environments import PEERS, python_of
from benchmarks.workers.profile import KINDS

Job = dict[str, Any]  # `worker` names a module of `workers`; the rest is for that module.
Rounds = list[dict[str, float]]

CHECKOUT = Path(__file__).parent.parent
# glibc's allocator keeps freed memory, for every side alike. seqlab asks for the same by itself in training.
_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(512 << 20)}


class BenchmarkError(Exception):
    """A side failed, or the sides did not do the same work."""


@dataclass
class Bench:
    """The conditions that all sides share."""

    folder: Path
    device: str = "cpu"
    threads: int = 1
    rounds: int = 3
    clock: str = "wall"
    run: Path | None = None  # A trained Transformer, for the rows that need one.

    @property
    def environment(self) -> dict[str, str]:
        """The variables of every measured process."""
        threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(self.threads))
        bytecode = {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has it, so a checkout should too.
        return os.environ | _ALLOCATOR | threads | bytecode | {"PYTHONPATH": str(CHECKOUT), "HF_HUB_OFFLINE": "1"}

    def scratch(self) -> Path:
        """A new empty folder."""
        return Path(tempfile.mkdtemp(dir=self.folder))

    def command(self, *arguments: str, **variables: str) -> tuple[float, str]:
        """The seconds that Python takes from start to exit, and what it wrote to standard error."""
        clock = (lambda: sum(os.times()[2:4])) if self.clock == "cpu" else time.perf_counter
        start, environment = clock(), self.environment | variables
        done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise BenchmarkError(f"python {' '.join(arguments)} failed:\n{done.stderr}")
        return clock() - start, done.stderr

    def race(self, jobs: Mapping[str, Job], turns: int = 1, profiled: Sequence[str] = ()) -> dict[str, Rounds]:
        """Start all sides, and when all are warm let one work at a time, in alternating order.

        A round is so many `turns` of each side. Short turns make a passing disturbance fall on all alike.
        Afterwards, on a CPU, the `profiled` sides take turns with and without the profiler. The median
        profile is added to the figures of the side's last round.
        """
        with ExitStack() as stack:
            workers = {name: stack.enter_context(self._worker(name, job)) for name, job in jobs.items()}
            for worker in workers.values():
                worker.answer()
            answers: dict[str, Rounds] = {name: [] for name in jobs}
            for number in range(self.rounds * turns):
                for name in list(jobs)[:: -1 if number % 2 else 1]:
                    answers[name].append(workers[name].turn())
            results = {name: [_joined(part) for part in _groups(own, turns)] for name, own in answers.items()}
            profiles: dict[str, Rounds] = {}
            for name in [*profiled] * (2 * self.rounds if self.device == "cpu" else 0):
                profiles.setdefault(name, []).append(workers[name].profile())
        for name, own in profiles.items():
            results[name][-1] |= {kind: median(profile[kind] for profile in own) for kind in own[0]}
        return results

    @cached_property
    def limit(self) -> float:
        """Floating-point operations a second in large matrix products, at their best size."""
        sides = [1024, 2048]
        rounds = self.race({"limit": {"worker": "layers", "do": "products", "sides": sides, "steps": 30}})["limit"]
        return max(2 * side**3 / figures[str(side)] for figures in rounds for side in sides)

    @contextmanager
    def _worker(self, name: str, job: Job) -> Iterator["_Worker"]:
        peer = job["worker"].removeprefix("with_")
        python = python_of(peer) if peer in PEERS else sys.executable
        folder, (reading, writing) = self.scratch(), os.pipe()
        job = job | {"device": self.device, "clock": self.clock, "pipe": writing}
        command = [python, "-m", f"benchmarks.workers.{job['worker']}", json.dumps(job)]
        with (folder / "log").open("wb") as log, os.fdopen(reading, encoding="utf-8") as answers:
            streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log, "pass_fds": [writing]}
            with subprocess.Popen(command, cwd=folder, env=self.environment, bufsize=0, **streams) as process:
                os.close(writing)
                try:
                    yield _Worker(name, process, answers, folder / "log")
                finally:
                    process.kill()


def _groups(turns: Rounds, size: int) -> list[Rounds]:
    return [turns[i : i + size] for i in range(0, len(turns), size)]


def _joined(turns: Rounds) -> dict[str, float]:
    return {name: (max if name == "peak_bytes" else sum)(turn[name] for turn in turns) for name in turns[0]}


@dataclass
class _Worker:
    name: str
    process: Any
    answers: Any
    log: Path

    def answer(self) -> dict[str, float]:
        if line := self.answers.readline():
            return json.loads(line)
        raise BenchmarkError(f"{self.name} ended early:\n{self.log.read_text('utf-8', 'replace')[-3000:]}")

    def turn(self, request: bytes = b"") -> dict[str, float]:
        self.process.stdin.write(request + b"\n")
        return self.answer()

    def profile(self) -> dict[str, float]:
        """The seconds for a unit of work, by kind. The profiler slows Python, so the whole is timed without it."""
        plain, watched = self.turn(), self.turn(b"profile")
        return {kind: watched[kind] / watched["work"] for kind in KINDS} | {"all": plain["seconds"] / plain["work"]}
