"""`seqlab attention`."""

from argparse import ArgumentParser, Namespace

from framework.cli.arguments import add_model, add_one_input
from framework.core.errors import ConfigError
from framework.core.messages import say

_PARTS = ("cross", "encoder", "decoder", "pooling")


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    add_one_input(parser)
    parser.add_argument("--output", "-o", default="attention.png", metavar="FILE", help="a .png, .svg or .pdf")
    parser.add_argument("--part", choices=_PARTS, help="which attention; the default is the first that the model has")
    parser.add_argument("--layer", metavar="N", help="from 1, or all; the default is the last")
    parser.add_argument("--head", default="all", metavar="N", help="from 1, mean or all (the default)")


def run(arguments: Namespace) -> None:
    from framework.api import load
    from framework.cli.files import one_input, output_path
    from framework.pictures.attention import attention_figure
    from framework.pictures.canvas import save

    model = load(arguments.run, plugins=arguments.plugins, device=arguments.device)
    output = output_path("--output", arguments, model)
    maps = model.attention(one_input(model, arguments))
    parts = [part for part in _PARTS if any(found.part == part for found in maps)]
    if not parts:
        raise ConfigError("This model has no attention. Try head.pooling=attention, or a model that attends.")
    if arguments.part and arguments.part not in parts:
        raise ConfigError(f"--part: this model has only {', '.join(parts)}.")
    maps = [found for found in maps if found.part == (arguments.part or parts[0])]
    layers = _chosen("--layer", arguments.layer or str(len(maps)), len(maps))
    heads = [None] if arguments.head == "mean" else _chosen("--head", arguments.head, len(maps[0].weights))
    save(attention_figure([maps[layer - 1] for layer in layers], heads), output)
    say(f"Wrote {arguments.output}")


def _chosen(flag: str, value: str, count: int) -> list[int]:
    if value == "all":
        return list(range(1, count + 1))
    if not (value.isdecimal() and 1 <= int(value) <= count):
        raise ConfigError(f'{flag}: found "{value}", but it should be all, or from 1 to {count}.')
    return [int(value)]
