"""Setting the processor and its allocator up for training."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from framework.nn.torch_private import let_mkl_choose_threads


@contextmanager
def tuned_cpu(threads: int | None) -> Iterator[None]:
    """Set the threads, and keep the allocator from handing each step's memory back to the system."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # From malloc.h.
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 512 << 20)
    before = torch.get_num_threads()
    set_threads(threads or before)
    _flush_denormals(True)
    try:
        yield
    finally:
        _flush_denormals(False)
        set_threads(before)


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
    # Each thread has the flag, and inherits it when it starts. So OpenMP's idle threads must start again.
    if os.name == "posix" and (end_threads := getattr(ctypes.CDLL(None), "omp_pause_resource_all", None)):
        end_threads(1)
