"""Setting the processor up for training."""

import ctypes
import platform

import pytest
import torch

from framework.training.cpu import tuned_cpu


@pytest.mark.parametrize("more", [0, 1])
def test_threads_are_set_for_a_while_and_mkl_may_still_use_fewer(more):
    library = ctypes.CDLL(torch._C.__file__)
    if not hasattr(library, "mkl_serv_get_dynamic"):
        pytest.skip("this build of torch does not expose MKL")
    library.MKL_Set_Dynamic(1)
    before = torch.get_num_threads()
    with tuned_cpu(before + more):
        assert (torch.get_num_threads(), library.mkl_serv_get_dynamic()) == (before + more, 1)
    assert (torch.get_num_threads(), library.mkl_serv_get_dynamic()) == (before, 1)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_the_allocator_keeps_large_blocks_only_for_a_while():
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p

    def maps_a_large_block():
        block = libc.malloc(1 << 30)
        mapped = ctypes.c_size_t.from_address(block - ctypes.sizeof(ctypes.c_size_t)).value & 2  # glibc's IS_MMAPPED.
        libc.free(ctypes.c_void_p(block))
        return bool(mapped)

    with tuned_cpu(None):
        assert not maps_a_large_block()
    assert maps_a_large_block()


@pytest.mark.parametrize("before", [True, False])
def test_denormal_numbers_are_flushed_for_a_while(before, request):
    request.addfinalizer(lambda: torch.set_flush_denormal(False))  # Hypothesis refuses to draw floats otherwise.
    if not torch.set_flush_denormal(before):
        pytest.skip("this processor cannot flush them")
    with tuned_cpu(None):
        assert torch.tensor(1e-37) / 1000 == 0
    assert bool(torch.tensor(1e-37) / 1000 == 0) == before
