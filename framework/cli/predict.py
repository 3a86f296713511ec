"""`seqlab predict`."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable, Iterator
from itertools import chain, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framework.cli.arguments import add_model
from framework.cli.output import print_text
from framework.core.errors import ConfigError
from framework.core.messages import say
from framework.io.spreadsheets import distinct_names, flat, is_spreadsheet, json_line, typed, write_spreadsheet
from framework.io.storage import replacing

if TYPE_CHECKING:
    from framework.inference.predictor import Predictor

Results = Iterator[tuple[list[str], dict[str, Any]]]  # The cells of each input, and its prediction.

_LINE_BREAKS = {ord(character): ascii(character)[1:-1] for character in "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"}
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
    parser.epilog = (
        "There is one line of output for each input, in order; a forecast has one for each step.\n"
        "With no input, standard input is read."
    )
    add_model(parser)
    parser.add_argument("texts", nargs="*", metavar="INPUT", help="texts, or the paths of images")
    parser.add_argument("--input", "-i", metavar="FILE", help="lines, a table, or a folder of images")
    parser.add_argument("--output", "-o", metavar="FILE", help="write here; a table keeps its columns")
    parser.add_argument("--json", action="store_true", help="an object for each input; in a table, a column a field")
    parser.add_argument("--probabilities", action="store_true", help="add each label's; in a table, as columns")
    parser.add_argument("--vectors", action="store_true", help="give the encoder's summary")
    parser.add_argument("--plot", metavar="FILE", help="draw a forecast, as a .png, .svg or .pdf")
    parser.add_argument("--batch-size", type=int, default=64, metavar="N")
    files = parser.add_argument_group("reading the input, where detection fails")
    files.add_argument("--encoding", metavar="NAME")
    files.add_argument("--delimiter", metavar="CHARACTER")
    files.add_argument("--quoted", action=BooleanOptionalAction, help="whether a quote may open a field")
    files.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark of numbers")
    files.add_argument("--day-first", action=BooleanOptionalAction, help="whether 01/02/2024 is in February")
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
    if arguments.plot and Path(arguments.plot).suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise ConfigError(f"--plot: {arguments.plot} should end in .png, .svg, .pdf or .jpg.")
    model = load(arguments.run, plugins=arguments.plugins, device=arguments.device)
    typing = not (arguments.texts or arguments.input) and sys.stdin.isatty()
    options = {name: getattr(arguments, name) for name in (*_SEARCH_OPTIONS, "vectors", "batch_size")}
    if arguments.plot and model.task.targets != "future":
        raise ConfigError("--plot: this model does not forecast.")
    if arguments.probabilities and model.task.targets not in ("label", "labels"):
        raise ConfigError("--probabilities: this model does not predict labels for whole inputs.")
    with read_inputs(model, arguments) as inputs:
        if model.task.targets == "future":
            _forecast(model, [example for example, _ in inputs.items], options, output, arguments)
            return
        items, cells = tee(inputs.items)
        predictions = model.stream((item for item, _ in items), **options | {"batch_size": 1} if typing else options)
        results = ((row, prediction) for prediction, (_, row) in zip(predictions, cells, strict=True))
        # What a language model writes is running text, whose line breaks are part of it.
        breaks = {} if model.task.targets == "stream" else _LINE_BREAKS
        if output and _is_table(output, inputs.is_table, arguments.json):
            _write_table(output, inputs.header, results, arguments.json, arguments.probabilities)
            return
        if output and inputs.is_table:
            results = ((row, r | {"row": dict(zip(inputs.header, map(typed, row), strict=True))}) for row, r in results)
        lines = (_line(result, arguments, breaks) for _, result in results)
        _write_lines(output, lines, flush=typing or arguments.batch_size == 1)


def _forecast(model: "Predictor", examples: list[Any], options: Any, output: Path | None, arguments: Namespace) -> None:
    steps = model.predict(examples, **options)
    as_json = arguments.json or bool(output and output.suffix.lower() == ".jsonl")
    if output and _is_table(output, True, as_json):
        _write_table(output, [], (([], step) for step in steps), everything=True)
    elif as_json:
        _write_lines(output, map(json_line, steps))
    else:
        rows = [_fields(step, everything=True) for step in steps]
        say("\t".join(rows[0]))
        cells = ([str(cell).translate(_LINE_BREAKS | {9: "\\t"}) for cell in row.values()] for row in rows)
        _write_lines(None, map("\t".join, cells))
    if arguments.plot:
        from framework.pictures.canvas import save
        from framework.pictures.forecast import forecast_figure

        field = model.task.fields["series"]
        histories = [e.value.until(model.task.reader.observed_steps(e.value)) for e in examples]
        figure = forecast_figure(histories, steps, max(field.lookback, 4 * field.horizon))
        save(figure, Path(arguments.plot).expanduser())
        say(f"Wrote {arguments.plot}")


def _write_lines(output: Path | None, lines: Iterable[str], flush: bool = False) -> None:
    if output:
        with replacing(output) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(line + "\n" for line in lines)
        return
    for line in lines:
        print_text(line)
        if flush:
            sys.stdout.flush()


def _is_table(output: Path, from_table: bool, as_json: bool) -> bool:
    if as_json:
        return is_spreadsheet(output) and output.suffix.lower() != ".jsonl"
    return is_spreadsheet(output) or from_table


def _answer(prediction: dict[str, Any]) -> Any:
    if "vector" in prediction:
        return " ".join(f"{value:.6g}" for value in prediction["vector"])
    return prediction["prediction"]


def _line(prediction: dict[str, Any], arguments: Namespace, breaks: dict[int, str]) -> str:
    if arguments.json:
        return json_line(prediction)
    shares = prediction["probabilities"].items() if arguments.probabilities else ()
    return "\t".join([str(flat(_answer(prediction))), *(f"{label}={p:.4f}" for label, p in shares)]).translate(breaks)


def _fields(prediction: dict[str, Any], everything: bool, probabilities: bool = False) -> dict[str, Any]:
    """The columns that a prediction adds to a table. A mapping, such as `probabilities`, gives one for each key."""
    if not everything:
        kept = {"entities", *["probabilities"] * probabilities} & set(prediction)
        prediction = {"prediction": _answer(prediction)} | {key: prediction[key] for key in kept}
    fields: dict[str, Any] = {}
    for name, value in prediction.items():
        fields |= {f"{name}.{key}": inner for key, inner in value.items()} if isinstance(value, dict) else {name: value}
    return fields


def _write_table(
    path: Path, header: list[str], results: Results, everything: bool, probabilities: bool = False
) -> None:
    added = ((row, _fields(prediction, everything, probabilities)) for row, prediction in results)
    first = next(added, None)
    keys = list(first[1]) if first else ["prediction"]
    names = header + distinct_names([*header, *keys])[len(header) :]
    write_spreadsheet(path, names, ([*row, *map(new.get, keys)] for row, new in chain([first] if first else [], added)))
