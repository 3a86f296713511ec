"""Results on standard output. Users' text is never read as markup."""

import sys
from collections.abc import Iterable, Mapping, Sequence

from framework.core.messages import in_decimals, printable


def number(value: float) -> str:
    """A metric or a count, with as many digits as are worth reading."""
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.2f}" if abs(value) >= 10 else in_decimals(value)


def print_text(text: str) -> None:
    """A terminal gets control characters spelled out; a pipe gets the text as it is."""
    print(printable(text) if sys.stdout.isatty() else text)


def print_metrics(metrics: Mapping[str, float]) -> None:
    """One to a line."""
    width = max(map(len, metrics))
    for name, value in metrics.items():
        print(f"{name:<{width}}  {number(value)}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Columns of numbers are set to the right. Outside a terminal no cell is wrapped."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    body = [list(row) for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        numeric = any(isinstance(row[index], int | float) for row in body)
        table.add_column(Text(printable(name)), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        table.add_row(*(Text(number(c) if isinstance(c, int | float) else printable(str(c))) for c in row))
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        if title:
            console.print(Text(printable(title), style="bold"))
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()) + "\n")
