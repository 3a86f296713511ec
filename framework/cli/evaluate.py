"""`seqlab evaluate`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from framework.cli.arguments import add_model
from framework.cli.output import print_metrics, print_table
from framework.core.messages import collected_notices, counted, notice, say

if TYPE_CHECKING:
    from framework.inference.model import Model

_HEADINGS = {"label": "class", "support": "examples"}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "example:\n  seqlab evaluate RUN data.test=other.tsv"
    add_model(parser)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="data, data.* or task.*")
    parser.add_argument("--split", choices=["train", "val", "test"], help="the default is test, if there is one")
    parser.add_argument("--by-length", action="store_true", help="also score each fifth of the inputs by length")
    parser.add_argument("--errors", metavar="FILE", help="write the wrong rows as a table, the worst first")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: Namespace) -> None:
    from framework.cli.files import output_path
    from framework.core.plugins import load_plugins
    from framework.inference.scores import score
    from framework.reports.scoring import on_data
    from framework.tasks.scoring import in_words

    load_plugins(arguments.plugins)
    model, split = on_data(arguments.run, arguments.overrides, arguments.split, arguments.device)
    model.task.reader.keeps_cells = bool(arguments.errors)
    if arguments.errors:
        _write_errors(model, split, output_path("--errors", arguments, model))
    scores = score(model.task, model.module, split, arguments.by_length)
    if arguments.json:
        tables = {"by_class": scores.by_class, "by_length": scores.by_length}
        print(json.dumps(scores.metrics | {name: rows for name, rows in tables.items() if rows}))
        return
    if classes := scores.by_class:
        header = [_HEADINGS.get(key, key) for key in classes[0]]
        print_table(header, [[row[key] for key in classes[0]] for row in classes])
    if scores.by_length:
        print_table(list(scores.by_length[0]), [list(group.values()) for group in scores.by_length])
    print_metrics(scores.metrics)
    if "signature" in scores.details:
        print(scores.details["signature"])
    for line in in_words(scores.metrics, model.task.reader.target_kind.unit):
        say(line)


def _write_errors(model: "Model", split: str | None, path: Path) -> None:
    from framework.reports.errors import write_errors

    with collected_notices() as notices:
        count = write_errors(model, split, path)
    for text in notices:
        notice(text)
    say(f"Wrote {counted(count, 'wrong row')} to {path}")
