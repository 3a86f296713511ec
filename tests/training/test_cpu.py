"""Setting the processor up for training."""

import ctypes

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
