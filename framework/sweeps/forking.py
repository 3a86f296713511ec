"""Small trials side by side, in forks of this process.

A small model gains little from a second thread, so a core is better spent on another trial. A fork has all of this
process's imports, which would take a new process longer than such a trial trains.
"""

import ctypes
import gc
import importlib
import importlib.util
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch

from framework.core.errors import Stopped, UserError
from framework.core.registry import KINDS, components, is_built_in
from framework.core.signals import STOPPING, DeferredSignals, handling, stop_at_once
from framework.training.cpu import end_idle_threads
from framework.training.job import Job

_MOST_PARAMETERS = 10_000_000  # Without the vocabulary's, which only the data can tell.
_NOT_SMALL = ("plugins", "init", "teacher", "threads", "compile")
_BYTES_FOR_A_TRIAL = 2 << 30
_SHARED_IMPORTS = ("framework.training.fit", "framework.pictures.canvas", "torch._dynamo")
_SET_PARENT_DEATH_SIGNAL = 1  # From prctl.h.

_work: Callable[[int], Any]  # Set in a fork, which inherits what could not be pickled.


def room_for_forks(cores: int) -> int:
    """How many trials can run at once. A fork would lose other threads and a GPU, and hide what a user's code does."""
    if sys.platform != "linux" or cores < 2 or threading.active_count() > 1:
        return 1
    if torch.accelerator.is_available() or importlib.util.find_spec("torch_xla"):
        return 1
    if not all(is_built_in(component) for kind in KINDS for component in components(kind).values()):
        return 1
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(cores, memory // _BYTES_FOR_A_TRIAL - 1))


def slowest_first(configs: Iterable[dict[str, Any]]) -> list[int]:
    """The order that leaves no core waiting long for the last trial; empty unless all are small.

    A small model's time goes by the number of its operations more than by their size, and so by its weight tensors.
    """
    try:
        counts = [len(_weights_if_small(Job(config))) for config in configs]
    except UserError:  # That trial will say what is wrong with it.
        return []
    return sorted(range(len(counts)), key=lambda number: -counts[number]) if all(counts) else []


def _weights_if_small(job: Job) -> list[torch.nn.Parameter]:
    """A small trial has few weights, needs one process, and has no clock that would count its waiting."""
    options, logs_to_its_folder = job.options, all(part.name in ("tensorboard", "csv") for part in job.loggers)
    alone = options.devices == 1 and not options.num_workers and options.max_seconds is None
    if not (alone and logs_to_its_folder) or any(map(job.config.get, _NOT_SMALL)):
        return []
    weights = list(job.dry_run().parameters())
    return weights if sum(weight.numel() for weight in weights) <= _MOST_PARAMETERS else []


def in_forks(work: Callable[[int], Any], order: list[int], forks: int, on_stop: Callable[[], object]) -> list[Any]:
    """`work` for each of the numbers, begun in their order. If a fork dies, `BrokenExecutor` is raised."""
    for name in _SHARED_IMPORTS:
        importlib.import_module(name)
    end_idle_threads()
    gc.freeze()  # A collection would make each fork copy the pages that it shares.
    others = set(multiprocessing.active_children())
    with (
        DeferredSignals(on_stop) as signals,
        ProcessPoolExecutor(forks, multiprocessing.get_context("fork"), _begin, (work,)) as pool,
    ):
        try:
            results = list(pool.map(_do, order))
        except BaseException:
            for fork in set(multiprocessing.active_children()) - others:
                fork.kill()
            raise
        finally:
            gc.unfreeze()
    if signals.received:
        raise Stopped("Stopped.", 128 + signals.received)
    return results


def _begin(work: Callable[[int], Any]) -> None:
    global _work
    _work = work
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the idle forks too.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _do(number: int) -> Any:
    with handling(STOPPING, stop_at_once):
        return _work(number)
