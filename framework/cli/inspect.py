"""`seqlab inspect`."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from framework.cli.arguments import add_config
from framework.cli.describe import prepared_task
from framework.cli.output import print_table, print_text
from framework.core.messages import notice

_MOST_LABELS = 20


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "It takes the overrides of `seqlab train`."
    add_config(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object, by split")


def run(arguments: Namespace) -> None:
    from framework.tasks.survey import concerns

    task, prepared = prepared_task(arguments)
    surveys = prepared.surveys
    if arguments.json:
        print(json.dumps(surveys, ensure_ascii=False))
    else:
        rows = [{"split": name} | _facts(facts) for name, facts in surveys.items()]
        columns = list(dict.fromkeys(name for row in rows for name in row))
        print_table(columns, [[row.get(name, "") for name in columns] for row in rows])
        _print_labels(surveys)
        for name, field in task.fields.items():
            if hasattr(field, "describe"):
                print_text(f"{name}: {field.describe()}")
        for sample in surveys["train"]["samples"]:
            print()
            for name, value in sample.items():
                print_text(f"{name:<7}{json.dumps(value, ensure_ascii=False)}")
    for concern in concerns(surveys):
        notice(concern)


def _facts(facts: dict[str, Any]) -> dict[str, Any]:
    row: dict[str, Any] = {name: facts[name] for name in ("rows", "tokens") if name in facts}
    if "lengths" in facts:
        row["length at 5/50/95/100%"] = " / ".join(f"{length:,}" for length in facts["lengths"])
        row["truncated"] = f"{facts['cut'] / facts['rows']:.1%}"
    if "tokens" in facts:
        row["unknown"] = f"{facts['unknown'] / facts['tokens']:.1%}"
    if "overlap" in facts:
        row["overlap with train"] = facts["overlap"]
    return row


def _print_labels(surveys: dict[str, dict[str, Any]]) -> None:
    counts = surveys["train"]["labels"]
    if not counts:
        return
    labels = sorted(counts, key=lambda label: (-counts[label], label))
    splits = [facts["labels"] for facts in surveys.values()]
    rows = [
        [
            label,
            *(f"{split.get(label, 0):,} ({split.get(label, 0) / (sum(split.values()) or 1):.1%})" for split in splits),
        ]
        for label in labels[:_MOST_LABELS]
    ]
    if len(labels) > _MOST_LABELS:
        rows.append([f"and {len(labels) - _MOST_LABELS:,} more", *[""] * len(splits)])
    print_table(["label", *surveys], rows)
