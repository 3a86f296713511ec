"""`seqlab auto`."""

import time
from argparse import ArgumentParser, Namespace

from framework.cli.arguments import add_config
from framework.cli.output import print_text
from framework.core.options import Positive, check_value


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
    from framework.cli.train import conclude
    from framework.sweeps.auto import Race

    race = Race(arguments.overrides, seconds, start, arguments.config_dir, arguments.plugins, arguments.allow_downloads)
    result = race.run()
    if len(race.chosen) > 1:
        members = ", ".join(f"{name} ({share:.2f})" for name, share in result.record["members"].items())
        print_text(f"\nThe model is a weighted sum of {members}.")
    print_text(f"\nTo train the best single model yourself:\n  {race.commands[race.winner]}")
    return conclude(result.dir)
