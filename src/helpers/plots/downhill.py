"""Figures of gradient descent on a cost with two parameters."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from helpers.plots.colours import BLUE, GREY, RED
from helpers.plots.style import create_split_axes, styled

CostFunction = Callable[[NDArray], Any]


@styled
def steps(cost: CostFunction, path: NDArray, gradient: NDArray, eta: float) -> Figure:
    """Plot a path (steps + 1, 2) on the contours of `cost`, and the cost against η.

    `gradient` (2,) is the gradient at path[0]. `cost` takes w of shape (2, ...).
    """
    fig, left, right = create_split_axes(3.7, (0.17, 0.14, 0.77, 0.76))
    _draw_contours(left, cost, path, gradient)
    _draw_cross_section(right, cost, path[0], gradient, eta)
    first_cost, last_cost = cost(path[1]), cost(path[-1])
    decimals = 2 if last_cost < 100 else 0
    left.set_title(f"After {len(path) - 1} steps, J = {last_cost:,.{decimals}f}")
    right.set_title(f"First step: from {cost(path[0]):.3g} to {first_cost:.3g}")
    fig.set_label(f"{right.get_title()}. {left.get_title()}.")
    return fig


def _draw_contours(
    ax: Any, cost: CostFunction, path: NDArray, gradient: NDArray
) -> None:
    grid = np.array(np.meshgrid(*2 * [np.linspace(-6, 6, 121)]))
    levels = cost(path[0]) * (np.arange(1, 11) / 4) ** 2  # one passes through the start
    ax.contourf(*grid, cost(grid), [0, *levels], cmap="Greys", alpha=0.3)
    ax.contour(*grid, cost(grid), levels, colors="#999999", linewidths=0.7)
    ax.plot(0, 0, "+", color="black", markersize=10)
    ax.plot(*path.T, "o-", color=BLUE, markersize=4, lw=1.5)
    ax.plot(*path[1], "o", color=BLUE, markersize=9)
    tip = path[0] + 1.6 * gradient / np.linalg.norm(gradient)
    arrow = {"arrowstyle": "-|>", "color": RED, "lw": 2, "shrinkA": 0}
    ax.annotate("", tip, path[0], arrowprops=arrow)
    bbox = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
    ax.text(tip[0] - 0.4, tip[1] + 0.25, "gradient", color=RED, bbox=bbox)
    ax.set(xlim=(-5.8, 2.2), ylim=(-4, 4), xlabel="w₁", ylabel="w₂", aspect="equal")


def _draw_cross_section(
    ax: Any, cost: CostFunction, start: NDArray, gradient: NDArray, eta: float
) -> None:
    etas, start_cost = np.linspace(0, 0.4, 101), cost(start)
    costs = cost(start[:, None] - etas * gradient[:, None])
    linear_costs = start_cost - etas * (gradient @ gradient)
    ax.axhline(start_cost, color="#bbbbbb", lw=1)
    ax.text(0.02, 1.03 * start_cost, "before the step", color=GREY, size=11)
    ax.plot(etas, costs, color=BLUE, label="the cost")
    ax.plot(etas, linear_costs, "--", color=RED, label="the slope's promise")
    ax.plot(eta, cost(start - eta * gradient), "o", color=BLUE, markersize=9)
    ax.set(
        xlim=(0, 0.4), ylim=(0, 1.8 * start_cost), xlabel="η", ylabel="J after one step"
    )
    ax.legend(loc="upper left", handlelength=1.4, borderaxespad=0.1)
