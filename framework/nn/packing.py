"""Leaving padding out of the layers that treat each position alone."""

from torch import Tensor


class Packing:
    """Moves between (batch, time, width) and (real positions, width).

    It does nothing without a mask, and nothing on an accelerator, where finding the real positions would
    make the host wait for the device.
    """

    def __init__(self, mask: Tensor | None = None) -> None:
        self._real = None
        if mask is not None and mask.is_cpu and not mask.all():
            self._shape = mask.shape
            self._real = mask.flatten().nonzero().squeeze(1)

    def pack(self, x: Tensor) -> Tensor:
        """Drop the padding."""
        return x if self._real is None else x.flatten(0, 1).index_select(0, self._real)

    def unpack(self, x: Tensor) -> Tensor:
        """Put zeros where the padding was."""
        if self._real is None:
            return x
        padded = x.new_zeros(self._shape.numel(), x.size(-1)).index_copy_(0, self._real, x)
        return padded.unflatten(0, self._shape)


UNPACKED = Packing()
