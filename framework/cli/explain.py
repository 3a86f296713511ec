"""`seqlab explain`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from framework.cli.arguments import add_model, add_one_input
from framework.cli.output import print_table, print_text
from framework.core.messages import notice, say
from framework.io.spreadsheets import flat, json_line

_MOST_ROWS, _BAR = 40, 20


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "A positive weight speaks for what is explained, and a negative one against it."
    add_model(parser)
    add_one_input(parser)
    parser.add_argument("--target", help="a label, or the number of a word, token or step; by default the prediction")
    parser.add_argument("--output", "-o", metavar="FILE", help="also draw the weights, as a .png, .svg or .pdf")
    parser.add_argument("--json", action="store_true", help="print one JSON object, with every weight")


def run(arguments: Namespace) -> None:
    from framework.api import load
    from framework.cli.files import one_input, output_path

    model = load(arguments.run, plugins=arguments.plugins, device=arguments.device)
    output = output_path("--output", arguments, model) if arguments.output else None
    item = one_input(model, arguments)
    explanation = model.explain(item, arguments.target)
    if output:
        from framework.pictures.canvas import save
        from framework.pictures.explanation import explanation_figure

        image = model.task.inspected(item)["image"][0] if "pixels" in explanation else None
        save(explanation_figure(explanation, image), output)
        say(f"Wrote {arguments.output}")
    if arguments.json:
        print_text(json_line(explanation))
        return
    if explanation.get("prediction") is not None:
        print_text(f"Prediction: {flat(explanation['prediction'])}")
    for text in explanation.get("notices", ()):
        notice(text)
    print_text(f"Weights in {explanation['target']}\n")
    rows = enumerate(explanation.get("pixels", ()), 1)
    pixels = [{"row": y, "column": x, "weight": weight} for y, row in rows for x, weight in enumerate(row, 1)]
    for parts in (*(explanation.get(kind) for kind in ("tokens", "steps", "positions", "columns")), pixels):
        if parts:
            _print_weights(parts)


def _print_weights(parts: list[dict[str, Any]]) -> None:
    """In the order of the input; of many parts, only the heaviest."""
    heaviest = sorted(sorted(range(len(parts)), key=lambda index: -abs(parts[index]["weight"]))[:_MOST_ROWS])
    largest = max(abs(part["weight"]) for part in parts) or 1
    rows = []
    for part in map(parts.__getitem__, heaviest):
        cells = [
            f"{v:g}" if isinstance(v, float) else repr(v)[1:-1] if isinstance(v, str) else v for v in part.values()
        ]
        bar = "+-"[part["weight"] < 0] * round(_BAR * abs(part["weight"]) / largest)
        rows.append([*cells[:-1], part["weight"], bar])
    title = f"The {_MOST_ROWS} heaviest of {len(parts):,}" if len(parts) > _MOST_ROWS else None
    print_table([*parts[0], ""], rows, title)
