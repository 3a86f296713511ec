"""What a request may hold, and how it becomes examples. No part of one is ever taken for a path."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from framework.core.errors import DataError, UserError
from framework.data import Example
from framework.inference.model import Model


@dataclass(frozen=True)
class Limits:
    """The most that one request may ask for, and how many may wait."""

    body_bytes: int = 8_000_000
    inputs: int = 256  # A series counts as one, however many rows it has.
    rows: int = 10_000  # The inputs in a file that is dropped on the page.
    characters: int = 20_000  # In one input.
    pixels: int = 25_000_000  # In one image, and in all images of a request.
    tokens: int = 1024  # Generated for one input.
    beam: int = 16
    queue: int = 256


class TooLarge(UserError):
    """A request is past a limit."""


class Request(BaseModel):
    """The inputs, and the options of `predict`. Those from `beam` on are for a model that generates text."""

    model_config = ConfigDict(extra="forbid", strict=True)

    inputs: list[Any] = Field(
        description="Texts, pairs of texts, lists of words to tag, rows as objects, or images in base64. "
        "For a model of series, the rows of one table."
    )
    vectors: bool = False
    min_probability: float | None = None
    beam: int | None = None
    n_best: int | None = None
    length_penalty: float | None = None
    temperature: float | None = None
    top_k: int | None = None
    top_p: float | None = None
    seed: int | None = None
    max_tokens: int | None = None


def search_of(model: Model, request: Request, limits: Limits) -> Any:
    """The search that a request asks for; None if the model does not generate."""
    for name, most in (("max_tokens", limits.tokens), ("beam", limits.beam), ("n_best", limits.beam)):
        if (dict(request)[name] or 0) > most:
            raise TooLarge(f"{name}: the limit is {most:,}.")
    options = {name: value for name, value in request if name not in ("inputs", "vectors", "min_probability")}
    if (own := model.task.search) and not request.max_tokens:
        longest = own.max_tokens or model.config["data"]["max_length"]
        options["max_tokens"] = limits.tokens if longest > limits.tokens else None
    return model.search_for(options)


def examples_of(model: Model, inputs: list[Any], limits: Limits) -> list[Example]:
    """A UserError names the input that is wrong."""
    converter = model.task.converter
    inputs = converter.request_items(inputs) if inputs else []
    if len(inputs) > limits.inputs:
        raise TooLarge(f"There are {len(inputs):,} inputs, and the limit is {limits.inputs:,}.")
    examples: list[Example] = []
    try:
        for example in checked((converter.from_request(item, limits.pixels) for item in inputs), limits):
            examples.append(example)
    except UserError as error:
        raise (TooLarge if isinstance(error, TooLarge) else DataError)(f"inputs[{len(examples)}]: {error}") from None
    return examples


def checked(examples: Iterable[Example], limits: Limits) -> Iterator[Example]:
    """The examples of one request, up to the first that is past a limit."""
    pixels = 0
    for example in examples:
        pixels += example.image.width * example.image.height if example.image is not None else 0
        if (length := sum(map(len, example.texts))) > limits.characters:
            raise TooLarge(f"A text has {length:,} characters, and the limit is {limits.characters:,} characters.")
        if pixels > limits.pixels:
            raise TooLarge(f"The images have over {limits.pixels:,} pixels together, which is the limit.")
        yield example
