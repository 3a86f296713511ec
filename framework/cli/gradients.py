"""`seqlab gradients`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from framework.cli.arguments import add_plugins
from framework.cli.output import print_table, print_text
from framework.core.errors import ConfigError, DataError
from framework.core.messages import say
from framework.io.spreadsheets import json_line

if TYPE_CHECKING:
    import numpy as np

    from framework.inference.model import Model


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Each model reads a batch of its own validation data, unless --text is given."
    parser.add_argument("runs", nargs="+", metavar="RUN", help="runs, saved models or sweeps")
    parser.add_argument("--text", help="the text for all models to read")
    parser.add_argument("--output", "-o", default="gradients.png", metavar="FILE", help="a .png, .svg or .pdf")
    parser.add_argument("--json", action="store_true", help="print each run's value at every distance")
    parser.add_argument("--device", default="auto", help="auto, or a device such as cpu, cuda:1 or mps")
    add_plugins(parser)


def run(arguments: Namespace) -> None:
    from framework.api import load
    from framework.cli.files import output_path
    from framework.pictures.canvas import save
    from framework.pictures.inside import gradients_figure
    from framework.store.run_folder import find_runs
    from framework.store.saved_model import find_model

    folders = []
    for folder in (Path(name).expanduser() for name in arguments.runs):
        inside = [] if find_model(folder) else [run.dir for run in find_runs(folder) if find_model(run.dir)]
        folders += inside or [folder]
    distinct = len({folder.name for folder in folders}) == len(folders)
    curves = {}
    for folder in folders:
        model = load(folder, plugins=arguments.plugins, device=arguments.device)
        output = output_path("--output", arguments, model)
        curves[folder.name if distinct else str(folder)] = _curve(model, arguments.text)
    save(gradients_figure(curves), output)
    if arguments.json:
        print_text(json_line({name: norms.tolist() for name, norms in curves.items()}))
    else:
        distances = [d for d in (0, 1, 3, 10, 30, 100, 300, 1000) if d < max(map(len, curves.values()))]
        rows = [[name, *(f"{n[d]:.1e}" if d < len(n) else "" for d in distances)] for name, n in curves.items()]
        print_table(["run", *(f"{distance} back" for distance in distances)], rows)
    say(f"Wrote {arguments.output}")


def _curve(model: "Model", text: str | None) -> "np.ndarray":
    task, module = model.task, model.layers()
    from framework.insight.gradients import gradient_by_distance
    from framework.tasks.sampling import sample_batch

    if text is None:
        try:
            batch = sample_batch(task, "val")
        except DataError as error:
            raise DataError(f"{error} To use a text of your own instead, add --text.") from None
    elif task.inputs[0] is task.fields.get("tokenizer"):
        batch = task.inspected(model.example(text))
    else:
        raise ConfigError(f"--text: {model.saved.folder} does not read text.")
    return gradient_by_distance(module, task.backend(module).place(batch))
