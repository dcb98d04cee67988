"""Figures of one-against-all logistic regression."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from helpers.plots.colours import BLUE, COLOURS, RED
from helpers.plots.images import draw_image
from helpers.plots.style import create_split_axes, figure, styled

COST_THRESHOLD = 10  # larger costs are compressed into the top quarter of the axis
COMPRESSION_FACTOR = 13  # the axis has this many times more decades per inch above it


class CostSurface(NamedTuple):
    """A cost J (len(w), len(b)) over a grid of two parameters, and its minimiser."""

    b: NDArray
    w: NDArray
    J: NDArray
    minimum: NDArray


@styled
def sigmoid_and_losses(
    z: NDArray, h: NDArray, if_yes: NDArray, if_no: NDArray
) -> Figure:
    """Plot the probability h at each score z, and the loss for y = 1 and for y = 0."""
    fig, (left, right) = figure(1, 2, height=2.9)
    left.plot(z, h, color="black")
    left.set(xlabel="score z", ylabel="probability h", yticks=[0, 0.5, 1])
    right.plot(z, if_yes, label="y = 1")
    right.plot(z, if_no, "--", label="y = 0")
    right.set(xlabel="score z", ylabel="loss")
    right.legend(loc="upper center", handlelength=1.5)
    for ax in (left, right):
        ax.axvline(0, color="#cccccc", lw=1, zorder=0)
    return fig


@styled
def descent_curve(
    costs: Sequence[float], steps: int, error: float, weights: NDArray | None = None
) -> Figure:
    """Plot the cost before each step, and the final `weights` (pixels, 10) if given.

    A run with fewer than `steps` costs is drawn as diverged.
    """
    if weights is None:
        fig, ax = figure()
    else:
        fig, ax, weights_ax = create_split_axes(3.7)
        _draw_weights(weights_ax, weights)
    has_diverged = len(costs) < steps
    colour = COLOURS["red" if has_diverged else "blue"]
    ax.plot(costs, marker="o", markersize=3, lw=1.5, color=colour)
    ax.set_yscale("function", functions=(_compress_cost, _expand_cost))
    ax.set(xlabel="step", ylabel="summed cost", xlim=(-1, steps), ylim=(0.8, 1e6))
    ax.set_yticks([1, 2, 3, 5, 10, 1e3, 1e6], ["1", "2", "3", "5", "10", "10³", "10⁶"])
    ax.axhspan(COST_THRESHOLD, 1e6, color="#eeeeee", lw=0, zorder=0)
    if has_diverged:
        ax.plot(len(costs) - np.array([1, 0]), [costs[-1], 1e6], color=colour, lw=1.5)
        ax.plot(len(costs), 1e6, "^", color=colour, clip_on=False)
        outcome = f"Diverged after {len(costs)} steps"
    else:
        outcome = f"Cost {costs[-1]:,.2f}, valid. error {error:.1%}"
    ax.set_title(outcome, color=colour if has_diverged else "black")
    fig.set_label(outcome.replace("valid.", "validation"))
    return fig


def _compress_cost(cost: NDArray) -> NDArray:
    height = np.log10(np.maximum(cost, 1e-9) / COST_THRESHOLD)
    return np.minimum(height, height / COMPRESSION_FACTOR)


def _expand_cost(height: NDArray) -> NDArray:
    return COST_THRESHOLD * 10 ** np.maximum(height, height * COMPRESSION_FACTOR)


def _draw_weights(ax: Any, weights: NDArray) -> None:
    """Draw all ten weight images as one mosaic, which renders faster than ten axes."""
    max_weight = float(np.abs(weights).max())
    side = round(len(weights) ** 0.5)
    cell_width, cell_height = side + 1, side + 6
    mosaic = np.full((3 * cell_height, 4 * cell_width), np.nan)
    for k, w in enumerate(weights.T):
        top, left = k // 4 * cell_height + 6, k % 4 * cell_width
        mosaic[top : top + side, left : left + side] = w.reshape(side, side)
        ax.text(left + side / 2, top - 1.5, str(k), ha="center")
    draw_image(ax, mosaic, max_weight or 1.0)
    ax.set_axis_off()
    ax.set_title(f"Weights, up to ±{float(f'{max_weight:.2g}'):,g}")


@styled
def penalty_view(
    errors: Mapping[float, tuple[float, float]], lam: float, weights: NDArray
) -> Figure:
    """Plot (training, validation) `errors` by λ, and one classifier's weights at `lam`."""
    fig, left, right = create_split_axes(3.6)
    lams, percentages = list(errors), 100 * np.array(list(errors.values()))
    left.plot(lams, percentages[:, 1], "o-", ms=4, c=RED, label="validation")
    left.plot(lams, percentages[:, 0], "s--", ms=4, c=BLUE, label="training")
    left.axvline(lam, color="#cccccc", lw=6, zorder=0)
    left.set(xlabel="penalty λ", ylabel="error (%)", xscale="log", ylim=(0, None))
    left.set_xticks(lams[1::2], [f"{value:,g}" for value in lams[1::2]])
    left.minorticks_off()
    left.legend(loc="upper left")
    left.set_title("Training {:.2%}, valid. {:.2%}".format(*errors[lam]))
    max_weight = float(np.abs(weights).max())
    draw_image(right, weights, max_weight)
    right.set_title(f"Weights, up to ±{max_weight:.2g}")
    outcome = "Training error {:.2%}, validation error {:.2%}".format(*errors[lam])
    fig.set_label(f"{outcome}; largest weight {max_weight:.2g}.")
    return fig


def survey(
    cost: Callable[[NDArray], tuple[float, NDArray]],
    b: tuple[float, float],
    w: tuple[float, float],
) -> CostSurface:
    """Evaluate cost(theta) -> (J, gradient) on a grid with limits `b` and `w`."""
    from scipy.interpolate import RectBivariateSpline
    from scipy.optimize import minimize

    bs, ws = np.linspace(*b, 25), np.linspace(*w, 19)
    coarse_costs = [[cost(np.array([u, v]))[0] for u in bs] for v in ws]
    spline = RectBivariateSpline(ws, bs, coarse_costs)
    bs, ws = np.linspace(*b, 200), np.linspace(*w, 150)
    minimum = minimize(cost, np.zeros(2), jac=True, tol=1e-8).x
    return CostSurface(bs, ws, spline(ws, bs), minimum)


@styled
def valley(land: CostSurface, path: ArrayLike) -> Figure:
    """Plot a path (steps + 1, 2) over the contours from `survey`, at equal aspect."""
    points = np.asarray(path)
    fig, ax = figure(height=4.5)
    levels = land.J.min() + 0.003 * np.arange(1, 50, 1.5) ** 2
    ax.contour(land.b, land.w, land.J, levels, colors="#aaaaaa", linewidths=0.8)
    ax.plot(*land.minimum, "*", color="black", markersize=15)
    ax.plot(*points.T, marker="o", markersize=3, lw=1.2)
    ax.plot(*points[-1], "o", color=RED, markersize=6)
    ax.annotate("start", points[0], (5, 4), textcoords="offset points")
    distance = np.linalg.norm(points[-1] - land.minimum)
    title = f"After {len(points) - 1} steps: {distance:.2f} from the minimum"
    ax.set(xlabel="bias θ₀", ylabel="weight θ₁", title=title, aspect="equal")
    ax.set(xlim=land.b[[0, -1]], ylim=land.w[[0, -1]])
    fig.set_label(title)
    return fig
