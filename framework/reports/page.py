"""One HTML page that needs nothing beside it and runs no script, and its figures and tables as files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from framework.core.messages import collected_notices, notice
from framework.io.spreadsheets import write_spreadsheet
from framework.io.storage import replacing, write_json
from framework.pages.blocks import Blocks, Link, data_url
from framework.pages.templates import fill
from framework.pictures.canvas import Figure, render, same_layout
from framework.pictures.narrow import make_narrow
from framework.reports.latex import latex_table
from framework.store.run_folder import REPORT_CONTENTS, REPORT_START, files_folder, remove_report_files

_LEAST_PIXELS_PER_INCH = 68  # A figure shrinks to this, and then scrolls.


class Page(Blocks):
    """A report. It may lead `back` to another."""

    def __init__(self, title: str, back: Link | None = None) -> None:
        super().__init__()
        self.title, self.back = title, back
        self._files: dict[str, bytes] = {}
        self._tables: dict[str, tuple[Sequence[str], list[list[Any]]]] = {}
        self._notices: dict[str, None] = {}

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        """Its text stays text, so that the browser draws it with the fonts that it has. The figure is used up."""

        def source() -> str:
            return data_url(render(figure, "svg", keep_text=True), "svg+xml")

        least = round(_LEAST_PIXELS_PER_INCH * figure.get_figwidth())
        block = {"kind": "figure", "text": caption, "source": source(), "least": least}
        with same_layout(figure), collected_notices() as notices:
            self._files |= {f"{name}.{form}": render(figure, form) for form in ("svg", "png")}
        self._notices |= notices
        self.blocks.append(block | {"narrow": source() if make_narrow(figure) else ""})

    def table(
        self,
        name: str,
        header: Sequence[str],
        rows: Sequence[Sequence[Any]],
        colours: Sequence[str] = (),
        typeset: slice = slice(None),
    ) -> None:
        """`colours` tie rows to a figure's lines. The LaTeX file has only the `typeset` columns."""
        super().table(name, header, rows)
        self.blocks[-1]["colours"] = colours
        plain = [[cell if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
        self._tables[name] = header, plain
        latex = latex_table(header[typeset], [row[typeset] for row in plain])
        self._files[f"{name}.tex"] = latex.encode(errors="replace")

    def attach(self, name: str, page: "Page") -> None:
        """Another page, which goes into the folder beside this one."""
        self._files[name] = page.html().encode()

    def html(self) -> str:
        """The whole page."""
        return REPORT_START + fill("report.html", title=self.title, back=self.back, blocks=self.blocks)

    def write(self, path: Path, with_files: bool = True) -> None:
        """Write the page, and beside it a folder with each figure as SVG and PNG and each table as CSV and LaTeX."""
        with replacing(path) as partial:
            partial.write_text(self.html(), "utf-8")
        if with_files:
            self._write_files(files_folder(path))
        for text in self._notices:
            notice(text)

    def _write_files(self, folder: Path) -> None:
        remove_report_files(folder)
        names = [*self._files, *(f"{name}.csv" for name in self._tables)]
        for name in [name for name in names if (folder / name).exists()]:
            notice(f"{folder / name} was not written by seqlab, and is left as it is.")
            names.remove(name)
        write_json(folder / REPORT_CONTENTS, names)
        for name in names:
            if name in self._files:
                with replacing(folder / name) as partial:
                    partial.write_bytes(self._files[name])
            else:
                write_spreadsheet(folder / name, *self._tables[name.removesuffix(".csv")])
