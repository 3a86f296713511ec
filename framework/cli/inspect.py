"""`seqlab inspect`."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any, Protocol, runtime_checkable

from framework.cli.arguments import add_config
from framework.cli.describe import prepared_task
from framework.cli.output import print_table, print_text
from framework.core.messages import collected_notices, notice

_MOST_LABELS = 20


@runtime_checkable
class Described(Protocol):
    """A field that can say what it has learned."""

    def describe(self) -> object: ...


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "It takes the overrides of `seqlab train`."
    add_config(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object, by split")


def run(arguments: Namespace) -> None:
    from framework.data.readers.tabular import TabularReader
    from framework.tasks.survey import concerns

    task, prepared = prepared_task(arguments)
    surveys = prepared.surveys
    if isinstance(task.reader, TabularReader):
        with collected_notices():  # They were given as the data was prepared.
            surveys = {name: facts | task.reader.overview(name) for name, facts in surveys.items()}
    if arguments.json:
        print(json.dumps(surveys, ensure_ascii=False))
    else:
        rows = [{"split": name} | _facts(facts) for name, facts in surveys.items()]
        columns = list(dict.fromkeys(name for row in rows for name in row))
        print_table(columns, [[row.get(name, "") for name in columns] for row in rows])
        _print_times(surveys)
        _print_ranges(surveys)
        _print_labels(surveys)
        for name, field in task.fields.items():
            if isinstance(field, Described):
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


def _print_times(surveys: dict[str, dict[str, Any]]) -> None:
    if names := list(surveys["train"].get("times", ())):
        print_table(["split", *names], [[name, *map(str, facts["times"].values())] for name, facts in surveys.items()])


def _print_ranges(surveys: dict[str, dict[str, Any]]) -> None:
    if names := surveys["train"].get("ranges"):
        rows = [[name, *(_range(facts["ranges"][name]) for facts in surveys.values())] for name in names]
        print_table(["column", *surveys], rows)


def _range(facts: dict[str, Any]) -> str:
    parts = [] if facts["min"] is None else [f"{facts['min']:.10g} to {facts['max']:.10g}"]
    if facts["missing"]:
        parts.append(f"{facts['missing']:,} missing")
    return ", ".join(parts)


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
