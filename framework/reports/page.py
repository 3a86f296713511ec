"""One HTML page that needs nothing beside it and runs no script, and its figures and tables as files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import jinja2

from framework.core.messages import collected_notices, notice
from framework.io.spreadsheets import write_spreadsheet
from framework.io.storage import replacing, write_json
from framework.pictures.canvas import Figure, render
from framework.reports.latex import latex_table
from framework.store.run_folder import REPORT_CONTENTS, REPORT_START, files_folder, remove_report_files
from framework.tasks.reporting import data_url


class Page:
    """Gathers blocks in order. Every text is escaped."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._blocks: list[dict[str, Any]] = []
        self._figures: dict[str, Figure] = {}
        self._tables: dict[str, tuple[Sequence[str], list[list[Any]]]] = {}
        self._latex: dict[str, str] = {}

    def add(self, kind: Literal["heading", "aside", "verdict", "warning", "code", "command"], text: str) -> None:
        """A block of text."""
        self._blocks.append({"kind": kind, "text": text})

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        """Its text stays text, so that the browser draws it with the fonts that it has."""
        self._figures[name] = figure
        source = data_url(render(figure, "svg", keep_text=True), "svg+xml")
        self._blocks.append({"kind": "figure", "text": caption, "source": source})

    def table(
        self,
        name: str,
        header: Sequence[str],
        rows: Sequence[Sequence[Any]],
        colours: Sequence[str] = (),
        typeset: slice = slice(None),
    ) -> None:
        """A cell is a text, a whole number, a `Thumbnail` or `Marked`. `colours` tie rows to a figure's lines.

        The LaTeX file has only the `typeset` columns.
        """
        plain = [[cell if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
        self._tables[name] = header, plain
        self._latex[name] = latex_table(header[typeset], [row[typeset] for row in plain])
        numeric = [index for index in range(1, len(header)) if any(isinstance(row[index], int) for row in rows)]
        self._blocks.append({"kind": "table", "header": header, "rows": rows, "numeric": numeric, "colours": colours})

    def write(self, path: Path) -> None:
        """Write the page, and beside it a folder with each figure as SVG and PNG and each table as CSV and LaTeX."""
        source = Path(__file__).with_suffix(".html").read_text("utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True)
        with replacing(path) as partial:
            partial.write_text(
                REPORT_START + template.render(title=self.title, blocks=self._blocks), "utf-8", "replace"
            )
        with collected_notices() as notices:
            self._write_files(files_folder(path))
        for text in notices:
            notice(text)

    def _write_files(self, folder: Path) -> None:
        remove_report_files(folder)
        contents = {f"{name}.{form}": render(f, form) for name, f in self._figures.items() for form in ("svg", "png")}
        contents |= {f"{name}.tex": text.encode(errors="replace") for name, text in self._latex.items()}
        names = [*contents, *(f"{name}.csv" for name in self._tables)]
        for name in [name for name in names if (folder / name).exists()]:
            notice(f"{folder / name} was not written by seqlab, and is left as it is.")
            names.remove(name)
        write_json(folder / REPORT_CONTENTS, names)
        for name in names:
            if name in contents:
                with replacing(folder / name) as partial:
                    partial.write_bytes(contents[name])
            else:
                write_spreadsheet(folder / name, *self._tables[name.removesuffix(".csv")])
