"""Setting the processor and its allocator up for training."""

import ctypes
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import torch

from framework.nn.torch_private import let_mkl_choose_threads

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4  # From malloc.h.
_KEEPING = {_MMAP_MAX: 0, _TRIM_THRESHOLD: 512 << 20}
# glibc raises its thresholds as large blocks are freed, until they are first set. These are where it would stop.
_USUAL = {_MMAP_MAX: 65536, _MMAP_THRESHOLD: 32 << 20, _TRIM_THRESHOLD: 64 << 20}
_VARIABLES = {"MALLOC_MMAP_MAX_", "MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"}


@contextmanager
def tuned_cpu(threads: int | None) -> Iterator[None]:
    """For a while, set the threads, flush denormal numbers, and keep freed memory."""
    before, flushed = torch.get_num_threads(), sys.float_info.min / 2 == 0
    set_threads(threads or before)
    _flush_denormals(True)
    try:
        with _keeping_memory():
            yield
    finally:
        _flush_denormals(flushed)
        set_threads(before)


@contextmanager
def _keeping_memory() -> Iterator[None]:
    """glibc would hand each step's memory back to the system. A user's own settings could not be restored, so stay."""
    if platform.libc_ver()[0] != "glibc" or _VARIABLES & os.environ.keys():
        yield
        return
    libc = ctypes.CDLL(None)
    for setting in _KEEPING.items():
        libc.mallopt(*setting)
    try:
        yield
    finally:
        for setting in _USUAL.items():
            libc.mallopt(*setting)
        libc.malloc_trim(0)


def set_threads(count: int) -> None:
    """Have torch use so many threads.

    `torch.set_num_threads` also forbids MKL to use fewer for a small product, which can halve the speed of attention.
    """
    if count != torch.get_num_threads():
        torch.set_num_threads(count)
        let_mkl_choose_threads()


def _flush_denormals(flush: bool) -> None:
    """A vanishing gradient passes through numbers so small that some CPUs take a hundred cycles over each."""
    torch.set_flush_denormal(flush)
    end_idle_threads()  # Each thread has the flag, and inherits it when it starts.


def end_idle_threads() -> None:
    """OpenMP starts them again when it next needs them."""
    if os.name == "posix":
        with suppress(AttributeError):  # Not every build of torch has OpenMP 5.
            ctypes.CDLL(None).omp_pause_resource_all(1)
