"""Drawing primitives for diagrams whose coordinates are inches."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from helpers.plots.style import FIGURE_WIDTH, create_blank_figure

EDGE_COLOUR = "#888888"
FONT_SIZE = 15  # large, because a phone scales the figure down by almost half


def create_canvas(height: float) -> tuple[Figure, Any]:
    """Return a figure and invisible axes that fill it, with data units of inches."""
    fig = create_blank_figure(height)
    ax = fig.add_axes((0, 0, 1, 1), xlim=(0, FIGURE_WIDTH), ylim=(0, height))
    ax.set_axis_off()
    return fig, ax


def draw_box(
    ax: Any, x: float, y: float, width: float, height: float, **style: Any
) -> None:
    """Draw a rounded rectangle centred on (x, y)."""
    corner, shape = (x - width / 2, y - height / 2), "round,pad=0,rounding_size=0.12"
    ax.add_patch(FancyBboxPatch(corner, width, height, boxstyle=shape, **style))
