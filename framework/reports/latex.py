"""A table for a paper or a thesis."""

from collections.abc import Sequence

from framework.core.messages import printable
from framework.text.scripts import chinese_share

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "–": "--"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # After a line's end they would be read as its options.
)


def latex_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """A `tabular` with booktabs' rules, in which users' text stays text."""

    def line(cells: Sequence[object]) -> str:
        texts = (f"{cell:,}" if isinstance(cell, int) else " ".join(printable(str(cell)).split()) for cell in cells)
        return " & ".join(text.translate(_ESCAPES) for text in texts) + r" \\"

    columns = "".join("r" if isinstance(cell, int) else "l" for cell in (rows[0] if rows else header))
    body = "\n".join([r"\toprule", line(header), r"\midrule", *map(line, rows), r"\bottomrule"])
    chinese = r", and for Chinese \usepackage{ctex} under XeLaTeX" if chinese_share(body) else ""
    return f"% Needs \\usepackage{{booktabs}}{chinese}.\n\\begin{{tabular}}{{{columns}}}\n{body}\n\\end{{tabular}}\n"
