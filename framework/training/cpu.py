"""Setting the processor and its allocator up for training."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def tuned_cpu(threads: int | None) -> Iterator[None]:
    """Set the threads, and keep the allocator from handing each step's memory back to the system."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # From malloc.h.
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 512 << 20)
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    _flush_denormals(True)
    try:
        yield
    finally:
        _flush_denormals(False)
        torch.set_num_threads(before)


def _flush_denormals(flush: bool) -> None:
    """A vanishing gradient passes through numbers so small that some CPUs take a hundred cycles over each."""
    torch.set_flush_denormal(flush)
    # Each thread has the flag, and inherits it when it starts. So OpenMP's idle threads must start again.
    if os.name == "posix" and (end_threads := getattr(ctypes.CDLL(None), "omp_pause_resource_all", None)):
        end_threads(1)
