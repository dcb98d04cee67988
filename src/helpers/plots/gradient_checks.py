"""Figures of numerical gradients and gradient checks."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Wedge
from matplotlib.ticker import NullLocator
from numpy.typing import NDArray

from helpers.plots.colours import BLUE, GREY, RED
from helpers.plots.style import create_split_axes, figure, styled

MIN_ERROR = 1e-12  # the lower limit of the error axes; smaller errors are clipped to it


@styled
def cost_curves(runs: Mapping[str, Sequence[float]], steps: int) -> Figure:
    """Plot the first `steps` costs of two gradient descent runs."""
    fig, ax = figure(height=3.0)
    for (name, costs), style in zip(runs.items(), ["-", "--"], strict=True):
        ax.plot(costs[:steps], style, label=name)
    ax.set(xlabel="step", ylabel="cost J", xlim=(0, steps), ylim=(0, 4.5))
    ax.legend(loc="upper right")
    return fig


@styled
def costs_and_angle(
    runs: Mapping[str, Sequence[float]], angles: Sequence[float]
) -> Figure:
    """Plot two runs' costs, and the angle from the second's gradient to the true one."""
    fig, left, right = create_split_axes(3.2)
    for (name, costs), style in zip(runs.items(), ["-", "--"], strict=True):
        left.plot(costs, style, label=name)
    left.set(xlabel="step", ylabel="cost J", xlim=(0, len(angles)), ylim=(0, 4.5))
    left.legend(loc="lower left", borderaxespad=0)
    right.axhspan(90, 135, color=GREY, alpha=0.15, lw=0)
    right.plot(angles, "--", color=RED)
    right.text(0.03, 0.97, "uphill", va="top", transform=right.transAxes)
    right.text(0.97, 0.03, "downhill", ha="right", transform=right.transAxes)
    right.set(xlabel="step", ylabel="B's angle to the true gradient")
    right.set(xlim=(0, len(angles)), ylim=(0, 135))
    right.set_yticks([0, 45, 90, 135], ["0°", "45°", "90°", "135°"])
    return fig


@styled
def downhill() -> Figure:
    """Draw a cost's contours, and the half-plane of descent directions."""
    fig, ax = figure(height=3.2)
    u, v = np.meshgrid(np.linspace(-3.2, 3.2, 80), np.linspace(-1.7, 1.7, 80))
    cost = np.hypot(u, v + 7) - 7  # zero on the contour through the point
    levels = np.arange(-3, 5) / 2
    ax.contour(u, v, cost, levels, colors="#BBBBBB", linewidths=1, linestyles="-")
    ax.contour(u, v, cost, [0], colors="black", linewidths=1)
    ax.add_patch(Wedge((0, 0), 1.25, 180, 360, color=BLUE, alpha=0.15, lw=0))
    for degrees, colour, label, alignment in [
        (0, BLUE, "steepest way down", "center"),
        (60, RED, "60° off:\nstill down", "left"),
        (-120, GREY, "120° off:\nup", "right"),
    ]:
        tip = np.array([np.sin(np.radians(degrees)), -np.cos(np.radians(degrees))])
        arrow = {"arrowstyle": "-|>", "color": colour, "lw": 2, "shrinkA": 0}
        ax.annotate("", 1.25 * tip, (0, 0), arrowprops=arrow)
        bbox = {"color": "white", "pad": 1}
        ax.text(*1.42 * tip, label, color=colour, ha=alignment, va="center", bbox=bbox)
    ax.plot(0, 0, "o", color="black")
    ax.set(xlabel="one parameter", ylabel="another", xticks=[], yticks=[], aspect=1)
    return fig


@styled
def kink(z: float, epsilon: float) -> Figure:
    """Plot ReLU near zero and the centred chord at z. Arguments are in units of 1e-6."""
    fig, ax = figure(height=2.8)
    endpoints = np.array([z - epsilon, z + epsilon])
    vertices = np.array([endpoints[0] - 3, 0, endpoints[1] + 3])
    ax.plot(vertices, np.maximum(vertices, 0), color=GREY, label="ReLU")
    ax.plot(endpoints, np.maximum(endpoints, 0), "o-", color=RED, label="chord")
    ax.plot(z, max(z, 0), "s", color=BLUE, label="the unit")
    ax.set(xlabel="score, in millionths", ylabel="activation")
    ax.set_xticks([endpoints[0], 0, z, endpoints[1]])
    ax.legend(loc="upper left")
    return fig


@styled
def chords(
    J: Callable[[NDArray], NDArray], slope: float, w: float, epsilon: float
) -> Figure:
    """Plot the one-sided and centred chords of J at w, and the tangent of `slope`."""
    fig, axes = figure(1, 2, height=3.0, sharey=True)
    ws = np.linspace(w - 1.3 * epsilon, w + 1.3 * epsilon)
    points = np.array([w - epsilon, w, w + epsilon])
    tangent = J(points)[1] + slope * (ws - w)
    for ax, first, title in zip(axes, [1, 0], ["one-sided", "centred"], strict=True):
        endpoints = points[[first, 2]]
        ax.plot(ws, J(ws), color=GREY, label="cost")
        ax.plot(ws, tangent, "--", color=BLUE, label="tangent")
        ax.plot(endpoints, J(endpoints), "o-", color=RED, label="chord")
        ax.set_xticks(points, ["w − ε", "w", "w + ε"])
        ax.set(title=title, xlabel="parameter")
    axes[0].set_ylabel("cost J")
    axes[0].legend(loc="upper left")
    return fig


@styled
def step_size(
    analytic: NDArray,
    numeric: NDArray,
    errors: Mapping[str, Mapping[float, float]],
    precision: str,
    epsilon: float,
    tolerance: float,
) -> Figure:
    """Plot `numeric` against `analytic`, and errors[precision][epsilon] by epsilon."""
    fig, left, right = create_split_axes(3.6)
    limit = 1.3 * np.abs(analytic).max()
    in_range = np.abs(numeric) <= limit
    left.axline((0, 0), slope=1, color=GREY, lw=1)
    left.plot(analytic[in_range], numeric[in_range], "o", color=RED, markersize=4)
    for sign, marker in [(1, "^"), (-1, "v")]:
        outliers = analytic[sign * numeric > limit]
        ys = np.full(len(outliers), sign * limit)
        left.plot(outliers, ys, marker, color=RED, clip_on=False, in_layout=False)
    left.set(xlabel="backpropagation", ylabel="differences")
    left.set(xlim=(-limit, limit), ylim=(-limit, limit))

    for (name, curve), style in zip(errors.items(), ["-", "--"], strict=True):
        colour = BLUE if name == precision else "#AAAAAA"
        heights = np.maximum(list(curve.values()), MIN_ERROR)
        right.loglog(list(curve), heights, style, color=colour, label=name)
    error = errors[precision][epsilon]
    right.plot(epsilon, max(error, MIN_ERROR), "o", color=RED, markersize=9)
    right.axhline(tolerance, color="black", lw=1, ls=":", label="pass mark")
    right.set(xlabel="step ε", ylabel="relative error", ylim=(MIN_ERROR, 5))
    right.set(xticks=[1e-15, 1e-10, 1e-5, 1], yticks=[1e-10, 1e-5, 1])
    right.legend(loc="lower left", handlelength=1.3, borderaxespad=0, handletextpad=0.4)
    has_passed = error < tolerance
    outcome = f"the check {'passes' if has_passed else 'fails'}"
    left.set_title(outcome.capitalize(), color="black" if has_passed else RED)
    right.set_title(f"Relative error {_format_error(error)}")
    fig.set_label(f"Relative error {_format_error(error)}: {outcome}.")
    return fig


@styled
def block_errors(errors: Mapping[str, float], tolerance: float) -> Figure:
    """Plot each parameter block's relative error, with a line at `tolerance`."""
    fig, ax = figure(height=3.4)
    failures = [name for name, error in errors.items() if not error < tolerance]
    for index, (name, error) in enumerate(errors.items()):
        height = float(np.clip(np.nan_to_num(error, nan=1), MIN_ERROR, 1))
        ax.bar(index, height, color=RED if name in failures else BLUE, width=0.6)
        ax.text(index, 1.6 * height, _format_error(error), ha="center", va="bottom")
    ax.axhline(tolerance, color="black", lw=1, ls=":")
    ax.set(yscale="log", ylim=(MIN_ERROR, 50), xlabel="block", ylabel="relative error")
    ax.set_xticks(range(len(errors)), list(errors), size=13)
    ax.set_yticks([1e-10, tolerance, 1], ["$10^{-10}$", "pass\nmark", "1"])
    ax.yaxis.set_minor_locator(NullLocator())
    outcome = f"Wrong in {', '.join(failures)}" if failures else "Every block agrees"
    title = f"{outcome}: the check {'fails' if failures else 'passes'}"
    fig.suptitle(title, color=RED if failures else "black")
    fig.set_label(f"{title}.")
    return fig


def _format_error(error: float) -> str:
    return f"{error:.2f}" if error >= 0.01 else f"{error:.0e}"
