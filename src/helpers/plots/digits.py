"""Figures of the data set: pixel values, the data matrix, class counts and distances."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from helpers.data.digits import squares
from helpers.plots.colours import COLOURS, IMAGE_CMAP, RED
from helpers.plots.images import draw_image
from helpers.plots.style import (
    MAX_CLASS_TICKS,
    create_blank_figure,
    figure,
    set_class_axis,
    styled,
)


@styled
def close_up(image: NDArray, top: int, left: int, size: int = 6) -> Figure:
    """Draw a flat image, and the values in its size×size window at (top, left)."""
    pixels = squares(image)
    if not (0 <= top <= len(pixels) - size and 0 <= left <= len(pixels) - size):
        raise ValueError(
            f"top and left must lie in 0..{len(pixels) - size}, got {top} and {left}"
        )
    fig, (image_ax, zoom_ax) = figure(1, 2, height=3.2)
    for ax, title in [(image_ax, "what you see"), (zoom_ax, "what the program gets")]:
        draw_image(ax, pixels)
        ax.set(title=title, xlabel="column")
    ticks = range(0, len(pixels), 9)
    image_ax.set(xticks=ticks, yticks=ticks, ylabel="row")
    corner = (left - 0.5, top - 0.5)
    image_ax.add_patch(Rectangle(corner, size, size, fill=False, ec=RED, lw=2))

    rows, columns = range(top, top + size), range(left, left + size)
    zoom_ax.set(xticks=columns, xlim=(left - 0.5, left + size - 0.5))
    zoom_ax.set(yticks=rows, ylim=(top + size - 0.5, top - 0.5))
    zoom_ax.spines[:].set(color=RED, linewidth=2)
    for r in rows:
        for c in columns:
            colour = "white" if pixels[r, c] > 0.55 else "black"
            text = f"{pixels[r, c]:.1f}"
            zoom_ax.text(c, r, text, color=colour, size=11, ha="center", va="center")
    return fig


@styled
def as_rows(images: NDArray) -> Figure:
    """Draw the data matrix (m, pixels), one row per image."""
    fig, ax = figure(height=2.6)
    ax.imshow(images, cmap=IMAGE_CMAP, vmin=0, vmax=1, aspect="auto")
    m, n = images.shape
    ax.hlines(np.arange(m) - 0.5, -0.5, n - 0.5, "#bbbbbb", lw=1)
    ax.spines[:].set(visible=True, color="#bbbbbb")
    ax.set(xlabel="column: which pixel", ylabel="row: which image")
    ax.set_yticks(range(m))
    return fig


@styled
def class_counts(counts: NDArray) -> Figure:
    """Plot the image count (K,) of each class, with a line at their mean."""
    fig, ax = figure(height=2.7)
    K = len(counts)
    ax.bar(range(K), counts)
    ax.axhline(counts.mean(), color="black", ls="--", lw=1, label="an equal share")
    set_class_axis(ax.xaxis, K)
    ax.set(ylabel="images", ylim=(0, 1.2 * counts.max()))
    ax.legend(loc="upper right")
    return fig


@styled
def nearest_mean(
    image: NDArray, label: int, means: NDArray, distances: NDArray
) -> Figure:
    """Draw an image, the nearest of `means` (K, pixels), and its `distances` (K,)."""
    prediction, K = int(distances.argmin()), len(means)
    outcome, colour = ("right", "blue") if prediction == label else ("wrong", "red")
    fig = create_blank_figure(4.4)
    left, right = (fig.add_axes((x, 0.52, 0.34, 0.4)) for x in (0.17, 0.57))
    draw_image(left, image)
    left.set_title(f"labelled {label}")
    draw_image(right, means[prediction])
    right.set_title(f"nearest mean: {prediction} ({outcome})")

    ax = fig.add_axes((0.12, 0.12, 0.86, 0.35))
    colours = [COLOURS[colour] if k == prediction else "#bbbbbb" for k in range(K)]
    bars = ax.bar(range(K), distances, color=colours)
    if K <= MAX_CLASS_TICKS:
        ax.bar_label(bars, fmt="%.0f", size=11)
    set_class_axis(ax.xaxis, K, "mean of {}")
    ax.set_ylabel("distance")
    ax.set(yticks=[0, 50, 100, 150], ylim=(0, max(165, 1.1 * distances.max())))
    fig.set_label(f"This {label} is read as {prediction}, which is {outcome}.")
    return fig
