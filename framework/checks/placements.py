"""Small models with one component in each place where it can stand, and a batch for each."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch

import framework.tasks  # noqa: F401  (Registers the built-in components.)
from framework.core.inputs import ColumnsInput, ImageInput, TextInput
from framework.core.registry import Part
from framework.core.series_input import SeriesInput
from framework.models import EncoderDecoder, EncoderModel, LanguageModel
from framework.models.forecaster import Forecaster
from framework.nn import AddedPositions, Batch, Embedding

Model = EncoderModel | EncoderDecoder

_WIDTH = 32
_TEXT = TextInput([f"t{number}" for number in range(20)], max_length=16)
_INPUTS: dict[str, Any] = {"text": _TEXT, "image": ImageInput(3, 16, 16), "columns": ColumnsInput(2, (3, 2))}
_INPUTS["series"] = SeriesInput(lookback=12, columns=2, horizon=3, targets=1, ahead=2)
_STACK = {"name": "stack", "width": _WIDTH, "heads": 2, "layers": 2}
_RECURRENT = {"name": "recurrent", "width": _WIDTH, "layers": 2}
_EMBEDDING = {"name": "learned", "width": _WIDTH, "init_std": 0.5}
_TOKEN_HEAD = {"name": "token"}


class Placement(NamedTuple):
    """`build` makes a new model from the present random state. The first row of the batch has no padding."""

    title: str
    build: Callable[[], Model]
    batch: Batch
    generates: bool = False
    must_learn: str = ""  # How the names of the parameters begin that must get a gradient.


def placements(part: Part[Any]) -> Iterator[Placement]:
    """None for the kinds that are no layer, such as a reader."""
    config = part.to_config()
    match part.kind:
        case "encoder":
            yield from _as_encoder(config)
        case "decoder":
            yield _as_decoder(config)
        case "embedding" if part.component.reads in _INPUTS:
            for placement in _as_encoder(_STACK | {"causal": part.component.reads == "text"}, embedding=config):
                yield placement._replace(must_learn="embedding.")  # Over one vector, attention has nothing to learn.
        case "head" if part.component.predicts == "horizon":
            yield Placement("in a forecaster", partial(_forecaster, config), _batch("series"))
        case "head":
            yield Placement("as a head", partial(_reader, _EMBEDDING, _STACK, config), _batch("text"))
        case "positions" if issubclass(part.component, AddedPositions):
            yield from _as_encoder(_STACK | {"causal": True}, embedding=_EMBEDDING | {"positions": config})
        case "cell":
            yield from _as_encoder(_RECURRENT | {"cell": config, "bidirectional": True})
            yield from _as_encoder(_RECURRENT | {"cell": config})
            yield _as_decoder(_RECURRENT | {"cell": config})
        case "mixer" | "mlp" | "normalization" | "positions" | "score":
            stack = _STACK | {"mixers" if part.kind == "mixer" else part.kind: config}
            yield from _as_encoder(stack)
            if part.kind != "mixer" or _can_be_causal(part):
                yield from _as_encoder(stack | {"causal": True})
                yield _as_decoder(stack)


def _can_be_causal(mixer: Part[Any]) -> bool:
    if mixer.component.kind == "cell":
        return True
    with torch.device("meta"):
        return bool(mixer.inheriting(causal=True, heads=_STACK["heads"])(_WIDTH).causal)


def _as_encoder(encoder: dict[str, Any], embedding: dict[str, Any] = _EMBEDDING) -> Iterator[Placement]:
    build, form = partial(_reader, embedding, encoder, _TOKEN_HEAD), _part("embedding", embedding).component.reads
    with torch.device("meta"):
        generates = isinstance(build(), LanguageModel)
    yield Placement("in a language model" if generates else "in an encoder", build, _batch(form), generates)


def _as_decoder(decoder: dict[str, Any]) -> Placement:
    batch = _batch("text") | {"previous": _tokens(9, 4, 9, 2)}
    return Placement("in a decoder", partial(_translator, decoder), batch, generates=True)


def _part(kind: str, config: dict[str, Any]) -> Part[Any]:
    return Part.from_config(kind, config)


def _embedded(embedding: dict[str, Any], stack: Part[Any]) -> Embedding:
    part = _part("embedding", embedding)
    return part(_INPUTS[part.component.reads], stack.component.is_blind_to_order(stack.options))


def _reader(embedding: dict[str, Any], encoder: dict[str, Any], head: dict[str, Any]) -> EncoderModel:
    stack, top = _part("encoder", encoder), _part("head", head)
    below = _embedded(embedding, stack)
    middle = stack(below.output_width)
    above = top(middle.output_width, len(_TEXT.tokens), None if top.component.predicts == "token" else 0)
    if middle.causal and below.reads == "text" and below.is_tokenwise and above.predicts == "token":
        return LanguageModel(below, middle, above, None)
    return EncoderModel(below, middle, above)


def _forecaster(head: dict[str, Any]) -> Forecaster:
    stack = _part("encoder", _STACK)
    below = _embedded({"name": "steps"}, stack)
    above = _part("head", head)(_WIDTH, _INPUTS["series"], below.output_length())
    return Forecaster(below, stack(below.output_width), above, _INPUTS["series"].targets)


def _translator(decoder: dict[str, Any]) -> EncoderDecoder:
    reader, writer = _part("encoder", _RECURRENT | {"layers": 1}), _part("decoder", decoder)
    source, target = _embedded(_EMBEDDING, reader), _embedded(_EMBEDDING, writer)
    stack = writer(target.output_width, _WIDTH)
    head = _part("head", _TOKEN_HEAD)(stack.output_width, len(_TEXT.tokens), None)
    return EncoderDecoder(source, reader(source.output_width), target, stack, head)


def _tokens(*lengths: int) -> torch.Tensor:
    generator = torch.Generator().manual_seed(sum(lengths))
    ids = torch.randint(1, len(_TEXT.tokens), (len(lengths), max(lengths)), generator=generator)
    return ids * (torch.arange(max(lengths)) < torch.tensor(lengths).unsqueeze(1))


def _batch(form: str) -> Batch:
    generator = torch.Generator().manual_seed(0)
    if form == "image":
        return {"image": torch.randn(4, 3, 16, 16, generator=generator)}
    if form == "series":
        series, ahead = (torch.randn(4, steps, 2, generator=generator) for steps in (12, 3))
        return {"series": series, "steps": torch.full((4,), 12), "ahead": ahead}
    if form == "columns":
        return {"numbers": torch.randn(4, 2, generator=generator), "categories": _tokens(2, 2, 1, 2) % 3}
    return {"tokens": _tokens(11, 7, 11, 1)}
