"""Diagrams of backpropagation: small networks, chain-rule paths and each step's values."""

from collections.abc import Callable, Sequence
from itertools import pairwise, product
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, Rectangle
from numpy.typing import NDArray

from helpers.plots.backpropagation_steps import (
    Key,
    Step,
    Trace,
    format_scalar,
    format_symbol,
    format_unit,
    list_steps,
)
from helpers.plots.colours import BACKWARD_COLOUR, FILLS, FORWARD_COLOUR, GREY
from helpers.plots.primitives import EDGE_COLOUR, FONT_SIZE, create_canvas, draw_box
from helpers.plots.style import FIGURE_WIDTH, styled

TEXT_COLOURS = dict.fromkeys(["z", "a", "J"], FORWARD_COLOUR)
TEXT_COLOURS |= dict.fromkeys(["δ", "dW"], BACKWARD_COLOUR)

# The layout of `diagram`, in inches.
FIGURE_HEIGHT, PANEL_HEIGHT = 6.5, 1.75
LAYER_X, UNIT_Y, HALF_WIDTHS = (0.44, 2.68, 5.31), (3.6, 1.0), (0.34, 0.64, 0.64)


@styled
def diagram(trace: Trace, step: int = 0) -> Figure:
    """Draw the network with the values computed up to `step`, and that step's text."""
    steps = list_steps(trace)
    if step not in range(len(steps)):
        raise ValueError(f"step must be from 0 to {len(steps) - 1}, got {step!r}")
    current = steps[step]
    pending_keys = {
        key for later_step in steps[step + 1 :] for key in later_step.output_keys
    }
    fig, ax = create_canvas(FIGURE_HEIGHT)

    def draw_value(key: Key, x: float, y: float, ha: str = "center") -> None:
        """Draw a value: filled if this step computes it, outlined if it reads it."""
        colour, style = TEXT_COLOURS.get(key[0], "black"), {}
        box: Any = {"boxstyle": "round,pad=0.13", "fc": "white", "ec": "none"}
        if key in current.output_keys:
            style["bbox"], colour = box | {"fc": colour}, "white"
        elif key in current.input_keys:
            style["bbox"] = box | {"ec": current.colour, "lw": 1.5}
        elif key[0] in ("W", "dW"):
            style["bbox"] = box
        if key not in pending_keys:
            _draw_text(ax, x, y, trace.format_value(key), colour, ha=ha, **style)
        elif key[0] != "dW":
            _draw_text(ax, x, y, "?", GREY, ha=ha)

    for layer, i, j in product((1, 2), (0, 1), (0, 1)):
        x, y = _draw_edge(ax, layer, i, j, current)
        offset = 0.19 if i == j else 0.155  # a horizontal edge needs more clearance
        is_single_label = i != j and ("dW", layer, i, j) in pending_keys
        draw_value(("W", layer, i, j), x, y if is_single_label else y + offset)
        draw_value(("dW", layer, i, j), x, y - offset)
    for j in (0, 1):
        _draw_input(ax, j, draw_value)
        _draw_unit(ax, 1, j, current, draw_value)
        _draw_unit(ax, 2, j, current, draw_value)
    _draw_cost(ax, trace.Y, current, draw_value)
    _draw_panel(ax, current)
    fig.set_label(" ".join([f"{current.title}.", *current.lines]))
    return fig


@styled
def paths() -> Figure:
    """Draw both paths from a first-layer weight to the cost, with local derivatives."""
    fig, ax = create_canvas(3.1)
    names = ["W^{(1)}_{ij}", "z^{(1)}_j", "a^{(1)}_j", "z^{(2)}_1", "z^{(2)}_2", "J"]
    xs, ys = (0.4, 1.7, 3.2, 4.45, 4.45, 5.6), (1.8, 1.8, 1.8, 2.65, 0.95, 1.8)
    positions = list(zip(xs, ys, strict=True))
    edges = [
        (0, 1, "x_i", (1.05, 2.02)),
        (1, 2, r"\sigma\,'", (2.45, 2.02)),
        (2, 3, "W^{(2)}_{j1}", (3.55, 2.52)),
        (2, 4, "W^{(2)}_{j2}", (3.55, 1.05)),
        (3, 5, r"\delta^{(2)}_1", (5.3, 2.5)),
        (4, 5, r"\delta^{(2)}_2", (5.3, 1.05)),
    ]
    for name, position in zip(names, positions, strict=True):
        _draw_node(ax, position, name)
    for start, end, derivative, (x, y) in edges:
        _draw_arrow(ax, positions[start], positions[end])
        _draw_text(ax, x, y, f"${derivative}$", BACKWARD_COLOUR, size=17)
    bracket = [1.7, 1.7, 5.6, 5.6], [1.35, 0.45, 0.45, 1.35]
    ax.plot(*bracket, color=BACKWARD_COLOUR, lw=1, ls=":")
    caption = r"all of this together is $\delta^{(1)}_j$"
    _draw_text(ax, 3.65, 0.22, caption, BACKWARD_COLOUR, size=16)
    return fig


@styled
def thin_network(x: float, w1: float, b1: float, w2: float, b2: float) -> Figure:
    """Draw a 1-1-1 network with its input and its four parameters."""
    fig, ax = create_canvas(2.0)
    positions = [(0.75, 1.1), (3.0, 1.1), (5.25, 1.1)]
    roles = ["input", "hidden unit", "output"]
    annotations = [("x", x), ("b^{(1)}", b1), ("b^{(2)}", b2)]
    for layer, position in enumerate(positions):
        _draw_node(ax, position, "xap"[layer])
        _draw_text(ax, position[0], 1.7, roles[layer], GREY, size=14)
        _draw_text(ax, position[0], 0.4, _format_equation(*annotations[layer]))
    for layer, w in enumerate([w1, w2], start=1):
        start, end = positions[layer - 1 : layer + 1]
        _draw_arrow(ax, start, end)
        label = _format_equation(f"w^{{({layer})}}", w)
        _draw_text(ax, (start[0] + end[0]) / 2, 1.32, label)
    return fig


@styled
def chain(values: Sequence[float], rates: Sequence[float]) -> Figure:
    """Draw the path from a 1-1-1 network's first weight to J, with its derivatives.

    `values` holds w1, z1, a, z2, p and J, and `rates` the five local derivatives.
    """
    fig, ax = create_canvas(3.2)
    names = ["w^{(1)}", "z^{(1)}", "a", "z^{(2)}", "p", "J"]
    formulas = ["x", "a(1-a)", "w^{(2)}", "p(1-p)", "-1/p"]
    positions = [(0.5 + 1.01 * i, 1.95) for i in range(6)]
    for position, name, value in zip(positions, names, values, strict=True):
        _draw_node(ax, position, name)
        label = format_scalar(value, exact=True)
        _draw_text(ax, position[0], 1.42, label, FORWARD_COLOUR)
    gradient = 1.0
    _draw_text(ax, positions[-1][0], 0.85, "1", BACKWARD_COLOUR)
    for i in reversed(range(5)):
        centre_x = (positions[i][0] + positions[i + 1][0]) / 2
        _draw_arrow(ax, positions[i], positions[i + 1])
        _draw_text(ax, centre_x, 2.85, f"${formulas[i]}$")
        _draw_text(ax, centre_x, 2.45, format_scalar(rates[i], exact=True))
        gradient *= rates[i]
        _draw_text(ax, positions[i][0], 0.85, format_scalar(gradient), BACKWARD_COLOUR)
    _draw_arrow(ax, (5.95, 0.55), (-0.2, 0.55), BACKWARD_COLOUR)
    caption = "how fast J rises with each, found from the right"
    _draw_text(ax, 3, 0.22, caption, BACKWARD_COLOUR, size=14)
    fig.set_label(f"The product of the five rates is {format_scalar(gradient)}.")
    return fig


@styled
def wiring() -> Figure:
    """Draw a 2-2-2 network, highlighting one hidden unit's outgoing weights."""
    fig, ax = create_canvas(3.3)
    columns, rows = (0.55, 3.0, 5.45), (2.45, 0.55)
    for layer, role in enumerate(["inputs $i$", "hidden units $j$", "outputs $k$"]):
        _draw_text(ax, columns[layer] * 0.98 + 0.06, 3.05, role, GREY, size=14)
        for j in (0, 1):
            _draw_node(ax, (columns[layer], rows[j]), format_symbol(("a", layer, j)))
    for layer, i, j in product((1, 2), (0, 1), (0, 1)):
        colour = BACKWARD_COLOUR if (layer, i) == (2, 0) else GREY
        (x0, x1), y0, y1 = columns[layer - 1 : layer + 1], rows[i], rows[j]
        _draw_arrow(ax, (x0, y0), (x1, y1), colour)
        fraction = 0.5 if i == j else 0.29
        x, y = x0 + fraction * (x1 - x0), y0 + fraction * (y1 - y0)
        name = f"${format_symbol(('W', layer, i, j))}$"
        box = {"fc": "white", "ec": "none", "pad": 1}
        _draw_text(ax, x, y, name, "black" if colour == GREY else colour, bbox=box)
    return fig


@styled
def flow(sizes: Sequence[int]) -> Figure:
    """Draw the matrices of both passes, for `sizes` (inputs, hidden units, classes)."""
    n, h, K = sizes
    fig, ax = create_canvas(3.9)
    columns, top, bottom = (0.7, 3.0, 5.3), 3.2, 0.7
    centre_y = (top + bottom) / 2

    def draw_matrix(x: float, y: float, name: str, shape: str, colour: str) -> None:
        _draw_layer_box(ax, x, y, 0.38, colour)
        _draw_text(ax, x, y + 0.13, f"${name}$", size=16)
        _draw_text(ax, x, y - 0.19, shape, size=14)

    for x, name, width in zip(columns, ["X", "A^{(1)}", "P"], sizes, strict=True):
        draw_matrix(x, top, name, f"(m, {width})", FORWARD_COLOUR)
    for layer, (x0, x1) in enumerate(pairwise(columns), start=1):
        centre_x = (x0 + x1) / 2
        _draw_arrow(ax, (x0 + 0.32, top), (x1 - 0.32, top), FORWARD_COLOUR)
        _draw_text(ax, centre_x, top + 0.25, f"$W^{{({layer})}}$")
        symbol = rf"\delta^{{({layer})}}"
        draw_matrix(x1, bottom, symbol, f"(m, {sizes[layer]})", BACKWARD_COLOUR)
        shape = f"({n}, {h})" if layer == 1 else f"({h}, {K})"
        draw_matrix(centre_x, centre_y, rf"\mathtt{{dW{layer}}}", shape, "black")
        _draw_arrow(ax, (x0 + 0.15, top - 0.1), (centre_x - 0.15, centre_y + 0.1))
        _draw_arrow(ax, (x1 - 0.15, bottom + 0.1), (centre_x + 0.15, centre_y - 0.1))
    _draw_arrow(ax, (5.5, top - 0.05), (5.5, bottom + 0.05), BACKWARD_COLOUR)
    _draw_text(ax, 5.72, centre_y, "rule 1", BACKWARD_COLOUR, size=14, rotation=90)
    ends = (columns[2] - 0.32, bottom), (columns[1] + 0.32, bottom)
    _draw_arrow(ax, *ends, BACKWARD_COLOUR)
    _draw_text(ax, 4.15, bottom - 0.25, "rule 2", BACKWARD_COLOUR, size=14)
    _draw_text(ax, 3.0, centre_y, "rule 3", size=14)
    return fig


def _format_equation(symbol: str, value: float) -> str:
    return f"${symbol}$ = {format_scalar(value, exact=True)}"


def _draw_node(ax: Any, position: tuple[float, float], name: str) -> None:
    circle = Circle(position, 0.33, fc=FILLS[FORWARD_COLOUR], ec=FORWARD_COLOUR, lw=1.5)
    ax.add_patch(circle)
    _draw_text(ax, *position, f"${name}$", size=17)


def _draw_arrow(
    ax: Any, start: tuple[float, float], end: tuple[float, float], colour: str = GREY
) -> None:
    """Draw an arrow, shortened by a node's radius at each end."""
    style: Any = {"shrinkA": 25, "shrinkB": 25, "mutation_scale": 14, "lw": 2}
    ax.add_patch(FancyArrowPatch(start, end, arrowstyle="-|>", color=colour, **style))


def _draw_input(ax: Any, j: int, draw_value: Callable) -> None:
    x, y = LAYER_X[0], UNIT_Y[j]
    circle = Circle((x, y), HALF_WIDTHS[0], fc="white", ec=EDGE_COLOUR, lw=1.2)
    ax.add_patch(circle).set_zorder(2)
    _draw_text(ax, x, y + (0.55, -0.55)[j], format_unit(0, j), GREY, size=14)
    draw_value(("a", 0, j), x, y)


def _draw_unit(ax: Any, layer: int, j: int, step: Step, draw_value: Callable) -> None:
    x, y = LAYER_X[layer], UNIT_Y[j]
    is_active = any(key[1:] == (layer, j) for key in step.output_keys)
    _draw_layer_box(ax, x, y, 0.67, step.colour if is_active else None)
    _draw_text(ax, x, y + (0.85, -0.85)[j], format_unit(layer, j), GREY, size=14)
    for row, name in enumerate("bzaδ"):
        row_y = y + (1.5 - row) * 0.31
        label = "p" if (name, layer) == ("a", 2) else name
        colour = TEXT_COLOURS.get(name, "black")
        _draw_text(ax, x - 0.48, row_y, label, colour, style="italic")
        draw_value((name, layer, j), x + 0.54, row_y, "right")


def _draw_cost(ax: Any, Y: NDArray, step: Step, draw_value: Callable) -> None:
    x, y = LAYER_X[2], sum(UNIT_Y) / 2
    _draw_layer_box(ax, x, y, 0.22, step.colour if ("J",) in step.output_keys else None)
    _draw_text(ax, x - 0.48, y, "J", FORWARD_COLOUR, style="italic")
    draw_value(("J",), x + 0.54, y, "right")
    for target, offset in zip(Y, (0.46, -0.46), strict=True):
        _draw_text(ax, x, y + offset, f"target: {target:g}", size=14)


def _draw_edge(ax: Any, layer: int, i: int, j: int, step: Step) -> tuple[float, float]:
    """Draw the edge from unit i to unit j, and return the position of its labels."""
    x0 = LAYER_X[layer - 1] + HALF_WIDTHS[layer - 1]
    x1 = LAYER_X[layer] - HALF_WIDTHS[layer]
    inset = 0.12 * (UNIT_Y[j] - UNIT_Y[i]) / (UNIT_Y[0] - UNIT_Y[1])
    y0, y1 = UNIT_Y[i] + inset, UNIT_Y[j] - inset
    is_read = ("W", layer, i, j) in step.input_keys
    is_active = is_read or ("dW", layer, i, j) in step.output_keys
    arrowhead = "-|>" if step.colour == FORWARD_COLOUR else "<|-"
    style: Any = {"arrowstyle": arrowhead if is_read else "-", "mutation_scale": 17}
    if is_active:
        style |= {"color": step.colour, "lw": 3, "zorder": 1.5}
    else:
        style |= {"color": "#BBBBBB", "lw": 1.5, "zorder": 1}
    ax.add_patch(FancyArrowPatch((x0, y0), (x1, y1), shrinkA=0, shrinkB=0, **style))
    fraction = 0.5 if i == j else 0.29
    return x0 + fraction * (x1 - x0) + 0.06 * (i != j), y0 + fraction * (y1 - y0)


def _draw_layer_box(
    ax: Any, x: float, y: float, half_height: float, colour: str | None
) -> None:
    """Draw a unit's box, highlighted in `colour` unless that is None."""
    style = {"fc": "white", "ec": EDGE_COLOUR, "lw": 1.2}
    if colour:
        style = {"fc": FILLS[colour], "ec": colour, "lw": 2.5}
    draw_box(ax, x, y, 2 * HALF_WIDTHS[1], 2 * half_height, zorder=2, **style)


def _draw_panel(ax: Any, step: Step) -> None:
    top, fill = FIGURE_HEIGHT, FILLS[step.colour]
    ax.add_patch(
        Rectangle((0, top - PANEL_HEIGHT), FIGURE_WIDTH, PANEL_HEIGHT, fc=fill)
    )
    _draw_text(ax, 0.15, top - 0.25, step.title, step.colour, ha="left", weight="bold")
    _draw_text(ax, 0.15, top - 0.7, step.formula, ha="left", size=16)
    for row, line in enumerate(step.lines):
        _draw_text(ax, 0.15, top - 1.17 - 0.33 * row, line, ha="left")


def _draw_text(
    ax: Any, x: float, y: float, text: str, colour: str = "black", **style: Any
) -> None:
    defaults = {"color": colour, "size": FONT_SIZE, "ha": "center", "va": "baseline"}
    ax.text(x, y - 0.075, text, **defaults | style)
