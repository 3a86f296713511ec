"""The switches of TensorFloat-32, which a build of torch without CUDA has too."""

import pytest
import torch
from torch.backends import cuda, cudnn, mkldnn

from framework.nn.tf32 import tf32


def newer_switches():
    return [switch.fp32_precision for switch in (cuda.matmul, mkldnn.matmul, cudnn.conv, cudnn.rnn)]


@pytest.fixture(autouse=True)
def defaults():
    with tf32(False):
        yield


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize("products", ["highest", "high", "medium"])
@pytest.mark.parametrize("convolutions", [False, True])
def test_a_programs_older_switches_are_put_back(allowed, products, convolutions):
    torch.set_float32_matmul_precision(products)
    cudnn.allow_tf32 = convolutions
    with tf32(allowed):
        assert cuda.matmul.allow_tf32 == cudnn.allow_tf32 == allowed
    assert (torch.get_float32_matmul_precision(), cudnn.allow_tf32) == (products, convolutions)


def test_a_programs_newer_switches_are_put_back():
    cuda.matmul.fp32_precision, cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision = "tf32", "ieee", "tf32"
    before = newer_switches()
    with tf32(False):
        assert "tf32" not in newer_switches() and not (cuda.matmul.allow_tf32 or cudnn.allow_tf32)
    assert newer_switches() == before
