"""`seqlab gates`."""

from argparse import ArgumentParser, Namespace

from framework.cli.arguments import add_model, add_one_input
from framework.cli.output import print_table, print_text
from framework.core.errors import ConfigError
from framework.core.messages import say
from framework.io.spreadsheets import json_line


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    add_one_input(parser)
    parser.add_argument("--output", "-o", default="gates.png", metavar="FILE", help="a .png, .svg or .pdf")
    parser.add_argument("--layer", type=int, default=1, metavar="N", help="which cell, from 1; backward ones come last")
    parser.add_argument("--json", action="store_true", help="print every unit's values, not a table of means")


def run(arguments: Namespace) -> None:
    from framework.api import load
    from framework.cli.files import one_input, output_path
    from framework.insight.gates import trace_cells
    from framework.pictures.canvas import save
    from framework.pictures.inside import gates_figure

    model = load(arguments.run, plugins=arguments.plugins, device=arguments.device)
    task, module, output = model.task, model.layers(), output_path("--output", arguments, model)
    batch = task.backend(module).place(task.inspected(one_input(model, arguments)))
    traces = trace_cells(module, batch)
    if not traces:
        raise ConfigError("This model's encoder has no recurrent cell. Try `seqlab gradients` or `seqlab attention`.")
    if not 1 <= arguments.layer <= len(traces):
        raise ConfigError(f"--layer: found {arguments.layer}, but it should be from 1 to {len(traces)}.")
    trace, names = traces[arguments.layer - 1], task.input_labels(batch)
    save(gates_figure(trace, names), output)
    if arguments.json:
        values = {name: array.tolist() for name, array in (trace.gates | trace.state).items()}
        print_text(json_line({"layer": trace.layer, "tokens": names} | values))
    else:
        means = {f"mean {name}": array.mean(1) for name, array in trace.gates.items()}
        means |= {f"mean size of {name}": abs(array).mean(1) for name, array in trace.state.items()}
        rows = list(zip(*(column.tolist() for column in means.values()), strict=True))
        places = [repr(name)[1:-1] for name in names] if len(names) == len(rows) else range(1, len(rows) + 1)
        print_table(["position", *means], [[place, *row] for place, row in zip(places, rows, strict=True)])
    say(f"Wrote {arguments.output}")
