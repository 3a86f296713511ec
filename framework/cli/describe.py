"""`seqlab describe`."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from framework.cli.arguments import add_config
from framework.cli.output import print_table
from framework.core.errors import ConfigError, UserError
from framework.core.messages import notice, say

if TYPE_CHECKING:
    from framework.inference.model import Model
    from framework.tasks import Task
    from framework.tasks.preparation import Prepared

_LONGEST = 16_384  # The weights of attention over more tokens take more memory than most machines have.


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "examples:\n  seqlab describe model=lstm data=imdb\n  seqlab describe RUN    (a run folder or a saved model)"
    )
    add_config(parser)
    parser.add_argument("--depth", type=int, default=2, metavar="N", help="how deep to list layers (default 2)")
    parser.add_argument("--lengths", metavar="N,N", help="also measure operations, speed and memory at these lengths")
    parser.add_argument("--diagram", metavar="FILE", help="also draw the model, as a .png, .svg or .pdf")


def prepared_task(arguments: Namespace) -> tuple["Task", "Prepared"]:
    """The task of some overrides, with its data prepared as `train` would."""
    from framework.config.composition import plan
    from framework.tasks import build_task
    from framework.tasks.preparation import prepare
    from framework.training.transfer import inherit_rows, inherited_fields, open_source

    planned = plan(arguments.overrides, arguments.config_dir, arguments.plugins)
    for text in planned.notices:
        notice(text)
    task = build_task(planned.config)
    if planned.config["init"]:
        task.adopt(inherited_fields(source := open_source(planned.config["init"]), task))
        inherit_rows(source, task)
    return task, prepare(task)


def run(arguments: Namespace) -> None:
    from framework.cli.files import output_path
    from framework.core.arrays import as_tensors
    from framework.insight.layers import trace_layers
    from framework.store.weights import count_parameters

    lengths = _lengths(arguments.lengths)
    if any(os.path.isdir(os.path.expanduser(word)) or not {"=", "~"} & {*word} for word in arguments.overrides):
        saved, batch = _saved(arguments)
        task, model, loaded = saved.task, saved.layers(), [saved]
    else:
        task, prepared = prepared_task(arguments)
        loaded = []
        model, batch = task.build(), _first_batch(task, prepared.splits["train"])
    layers = trace_layers(task, model, batch and as_tensors(batch), arguments.depth)
    print_table(["layer", "kind", "output for one batch", "parameters"], layers)
    print(f"Total: {count_parameters(model):,} parameters")
    if lengths:
        from framework.insight.cost import cost_at

        print()
        header = ["length", "operations a token", "tokens a second in training", "MB a sequence in training"]
        print_table(header, [cost_at(task, length) for length in lengths])
    if arguments.diagram:
        from framework.pictures.canvas import save
        from framework.pictures.diagram import diagram_figure

        save(diagram_figure(layers), output_path("--diagram", arguments, *loaded, reader=task.reader), "--diagram")
        say(f"Wrote {arguments.diagram}")


def _lengths(typed: str | None) -> list[int]:
    items = typed.strip("[]").split(",") if typed else []
    if not all(item.strip().isdecimal() and 0 < int(item) <= _LONGEST for item in items):
        raise ConfigError(f'--lengths: found "{typed}", but it should be like 256,1024, each at most {_LONGEST:,}.')
    return list(map(int, items))


def _saved(arguments: Namespace) -> tuple["Model", Any]:
    """A saved model, and a batch if its data is still there."""
    from framework.core.plugins import load_plugins
    from framework.inference.model import Model
    from framework.store.saved_model import SavedModel
    from framework.tasks.sampling import sample_batch

    if len(arguments.overrides) > 1:
        raise ConfigError("describe takes either one run or saved model, or overrides that are each KEY=VALUE.")
    load_plugins(arguments.plugins)
    saved = Model(SavedModel.open(arguments.overrides[0]), "cpu")
    task, batch = saved.task, None
    with suppress(UserError):
        batch = sample_batch(task, "train")
    if batch is None:
        notice("The shapes are left out, because the data that this model was trained on is not here.")
    return saved, batch


def _first_batch(task: "Task", split: Any) -> Any:
    import numpy as np

    rng = np.random.default_rng(0)
    return task.collate(split, task.plan(split, rng)[0], rng)
