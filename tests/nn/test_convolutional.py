"""The convolutional encoder against torch's convolution over each row alone."""

import pytest
import torch
from torch.nn import functional as F

from framework.nn.encoders import ConvolutionalEncoder


@pytest.mark.filterwarnings("ignore:Using padding='same' with even kernel")
@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize("window", [1, 2, 3, 4, 7])
def test_filters_equal_torchs_on_rows_without_padding(window, layers, scrambled, assert_same, mask_of):
    ours, lengths = scrambled(ConvolutionalEncoder(3, width=4, window=window, layers=layers)), (5, 2, 1)
    x, mask = torch.randn(3, 5, 3, dtype=torch.float64, requires_grad=True), mask_of(*lengths)
    rows = [row[:length].T for row, length in zip(x, lengths, strict=True)]
    for filters in ours.filters:
        kernel = filters.weight.unflatten(1, (window, -1)).transpose(1, 2)
        rows = [F.conv1d(row, kernel, filters.bias, padding="same").relu() for row in rows]
    expected = [torch.cat(rows, 1).T, torch.stack([row.amax(1) for row in rows])]
    encoding = ours(x, mask)
    assert_same([encoding.states[mask], encoding.summary], expected, [x, *ours.parameters()])
