"""`seqlab gradients`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from framework.cli.arguments import add_plugins
from framework.cli.output import print_table, print_text
from framework.core.errors import ConfigError, DataError
from framework.core.messages import say
from framework.io.spreadsheets import json_line


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Each model reads a batch of its own validation data, unless --text is given."
    parser.add_argument("runs", nargs="+", metavar="RUN", help="runs, saved models or sweeps")
    parser.add_argument("--text", help="the text for all models to read")
    parser.add_argument("--output", "-o", default="gradients.png", metavar="FILE", help="a .png, .svg or .pdf")
    parser.add_argument("--json", action="store_true", help="print each run's value at every distance")
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or mps")
    add_plugins(parser)


def run(arguments: Namespace) -> None:
    from framework.pictures.canvas import save
    from framework.pictures.inside import gradients_figure
    from framework.store.run_folder import find_runs
    from framework.store.saved_model import find_model

    folders = []
    for folder in (Path(name).expanduser() for name in arguments.runs):
        inside = [] if find_model(folder) else [run.dir for run in find_runs(folder) if find_model(run.dir)]
        folders += inside or [folder]
    distinct = len({folder.name for folder in folders}) == len(folders)
    curves = {folder.name if distinct else str(folder): _curve(folder, arguments) for folder in folders}
    save(gradients_figure(curves), Path(arguments.output).expanduser())
    if arguments.json:
        print_text(json_line({name: norms.tolist() for name, norms in curves.items()}))
    else:
        distances = [d for d in (0, 1, 3, 10, 30, 100, 300, 1000) if d < max(map(len, curves.values()))]
        rows = [[name, *(f"{n[d]:.1e}" if d < len(n) else "" for d in distances)] for name, n in curves.items()]
        print_table(["run", *(f"{distance} back" for distance in distances)], rows)
    say(f"Wrote {arguments.output}")


def _curve(folder: Path, arguments: Namespace) -> Any:
    from framework.inference.torch_model import load_torch_model
    from framework.insight.embedded import single_model
    from framework.insight.gradients import gradient_by_distance
    from framework.tasks.batches import to_device
    from framework.tasks.sampling import sample_batch

    model = load_torch_model(folder, arguments.plugins, arguments.device)
    task, module = model.task, single_model(model.module)
    if arguments.text is None:
        try:
            return gradient_by_distance(module, to_device(sample_batch(task, "val"), module))
        except DataError as error:
            raise DataError(f"{error} To use a text of your own instead, add --text.") from None
    if task.reader.gives != "text":
        raise ConfigError(f"--text: {folder} does not read text.")
    return gradient_by_distance(module, task.batch_for(module, [task.attention_inputs(model.example(arguments.text))]))
