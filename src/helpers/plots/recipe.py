"""Figures for choosing hyperparameters and comparing models."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from helpers.data.digits import mosaic
from helpers.history import History
from helpers.plots.colours import BLUE, GREY, RED
from helpers.plots.images import draw_image
from helpers.plots.style import create_split_axes, figure, halves, styled

SQRT_SCALE = (lambda x: np.sqrt(np.abs(x)), np.square)  # (forward, inverse)


@styled
def cost_by_iteration(history: History) -> Figure:
    """Plot the cost after each iteration of a SciPy optimiser."""
    fig, ax = figure(height=2.6)
    ax.plot(np.arange(1, len(history.cost) + 1), history.cost)
    ax.set(xlabel="iteration", ylabel="cost", xlim=(0, None), ylim=(0, None))
    return fig


def draw_path(ax: Any, path: NDArray) -> None:
    """Draw a path (steps + 1, 2), its end point, and the minimum at the origin."""
    ax.plot(*path.T, marker="o", markersize=3, lw=1)
    ax.plot(0, 0, "*", color="black", markersize=12)
    ax.plot(*path[-1], "o", color=RED, markersize=7)


@styled
def valley(path: NDArray, curvature: NDArray) -> Figure:
    """Plot a path (steps + 1, 2) over the contours of sum(curvature * p**2) / 2."""
    fig, ax = figure(height=3.0)
    p1, p2 = np.meshgrid(np.linspace(-11, 8, 120), np.linspace(-2, 2, 60))
    J = (curvature[0] * p1**2 + curvature[1] * p2**2) / 2
    ax.contour(p1, p2, J, np.arange(1, 20) ** 2, colors="#cccccc", linewidths=1)
    draw_path(ax, path)
    distance = np.linalg.norm(path[-1])
    title = f"After {len(path) - 1} steps: {distance:.2f} from the minimum"
    ax.set(xlabel="θ₁", ylabel="θ₂", xlim=(-11, 8), ylim=(-2, 2), title=title)
    ax.set_xticks([-10, -5, 0, 5])
    fig.set_label(title)
    return fig


def _set_cost_scale(ax: Any) -> None:
    """Set a piecewise logarithmic y scale to 1e6, with 68% of its height below 5."""
    logs, heights = np.log([1e-9, 0.07, 5, 1e6, 1e30]), [-3, 0, 0.68, 1, 2]
    ax.set_yscale(
        "function",
        functions=(
            lambda cost: np.interp(np.log(np.maximum(cost, 1e-9)), logs, heights),
            lambda height: np.exp(np.interp(height, heights, logs)),
        ),
    )
    ax.axhspan(5, 1e6, color="#f0f0f0", lw=0)
    ax.set_ylim(0.07, 1e6)
    labels = ["0.1", "0.2", "0.5", "1", "2.3", "5", "1000", "$10^6$"]
    ax.set_yticks([0.1, 0.2, 0.5, 1, np.log(10), 5, 1e3, 1e6], labels)


@styled
def curves_with_deaths(history: History, dead: NDArray, epochs: int) -> Figure:
    """Plot each step's cost, the validation error, and the count of `dead` (units,)."""
    fig, left, right = halves(3.9)
    fig.set_layout_engine("none")  # fixed axes positions
    total_steps, step_count = epochs * history.batches_per_epoch, len(history.cost)

    ax = left.add_axes((0.21, 0.14, 0.74, 0.76))
    _set_cost_scale(ax)
    ax.set_xscale("function", functions=SQRT_SCALE)
    ax.plot(np.arange(1, step_count + 1), history.cost, lw=1.3)
    ax.axhline(np.log(10), color=GREY, ls=":", lw=1.2)
    ax.set(xlabel="step", ylabel="batch cost", xlim=(0, total_steps))
    ax.set_xticks([round(k * total_steps) for k in (0, 0.025, 0.1, 0.25, 0.5, 1)])
    if history.diverged:  # the step whose cost exceeded 1e6 is not in the history
        segment = range(max(step_count, 1), step_count + 2), [*history.cost[-1:], 1e6]
        ax.plot(*segment, color=RED, marker="^", markevery=[-1], clip_on=False)
        summary = f"Diverged at step {step_count + 1}"
    else:
        last_epoch_costs = history.cost[-history.batches_per_epoch :]
        summary = f"Final cost {np.mean(last_epoch_costs):.2f}"
    ax.set_title(summary, color=RED if history.diverged else "black", pad=9)

    ax = right.add_axes((0.21, 0.14, 0.74, 0.58))
    errors = 100 * np.array(history.valid_error)
    ax.plot(history.epochs, errors, "o-", color=RED, markersize=4, clip_on=False)
    ax.axhline(90, color=GREY, ls=":", lw=1.2)
    ax.set(xlabel="epoch", ylabel="validation error (%)", yscale="log")
    ax.set(xlim=(0, epochs), ylim=(min([5, *errors.clip(0.1)]), 100))
    ax.set_yticks([5, 10, 20, 50, 90], ["5", "10", "20", "50", "90"])
    ax.minorticks_off()
    bar_ax = right.add_axes((0.21, 0.85, 0.74, 0.05))
    bar_ax.set_axis_off()
    if history.diverged:
        end = step_count / history.batches_per_epoch
        ax.axvspan(end, epochs, color=RED, alpha=0.1, lw=0)
        ax.set_title("No usable network")
    else:
        dead_label = f"{dead.sum()} of {len(dead)} units dead"
        bar_ax.barh(0, [len(dead), dead.sum()], color=["#dddddd", "black"])
        bar_ax.set_xlim(0, len(dead))
        bar_ax.set_title(dead_label, pad=9)
        if len(errors):
            ax.set_title(f"Validation error {errors[-1]:.1f}%")
        summary = ", ".join(filter(None, [summary, ax.get_title().lower(), dead_label]))
    fig.set_label(f"{summary}.")
    return fig


@styled
def width_report(train_error: float, valid_error: float, learned: NDArray) -> Figure:
    """Plot two error rates, and up to 16 columns of the weights `learned` (pixels, units)."""
    fig, left, right = create_split_axes(3.6)
    percent = [100 * train_error, 100 * valid_error]
    bars = left.bar(["training", "validation"], percent, color=[BLUE, RED])
    left.bar_label(bars, fmt="%.1f%%")
    left.set_yscale("function", functions=SQRT_SCALE)
    left.set_yticks([0, 1, 5, 10, 20, 50])
    left.set_ylabel("error (%), on a square-root scale")
    left.set_ylim(0, max(50, 1.15 * max(percent)))
    weights = learned.T[:16]
    tiles = np.full((16, len(learned)), np.nan)
    scales = np.abs(weights).max(axis=1, keepdims=True).clip(1e-6)
    tiles[: len(weights)] = weights / scales
    draw_image(right, mosaic(tiles, columns=4, pad=2, fill=np.nan), limit=1)
    right.set_title(f"{len(weights)} of {learned.shape[1]} hidden units")
    fig.set_label(f"Error: training {train_error:.1%}, validation {valid_error:.1%}.")
    return fig


@styled
def intervals(results: Mapping[str, tuple[float, float, float]]) -> Figure:
    """Plot each model's (error rate, lower bound, upper bound) as an error bar."""
    fig, ax = figure(height=0.9 + 0.55 * len(results))
    for row, fractions in enumerate(results.values()):
        rate, low, high = 100 * np.array(fractions)
        extents = [[rate - low], [high - rate]]
        ax.errorbar(rate, row, xerr=extents, fmt="o", color=BLUE, capsize=5)
    ax.set_yticks(range(len(results)), list(results))
    ax.set(xlabel="test error (%)", xlim=(0, None), ylim=(len(results) - 0.5, -0.5))
    ax.grid(axis="x", color="#e5e5e5")
    return fig
