"""`seqlab describe`."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from framework.cli.arguments import add_config
from framework.cli.output import print_table
from framework.core.messages import notice

if TYPE_CHECKING:
    from framework.tasks import Task
    from framework.tasks.preparation import Prepared


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "example:\n  seqlab describe model=lstm data=imdb"
    add_config(parser)
    parser.add_argument("--depth", type=int, default=2, metavar="N", help="how deep to list layers (default 2)")


def prepared_task(arguments: Namespace) -> tuple["Task", "Prepared"]:
    """The task of some overrides, with its data prepared as `train` would."""
    from framework.artifacts.transfer import inherited_fields, open_source
    from framework.config.composition import plan
    from framework.tasks import build_task
    from framework.tasks.preparation import prepare

    planned = plan(arguments.overrides, arguments.config_dir, arguments.plugins)
    for text in planned.notices:
        notice(text)
    task = build_task(planned.config)
    if planned.config["init"]:
        task.adopt(inherited_fields(open_source(planned.config["init"]), task))
    return task, prepare(task)


def run(arguments: Namespace) -> None:
    import numpy as np

    from framework.artifacts.weights import count_parameters
    from framework.tasks.layers import trace_layers

    task, prepared = prepared_task(arguments)
    model, split, rng = task.build(), prepared.splits["train"], np.random.default_rng(0)
    batch = task.collate(split, task.plan(split, rng)[0], rng)
    layers = trace_layers(task, model, batch, arguments.depth)
    print_table(["layer", "kind", "output for one batch", "parameters"], layers)
    print(f"Total: {count_parameters(model):,} parameters")
