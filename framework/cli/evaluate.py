"""`seqlab evaluate`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from framework.cli.arguments import add_model
from framework.cli.output import print_metrics, print_table
from framework.core.errors import ConfigError
from framework.core.messages import collected_notices, counted, notice, say

if TYPE_CHECKING:
    from framework.inference.model import Model

_HEADINGS = {"label": "class", "support": "examples"}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "examples:\n  seqlab evaluate RUN data.test=other.tsv\n  seqlab evaluate SWEEP data.max_length=64,256"
    )
    add_model(parser)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="data, data.* or task.*")
    parser.add_argument("--split", choices=["train", "val", "test"], help="the default is test, if there is one")
    parser.add_argument("--by-length", action="store_true", help="also score each fifth of the inputs by length")
    parser.add_argument("--errors", metavar="FILE", help="write the wrong rows as a table, the worst first")
    parser.add_argument("--plot", metavar="FILE", help="for a sweep, draw the scores against a listed number")
    parser.add_argument("--json", action="store_true", help="print one JSON object, or for a sweep a list")


def run(arguments: Namespace) -> None:
    from framework.cli.files import output_path
    from framework.core.plugins import load_plugins
    from framework.inference.scores import score
    from framework.reports.scoring import on_data
    from framework.store.run_folder import SWEEP_RECORD
    from framework.store.saved_model import find_model
    from framework.tasks.scoring import in_words

    load_plugins(arguments.plugins)
    if Path(arguments.run, SWEEP_RECORD).expanduser().exists() and not find_model(arguments.run):
        _evaluate_sweep(arguments)
        return
    if arguments.plot:
        raise ConfigError("--plot is for a sweep. Name its folder.")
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


def _evaluate_sweep(arguments: Namespace) -> None:
    from framework.cli.files import output_path
    from framework.reports.comparison import Comparison
    from framework.reports.leaderboard import with_margin
    from framework.reports.rescoring import axis_of, plot, rescore
    from framework.store.run_folder import find_runs

    if arguments.errors or arguments.by_length:
        raise ConfigError("--errors and --by-length are for one model. Name one of the sweep's runs.")
    picture = (axis_of(arguments.overrides), output_path("--plot", arguments)) if arguments.plot else None
    comparison = Comparison(find_runs(Path(arguments.run).expanduser()))
    rows = rescore(comparison, arguments.overrides, arguments.split, arguments.device)
    if arguments.json:
        print(json.dumps([row._asdict() for row in rows], ensure_ascii=False))
    else:
        scores = [row.reason if row.score is None else with_margin(row.score, row.margin) for row in rows]
        cells = [[row.name, *row.values.values(), row.metric, score] for row, score in zip(rows, scores, strict=True)]
        print_table(["contender", *rows[0].values, "metric", "score"], cells)
    if picture:
        plot(rows, *picture)


def _write_errors(model: "Model", split: str | None, path: Path) -> None:
    from framework.reports.errors import write_errors

    with collected_notices() as notices:
        count = write_errors(model, split, path)
    for text in notices:
        notice(text)
    say(f"Wrote {counted(count, 'wrong row')} to {path}")
