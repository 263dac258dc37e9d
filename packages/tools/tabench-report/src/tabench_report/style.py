"""How every figure looks, and how each model is told apart."""

import io
import math
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from tabench import printable

WIDTH = 7.2  # Inches: two columns of a journal.
INK, GRID = "#22282f", "#e6e9ed"

# From the colour-blind safe sets of Okabe & Ito and of Tol. Dashes and markers back them up.
_COLOURS = (
    *("#0072b2", "#999999", "#009e73", "#56b4e9", "#e69f00"),
    *("#cc79a7", "#d55e00", "#332288", "#222222", "#999933"),
)
_DASHES = ((), (4.0, 1.2), (1.6, 1.0))  # In line widths. Three, so that 30 models differ.
_MARKERS = "os^Dv"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_FONT = "DejaVu Sans"  # It comes with Matplotlib, so figures are the same everywhere.
_SETTINGS: Any = {
    **{"font.family": _FONT, "font.size": 7.5, "axes.titlesize": 9, "legend.frameon": False},
    **{"text.parse_math": False, "text.usetex": False, "axes.formatter.use_mathtext": False},
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), "#8a929c"),
    **{"axes.spines.top": False, "axes.spines.right": False, "axes.linewidth": 0.6},
    **{"axes.titlelocation": "left", "axes.axisbelow": True},
    **{"axes.titley": 1.0, "grid.color": GRID, "grid.linewidth": 0.5, "savefig.dpi": 300},
    **{"pdf.fonttype": 42, "svg.hashsalt": "tabench"},
}


@dataclass(frozen=True)
class Look:
    """One model's colour, dashes and marker."""

    colour: str
    dashes: tuple[float, ...]
    marker: str


def looks(models: Iterable[str]) -> dict[str, Look]:
    """Return the look of each model, in the order of their names."""
    return {
        model: Look(_COLOURS[i % 10], _DASHES[i % 3], _MARKERS[(i + i // 10) % 5])
        for i, model in enumerate(sorted(set(models)))
    }


def styled() -> AbstractContextManager[None]:
    """Return a context, or decorator, within which figures take our settings."""
    return mpl.rc_context(_SETTINGS)


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Let a notebook show the figure, even if pyplot was never imported."""
        self.savefig(out := io.BytesIO(), format="png", dpi=130)
        return out.getvalue()


def new_figure(width: float = WIDTH, height: float = 3.0) -> Figure:
    """Return an empty figure of this size in inches, which needs no display."""
    return _Figure(figsize=(width, height), layout="constrained")


def label(text: str, most: int = 60) -> str:
    """Return a name that fits, with code points in place of glyphs that the font lacks."""
    text = "".join(c if ord(c) in _glyphs() else f"[U+{ord(c):04X}]" for c in printable(text))
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[1 - most // 3 :]}"


def log_ticks(axis: Axis, base: int = 10, most: int = 6) -> None:
    """Label a logarithmic axis without Matplotlib's mathematics, which names must never reach."""

    def text(value: float, _: int | None = None) -> str:
        power = math.log10(value)
        if base != 10 or 0 <= power < 3 or abs(power - round(power)) > 1e-9:
            return f"{value:g}"
        return "10" + str(round(power)).translate(_SUPERSCRIPTS)

    axis.set_major_locator(LogLocator(base, numticks=most))
    axis.set_major_formatter(FuncFormatter(text))
    axis.set_minor_locator(NullLocator())


@cache
def _glyphs() -> frozenset[int]:
    return frozenset(font_manager.get_font(font_manager.findfont(_FONT)).get_charmap())
