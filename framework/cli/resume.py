"""`seqlab resume`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.cli.arguments import add_plugins
from framework.cli.train import conclude


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "To extend a finished run, give it a new limit:\n  seqlab resume RUN trainer.max_epochs=20"
    parser.add_argument("run", metavar="RUN", help="the folder of a run or a sweep")
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="trainer.*, where the data now lies, or a sweep's launcher"
    )
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="for a sweep, where your own configs now lie")
    add_plugins(parser)


def run(arguments: Namespace) -> int:
    from framework import runs
    from framework.core.plugins import load_plugins
    from framework.store.run_folder import SWEEP_RECORD
    from framework.sweeps.resuming import resume_sweep
    from framework.training.processes import process_rank

    folder, plugins = Path(arguments.run).expanduser().absolute(), load_plugins(arguments.plugins)
    if (folder / SWEEP_RECORD).exists():
        resume_sweep(folder, arguments.overrides, plugins, arguments.config_dir)
    else:
        runs.resume(folder, arguments.overrides, plugins)
    return 0 if process_rank() else conclude(folder)
