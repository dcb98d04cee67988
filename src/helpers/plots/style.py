"""The book's matplotlib style, applied per figure and never to the global rcParams."""

from io import BytesIO
from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure, SubFigure

from helpers.plots.colours import COLOURS

FIGURE_WIDTH = 6.0  # inches: 12-point text is then about ten pixels high on a phone
HALF_WIDTH = 3.7  # inches, of each subfigure of `halves`: about a phone's width
MAX_CLASS_TICKS = 13  # the most class labels that are legible on one axis

STYLE: Any = {
    "figure.dpi": 144,
    "figure.facecolor": "white",
    "font.size": 12,
    "axes.titlesize": 12,
    "figure.titlesize": 13,
    "xtick.labelsize": 11,
    "ytick.labelsize": 11,
    "legend.fontsize": 11,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=list(COLOURS.values())),
    "lines.linewidth": 2,
    "image.interpolation": "nearest",
}
styled = mpl.rc_context(STYLE)  # decorates every function that creates a figure


class BookFigure(Figure):
    """A figure that pyplot does not register, and that a notebook can still display."""

    is_split = False  # whether a narrow screen may stack its two subfigures

    @styled
    def draw(self, renderer: Any) -> None:  # ticks are created at draw time
        super().draw(renderer)

    def _repr_png_(self) -> bytes:
        buffer = BytesIO()
        self.savefig(buffer, format="png", dpi=100)
        return buffer.getvalue()


@styled
def figure(
    rows: int = 1, columns: int = 1, height: float = 3.4, **options: Any
) -> tuple[Figure, Any]:
    """Return a figure of the book's width and its axes. `options` go to `subplots`."""
    fig = BookFigure(figsize=(FIGURE_WIDTH, height), layout="constrained")
    FigureCanvasAgg(fig)
    return fig, fig.subplots(rows, columns, **options)


@styled
def halves(height: float = 3.6) -> tuple[Figure, SubFigure, SubFigure]:
    """Return a wide figure and its two subfigures, which the site stacks on a phone.

    Draw nothing across the boundary between them, not even a title.
    """
    fig = BookFigure(figsize=(2 * HALF_WIDTH, height), layout="constrained")
    fig.is_split = True
    FigureCanvasAgg(fig)
    left, right = fig.subfigures(1, 2, wspace=0)  # type: ignore[misc]
    return fig, left, right


@styled
def create_blank_figure(height: float) -> Figure:
    """Return a figure with no axes and no layout engine.

    Axes at fixed positions render faster, and do not move between slider values.
    """
    fig = BookFigure(figsize=(FIGURE_WIDTH, height))
    fig.set_layout_engine("none")
    FigureCanvasAgg(fig)
    return fig


def create_split_axes(height: float, rect: Any = None) -> tuple[Figure, Any, Any]:
    """Return a figure from `halves`, and one axes in each subfigure.

    `rect` (left, bottom, width, height) fixes their position, with no layout engine.
    """
    fig, left, right = halves(height)
    if rect is None:
        return fig, left.subplots(), right.subplots()
    fig.set_layout_engine("none")
    return fig, left.add_axes(rect), right.add_axes(rect)


def set_class_axis(axis: Any, K: int, label: str = "{}") -> None:
    """Set ticks for K classes, and a label in which {} becomes "digit" or "class"."""
    axis.set_ticks(range(0, K, -(-K // MAX_CLASS_TICKS)))
    axis.set_label_text(label.format("digit" if K == 10 else "class"))


def format_number(value: Any, decimals: int = 3) -> str:
    """Format `value` with a Unicode minus, and no trailing zeros or negative zero."""
    return f"{round(float(value), decimals) + 0:g}".replace("-", "−")
