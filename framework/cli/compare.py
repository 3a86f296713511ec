"""`seqlab compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from framework.cli.output import print_table

if TYPE_CHECKING:
    from framework.artifacts.run_folder import Run


def show_leaderboard(runs: Sequence["Run"], output: Path) -> None:
    """Print the runs with their monitored metric."""
    rows = [(run.dir.name, run.status, run.metrics.get(run.record["monitor"], "")) for run in runs]
    print_table(["run", "status", "validation"], rows)
