"""Figures of a hidden layer's capacity: decision boundaries and function approximation."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from numpy.typing import NDArray

from helpers.data.digits import Digits
from helpers.plots.colours import COLOURS, GREEN, GREY
from helpers.plots.style import create_split_axes, figure, styled

Function = Callable[[NDArray], NDArray]

X_LIMITS, Y_LIMITS = (-2.1, 2.1), (-1.35, 1.35)
CLASS_CMAP = LinearSegmentedColormap.from_list("class", ["#FBE3D0", "white", "#CFE8F7"])


@styled
def boundary(
    points: Digits, probabilities: Function, title: str, hidden: Sequence[NDArray] = ()
) -> Figure:
    """Plot two classes of points over the decision regions of probabilities(X) (m, 2).

    Given a `hidden` layer's [W, b], draw a dashed line where each unit's score is 0.
    """
    fig, ax = figure(height=4.2)
    x1, x2 = np.meshgrid(np.linspace(*X_LIMITS, 141), np.linspace(*Y_LIMITS, 91))
    P = probabilities(np.column_stack([x1.ravel(), x2.ravel()]))
    margin = (P[:, 1] - P[:, 0]).reshape(x1.shape)
    extent = (*X_LIMITS, *Y_LIMITS)
    ax.imshow(margin, CLASS_CMAP, vmin=-1, vmax=1, origin="lower", extent=extent)
    for label, (marker, colour) in enumerate([("^", "red"), ("o", "blue")]):
        X = points.images[points.labels == label]
        ax.plot(*X.T, marker, color=COLOURS[colour], ms=4.5)
    contours = [(margin, "black", "solid", 2.2)]
    if len(hidden):
        W, b = hidden
        scores = np.stack([x1, x2], axis=-1) @ W + b
        contours += [(z, GREY, "dashed", 1.2) for z in np.moveaxis(scores, 2, 0)]
    for z, colour, ls, lw in contours:
        if z.min() < 0 < z.max():
            ax.contour(x1, x2, z, [0], colors=colour, linestyles=ls, linewidths=lw)
    ax.set(xlabel="x₁", ylabel="x₂", xlim=X_LIMITS, ylim=Y_LIMITS, title=title)
    ax.set(xticks=[-2, -1, 0, 1, 2], yticks=[-1, 0, 1])
    ax.spines[:].set_visible(True)
    fig.set_label(f"{title}.")
    return fig


@styled
def two_steps(x: NDArray, first: NDArray, second: NDArray) -> Figure:
    """Plot two hidden units' activations over x, and their difference."""
    fig, left, right = create_split_axes(2.6)
    left.plot(x, first, label="first")
    left.plot(x, second, "--", label="second")
    left.legend(loc="upper left", handlelength=1.4, borderaxespad=0.1)
    left.set(title="Two steps", ylabel="activation")
    right.plot(x, first - second, color=GREEN)
    right.set(title="The first minus the second", ylabel="output")
    for ax in left, right:
        ax.set(xlabel="x", xlim=(x[0], x[-1]), ylim=(-0.05, 1.1), yticks=[0, 0.5, 1])
    return fig


@styled
def added_up(x: NDArray, target: NDArray, bumps: Sequence[NDArray]) -> Figure:
    """Plot bump functions over x, and their sum against `target`."""
    fig, left, right = create_split_axes(3.0)
    for i, bump in enumerate(bumps):
        colour = COLOURS["green" if i % 2 else "purple"]
        left.fill_between(x, bump, color=colour, alpha=0.55, lw=0.8)
    left.set(title=f"{len(bumps)} bumps, from {2 * len(bumps)} hidden units")
    total = np.sum(bumps, axis=0)
    mean_error = np.abs(total - target).mean()
    right.plot(x, target, "--", color="black", lw=1.3, zorder=3, label="the curve")
    right.plot(x, total, label="their sum")
    right.legend(loc="upper center", ncols=2, borderaxespad=0, columnspacing=1)
    right.set(title=f"Mean gap: {mean_error:.3f}")
    low, high = min(target.min(), 0), max(target.max(), 0)
    limits = low - 0.08 * (high - low), high + 0.25 * (high - low)
    for ax in left, right:
        ax.set(xlabel="x", ylabel="output", xlim=(x[0], x[-1]), ylim=limits)
    fig.set_label(f"With {len(bumps)} bumps the mean gap is {mean_error:.3f}.")
    return fig
