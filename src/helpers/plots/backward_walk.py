"""Diagrams of automatic differentiation: the backward pass, and broadcasting."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle
from numpy.typing import NDArray

from helpers.plots.colours import BACKWARD_COLOUR, FILLS, FORWARD_COLOUR, GREY
from helpers.plots.primitives import EDGE_COLOUR, FONT_SIZE, create_canvas, draw_box
from helpers.plots.style import FIGURE_WIDTH, format_number, styled

# Maps each Node to its formula (such as "z = u + b"), its column and its row.
Boxes = Mapping[Any, tuple[str, int, int]]

BOX_SIZE, PANEL_HEIGHT = np.array([1.36, 0.92]), 1.25  # inches
COLUMN_SPACING, ROW_SPACING = 2.27, 1.42


class BackwardStep(NamedTuple):
    """One edge's traversal from `node` to `parent`, and all gradients after it."""

    node: Any
    parent: Any
    derivative: float  # of node with respect to parent
    contribution: float  # this edge's contribution to the parent's gradient
    previous_grad: float | None  # the parent's gradient before this step
    grads: dict[Any, float]


def list_backward_steps(order: Sequence[Any], add: bool = True) -> list[BackwardStep]:
    """Return the backward pass over the scalar Nodes in `order`, one step per edge."""
    grads, steps = {order[0]: 1.0}, []
    for node in order:
        for parent, vjp in node.links:
            previous, grad = grads.get(parent), float(vjp(grads[node]))
            grads = grads | {parent: (previous or 0) + grad if add else grad}
            derivative = float(vjp(1.0))
            steps.append(BackwardStep(node, parent, derivative, grad, previous, grads))
    return steps


@styled
def graph(boxes: Boxes) -> Figure:
    """Draw the forward pass: each Node's formula and value, and its incoming edges."""
    fig, ax = create_canvas(_compute_height(boxes))
    for node, (formula, *_) in boxes.items():
        x, y = _draw_node(ax, boxes, node, EDGE_COLOUR)
        _draw_text(ax, x, y + 0.17, formula)
        _draw_text(ax, x, y - 0.19, format_number(node.value), FORWARD_COLOUR)
        for parent, _ in node.links:
            _draw_arrow(ax, boxes, parent, node, EDGE_COLOUR)
    _draw_legend(ax, [("value", FORWARD_COLOUR)])
    return fig


@styled
def walk(boxes: Boxes, order: Sequence[Any], step: int, add: bool = True) -> Figure:
    """Draw the graph after `step` edges of the backward pass, with that step's text.

    With `add=False`, each contribution overwrites the gradient instead of accumulating.
    """
    steps = list_backward_steps(order, add)
    if not 0 <= step <= len(steps):
        raise ValueError(f"step must be from 0 to {len(steps)}, got {step}")
    past_steps, future_steps = steps[:step], steps[step:]
    grads = past_steps[-1].grads if past_steps else {order[0]: 1.0}
    updated_node = past_steps[-1].parent if past_steps else order[0]
    fig, ax = create_canvas(_compute_height(boxes) + PANEL_HEIGHT)
    for traversal in future_steps:
        _draw_arrow(ax, boxes, traversal.parent, traversal.node, "#BBBBBB")
    for traversal in past_steps:
        is_current = traversal is past_steps[-1]
        label = f"×{_format_factor(traversal.derivative)}"
        ends = traversal.node, traversal.parent
        _draw_arrow(ax, boxes, *ends, BACKWARD_COLOUR, label, is_current)
    for node, (formula, *_) in boxes.items():
        is_partial = node in grads and any(s.parent is node for s in future_steps)
        colour = BACKWARD_COLOUR if node in grads else EDGE_COLOUR
        x, y = _draw_node(ax, boxes, node, colour, node is updated_node, is_partial)
        _draw_text(ax, x, y + 0.27, formula)
        _draw_text(ax, x, y - 0.01, format_number(node.value), FORWARD_COLOUR)
        if node in grads:
            text = format_number(grads[node]) + " so far" * is_partial
            _draw_text(ax, x, y - 0.28, text, BACKWARD_COLOUR, weight="bold")
    _draw_legend(ax, [("value", FORWARD_COLOUR), ("gradient", BACKWARD_COLOUR)])
    names = {node: formula.split()[0] for node, (formula, *_) in boxes.items()}
    if past_steps:
        lines = _describe_step(names, past_steps[-1], add)
    else:
        lines = _describe_start(names[order[0]], add)
    panel_y = _compute_height(boxes) + 0.12
    panel = Rectangle((0, panel_y), FIGURE_WIDTH, PANEL_HEIGHT, fc=FILLS["black"], lw=0)
    ax.add_patch(panel)
    for i, line in enumerate(lines):
        weight = "normal" if i else "bold"
        _draw_text(ax, 0.15, panel_y + 0.88 - 0.32 * i, line, ha="left", weight=weight)
    fig.set_label(" ".join(lines))
    return fig


def _describe_start(cost_name: str, add: bool) -> list[str]:
    return [
        f"Start at {cost_name}.",
        f"{cost_name} moves as fast as itself, so its gradient is 1.",
        f"Each share will {'be added to' if add else 'replace'} any before it.",
    ]


def _describe_step(names: dict[Any, str], step: BackwardStep, add: bool) -> list[str]:
    node, parent = names[step.node], names[step.parent]
    upstream, total = (format_number(step.grads[n]) for n in (step.node, step.parent))
    previous = format_number(step.previous_grad or 0)
    if step.previous_grad is None:
        outcome = f"It is the first share to reach {parent}."
    elif add:
        outcome = f"Added: {previous} + {_format_factor(step.contribution)} = {total}."
    else:
        outcome = f"Assigned: the {previous} that {parent} held is lost."
    factors = f"{upstream} × {_format_factor(step.derivative)}"
    equation = f"Gradient × rate = {factors} = {format_number(step.contribution)}."
    return [f"From {node} back to {parent}.", equation, outcome]


@styled
def broadcast(b: NDArray, G: NDArray) -> Figure:
    """Draw b (n,) broadcast to m rows, and a gradient G (m, n) summed over its rows."""
    m, n = G.shape
    side, left, right = 0.52, 0.27 * FIGURE_WIDTH, 0.73 * FIGURE_WIDTH
    top = m * side + 1.95
    fig, ax = create_canvas(top + 0.55)

    def draw_matrix(centre_x: float, top_y: float, rows: NDArray, colour: str) -> None:
        for (i, j), number in np.ndenumerate(rows):
            x, y = centre_x + (j - n / 2) * side, top_y - (i + 1) * side
            ax.add_patch(Rectangle((x, y), side, side, fc=FILLS[colour], ec=colour))
            _draw_text(ax, x + side / 2, y + side / 2, format_number(number), colour)

    for x, title, vector, matrix, verb, colour, arrow_style in [
        (left, "b", b, np.tile(b, (m, 1)), "copy", FORWARD_COLOUR, "-|>"),
        (right, "gradient of b", G.sum(axis=0), G, "add up", BACKWARD_COLOUR, "<|-"),
    ]:
        _draw_text(ax, x, top + 0.25, title)
        draw_matrix(x, top, vector[None], colour)
        draw_matrix(x, top - 1.4, matrix, colour)
        for j in range(n):
            column_x = x + (j + 0.5 - n / 2) * side
            ends = (column_x, top - side - 0.03), (column_x, top - 1.37)
            style: Any = {"arrowstyle": arrow_style, "mutation_scale": 18, "lw": 2}
            ax.add_patch(FancyArrowPatch(*ends, color=colour, **style))
        _draw_text(ax, x + n / 2 * side - 0.08, top - 0.96, verb, colour, ha="left")
    _draw_text(ax, left, 0.28, "b, stretched")
    _draw_text(ax, right, 0.28, "gradient that arrives")
    return fig


def _compute_height(boxes: Boxes) -> float:
    return max(row for *_, row in boxes.values()) * ROW_SPACING + BOX_SIZE[1] + 0.2


def _compute_centre(boxes: Boxes, node: Any) -> NDArray:
    if node not in boxes:
        raise ValueError(f"boxes has no entry for {node}; add (formula, column, row)")
    _, column, row = boxes[node]
    top_y = _compute_height(boxes) - 0.1 - BOX_SIZE[1] / 2
    x = FIGURE_WIDTH / 2 + (column - 1) * COLUMN_SPACING
    return np.array([x, top_y - row * ROW_SPACING])


def _draw_node(
    ax: Any,
    boxes: Boxes,
    node: Any,
    colour: str,
    is_active: bool = False,
    is_dashed: bool = False,
) -> NDArray:
    centre = _compute_centre(boxes, node)
    style: Any = {
        "facecolor": FILLS[BACKWARD_COLOUR] if is_active else "white",
        "linestyle": "--" if is_dashed else "-",
        "linewidth": 3 if is_active else 1.5,
    }
    draw_box(ax, *centre, *BOX_SIZE, edgecolor=colour, **style)
    return centre


def _draw_arrow(
    ax: Any,
    boxes: Boxes,
    start: Any,
    end: Any,
    colour: str,
    label: str = "",
    is_bold: bool = False,
) -> None:
    tail, head = _compute_centre(boxes, start), _compute_centre(boxes, end)
    inset = (head - tail) / np.max(np.abs(head - tail) / (BOX_SIZE / 2))
    style: Any = {"mutation_scale": 24 if is_bold else 18, "lw": 4 if is_bold else 1.6}
    ends = tuple(tail + inset), tuple(head - inset)
    ax.add_patch(FancyArrowPatch(*ends, arrowstyle="-|>", color=colour, **style))
    (x, y), is_horizontal = (tail + head) / 2, tail[1] == head[1]
    if label and is_horizontal:
        _draw_text(ax, x, y + 0.24, label, size=FONT_SIZE - 2)
    elif label:
        _draw_text(ax, x - 0.15, y, label, size=FONT_SIZE - 2, ha="right")


def _draw_legend(ax: Any, entries: list[tuple[str, str]]) -> None:
    lines = [("In each box:", GREY), ("formula", "black"), *entries]
    for i, (label, colour) in enumerate(lines):
        weight = "bold" if colour == BACKWARD_COLOUR else "normal"
        x, y = FIGURE_WIDTH / 2 - COLUMN_SPACING, 1.11 - 0.275 * i
        _draw_text(ax, x, y, label, colour, weight=weight)


def _draw_text(
    ax: Any, x: float, y: float, text: str, colour: str = "black", **style: Any
) -> None:
    defaults = {"color": colour, "size": FONT_SIZE, "ha": "center", "va": "center"}
    ax.text(x, y, text, **defaults | style)


def _format_factor(number: float) -> str:
    return f"({format_number(number)})" if number < 0 else format_number(number)
