"""Figures of logic gates: decision regions and truth tables."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from numpy.typing import NDArray

from helpers.gates import CORNERS
from helpers.plots.colours import BLUE, COLOURS, GREY
from helpers.plots.style import figure, styled

Layer = Callable[[NDArray], NDArray]  # points (m, 2) -> outputs (m, units)

LIMITS = (-0.3, 1.3)
OUTPUT_CMAP = LinearSegmentedColormap.from_list("gate", ["white", COLOURS["sky"]])
GATE_NAMES = {  # keyed by the outputs at CORNERS
    "0000": "always 0",
    "0001": "x₁ AND x₂",
    "0010": "x₁ AND NOT x₂",
    "0011": "x₁",
    "0100": "x₂ AND NOT x₁",
    "0101": "x₂",
    "0110": "x₁ XOR x₂",
    "0111": "x₁ OR x₂",
    "1000": "x₁ NOR x₂",
    "1001": "x₁ XNOR x₂",
    "1010": "NOT x₂",
    "1011": "x₁ OR NOT x₂",
    "1100": "NOT x₁",
    "1101": "x₂ OR NOT x₁",
    "1110": "x₁ NAND x₂",
    "1111": "always 1",
}


@styled
def decision(gate: Layer, scores: NDArray) -> Figure:
    """Plot a gate's decision region, and its truth table with the corners' `scores`."""
    fig, (left, right) = figure(1, 2, height=3.1)
    fig.set_layout_engine(None)  # fixed margins render faster
    fig.subplots_adjust(left=0.08, right=0.98, bottom=0.16, top=0.96, wspace=0.1)
    outputs = gate(CORNERS).ravel()
    _draw_region(left, gate, "x")
    _draw_points(left, CORNERS, outputs)
    bits = "".join(str(int(a > 0.5)) for a in outputs)
    corners = zip(CORNERS, scores, outputs, strict=True)
    cells = [(*x, f"{z:g}", f"{a:.2f}") for x, z, a in corners]
    for row, texts in enumerate([("x₁", "x₂", "z", "a"), *cells]):
        for x, text in zip((0.13, 0.32, 0.55, 0.83), texts, strict=True):
            right.text(x, 0.72 - 0.16 * row, text, ha="center", va="center", size=13)
    right.axhline(0.64, 0.05, 0.95, color=GREY, lw=1)
    right.text(0.5, 0.9, GATE_NAMES[bits], ha="center", size=14, weight="bold")
    right.set(xlim=(0, 1), ylim=(0, 1))
    right.set_axis_off()
    fig.set_label(f"The gate is {GATE_NAMES[bits]}.")
    return fig


@styled
def two_views(hidden: Layer, output: Layer) -> Figure:
    """Plot a 2-2-1 network's output over its input space and its hidden space."""
    fig, (left, right) = figure(1, 2, height=3.2)
    outputs = output(hidden(CORNERS)).ravel()
    _draw_region(left, lambda X: output(hidden(X)), "x")
    _draw_points(left, CORNERS, outputs)
    left.set_title("The inputs")
    _draw_region(right, output, "a")
    _draw_points(right, hidden(CORNERS), outputs)
    right.set_title("What the output unit sees")
    return fig


def _draw_region(ax: Any, gate: Layer, symbol: str) -> None:
    """Draw the gate's output as a heat map, with a contour at 0.5."""
    coordinates = np.linspace(*LIMITS, 121)
    grid = np.stack(np.meshgrid(coordinates, coordinates), axis=-1)
    a = gate(grid.reshape(-1, 2)).reshape(grid.shape[:2])
    ax.imshow(a, OUTPUT_CMAP, vmin=0, vmax=1, origin="lower", extent=(*LIMITS, *LIMITS))
    if a.min() < 0.5 < a.max():
        ax.contour(coordinates, coordinates, a, [0.5], colors="black", linewidths=1.2)
    ax.set(xlabel=f"{symbol}₁", ylabel=f"{symbol}₂", xticks=[0, 1], yticks=[0, 1])
    ax.spines[:].set_visible(True)


def _draw_points(ax: Any, points: NDArray, outputs: NDArray) -> None:
    """Draw each point as a disc labelled with its thresholded output."""
    for point, is_on in zip(points, outputs > 0.5, strict=True):
        fill, text_colour = (BLUE, "white") if is_on else ("white", "black")
        ax.plot(*point, "o", ms=20, mfc=fill, mec="black")
        ax.text(*point, int(is_on), c=text_colour, ha="center", va="center_baseline")
