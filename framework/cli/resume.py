"""`seqlab resume`."""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.cli.arguments import add_plugins
from framework.cli.auto import finish
from framework.cli.train import conclude
from framework.core.errors import ConfigError


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "To extend a finished run, give it a new limit:\n  seqlab resume RUN trainer.max_epochs=20\n"
        "To widen a sweep, give it more values:\n  seqlab resume SWEEP seed=4,5"
    )
    parser.add_argument("run", metavar="RUN", help="the folder of a run, a sweep or auto")
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="trainer.*, where the data now lies; for a sweep, its launcher or more values",
    )
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="for a sweep, where your own configs now lie")
    parser.add_argument(
        "--allow-downloads", action="store_true", help="for auto, keep a published checkpoint in the race"
    )
    add_plugins(parser)


def run(arguments: Namespace) -> int:
    start = time.monotonic()  # The imports take part of a race's budget too.
    from framework import runs
    from framework.core.plugins import load_plugins
    from framework.store.run_folder import RACE_RECORD, SWEEP_RECORD
    from framework.training.processes import process_rank

    folder, plugins = Path(arguments.run).expanduser().absolute(), load_plugins(arguments.plugins)
    if (folder / RACE_RECORD).exists():
        from framework.sweeps.auto import resume_race

        return finish(resume_race(folder, arguments.overrides, plugins, start, arguments.allow_downloads))
    if arguments.allow_downloads:
        raise ConfigError("--allow-downloads: that is only for an auto that is not done.")
    if (folder / SWEEP_RECORD).exists():
        from framework.sweeps.resuming import resume_sweep

        resume_sweep(folder, arguments.overrides, plugins, arguments.config_dir)
    else:
        runs.resume(folder, arguments.overrides, plugins)
    return 0 if process_rank() else conclude(folder)
