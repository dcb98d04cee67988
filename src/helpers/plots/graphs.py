"""A diagram of a Theano graph, built from the graph's own nodes."""

from typing import Any

from matplotlib.figure import Figure
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant, Variable

from helpers.plots.colours import COLOURS, GREY
from helpers.plots.style import figure, styled

# (box style, colour) by node type. The shapes keep the types distinct without colour.
NODE_STYLES = {
    "symbolic": ("circle,pad=0.35", COLOURS["sky"]),
    "shared": ("square,pad=0.45", COLOURS["orange"]),
    "constant": ("square,pad=0.3", "white"),
    "operation": ("round,pad=0.45", "#e4e4e4"),
}


@styled
def diagram(output: Any, name: str = "output") -> Figure:
    """Draw the graph that computes `output`, inputs at the top. Suits small graphs."""
    if not isinstance(output, Variable):
        raise ValueError(f"output must be symbolic, got {type(output).__name__}")
    positions = compute_layout(output)
    max_y = max(y for _, y in positions.values())
    fig, ax = figure(height=0.85 * (max_y + 2))
    ax.set(xlim=(0, 1), ylim=(-1.2, max_y + 0.7))
    ax.set_axis_off()
    boxes = {v: _draw_node(ax, v, position) for v, position in positions.items()}
    x, _ = positions[output]
    output_label = ax.text(x, -1, name, ha="center", va="center", size=14)
    edges = [(boxes[source], boxes[v]) for v in positions for source in _get_inputs(v)]
    for start, end in [*edges, (boxes[output], output_label)]:
        arrow = {
            "arrowstyle": "-|>",
            "color": GREY,
            "patchA": start.get_bbox_patch(),
            "patchB": end.get_bbox_patch(),
            "shrinkB": 10 if end is output_label else 2,
        }
        ax.annotate("", end.get_position(), start.get_position(), arrowprops=arrow)
    return fig


def compute_layout(output: Any) -> dict[Any, tuple[float, int]]:
    """Return each variable's (x, y): x in 0..1, and y its longest path to `output`."""
    variables: dict[Any, None] = {}  # in topological order

    def visit_variable(variable: Any) -> None:
        if variable not in variables:
            for source in _get_inputs(variable):
                visit_variable(source)
            variables[variable] = None

    visit_variable(output)
    y = dict.fromkeys(variables, 0)
    for variable in reversed(variables):
        for source in _get_inputs(variable):
            y[source] = max(y[source], y[variable] + 1)
    leaves = [v for v in variables if not _get_inputs(v)]
    x = {v: (i + 0.5) / len(leaves) for i, v in enumerate(leaves)}
    for variable in variables:
        if sources := _get_inputs(variable):
            x[variable] = sum(x[source] for source in sources) / len(sources)
    return {v: (x[v], y[v]) for v in variables}


def describe_variable(variable: Any) -> tuple[str, str]:
    """Return a variable's node type, and its name or its operation's name."""
    if variable.owner:
        return "operation", str(variable.owner.op).partition("{")[0]
    if isinstance(variable, Constant):
        return "constant", str(variable.data) if variable.ndim == 0 else "array"
    node_type = "shared" if isinstance(variable, SharedVariable) else "symbolic"
    return node_type, variable.name or "?"


def _get_inputs(variable: Any) -> list[Any]:
    return variable.owner.inputs if variable.owner else []


def _draw_node(ax: Any, variable: Any, position: tuple[float, int]) -> Any:
    node_type, text = describe_variable(variable)
    shape, colour = NODE_STYLES[node_type]
    if node_type != "operation":
        ax.annotate(
            node_type, position, (0, 21), textcoords="offset points", ha="center"
        )
    box = {"boxstyle": shape, "facecolor": colour, "edgecolor": GREY}
    return ax.text(*position, text, ha="center", va="center", size=13, bbox=box)
