"""`seqlab auto`."""

import time
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from framework.cli.arguments import add_config
from framework.cli.output import print_text
from framework.cli.train import conclude
from framework.core.options import Positive, check_value

if TYPE_CHECKING:
    from framework.sweeps.auto import Race


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "example:\n  seqlab auto data=table data.train=reviews.csv data.text=review data.label=label run_dir=best"
    )
    add_config(parser)
    parser.add_argument("--minutes", type=float, default=5, metavar="N", help="the most time to take (default 5)")
    parser.add_argument("--allow-downloads", action="store_true", help="let a published checkpoint join the race")


def run(arguments: Namespace) -> int:
    start = time.monotonic()  # The imports take part of the budget too.
    seconds = 60 * check_value("--minutes", Positive, arguments.minutes)
    from framework.sweeps.auto import start_race

    typed, plugins = arguments.overrides, arguments.plugins
    return finish(start_race(typed, seconds, start, arguments.config_dir, plugins, arguments.allow_downloads))


def finish(race: "Race") -> int:
    """Run a race to its end, and show the result."""
    from framework.sweeps.auto.race import TRIALS

    result = race.run()
    if len(shares := result.record["members"]) > 1:
        members = ", ".join(f"{name} ({share:.2f})" for name, share in shares.items())
        print_text(f"\nThe model is a weighted sum of {members}.")
    elif not (result.dir / TRIALS / (only := next(iter(shares)))).is_dir():
        print_text(f"\nNo network improved on the baseline {only}, so that is the model.")
    print_text(f"\nTo train the best single model yourself:\n  {race.command}")
    return conclude(result.dir, fits_baselines=False)  # Its minutes are spent.
