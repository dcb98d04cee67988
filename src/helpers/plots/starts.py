"""Figures of initialisation: symmetry, saturation, depth and distinct minima."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from helpers.plots.colours import BLUE, COLOURS, GREY
from helpers.plots.images import draw_image
from helpers.plots.style import create_split_axes, figure, styled
from helpers.units import sigmoid

Curves = tuple[Sequence[float], Sequence[float]]

LINE_STYLES = ("-", "--", "-.", ":")  # keep the lines distinct without colour
SATURATION_THRESHOLD = 4  # for larger |z|, σ'(z) is under a tenth of its maximum


@styled
def hidden_units(weights: Mapping[str, NDArray], count: int = 5) -> Figure:
    """Draw the first `count` columns of each W (pixels, units), scaled per row."""
    rows = len(weights)
    fig, grid = figure(rows, count, 0.3 + 1.2 * rows, squeeze=False)
    for axes, (name, W) in zip(grid, weights.items(), strict=True):
        columns = W[:, :count]
        for ax, w in zip(axes, columns.T, strict=True):
            draw_image(ax, w, limit=float(np.abs(columns).max()) or 1.0)
        axes[0].set_ylabel(name)
    for unit, ax in enumerate(grid[0], start=1):
        ax.set_title(f"unit {unit}")
    return fig


@styled
def parting(runs: Mapping[str, Curves]) -> Figure:
    """Plot each run's (costs, gaps between units) by step. Gaps are clipped to 1e-18."""
    fig, (left, right) = figure(1, 2, height=3.8)
    min_gap = 1e-18
    for i, (name, (costs, gaps)) in enumerate(runs.items()):
        linestyle = LINE_STYLES[i % len(LINE_STYLES)]
        left.semilogy(np.maximum(gaps, min_gap), linestyle, label=name)
        right.plot(costs, linestyle)
    left.set(xlabel="step", ylabel="gap between units", ylim=(min_gap / 10, 100))
    left.set_yticks([1e-15, 1e-10, 1e-5, 1])
    right.set(xlabel="step", ylabel="cost", ylim=(0, 4))
    fig.legend(loc="outside upper center", ncols=4, columnspacing=1, handlelength=1.8)
    return fig


@styled
def spread(z: NDArray) -> Figure:
    """Plot histograms of the scores z and of their sigmoid activations."""
    fig, left, right = create_split_axes(3.3)
    edges = np.linspace(-12, 12, 98)
    counts, _ = np.histogram(z, edges)
    left.stairs(counts / counts.max(), edges, fill=True, color=COLOURS["sky"])
    left.plot(edges, sigmoid(edges), color="black", lw=1.5)
    for span in (-SATURATION_THRESHOLD, -12), (SATURATION_THRESHOLD, 12):
        left.axvspan(*span, color="black", alpha=0.1, lw=0)
    rms = np.sqrt(np.mean(z**2))
    saturated_fraction = np.mean(np.abs(z) > SATURATION_THRESHOLD)
    left.set(xlabel="score z", ylabel="how common", xlim=(-12, 12), ylim=(0, 1.05))
    left.set(yticks=[], xticks=[-8, -4, 0, 4, 8], title=f"Typical size {rms:.2g}")
    counts, edges = np.histogram(sigmoid(z), 41, (0, 1))
    right.stairs(counts / counts.max(), edges, fill=True, color=BLUE)
    right.set(xlabel="activation σ(z)", ylabel="how common", yticks=[], ylim=(0, 1.05))
    right.set(xticks=[0, 0.5, 1], title=f"{saturated_fraction:.0%} on the flat parts")
    fig.set_label(
        f"The scores' typical size is {rms:.2g}; "
        f"{saturated_fraction:.0%} are beyond ±{SATURATION_THRESHOLD}."
    )
    return fig


@styled
def through_depth(sizes: Mapping[str, Curves], layers: int = 20) -> Figure:
    """Plot each (activation magnitudes, gradient magnitudes) pair over `layers` layers."""
    fig, axes = figure(1, 2, height=3.7, sharey=True)
    for i, (name, curves) in enumerate(sizes.items()):
        for ax, curve in zip(axes, curves, strict=True):
            depths = np.arange(1, len(curve) + 1)
            style = LINE_STYLES[i % len(LINE_STYLES)]
            ax.semilogy(depths, curve, style, marker="o", markersize=3, label=name)
    for ax, title in zip(axes, ["activations →", "← gradients"], strict=True):
        ax.set(title=title, xlabel="hidden layer", xticks=[1, *range(5, layers + 1, 5)])
        ax.set(xlim=(0, layers + 1), ylim=(1e-13, 1e10), yticks=np.logspace(-12, 8, 6))
        ax.grid(axis="y", color="#e5e5e5")
    axes[0].set_ylabel("typical size")
    handles, labels = axes[0].get_legend_handles_labels()
    fig.legend(handles, labels, loc="outside upper center", ncols=3)
    summary = ", ".join(f"{name} {grads[0]:.0e}" for name, (_, grads) in sizes.items())
    fig.set_label(f"Size of the first layer's gradient: {summary}.")
    return fig


@styled
def between_minima(
    fractions: NDArray, costs: Sequence[float], control: Sequence[float] | None = None
) -> Figure:
    """Plot the cost interpolated from seed 0 to seed 1, and to a permuted `control`."""
    fig, ax = figure(height=2.8 if control is None else 3.1)
    ax.plot(fractions, costs, label="to seed 1")
    ax.plot([0, 1], [costs[0], costs[-1]], "o--", color=GREY, lw=1)
    ax.set(xlabel="fraction of the way from seed 0", ylabel="cost")
    if control is not None:
        ax.plot(fractions, control, "-.", label="to its own copy")
        fig.legend(loc="outside upper center", ncols=2)
    ax.set_ylim(bottom=0)
    return fig
