"""Starting one worker for each device, as `torchrun` would.

Lightning's own launcher runs `sys.argv` again, which in a sweep would start a second sweep, and in a notebook
would not work at all. A worker here reads nothing but its run folder.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import torch

from framework.core.errors import Stopped, TrainingError

_WORKER = "SEQLAB_WORKER"
_GRACE_SECONDS = 5


def launched_by_cluster() -> bool:
    """Whether `torchrun` or Slurm has started a process for each device."""
    several_tasks = int(os.environ.get("SLURM_NTASKS", 1)) > 1 and _WORKER not in os.environ
    return "TORCHELASTIC_RUN_ID" in os.environ or several_tasks


def is_worker() -> bool:
    """Whether this process is one of several that are already running."""
    return launched_by_cluster() or _WORKER in os.environ


def process_rank() -> int:
    """This process's number. Only 0 speaks and writes."""
    return int(os.environ.get("RANK") or os.environ.get("SLURM_PROCID") or 0) if is_worker() else 0


def run_workers(folder: Path, count: int, plugins: Sequence[str]) -> None:
    """Train in so many processes, pass signals on to them, and end them all if one fails."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    shared = os.environ | {_WORKER: "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "NODE_RANK": "0"}
    shared |= {"WORLD_SIZE": str(count), "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // count))}
    command = [sys.executable, "-m", "framework.training.worker", str(folder), *plugins]
    workers = [
        subprocess.Popen(
            command,
            env=shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)},
            stdin=subprocess.PIPE,  # A worker ends when this closes, so none outlives a killed parent.
            start_new_session=True,  # Ctrl-C reaches it once, from here.
        )
        for rank in range(count)
    ]
    received = []

    def forward(number: int, _: object) -> None:
        received.append(number)
        for worker in workers:
            worker.send_signal(number)

    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, forward) for number in signals}
    try:
        statuses = _wait(workers)
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        for worker in workers:
            worker.kill()
            worker.communicate()
    stops = [status for status in statuses if status in (128 + signal.SIGINT, 128 + signal.SIGTERM)]
    if any(statuses) and (received or stops):
        raise Stopped("Stopped.", 128 + received[0] if received else stops[0])
    if any(statuses):
        raise TrainingError(f"A training process ended with status {next(filter(None, statuses))}.")


def _wait(workers: list[subprocess.Popen[bytes]]) -> list[int]:
    """The exit statuses. After a failure the others get a moment, since they may wait for it for ever."""
    deadline = None
    while True:
        statuses = [worker.poll() for worker in workers]
        if deadline is None and any(status and not 128 < status < 160 for status in statuses):
            deadline = time.monotonic() + _GRACE_SECONDS
        if None not in statuses or (deadline and time.monotonic() > deadline):
            return [status for status in statuses if status is not None]
        time.sleep(0.05)
