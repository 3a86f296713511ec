"""`seqlab predict`."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable, Iterator
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framework.cli.arguments import add_model
from framework.cli.output import print_text
from framework.core.errors import ConfigError
from framework.core.messages import counted, notice, say
from framework.inference.tables import answer_of, fields_of, write_predictions
from framework.io.spreadsheets import flat, is_spreadsheet, json_line, typed
from framework.io.storage import replacing

if TYPE_CHECKING:
    from framework.inference.model import Model

_MOST_NOTICES = 5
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
    parser.add_argument("--min-probability", type=float, metavar="P", help="give no answer that is less likely")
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
    from framework.cli.files import output_path, source_of

    if arguments.plot and Path(arguments.plot).suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise ConfigError(f"--plot: {arguments.plot} should end in .png, .svg, .pdf or .jpg.")
    model = load(arguments.run, plugins=arguments.plugins, device=arguments.device)
    task, output = model.task, output_path("--output", arguments, model) if arguments.output else None
    options = {name: vars(arguments)[name] for name in (*_SEARCH_OPTIONS, "vectors", "batch_size", "min_probability")}
    if arguments.plot and not task.answers_in_rows:
        raise ConfigError("--plot: this model does not forecast.")
    if arguments.probabilities and not task.has_probabilities:
        raise ConfigError("--probabilities: this model does not predict labels for whole inputs.")
    with source_of(arguments) as source:
        inputs = task.converter.from_command(source)
        if task.answers_in_rows:
            _in_rows(model, [example for example, _ in inputs.items], options, output, arguments)
            return
        items, cells = tee(inputs.items)
        options |= {"batch_size": 1} if source.is_typed else {}
        predictions = _announced(model.stream((item for item, _ in items), **options))
        results = ((row, prediction) for prediction, (_, row) in zip(predictions, cells, strict=True))
        if output and _is_table(output, inputs.is_table, arguments.json):
            write_predictions(output, inputs.header, results, arguments.json, arguments.probabilities)
            return
        if output and inputs.is_table:
            results = ((row, r | {"row": dict(zip(inputs.header, map(typed, row), strict=True))}) for row, r in results)
        lines = (_line(result, arguments, {} if task.writes_lines else _LINE_BREAKS) for _, result in results)
        _write_lines(output, lines, flush=options["batch_size"] == 1)


def _announced(predictions: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Say the notices of the first few predictions, and count the rest."""
    noticed = 0
    for number, prediction in enumerate(predictions, 1):
        noticed += "notices" in prediction
        if "notices" in prediction and noticed <= _MOST_NOTICES:
            notice(f"Input {number:,}: {' '.join(prediction['notices'])}")
        yield prediction
    if noticed > _MOST_NOTICES:
        notice(f"There are notices for {counted(noticed, 'input')} in all. --json, or a table as --output, has each.")


def _in_rows(model: "Model", examples: list[Any], options: Any, output: Path | None, arguments: Namespace) -> None:
    """Predictions that are a table of their own, such as the steps of forecasts."""
    from framework.cli.files import output_path

    picture = output_path("--plot", arguments, model) if arguments.plot else None
    if picture and output and picture.resolve() == output.resolve():
        raise ConfigError("--plot and --output name one file.")
    lines = model.predict(examples, **options)
    for text in list(dict.fromkeys(text for line in lines for text in line.get("notices", ())))[:_MOST_NOTICES]:
        notice(text)
    as_json = arguments.json or bool(output and output.suffix.lower() == ".jsonl")
    if output and _is_table(output, True, as_json):
        write_predictions(output, [], (([], line) for line in lines), everything=True)
    elif as_json:
        _write_lines(output, map(json_line, lines))
    else:
        rows = [{key: cell for key, cell in fields_of(line, True).items() if key != "notices"} for line in lines]
        say("\t".join(rows[0]))
        cells = ([str(cell).translate(_LINE_BREAKS | {9: "\\t"}) for cell in row.values()] for row in rows)
        _write_lines(None, map("\t".join, cells))
    if picture:
        from framework.pictures.canvas import save

        save(model.task.plot(examples, lines), picture)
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


def _line(prediction: dict[str, Any], arguments: Namespace, breaks: dict[int, str]) -> str:
    if arguments.json:
        return json_line(prediction)
    shares = prediction["probabilities"].items() if arguments.probabilities else ()
    answer = "" if (found := answer_of(prediction)) is None else str(flat(found))
    return "\t".join([answer, *(f"{label}={p:.4f}" for label, p in shares)]).translate(breaks)
