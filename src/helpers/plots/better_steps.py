"""Figures of Adam, weight decay, dropout and normalisation."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from helpers.data.digits import squares
from helpers.plots import recipe
from helpers.plots.colours import BLUE, GREY, RED
from helpers.plots.style import create_split_axes, figure, styled


def _set_log_ticks(axis: Any, values: Sequence[float]) -> None:
    """Label a logarithmic axis in decimal notation."""
    axis.set_ticks(values, [f"{value:g}" for value in values])
    axis.minorticks_off()


@styled
def warming_up(v: NDArray, s: NDArray) -> Figure:
    """Plot Adam's uncorrected moment estimates v and s by step, and v / √s."""
    fig, left, right = create_split_axes(3.1)
    t = np.arange(1, len(v) + 1)
    left.plot(t, v, t, s)
    left.text(8, 0.7, "v", color=BLUE, ha="right")
    left.text(500, 0.45, "s", color=RED, ha="right")
    left.set(ylabel="running mean", ylim=(0, 1.05), title="Both should be 1")
    right.plot(t, v / np.sqrt(s), color="black")
    right.set(ylabel="v / √s", ylim=(0, 7), title="So should their ratio")
    for ax in left, right:
        ax.axhline(1, color=GREY, ls=":", lw=1.2)
        ax.set(xlabel="step t", xscale="log", xlim=(1, len(v)))
        _set_log_ticks(ax.xaxis, [1, 10, 100, 1000])
    return fig


@styled
def valley(path: NDArray) -> Figure:
    """Plot `recipe.valley` for a path (steps + 1, 2), truncated where it diverges."""
    diverged_steps = np.flatnonzero(np.abs(path).max(axis=1) > 1000)
    end = diverged_steps[0] if len(diverged_steps) else None
    fig = recipe.valley(path[:end], np.array([1, 100]))
    if end is not None:
        title = f"Diverged: over 1,000 away by step {end}"
        fig.axes[0].set_title(title, color=RED)
        fig.set_label(title)
    return fig


@styled
def two_valleys(runs: Mapping[str, tuple[NDArray, NDArray]]) -> Figure:
    """Plot two (path, C) pairs over the contours of p @ C @ p / 2, at equal aspect."""
    fig, *axes = create_split_axes(3.8)
    coordinates = np.linspace(-11, 4, 200), np.linspace(-9, 4, 200)
    points = np.stack(np.meshgrid(*coordinates), axis=-1)
    for ax, (name, (path, C)) in zip(axes, runs.items(), strict=True):
        J = (points @ C * points).sum(axis=-1) / 2
        levels = np.arange(2, 90, 5) ** 2
        ax.contour(*coordinates, J, levels, colors="#cccccc", linewidths=1)
        recipe.draw_path(ax, path)
        title = f"{name}: {np.linalg.norm(path[-1]):.2f} away"
        ax.set(xlabel="θ₁", ylabel="θ₂", aspect=1, title=title)
        ax.set(xticks=[-10, -5, 0], yticks=[-5, 0])
    return fig


@styled
def error_by_rate(etas: Sequence[float], errors: Mapping[str, list[float]]) -> Figure:
    """Plot each optimiser's validation error by learning rate, circling its minimum."""
    fig, ax = figure(height=3.7)
    for (name, error_rates), marker in zip(errors.items(), "os^", strict=False):
        percent, i = 100 * np.array(error_rates), int(np.argmin(error_rates))
        (line,) = ax.plot(etas, percent, marker=marker, markersize=5, label=name)
        ring_style = {"markersize": 14, "fillstyle": "none", "color": line.get_color()}
        ax.plot(etas[i], percent[i], "o", **ring_style)
    ax.set(xscale="log", yscale="log", ylim=(5, 100))
    ax.set(xlabel="learning rate η", ylabel="validation error (%)")
    _set_log_ticks(ax.xaxis, etas)
    _set_log_ticks(ax.yaxis, [5, 7, 10, 20, 50, 90])
    fig.legend(loc="outside upper center", ncols=3)
    return fig


@styled
def weight_sizes(layers: Mapping[str, NDArray]) -> Figure:
    """Draw the RMS of each pixel's outgoing weights, for each W (pixels, units)."""
    fig, axes = figure(1, len(layers), height=3.1)
    rms_by_name = {name: np.sqrt(np.mean(W**2, axis=1)) for name, W in layers.items()}
    max_rms = max(rms.max() for rms in rms_by_name.values())
    for ax, (name, rms) in zip(axes, rms_by_name.items(), strict=True):
        image = ax.imshow(squares(rms), cmap="Blues", vmin=0, vmax=max_rms)
        ax.set(xticks=[], yticks=[], title=name)
        ax.spines[:].set(visible=True, color="#bbbbbb")
    label = "typical size of a pixel's weights"
    fig.colorbar(image, ax=axes, label=label, location="bottom", shrink=0.7)
    return fig


@styled
def thinned(kept: NDArray) -> Figure:
    """Draw a small network for each dropout mask in `kept` (images, units)."""
    fig, axes = figure(1, len(kept), height=2.5)
    hidden_y = np.linspace(1, -1, kept.shape[1])
    outer_units = [(-1, -0.5), (-1, 0), (-1, 0.5), (1, -0.25), (1, 0.25)]
    for number, (ax, row) in enumerate(zip(axes, kept != 0, strict=True), start=1):
        for (x, y), unit_y in product(outer_units, hidden_y[row]):
            ax.plot([x, 0], [y, unit_y], color=GREY, lw=0.8)
        ax.plot(*np.transpose(outer_units), "o", color=GREY, markersize=10)
        ax.plot(0 * hidden_y[row], hidden_y[row], "o", color=BLUE, markersize=13)
        ax.plot(0 * hidden_y[~row], hidden_y[~row], "x", color=RED, markersize=8, mew=2)
        ax.set(title=f"image {number}", xlim=(-1.35, 1.35), ylim=(-1.15, 1.15))
        ax.set_axis_off()
    return fig


@styled
def gap(
    training: Sequence[float], validation: Sequence[float], before: Sequence[float]
) -> Figure:
    """Plot bars for the `training` and `validation` (loss, error) pairs.

    Dotted lines show the baseline validation pair `before`.
    """
    fig, *axes = create_split_axes(3.1, (0.21, 0.11, 0.74, 0.8))
    panels = [("error (%)", 1, 100, "%.1f%%", 16), ("loss", 0, 1, "%.2f", 0.8)]
    for ax, (name, i, scale, label_format, y_max) in zip(axes, panels, strict=True):
        heights = [scale * training[i], scale * validation[i]]
        bar_heights = np.minimum(heights, y_max)
        bars = ax.bar(["training", "validation"], bar_heights, 0.6, color=[BLUE, RED])
        ax.axhline(scale * before[i], color="black", ls=":", lw=1.2)
        bbox = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.bar_label(bars, [label_format % h for h in heights], padding=3, bbox=bbox)
        ax.set(ylabel=name, ylim=(0, y_max), yticks=np.linspace(0, y_max, 5))
    fig.set_label(
        f"Error: training {training[1]:.1%}, validation {validation[1]:.1%}. "
        f"Loss: training {training[0]:.2f}, validation {validation[0]:.2f}."
    )
    return fig


@styled
def by_layer(panels: Mapping[str, Mapping[str, Sequence[float]]]) -> Figure:
    """Plot activation magnitude by layer in two panels, one line per initialisation."""
    fig, *axes = create_split_axes(3.4)
    for ax, (title, lines) in zip(axes, panels.items(), strict=True):
        for (name, sizes), marker in zip(lines.items(), "os^", strict=False):
            layers = range(1, len(sizes) + 1)
            ax.plot(layers, sizes, marker=marker, markersize=5, label=name)
        ax.set(xlabel="hidden layer", ylabel="typical activation", title=title)
        ax.set(yscale="log", ylim=(1e-5, 1e3), xticks=layers)
    ax.legend(title="starting weights", loc="lower left")
    return fig
