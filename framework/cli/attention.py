"""`seqlab attention`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.cli.arguments import add_model
from framework.core.errors import ConfigError, DataError
from framework.core.messages import say

_PARTS = ("cross", "encoder", "decoder", "pooling")


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("texts", nargs="*", metavar="INPUT", help="a text, two for a pair, or the path of an image")
    parser.add_argument("--input", "-i", metavar="FILE", help="take the first line or row of this file instead")
    parser.add_argument("--output", "-o", default="attention.png", metavar="FILE", help="a .png, .svg or .pdf")
    parser.add_argument("--part", choices=_PARTS, help="which attention; the default is the first that the model has")
    parser.add_argument("--layer", metavar="N", help="from 1, or all; the default is the last")
    parser.add_argument("--head", default="all", metavar="N", help="from 1, mean or all (the default)")
    parser.set_defaults(encoding=None, delimiter=None, quoted=None, decimal=None, text=None, day_first=None)


def run(arguments: Namespace) -> None:
    from framework.api import load
    from framework.cli.inputs import read_inputs
    from framework.pictures.attention import attention_figure
    from framework.pictures.canvas import save

    model = load(arguments.run, plugins=arguments.plugins, device=arguments.device)
    with read_inputs(model, arguments) as inputs:
        pair = len(arguments.texts) > 1 and model.task.reader.gives == "text"
        item = tuple(arguments.texts) if pair else next((item for item, _ in inputs.items), None)
    if item is None:
        raise DataError("There is no input to draw.")
    maps = model.attention(item)
    parts = [part for part in _PARTS if any(found.part == part for found in maps)]
    if not parts:
        raise ConfigError("This model has no attention. Try head.pooling=attention, or a model that attends.")
    if arguments.part and arguments.part not in parts:
        raise ConfigError(f"--part: this model has only {', '.join(parts)}.")
    maps = [found for found in maps if found.part == (arguments.part or parts[0])]
    layers = _chosen("--layer", arguments.layer or str(len(maps)), len(maps))
    heads = [None] if arguments.head == "mean" else _chosen("--head", arguments.head, len(maps[0].weights))
    save(attention_figure([maps[layer - 1] for layer in layers], heads), Path(arguments.output).expanduser())
    say(f"Wrote {arguments.output}")


def _chosen(flag: str, value: str, count: int) -> list[int]:
    if value == "all":
        return list(range(1, count + 1))
    if not (value.isdecimal() and 1 <= int(value) <= count):
        raise ConfigError(f'{flag}: found "{value}", but it should be all, or from 1 to {count}.')
    return [int(value)]
