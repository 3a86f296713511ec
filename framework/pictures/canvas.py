"""What all figures share: fonts that have Chinese, labels that stay text, and output."""

import importlib.util
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from framework.core.errors import ConfigError
from framework.core.extras import install_hint
from framework.core.messages import notice, printable
from framework.io.storage import replacing
from framework.text.scripts import chinese_share

_LEAST_DPI = 150
_CHINESE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "PingFang SC", "Microsoft YaHei"),
    *("Hiragino Sans GB", "Heiti SC", "SimHei", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei"),
    *("Noto Sans CJK JP", "Droid Sans Fallback", "Arial Unicode MS", "SimSun"),
)


@cache
def chinese_font() -> str | None:
    """A font with Chinese characters: the system's, or that of the `fonts` extra."""
    manager = font_manager.fontManager
    if extra := importlib.util.find_spec("noto_cjk_sans_otc"):
        for file in Path(extra.origin or "").parent.glob("*-Regular.ttc"):
            manager.addfont(file)
    if not any(font.name in _CHINESE_FONTS for font in manager.ttflist):
        # matplotlib's list is made once, and so lacks a font that was installed after our hint.
        for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
            with suppress(OSError, RuntimeError, NotImplementedError):
                manager.addfont(path)
    installed = {font.name for font in manager.ttflist}
    return next((name for name in _CHINESE_FONTS if name in installed), None)


@contextmanager
def style() -> Iterator[None]:
    """Dollar signs are not mathematics, and Chinese falls back on a font that has it."""
    fonts = ["DejaVu Sans", *filter(None, [chinese_font()]), "sans-serif"]  # The last is for a browser.
    with mpl.rc_context({"text.parse_math": False, "font.family": fonts, "font.size": 9}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def label(text: str, longest: int = 24) -> str:
    """A token or a class as a short label that can be seen."""
    shown = printable(text).replace("\n", "↵").replace("\t", "→").replace("\u2060", "‿").strip() or "␣"
    return shown if len(shown) <= longest else shown[: longest - 1] + "…"


def render(figure: Figure, form: str, keep_text: bool = False) -> bytes:
    """A figure as the bytes of a `png`, `svg` or `pdf` file.

    An SVG holds its letters as outlines, unless it is to `keep_text` for its viewer to draw, or we lack the font.
    """
    if form != "svg":
        _hint_at_font(figure)
    buffer = io.BytesIO()
    with style(), mpl.rc_context({"svg.fonttype": "none" if keep_text or _lacks_font(figure) else "path"}):
        figure.savefig(buffer, format=form, dpi=max(figure.dpi, _LEAST_DPI))
    return buffer.getvalue()


@contextmanager
def same_layout(figure: Figure) -> Iterator[None]:
    """Keep the layout of a figure that has been drawn. Finding it again would take as long as the drawing."""
    engine = figure.get_layout_engine()
    with mpl.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        yield
    figure.set_layout_engine(engine)


def save(figure: Figure, path: Path, flag: str = "--output") -> None:
    """Write a figure in the format that the file's extension names."""
    form = path.suffix.lower().lstrip(".")
    if form not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise ConfigError(f"{flag}: {path.name} should end in .png, .svg, .pdf or .jpg.")
    with replacing(path) as partial:
        partial.write_bytes(render(figure, form))


def to_pixels(figure: Figure) -> np.ndarray:
    """(height, width, 3) bytes."""
    _hint_at_font(figure)
    canvas = FigureCanvasAgg(figure)
    with style():
        canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def plain_axes(axes: Axes, across: str, up: str) -> None:
    """Name the axes, and leave only a faint grid round the data."""
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e9ec", linewidth=0.6)
    axes.set_axisbelow(True)


def _lacks_font(figure: Figure) -> bool:
    return not chinese_font() and any(chinese_share(text.get_text()) for text in figure.findobj(Text))


def _hint_at_font(figure: Figure) -> None:
    if _lacks_font(figure):
        notice(f"No font with Chinese characters was found, so a picture draws them as boxes. {install_hint('fonts')}.")
