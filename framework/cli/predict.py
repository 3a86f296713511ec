"""`seqlab predict`."""

import json
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framework.cli.arguments import add_model
from framework.cli.output import print_text
from framework.core.errors import ConfigError

if TYPE_CHECKING:
    from framework.cli.inputs import Inputs

_SEARCH_OPTIONS: dict[str, tuple[type, str]] = {
    "beam": (int, "the beam width; 1 is greedy"),
    "n_best": (int, "with --json, list so many hypotheses"),
    "length_penalty": (float, "rank by log-probability over the length to this power"),
    "temperature": (float, "sample, more boldly the higher this is; 0 does not sample"),
    "top_k": (int, "sample from the likeliest so many tokens"),
    "top_p": (float, "sample from the fewest tokens that have this much probability"),
    "seed": (int, "the seed for sampling"),
    "max_tokens": (int, "generate at most so many tokens"),
}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "There is one line of output for each input, in order. With no input, standard input is read."
    add_model(parser)
    parser.add_argument("texts", nargs="*", metavar="INPUT", help="texts, or the paths of images")
    parser.add_argument("--input", "-i", metavar="FILE", help="lines, a table, or a folder of images")
    parser.add_argument("--output", "-o", metavar="FILE", help="write here; a table keeps its columns")
    parser.add_argument("--json", action="store_true", help="print an object for each input")
    parser.add_argument("--vectors", action="store_true", help="give the encoder's summary")
    parser.add_argument("--batch-size", type=int, default=64, metavar="N")
    files = parser.add_argument_group("reading the input, where detection fails")
    files.add_argument("--encoding", metavar="NAME")
    files.add_argument("--delimiter", metavar="CHARACTER")
    files.add_argument("--quoted", action=BooleanOptionalAction, help="whether a quote may open a field")
    files.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark of numbers")
    files.add_argument("--text", action="append", metavar="COLUMN", help="the column with the text")
    search = parser.add_argument_group("for a model that generates text")
    for name, (form, purpose) in _SEARCH_OPTIONS.items():
        search.add_argument(f"--{name.replace('_', '-')}", type=form, help=purpose, metavar="N")


def run(arguments: Namespace) -> None:
    from framework.api import load
    from framework.cli.inputs import read_inputs

    output = Path(arguments.output).expanduser() if arguments.output else None
    if output and arguments.input and output.resolve() == Path(arguments.input).expanduser().resolve():
        raise ConfigError("--output is the input file. Write to another one.")
    model = load(arguments.run, plugins=arguments.plugins, device=arguments.device)
    typing = not (arguments.texts or arguments.input) and sys.stdin.isatty()
    options = {name: getattr(arguments, name) for name in _SEARCH_OPTIONS}
    with read_inputs(model, arguments) as inputs:
        items, cells = tee(inputs.items)
        size = 1 if typing else arguments.batch_size
        predictions = model.stream((item for item, _ in items), batch_size=size, vectors=arguments.vectors, **options)
        results = ((row, prediction) for prediction, (_, row) in zip(predictions, cells, strict=True))
        if output:
            _write(output, inputs, results, arguments.json)
            return
        for _, prediction in results:
            print_text(_line(prediction, arguments.json))
            if size == 1:
                sys.stdout.flush()


def _line(prediction: dict[str, Any], as_json: bool) -> str:
    if as_json:  # These three would end a line for some readers.
        return json.dumps(prediction, ensure_ascii=False).translate({c: f"\\u{c:04x}" for c in (0x85, 0x2028, 0x2029)})
    if "vector" in prediction:
        return " ".join(f"{value:.6g}" for value in prediction["vector"])
    value = prediction["prediction"]
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _write(path: Path, inputs: "Inputs", results: Iterator[tuple[list[str], dict[str, Any]]], as_json: bool) -> None:
    from framework.core.spreadsheets import is_spreadsheet, write_spreadsheet
    from framework.core.storage import replacing

    if not as_json and (is_spreadsheet(path) or inputs.is_table):
        name = "prediction"
        while name in inputs.header:
            name += "_"
        write_spreadsheet(path, [*inputs.header, name], ([*row, _line(result, False)] for row, result in results))
        return
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        for row, result in results:
            columns = {"row": dict(zip(inputs.header, row, strict=True))} if inputs.is_table else {}
            file.write(_line(result | columns, as_json) + "\n")
