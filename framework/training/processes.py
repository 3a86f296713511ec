"""Which of a run's processes this is, and starting one for each device, as `torchrun` would.

Lightning's own launcher runs `sys.argv` again, which in a sweep would start a second sweep, and in a notebook
would not work at all. A worker here reads nothing but its run folder.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import torch
from rich.console import Console

from framework.core.errors import SeqlabError, Stopped, TrainingError, UserError
from framework.core.messages import log
from framework.core.signals import DeferredSignals

_WORKER = "SEQLAB_WORKER"  # Set in a worker. It names the file for the reason why training ended early.
_GRACE_SECONDS = 5


def cluster() -> str | None:
    """`torchrun` or `slurm`, if that has started a process for each device."""
    environ = os.environ
    if _WORKER in environ:
        return None
    if "TORCHELASTIC_RUN_ID" in environ:
        return "torchrun"
    # A batch script or an interactive shell sees its job's number of tasks too, but only srun starts them.
    shell = environ.get("ENVIRONMENT") == "BATCH" or environ.get("SLURM_JOB_NAME") in ("bash", "interactive")
    tasks = environ.get("SLURM_STEP_NUM_TASKS") or (not shell and environ.get("SLURM_NTASKS")) or 1
    return "slurm" if int(tasks) > 1 and "SLURM_PROCID" in environ and "SLURM_PTY_PORT" not in environ else None


def launched_by_cluster() -> bool:
    """Whether `torchrun` or Slurm has started a process for each device."""
    return cluster() is not None


def cluster_shape() -> tuple[int, int]:
    """How many machines `torchrun` or Slurm has started processes on, and how many on each."""
    if cluster() == "torchrun":
        each = int(os.environ["LOCAL_WORLD_SIZE"])
        return int(os.environ["WORLD_SIZE"]) // each, each
    nodes = int(os.environ.get("SLURM_NNODES", 1))
    return nodes, int(os.environ["SLURM_NTASKS"]) // nodes


def is_worker() -> bool:
    """Whether this process is one of several that are already running."""
    return launched_by_cluster() or _WORKER in os.environ


def process_rank() -> int:
    """This process's number. Only 0 speaks and writes."""
    return int(os.environ["SLURM_PROCID" if cluster() == "slurm" else "RANK"]) if is_worker() else 0


def run_workers(folder: Path, count: int, plugins: Sequence[str]) -> None:
    """Train in so many processes, pass a stop on to them, and end them all if one fails."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    shared = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "NODE_RANK": "0"}
    shared |= {"WORLD_SIZE": str(count), "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // count))}
    for _, name in socket.if_nameindex():  # Gloo would otherwise use whichever address the host's name has.
        if name in ("lo", "lo0"):
            shared.setdefault("GLOO_SOCKET_IFNAME", name)
    # Workers import from where this process does. Without -P they would try the working folder first, which
    # may be a run of someone else's.
    shared["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    command = [sys.executable, "-P", "-m", "framework.training.worker", str(folder), *plugins]
    workers: list[subprocess.Popen[bytes]] = []
    with tempfile.TemporaryDirectory() as scratch, DeferredSignals() as signals:
        report = Path(scratch, "ending.json")
        try:
            for rank in range(count):
                environment = shared | {_WORKER: str(report), "RANK": str(rank), "LOCAL_RANK": str(rank)}
                # A worker ends when its input closes, so none outlives a killed parent. In a session of its own,
                # it hears of Ctrl-C only from here. What libraries print there must not mix with the results.
                workers.append(
                    subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=2, start_new_session=True)
                )
            statuses = _wait(workers, signals)
        finally:
            for worker in workers:
                worker.kill()
                worker.communicate()
            if sys.stderr.isatty():  # A killed worker's progress bar would leave the cursor hidden.
                Console(stderr=True).show_cursor()
        if any(statuses) or signals.received:
            raise _ending(statuses, signals.received, report)


def report_ending(error: BaseException) -> int:
    """In a worker, leave the reason for the parent to give. The first counts: later ones follow from it."""
    known = isinstance(error, SeqlabError | Stopped)
    status: int = getattr(error, "exit_status", 1)
    reason = str(error) if known else f"{type(error).__name__}: {error}"
    with suppress(OSError), open(os.environ[_WORKER], "x", encoding="utf-8") as file:
        json.dump({"status": status, "reason": reason, "traceback": traceback.format_exception(error)}, file)
    return status


def _wait(workers: list[subprocess.Popen[bytes]], signals: DeferredSignals) -> list[int]:
    """The exit statuses. After a failure the others get a moment, since they may wait for it for ever."""
    deadline, told = None, False
    while True:
        if signals.received and not told:
            told = True
            for worker in workers:
                worker.terminate()
        statuses = [worker.poll() for worker in workers]
        if deadline is None and any(status not in (None, 0, 128 + signal.SIGTERM) for status in statuses):
            deadline = time.monotonic() + _GRACE_SECONDS
        if None not in statuses or (deadline and time.monotonic() > deadline):
            return [status for status in statuses if status is not None]
        time.sleep(0.05)


def _ending(statuses: list[int], received: int, report: Path) -> BaseException:
    """What to raise for workers that did not all finish."""
    killed = [-status for status in statuses if status < 0]
    if killed and (received or signal.SIGTERM in killed):  # Before or after training, with nothing to save.
        return Stopped("Stopped.", 128 + (received or signal.SIGTERM))
    if killed and not (killed[0] == signal.SIGABRT and report.exists()):  # A process aborts when its peer fails.
        cause = ", which often means that memory ran out" * (killed[0] == 9)
        return TrainingError(f"A training process was killed by signal {killed[0]}{cause}.")
    try:
        ending = json.loads(report.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        if received:
            return Stopped("Stopped.", 128 + received)
        return TrainingError(f"A training process ended with status {max(statuses)}.")
    if ending["status"] > 128:
        return Stopped(ending["reason"], 128 + received if received else ending["status"])
    log.debug("".join(ending["traceback"]))
    if received:
        return Stopped(f"Stopped without saving. {ending['reason']}", 128 + received)
    return (UserError if ending["status"] == UserError.exit_status else TrainingError)(ending["reason"])
