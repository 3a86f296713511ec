"""Arguments that several commands take."""

from argparse import ArgumentParser


def add_plugins(parser: ArgumentParser) -> None:
    """`--plugins`, which may be repeated or hold several names separated by commas."""
    parser.add_argument(
        "--plugins",
        action="extend",
        type=lambda names: names.strip("[]").split(","),
        default=[],
        metavar="FILE",
        help="a Python file, package or module with components of your own",
    )


def add_config(parser: ArgumentParser) -> None:
    """What a config is composed from."""
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="such as model=lstm or optimizer.lr=1e-3")
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="a folder of your own configs")
    add_plugins(parser)


def add_one_input(parser: ArgumentParser) -> None:
    """The input of a command that looks at a single one."""
    parser.add_argument("texts", nargs="*", metavar="INPUT", help="a text, two for a pair, or the path of an image")
    parser.add_argument("--input", "-i", metavar="FILE", help="take the first line or row of this file instead")


def add_model(parser: ArgumentParser) -> None:
    """A saved model, and where to run it."""
    parser.add_argument("run", metavar="RUN", help="a run folder, a saved model or an export")
    parser.add_argument("--device", default="auto", help="auto, or a device such as cpu, cuda:1 or mps")
    add_plugins(parser)
