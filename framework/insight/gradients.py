"""How the gradient of an encoder's last state fades on its way back through the input."""

import numpy as np
import torch

from framework.insight.embedded import embedded, embedding_as, inspecting
from framework.models import SequenceModel
from framework.nn import Batch
from framework.nn.contracts import last_real, reverse_real


def gradient_by_distance(model: SequenceModel, batch: Batch) -> np.ndarray:
    """For each distance from the last position, the gradient's norm at the input vector there.

    The gradient is that of the last state along a random direction. Rows are joined by their median.
    """
    with inspecting(model):
        vectors = embedded(model, batch).requires_grad_()
        with embedding_as(model, vectors):
            encoding = model.encode(batch)
        last = last_real(encoding.states, encoding.mask)
        direction = torch.randn(last.shape, generator=torch.Generator().manual_seed(0)).to(last)
        along = (last * direction / direction.norm(dim=1, keepdim=True)).sum()
        (gradient,) = torch.autograd.grad(along, vectors)
    mask = encoding.mask
    # In 64 bits, because the square of a vanishing gradient is below what 32 can hold.
    norms = reverse_real(gradient, mask).cpu().double().norm(dim=-1).masked_fill(~mask.cpu(), torch.nan)
    return norms[:, : int(mask.sum(1).max())].nanmedian(0).values.numpy()
