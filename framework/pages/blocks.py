"""The blocks of a page, which `blocks.html` shows. Every text is escaped there."""

import base64
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from framework.pages.chart import Chart

TextKind = Literal["heading", "subheading", "answer", "text", "aside", "verdict", "warning", "error", "code", "command"]

_MOST_SHARES = 10
_WRAPS_AT, _ACROSS_A_PHONE = 22, 46  # In characters.
_NUMBER = re.compile(r"[+-]?[\d,]+(\.\d+)?(e[+-]\d+)?(%| s| min| h)?( (±|to) [+-]?\d.*)?")


class Thumbnail(NamedTuple):
    """A picture on the page, and its name in a caption or a file."""

    source: str
    name: str

    def __str__(self) -> str:
        return self.name


class Marked(NamedTuple):
    """A text in spans: each span's text, its label if it has one, and whether that is wrong."""

    spans: list[tuple[str, str, bool]]

    @classmethod
    def of(cls, text: str, marks: Sequence[tuple[int, int, str, bool]]) -> "Marked":
        """From the start, the end, the label and the wrongness of each marked span, in order."""
        spans, done = [], 0
        for start, end, label, wrong in marks:
            spans += [(text[done:start], "", False), (text[start:end], label, wrong)]
            done = end
        return cls([*spans, (text[done:], "", False)])

    def __str__(self) -> str:
        return "".join(f"[{text}]({label})" if label else text for text, label, _ in self.spans)


class Link(NamedTuple):
    """A text that leads to another page."""

    text: str
    address: str

    def __str__(self) -> str:
        return self.text


class Blocks:
    """Gathers blocks in order."""

    def __init__(self) -> None:
        self.blocks: list[dict[str, Any]] = []

    def add(self, kind: TextKind, text: str, after: str = "") -> None:
        """A block of text. What it comes `after` is shown faintly before it."""
        self.blocks.append({"kind": kind, "text": text, "after": after})

    def folded(self, name: str, text: str) -> None:
        """A long listing, which opens on a click."""
        self.blocks.append({"kind": "folded", "name": name, "text": text})

    def table(self, name: str, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """A cell is a text, a whole number, a `Thumbnail`, `Marked` or a `Link`."""
        columns = list(zip(*rows, strict=True))
        numeric = [index for index, cells in enumerate(columns) if index and all(map(_is_number, cells))]
        widths = (
            max(*map(len, f"{name} ".split(" ")), min(_WRAPS_AT, max(len(str(cell)) for cell in cells)))
            for name, cells in zip(header, columns, strict=False)
        )
        layout = {"numeric": numeric, "is_wide": sum(width + 2 for width in widths) > _ACROSS_A_PHONE}
        self.blocks.append({"kind": "table", "name": name, "header": header, "rows": rows} | layout)

    def shares(self, probabilities: Mapping[str, float], chosen: Collection[str] = ()) -> None:
        """A bar for each label, the likeliest first. Those past the first few are folded away."""
        rows = [(name, share, percent(share), name in chosen) for name, share in probabilities.items()]
        rows.sort(key=lambda row: (not row[3], -row[1]))
        shown = max(_MOST_SHARES, len(chosen))
        self.blocks.append({"kind": "shares", "rows": rows[:shown], "more": rows[shown:]})

    def marked(self, text: Marked, labels: Sequence[str]) -> None:
        """A text with a colour for each of these labels, and their legend."""
        counts = {label: sum(own == label for _, own, _ in text.spans) for label in labels}
        self.blocks.append({"kind": "marked", "text": text, "labels": list(labels), "counts": counts})

    def charts(self, charts: Sequence[Chart]) -> None:
        """Side by side, as far as there is room."""
        self.blocks.append({"kind": "charts", "charts": charts})

    def pictures(self, pictures: Sequence[Thumbnail]) -> None:
        """Side by side, each with its name."""
        self.blocks.append({"kind": "pictures", "pictures": pictures})

    def terms(self, meanings: Mapping[str, str]) -> None:
        """A line for each term."""
        self.blocks.append({"kind": "terms", "meanings": meanings})

    def link(self, link: Link, download: str = "") -> None:
        """A link on a line of its own. With `download`, it saves a file of that name."""
        self.blocks.append({"kind": "link", "link": link, "download": download})


def percent(share: float) -> str:
    """`93.1%`. Rounding never makes a share look certain or impossible."""
    return "<0.1%" if share < 0.0005 else ">99.9%" if share >= 0.9995 else f"{share:.1%}"


def data_url(content: bytes, form: str, kind: str = "image") -> str:
    """A file that stands in the page itself. As an image, an SVG can run nothing."""
    return f"data:{kind}/{form};base64,{base64.b64encode(content).decode()}"


def _is_number(cell: object) -> bool:
    return isinstance(cell, int) or (isinstance(cell, str) and (not cell or bool(_NUMBER.fullmatch(cell))))
