"""`seqlab evaluate`."""

import json
from argparse import ArgumentParser, Namespace

from framework.cli.arguments import add_model
from framework.cli.output import print_metrics, print_table


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "example:\n  seqlab evaluate RUN data.test=other.tsv"
    add_model(parser)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="data, data.* or task.*")
    parser.add_argument("--split", choices=["train", "val", "test"], help="the default is test, if there is one")
    parser.add_argument("--by-length", action="store_true", help="also score each fifth of the inputs by length")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: Namespace) -> None:
    from framework.core.plugins import load_plugins
    from framework.reports.scoring import evaluate
    from framework.tasks.confusion import by_class

    load_plugins(arguments.plugins)
    scores = evaluate(arguments.run, arguments.overrides, arguments.split, arguments.by_length, arguments.device)
    if arguments.json:
        print(json.dumps({**scores.metrics, "by_length": scores.by_length} if scores.by_length else scores.metrics))
        return
    if "confusion" in scores.details:
        classes = by_class(scores.details["confusion"]).items()
        rows = [(scores.details["labels"][index], *row) for index, row in classes]
        print_table(["class", "precision", "recall", "f1", "examples"], rows)
    if scores.by_length:
        print_table(list(scores.by_length[0]), [list(group.values()) for group in scores.by_length])
    print_metrics(scores.metrics)
    if "signature" in scores.details:
        print(scores.details["signature"])
