"""Which of a run's processes this is, and starting one for each device, as `torchrun` would.

Lightning's own launcher runs `sys.argv` again, which in a sweep would start a second sweep, and in a notebook
would not work at all. A worker here reads nothing but its run folder.
"""

import json
import logging
import os
import signal
import socket
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from rich.console import Console

from framework.core.errors import Interrupted, SeqlabError, Stopped, TrainingError, UserError
from framework.core.messages import log
from framework.core.signals import DeferredSignals, terminate_self
from framework.training.memory import is_out_of_memory, memory_advice

_WORKER = "SEQLAB_WORKER"  # Set in a worker. It names a folder with these files, through which the processes speak:
_ALIVE = "alive.lock"  # The parent holds it.
_STOP = "stop"  # The parent asks for a stop. On Windows a signal from another process would be a hard kill.
_ENDING = "ending.json"  # Why training ended early.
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


def same_imports() -> dict[str, str]:
    """Variables that make a new process import from where this one does, and not first from the working folder."""
    return {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "PYTHONSAFEPATH": "1"}


def run_workers(folder: Path, count: int, plugins: Sequence[str]) -> None:
    """Train in so many processes, pass a stop on to them, and end them all if one fails."""
    from torch.distributed.elastic.multiprocessing import DefaultLogsSpecs, start_processes
    from torch.distributed.elastic.utils.distributed import get_free_port

    shared = os.environ | same_imports() | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(get_free_port())}
    shared |= {
        "NODE_RANK": "0",
        "WORLD_SIZE": str(count),
        "OMP_NUM_THREADS": str(torch.get_num_threads() // count or 1),
    }
    for _, name in socket.if_nameindex():  # Gloo would otherwise use whichever address the host's name has.
        if name in ("lo", "lo0"):
            shared.setdefault("GLOO_SOCKET_IFNAME", name)
    commands = dict.fromkeys(range(count), ("-m", "framework.training.worker", str(folder), *plugins))
    with (
        _silenced("torch.distributed.elastic.multiprocessing.api"),  # `_ending` says it all.
        tempfile.TemporaryDirectory() as scratch,
        FileLock(Path(scratch, _ALIVE)),
        DeferredSignals(Path(scratch, _STOP).touch) as signals,
        ThreadPoolExecutor() as thread,  # In the main thread, torch would take over the signals for good.
    ):
        places = {rank: shared | {_WORKER: scratch, "RANK": str(rank), "LOCAL_RANK": str(rank)} for rank in commands}
        logs = DefaultLogsSpecs(scratch)
        workers = thread.submit(start_processes, "worker", sys.executable, commands, places, logs).result()
        try:
            result = workers.wait(period=0.05)
        finally:
            workers.close(timeout=1)
            if sys.stderr.isatty():  # A killed worker's progress bar would leave the cursor hidden.
                Console(stderr=True).show_cursor()
        statuses = [failure.exitcode for failure in result.failures.values()] if result else []
        if statuses or signals.received or Path(scratch, _ENDING).exists():
            raise _ending(statuses[0] if statuses else 0, signals.received, Path(scratch, _ENDING))


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before


def follow_parent() -> None:
    """In a worker's thread: obey a stop, and end with the parent, or soon after a peer that it may wait for in vain."""
    scratch, told = Path(os.environ[_WORKER]), False
    while not (scratch / _ENDING).exists():
        with suppress(Timeout), FileLock(scratch / _ALIVE, timeout=0.2):
            os._exit(1)
        if not told and (told := (scratch / _STOP).exists()):
            terminate_self()
    time.sleep(_GRACE_SECONDS)
    os._exit(0)


def report_ending(error: BaseException) -> None:
    """In a worker, leave the reason for the parent to give. The first counts: later ones follow from it."""
    ending = {"status": 1, "reason": f"{type(error).__name__}: {error}", "traceback": traceback.format_exception(error)}
    if isinstance(error, SeqlabError | Stopped):
        ending |= {"status": error.exit_status, "reason": str(error)}
    elif is_out_of_memory(error):
        ending["reason"] = memory_advice(error)
    with suppress(FileExistsError), Path(os.environ[_WORKER], _ENDING).open("x", encoding="utf-8") as file:
        json.dump(ending, file)


def _ending(status: int, received: int, report: Path) -> BaseException:
    """What to raise for workers that did not all finish. `status` is that of the first to die, if one did."""
    if status < 0 and (received or -status == signal.SIGTERM):  # Before or after training, with nothing to save.
        return Stopped("Stopped.", 128 + (received or signal.SIGTERM))
    if status < 0 and not (-status == signal.SIGABRT and report.exists()):  # A process aborts when its peer fails.
        cause = ", which often means that memory ran out" if status == -9 else ""
        return Interrupted(f"A training process was killed by signal {-status}{cause}.")
    try:
        ending = json.loads(report.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        if received:
            return Stopped("Stopped.", 128 + received)
        return Interrupted(f"A training process ended with status {status}.")
    if ending["status"] > 128:
        return Stopped(ending["reason"], 128 + received if received else ending["status"])
    log.debug("".join(ending["traceback"]))
    if received:
        return Stopped(f"Stopped without saving. {ending['reason']}", 128 + received)
    return (UserError if ending["status"] == UserError.exit_status else TrainingError)(ending["reason"])
