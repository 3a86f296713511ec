"""The options that all readers of text have, and those that all readers of images have."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from annotated_types import Ge

from framework.core.inputs import DataKind
from framework.core.options import Count, Effect, Natural
from framework.data.example import Targets
from framework.data.reader import Reader


@dataclass(eq=False, kw_only=True)
class TextReader(Reader):
    """A reader of text.

    Options:
        encoding: The files' encoding; null detects it. Add `:replace`, as in `utf-8:replace`, to read on
            past damaged bytes.
        max_length: The most tokens in a sequence, its start and end tokens included.
        keep: What counts of a longer text. With `all`, training reads its head, and scores and predictions read
            all of it, in windows. With `head` or `tail`, only that end is ever read.
        fixed_length: Pad every batch to `max_length` instead of its longest row.
        batch_tokens: Fill batches up to this many tokens, padding included, instead of `batch_size` rows.
    """

    offers: ClassVar[tuple[Targets, ...]] = ("label", "stream", "sentences")

    encoding: str | None = None
    max_length: Annotated[int, Ge(4), Effect.VIEW] = 256
    keep: Annotated[Literal["all", "head", "tail"], Effect.VIEW] = "all"
    fixed_length: Annotated[bool, Effect.TRAINING] = False
    batch_tokens: Annotated[Count | None, Effect.TRAINING] = None

    @property
    def gives(self) -> DataKind:
        return "text"

    def unused_options(self) -> dict[str, str]:
        unused = super().unused_options()
        if self.gives == "columns":
            return unused | dict.fromkeys(("max_length", "keep", "fixed_length", "batch_tokens"), "there is no text")
        if self.targets in ("stream", "tags"):
            unused["keep"] = "this task splits a long text, and drops neither end"
        if self.targets == "stream":
            unused["fixed_length"] = "a language model's batches have one length already"
        elif self.batch_tokens:
            unused["batch_size"] = "data.batch_tokens sets the size of a batch"
        return unused


@dataclass(eq=False, kw_only=True)
class ImageReader(Reader):
    """A reader of images.

    Options:
        size: The side in pixels that images are resized to. Null keeps a common size of up to 64, and
            otherwise is 64.
        channels: 1 for grey, 3 for colour; null is grey only if all training images are.
        crop: In training, shift each image at random by up to this many pixels.
        flip: In training, mirror half of the images.
    """

    size: Annotated[Count | None, Effect.VIEW] = None
    channels: Annotated[Literal[1, 3] | None, Effect.VIEW] = None
    crop: Annotated[Natural, Effect.TRAINING] = 0
    flip: Annotated[bool, Effect.TRAINING] = False

    @property
    def gives(self) -> DataKind:
        return "image"
