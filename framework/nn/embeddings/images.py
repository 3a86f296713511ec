"""Images to sequences of vectors. They arrive as (batch, channel, height, width)."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.core.errors import OptionError
from framework.core.inputs import ImageInput
from framework.core.options import Count, Rate
from framework.core.registry import register
from framework.nn.contracts import Batch, Embedding
from framework.nn.dropout import Dropout
from framework.nn.positions import PositionKind, added_positions


class ImageEmbedding(Embedding):
    """An embedding whose vectors, after any class token, tile the image in a grid."""

    reads = "image"
    grid: tuple[int, int]

    def forward(self, batch: Batch, offset: int = 0) -> tuple[Tensor, Tensor]:
        x = self.embed(batch["image"])
        return x, torch.ones(x.shape[:2], dtype=torch.bool, device=x.device)

    def embed(self, images: Tensor) -> Tensor:
        """(batch, time, width)."""
        raise NotImplementedError


@register("embedding", "rows")
class RowEmbedding(ImageEmbedding):
    """Each row of pixels is a time step.

    Options:
        positions: `none`, `sinusoidal` or `learned`; `auto` adds sinusoids if the stack above is blind to order.
    """

    def __init__(self, image: ImageInput, needs_positions: bool, *, positions: PositionKind = "auto") -> None:
        super().__init__()
        self.grid, self.output_width = (image.height, 1), image.channels * image.width
        self.positions = added_positions(positions, needs_positions, image.height, self.output_width, 0.02)

    def embed(self, images: Tensor) -> Tensor:
        return self.positions(images.transpose(1, 2).flatten(2))


@register("embedding", "patches")
class PatchEmbedding(ImageEmbedding):
    """Square patches, each flattened and projected, with learned positions (Dosovitskiy et al., 2021).

    Options:
        width: The width of a vector.
        patch: The side of a patch in pixels.
        stride: The step between patches; null is the side of one.
        class_token: Put a learned vector first, whose output stands for the image.
        dropout: Applied to the result.
    """

    def __init__(
        self,
        image: ImageInput,
        needs_positions: bool,
        *,
        width: Count = 64,
        patch: Count = 4,
        stride: Count | None = None,
        class_token: bool = True,
        dropout: Rate = 0.0,
    ) -> None:
        super().__init__()
        side = min(image.height, image.width)
        stride = stride or patch
        if patch > side:
            raise OptionError("patch", f"{patch} pixels do not fit in an image of {side}. See data.size.")
        self.output_width = width
        # Patches that do not fit evenly hang over the edge, so that no pixel is lost.
        self.overhang = (0, -(image.width - patch) % stride, 0, -(image.height - patch) % stride)
        self.grid = (-((patch - image.height) // stride) + 1, -((patch - image.width) // stride) + 1)
        self.project = nn.Conv2d(image.channels, width, patch, stride)
        self.positions = nn.Parameter(torch.randn(*self.grid, width) * 0.2)
        self.class_token = nn.Parameter(torch.randn(width) * 0.02) if class_token else None
        self.dropout = Dropout(dropout)

    def embed(self, images: Tensor) -> Tensor:
        patches = self.project(F.pad(images, self.overhang)).permute(0, 2, 3, 1)  # (batch, row, column, width)
        x = (patches + self.positions).flatten(1, 2)
        if self.class_token is not None:
            x = torch.cat([self.class_token.expand(x.size(0), 1, -1), x], 1)
        return self.dropout(x)

    def resized(self, name: str, saved: Tensor) -> Tensor:
        """The positions of another image size, interpolated to this grid."""
        return resized_grid(saved, self.grid) if name == "positions" else saved


def resized_grid(vectors: Tensor, grid: tuple[int, int]) -> Tensor:
    """(row, column, width), interpolated to so many rows and columns."""
    planes = vectors.permute(2, 0, 1).unsqueeze(0)
    return F.interpolate(planes, grid, mode="bicubic", align_corners=False)[0].permute(1, 2, 0)


class BatchNorm(nn.BatchNorm2d):
    """Uses its running statistics on a batch that has one value a channel, and so no variance of its own."""

    def forward(self, x: Tensor) -> Tensor:
        if self.training and x[:, 0].numel() == 1:
            return F.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)
        return super().forward(x)


def _convolution(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, padding=side // 2, bias=False)
    return nn.Sequential(convolution, BatchNorm(outputs))


class ResidualBlock(nn.Module):
    """Two 3 by 3 convolutions beside a shortcut (He et al., 2016).

    A `bottleneck` has only one, on a quarter of the channels, between two 1 by 1 convolutions.
    """

    def __init__(self, inputs: int, outputs: int, stride: int, bottleneck: bool = False) -> None:
        super().__init__()
        inner = max(1, outputs // 4) if bottleneck else outputs
        self.narrow = _convolution(inputs, inner, 1) if bottleneck else None
        self.first = _convolution(inner if bottleneck else inputs, inner, 3, stride)
        self.second = _convolution(inner, outputs, 1 if bottleneck else 3)
        same = inputs == outputs and stride == 1
        self.shortcut = nn.Identity() if same else _convolution(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        # With fewer than 8 channels, and those last in memory, oneDNN's AVX2 gradient of the shortcut corrupts memory.
        skipped = self.shortcut(x.contiguous() if x.size(1) < 8 else x)
        if self.narrow is not None:
            x = F.relu(self.narrow(x))
        return F.relu(skipped + self.second(F.relu(self.first(x))))


@register("embedding", "convolutional")
class ConvolutionalEmbedding(ImageEmbedding):
    """A residual convolutional network; each cell of its last grid is a vector.

    Options:
        width: The channels of the first convolution, and of the first stage.
        stages: Each stage after the first halves the grid and doubles the channels.
        blocks: Residual blocks in a stage, or a list with the number for each.
        widths: The channels of each stage, in place of the doubling.
        bottleneck: Use the three-layer blocks of ResNet-50.
        stem: The first convolution is `small`, 3 by 3; or `large`, 7 by 7 and pooled, which quarters each side.
        positions: `none`, `sinusoidal` or `learned`; `auto` adds sinusoids if the stack above is blind to order.
    """

    def __init__(
        self,
        image: ImageInput,
        needs_positions: bool,
        *,
        width: Count = 16,
        stages: Count = 3,
        blocks: Count | list[Count] = 1,
        widths: list[Count] | None = None,
        bottleneck: bool = False,
        stem: Literal["small", "large"] = "small",
        positions: PositionKind = "auto",
    ) -> None:
        super().__init__()
        depths = [blocks] * stages if isinstance(blocks, int) else blocks
        widths = widths or [width * 2**stage for stage in range(stages)]
        for name, values in (("blocks", depths), ("widths", widths)):
            if len(values) != stages:
                raise OptionError(name, f"{stages} stages need {stages} numbers, not {len(values)}. See stages.")
        if stem == "small":
            self.layers = nn.Sequential(_convolution(image.channels, width, 3), nn.ReLU())
        else:
            self.layers = nn.Sequential(_convolution(image.channels, width, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        for stage, (depth, outputs) in enumerate(zip(depths, widths, strict=True)):
            for block in range(depth):
                self.layers.append(ResidualBlock(width, outputs, 2 if stage and not block else 1, bottleneck))
                width = outputs
        shrink = 2 ** (stages - 1) * (1 if stem == "small" else 4)
        self.grid, self.output_width = (-(-image.height // shrink), -(-image.width // shrink)), width
        self.positions = added_positions(positions, needs_positions, self.grid[0] * self.grid[1], width, 0.02)

    def embed(self, images: Tensor) -> Tensor:
        # Channels last is the faster layout, but on Apple's GPUs BatchNorm's backward pass is wrong for it.
        layout = torch.contiguous_format if images.is_mps else torch.channels_last
        features = self.layers(images.clone(memory_format=layout))
        return self.positions(features.flatten(2).transpose(1, 2))
