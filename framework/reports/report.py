"""A comparison as one HTML page that needs nothing beside it, and runs no script."""

import base64
import html
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.core.storage import replacing
from framework.pictures.canvas import render
from framework.pictures.comparison import COLOURS, Contender, cost_figure, curves_figure
from framework.reports.comparison import Comparison, Entry, Ranking
from framework.reports.leaderboard import TextTable, common_folder, ranked_table, unfinished_table, warning_lines
from framework.reports.verdicts import verdict

REPORT_START = '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="generator" content="seqlab">\n'

_HEAD = """<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>seqlab comparison</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff; max-width: 66rem; margin: 2rem auto;
  padding: 0 1rem }
h1 { font-size: 1.5rem; margin-bottom: 0 }
h2 { font-size: 1.15rem; margin-top: 2.2rem; overflow-wrap: anywhere }
.table { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .35rem .7rem; border-bottom: 1px solid #d8dee4; vertical-align: top }
th { border-bottom-color: #57606a }
.ranked td { white-space: nowrap }
.ranked tbody tr:first-child { font-weight: 600 }
.number { text-align: right }
.swatch { display: inline-block; width: .7em; height: .7em; border-radius: 50%; margin-right: .5em }
.verdict, .warning { background: #f3f5f7; border-left: 4px solid #57606a; padding: .6rem .9rem;
  overflow-wrap: anywhere }
.warning { background: #fff8e5; border-color: #e69f00 }
figure { margin: 1.5rem 0 }
img { width: 100% }
figcaption, .aside { color: #57606a; font-size: .9rem }
</style>
"""


def write_report(comparison: Comparison, path: Path) -> None:
    """Write the page."""
    base = common_folder(comparison)
    done = len(comparison.results) - len(comparison.unfinished)
    parts = [
        "<h1>Comparison</h1>",
        f'<p class="aside">{done:,} of {counted(len(comparison.results), "run")} done. A score is the mean ± the '
        "standard deviation over seeds. Runs are ranked together only if they were measured alike, on the same data."
        "</p>",
    ]
    parts += [f'<p class="warning">{html.escape(line)}</p>' for line in warning_lines(comparison, base)]
    for ranking in comparison.rankings:
        parts += _section(ranking, base)
    if comparison.unfinished:
        parts += ["<h2>Not done</h2>", _table(unfinished_table(comparison, base), ranked=False)]
    with replacing(path) as partial:
        partial.write_text(REPORT_START + _HEAD + "\n".join(parts) + "\n</html>\n", "utf-8", "replace")


def _section(ranking: Ranking, base: Path | None) -> Iterator[str]:
    yield f"<h2>{html.escape(ranking.title)}</h2>"
    yield _table(ranked_table(ranking, base), ranked=True)
    if sentence := verdict(ranking):
        yield f'<p class="verdict">{html.escape(sentence)}</p>'
    contenders = [_contender(ranking, entry, rank) for rank, entry in enumerate(ranking.entries, 1)]
    which = f" of the best {len(COLOURS)}" * (len(contenders) > len(COLOURS))
    yield _figure(curves_figure(contenders, ranking.monitor), f"Learning curves{which}, with a line for each seed.")
    yield _figure(
        cost_figure(contenders, ranking.monitor),
        "Quality against size and against training time. Numbers are ranks, and bars are one standard deviation.",
    )


def _contender(ranking: Ranking, entry: Entry, rank: int) -> Contender:
    histories = []
    for result in entry.results if rank <= len(COLOURS) else ():
        try:
            histories.append(result.run.history)
        except DataError as error:
            notice(f"A learning curve is left out: {error}")
    score, parameters, seconds = (entry.mean(name) or 0.0 for name in (ranking.monitor, "parameters", "train_seconds"))
    return Contender(ranking.name(entry), histories, score, entry.std(ranking.monitor) or 0.0, parameters, seconds)


def _table(table: TextTable, ranked: bool) -> str:
    numeric = [' class="number"' * (index > 0 and isinstance(cell, int)) for index, cell in enumerate(table.rows[0])]
    head = "".join(f"<th{kind}>{html.escape(name)}</th>" for name, kind in zip(table.header, numeric, strict=True))
    lines = []
    for index, row in enumerate(table.rows):
        cells = [f"{cell:,}" if isinstance(cell, int) else html.escape(cell) for cell in row]
        if ranked:
            colour = COLOURS[index] if index < len(COLOURS) else "transparent"
            cells[0] = f'<span class="swatch" style="background: {colour}"></span>{cells[0]}'
        lines.append(f"<tr>{''.join(f'<td{kind}>{cell}</td>' for cell, kind in zip(cells, numeric, strict=True))}</tr>")
    body, kind = "\n".join(lines), " ranked" * ranked
    return f'<div class="table{kind}"><table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}\n</tbody></table></div>'


def _figure(figure: Any, caption: str) -> str:
    source = f"data:image/svg+xml;base64,{base64.b64encode(render(figure, 'svg')).decode()}"
    return f'<figure><img alt="{caption}" src="{source}"><figcaption>{caption}</figcaption></figure>'
